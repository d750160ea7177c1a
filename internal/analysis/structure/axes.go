package structure

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// NoAxis stands for an axis that a tensor lacks, or that nothing shows.
const NoAxis = -1

// Axes says what some axes of a tensor mean.
type Axes struct {
	Channel int // the channels of an image, or the features of a token
	Head    int // the heads of attention
}

var noAxes = Axes{NoAxis, NoAxis}

// mostFollowed bounds the tensors that are looked at on the way to a node that shows the channels.
const mostFollowed = 128

// derived is a tensor that was computed from the one in question.
type derived struct {
	value ir.ValueID
	axes  []int // for each of its axes, the axis of the tensor in question that it runs along, or NoAxis
}

// AxesOf works out the axes of v from the nearest node that gives them a meaning, such as a Conv or a MatMul, among
// those that its value reaches. For a result that nothing reads, it goes by the layer that made it.
func AxesOf(m *model.Model, v ir.ValueID) Axes {
	f := finder{Model: m}
	if len(m.Info(v).Dims) < 2 || m.Info(v).Container {
		return noAxes
	}
	queue := []derived{{v, dims.AxesFrom(0, len(m.Info(v).Dims))}}
	seen := map[ir.ValueID]bool{v: true}
	for followed := 0; len(queue) > 0 && followed < mostFollowed; followed++ {
		from := queue[0]
		queue = queue[1:]
		for _, id := range f.appendReaders(nil, from.value) {
			if axes := from.translate(f.axesReadBy(id, from.value)); axes.Channel != NoAxis {
				return axes
			}
			for _, next := range f.carryAxes(m.Node(id), from) {
				if !seen[next.value] {
					seen[next.value] = true
					queue = append(queue, next)
				}
			}
		}
	}
	return AxesAsMade(m, v)
}

// Flattens reports whether n joins several axes of each sample into one vector, in which they can no longer be told apart.
func Flattens(m *model.Model, n *ir.Node) bool {
	if !n.Is(op.View) || !m.IsProved(n.Input(0)) || !m.IsProved(n.Output(0)) {
		return false
	}
	operand, result := m.Info(n.Input(0)).Dims, m.Info(n.Output(0)).Dims
	if len(operand) < 3 || len(result) == 0 {
		return false
	}
	sample := dims.Count(operand[1:])
	return slices.Contains(result, sample) && !slices.Contains(operand[1:], sample)
}

// translate turns axes of the derived tensor into those of the one in question.
func (d derived) translate(axes Axes) Axes {
	origin := func(axis int) int {
		if axis < 0 || axis >= len(d.axes) {
			return NoAxis
		}
		return d.axes[axis]
	}
	translated := Axes{origin(axes.Channel), origin(axes.Head)}
	if translated.Head == translated.Channel { // the features are yet to be divided into heads
		translated.Head = NoAxis
	}
	return translated
}

// axesReadBy gives the meaning that a node gives to the axes of its operand v.
func (f *finder) axesReadBy(id ir.NodeID, v ir.ValueID) Axes {
	n := f.Node(id)
	last := len(f.Info(v).Dims) - 1
	isFirstOperand := n.Input(0) == v
	switch {
	case n.Is(op.Product) && !n.IsOp("Einsum"):
		return f.axesOfFactor(id, v)
	case n.Is(op.Attention) && last == 3:
		return Axes{last, 1}
	case n.Is(op.Attention):
		return Axes{last, NoAxis}
	case !isFirstOperand:
		return noAxes
	case n.Is(op.Recurrent):
		return Axes{last, NoAxis}
	case n.Is(op.Convolution|op.Pool) || n.IsOp("DepthToSpace") || n.IsOp("SpaceToDepth") || n.IsOp("GridSample"):
		return Axes{imageChannelAxis(n, last), NoAxis}
	case n.Is(op.Norm):
		return Axes{normChannelAxis(n, last), NoAxis}
	}
	return noAxes
}

// imageChannelAxis is 1, except in ONNX Runtime's channels-last operators.
func imageChannelAxis(n *ir.Node, last int) int {
	if n.Int("channels_last", 0) == 1 || n.Op == "NhwcConv" || n.Op == "NhwcFusedConv" || n.Op == "NhwcMaxPool" {
		return last
	}
	return 1
}

func normChannelAxis(n *ir.Node, last int) int {
	switch n.Op {
	case "BatchNormalization", "InstanceNormalization", "GroupNormalization", "LRN", "MeanVarianceNormalization":
		return 1
	}
	if axis := int(n.Int("axis", -1)); axis != -1 && axis != last {
		return NoAxis
	}
	if last > 2 { // it may be the norm of each head's queries, which the product after it shows
		return NoAxis
	}
	return last
}

// axesOfFactor takes the features of a product's operand to be the axis that is summed over, except in the values of
// attention, where that axis holds the tokens.
func (f *finder) axesOfFactor(id ir.NodeID, v ir.ValueID) Axes {
	n := f.Node(id)
	last := len(f.Info(v).Dims) - 1
	isLeft, other := n.Input(0) == v, n.Input(0)
	if isLeft {
		other = n.Input(n.Operator.Weight)
	} else if n.Input(n.Operator.Weight) != v {
		return noAxes // a bias or a scale
	}
	axes := Axes{last, NoAxis}
	if other != ir.None && !f.Static[other] && last >= 2 {
		axes.Head = last - 2
	}
	if last == 2 && f.Info(v).Dims[0] == 1 { // a batch of one, not one head
		axes.Head = NoAxis
	}
	sumsOverRows := !isLeft && (f.isStatic(other) || f.leadsToSoftmax(id))
	transposed := isLeft && n.Int("transA", 0) == 1 || !isLeft && n.Int("transB", 0) == 1
	if sumsOverRows != transposed {
		axes.Channel = last - 1
	}
	return axes
}

func (f *finder) isStatic(v ir.ValueID) bool { return v != ir.None && f.Static[v] }

// leadsToSoftmax tells the product of queries and keys from that with the values.
func (f *finder) leadsToSoftmax(id ir.NodeID) bool {
	for range mostFollowed {
		readers := f.readers(id)
		if len(readers) == 0 {
			return false
		}
		id = readers[0]
		if !shapesScores(f.Node(id)) {
			return f.Node(id).Is(op.Softmax)
		}
	}
	return false
}

// AxesAsMade works out the axes of v whatever reads it: it goes back through elementwise steps and Transposes to the
// layer that made v.
func AxesAsMade(m *model.Model, v ir.ValueID) Axes {
	f := finder{Model: m}
	rank := len(m.Info(v).Dims)
	if rank < 2 || m.Info(v).Container {
		return noAxes
	}
	from := derived{v, dims.AxesFrom(0, rank)}
	for range mostFollowed {
		n := f.Graph.Producer(from.value)
		if n == nil || len(f.Info(from.value).Dims) != rank {
			return noAxes
		}
		isMatMul := n.Is(op.Product) && !n.IsOp("Einsum")
		switch {
		case n.Is(op.Convolution | op.Pool):
			return from.translate(Axes{imageChannelAxis(n, rank-1), NoAxis})
		case isMatMul && f.isStatic(n.Input(n.Operator.Weight)):
			return from.translate(Axes{rank - 1, NoAxis})
		case (isMatMul || n.Is(op.Attention)) && rank == 4: // one result for each head
			return from.translate(Axes{rank - 1, 1})
		case n.Is(op.Norm):
			return from.translate(Axes{normChannelAxis(n, rank-1), NoAxis})
		case n.IsOp("Transpose"):
			before := make([]int, rank)
			for axis, source := range attr.Perm(n, rank) {
				before[source] = from.axes[axis]
			}
			from.axes = before
		case !keepsAxes(n):
			return noAxes
		}
		operand := slices.IndexFunc(n.Reads, func(read ir.ValueID) bool { return !f.Static[read] })
		if operand < 0 {
			return noAxes
		}
		from.value = n.Reads[operand]
	}
	return noAxes
}
