package structure

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Tail is a detector's decoding: all that follows the last learned layer of each of its heads.
type Tail struct {
	Steps    []ir.NodeID // ascending
	EndNodes []ir.NodeID // the last steps before it, ascending
}

// FindTail returns the tail of a detector, and nil for any other model.
func FindTail(m *model.Model) *Tail {
	f := tailFinder{finder: finder{Model: m}, inTail: make([]bool, len(m.Roles))}
	f.markStepsAfterLearning()
	f.leaveLayersWhole()
	tail := &Tail{Steps: f.steps(), EndNodes: f.endNodes()}
	if len(tail.Steps) == 0 || len(tail.EndNodes) == 0 || !decodesBoxes(m, tail) {
		return nil
	}
	return tail
}

type tailFinder struct {
	finder
	inTail []bool // by node
}

func (f *tailFinder) steps() []ir.NodeID {
	return lists.Filter(f.Steps(), func(id ir.NodeID) bool { return f.inTail[id] })
}

// markStepsAfterLearning marks the steps from which no path leads to a learned layer.
func (f *tailFinder) markStepsAfterLearning() {
	feedsLearning := make([]bool, len(f.Roles))
	for index, role := range slices.Backward(f.Roles) {
		id := ir.NodeID(index)
		if role != model.Step && role != model.Attached {
			continue
		}
		if !feedsLearning[id] && (role == model.Attached || !f.isLearned(id)) {
			f.inTail[id] = role == model.Step
			continue
		}
		for _, producer := range f.producers(id) {
			feedsLearning[producer] = true
		}
	}
}

// isLearned reports whether a step multiplies by weights that training has set. Two products in a decoding have fixed
// ones: the matrix that turns a box's centre and size into corners, and the mean of a box's distribution.
func (f *tailFinder) isLearned(id ir.NodeID) bool {
	n := f.Node(id)
	if !n.Is(op.Multiplies) && f.IR.Callee(n) == nil {
		return false
	}
	weight := slices.IndexFunc(n.Reads, func(v ir.ValueID) bool { return f.Static[v] && len(f.Info(v).Dims) >= 2 })
	if weight < 0 {
		return false
	}
	if n.IsOp("MatMul") && slices.Equal(f.Info(n.Reads[weight]).Dims, []int64{4, 4}) {
		return false
	}
	return !f.isConstantVector(n.Reads[weight]) || !f.followsSoftmax(id)
}

// followsSoftmax reports whether a step reads a Softmax's result, perhaps rearranged or quantised.
func (f *tailFinder) followsSoftmax(id ir.NodeID) bool {
	source := f.Graph.Producer(f.Node(id).Input(0))
	for source != nil && source.Is(op.Rearranges|op.Cast|op.Quantize|op.Dequantize) {
		source = f.Graph.Producer(source.Input(0))
	}
	return source != nil && source.Is(op.Softmax)
}

// leaveLayersWhole gives each last layer back its bias, norm, activation and quantiser.
// A Sigmoid stays in the tail: it is the first step of decoding a score or a position.
func (f *tailFinder) leaveLayersWhole() {
	for _, last := range f.endNodes() {
		if !f.Node(last).Is(op.Multiplies) {
			continue
		}
		layer := f.follow([]ir.NodeID{last}, f.isBias, f.is("BatchNormalization"), f.isActivationButSigmoid)
		layer = append(layer, f.siluAfter(layer[len(layer)-1])...)
		for _, id := range f.follow(layer, f.is("QuantizeLinear")) {
			f.inTail[id] = false
		}
	}
}

// isBias tells a layer's bias from a grid of offsets, which varies along more than one axis.
func (f *tailFinder) isBias(id ir.NodeID) bool {
	return f.withConstant("Add")(id) && slices.ContainsFunc(f.Node(id).Reads, f.isConstantVector)
}

func (f *tailFinder) isConstantVector(v ir.ValueID) bool {
	dims := f.Info(v).Dims
	return f.Static[v] && len(dims) > 0 && slices.Max(dims) == op.Times(dims...)
}

func (f *tailFinder) isActivationButSigmoid(id ir.NodeID) bool {
	return f.Node(id).Is(op.Activation) && !f.Node(id).IsOp("Sigmoid")
}

// siluAfter returns the two nodes of x * Sigmoid(x) if they alone read x, the result of id.
func (f *tailFinder) siluAfter(id ir.NodeID) []ir.NodeID {
	readers := f.readers(id)
	if len(readers) == 2 && f.is("Sigmoid")(readers[0]) && f.is("Mul")(readers[1]) &&
		slices.Equal(f.readers(readers[0]), readers[1:]) {
		return readers
	}
	return nil
}

// endNodes are the steps outside the tail whose results the tail reads or the model returns.
func (f *tailFinder) endNodes() []ir.NodeID {
	needed := slices.Clone(f.Graph.Outputs)
	for _, id := range f.steps() {
		needed = append(needed, f.Node(id).Reads...)
	}
	var ends []ir.NodeID
	for _, v := range needed {
		producer := f.Value(f.Carrier(v)).Producer
		if producer != ir.None && f.Roles[producer] == model.Step && !f.inTail[producer] {
			ends = append(ends, producer)
		}
	}
	slices.Sort(ends)
	return slices.Compact(ends)
}
