package passes_test

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

func byName(name string) onnxio.Pass {
	pass, err := passes.Lookup(name)
	if err != nil {
		panic(err)
	}
	return pass
}

// respellings are the trials of the passes that rewrite whatever their motif makes.
var respellings = []trial{
	{byName("unlist-weights"), (*graph).listedWeight, 6},
	{byName("rms-norm"), (*graph).rmsNorm, 60},
	{byName("constant-indices"), (*graph).evenGather, 40},
	{byName("constant-indices"), (*graph).boxScatter, 60},
	{byName("constant-indices"), (*graph).sliceScatter, 20},
	{byName("nan-guard"), (*graph).guardedSoftmax, 60},
	{byName("idle-taps"), (*graph).overhangingConv, 60},
	{byName("pad-slices"), (*graph).borderPad, 30},
	{byName("output-padding"), (*graph).paddedDeconvolution, 30},
	{byName("powers"), (*graph).oddPower, 30},
	{byName("max-relu"), (*graph).maximum, 12},
	{byName("expand-tile"), (*graph).expansion, 6},
	{byName("gelu-order"), (*graph).misorderedGELU, 24},
	{byName("unsequence"), (*graph).sequence, 60},
	{byName("unfuse"), (*graph).fusedLayer, 80},
	{byName("unfuse"), (*graph).fusedNorm, 50},
	{byName("unfuse"), (*graph).fusedAttention, 100},
}

func init() {
	trials = append(trials, respellings...)
	trials = append(trials, trial{byName("cache-join"), (*graph).growingCache, 6})
}

func (g *graph) growingCache() value {
	present := g.concat(1, g.input(2, 5), g.apply("Tanh", g.input(2, 1)))
	g.Output(present.name)
	return g.apply("Mul", present, present.name)
}

func (g *graph) number(x float32) value { return value{name: g.Float(x)} }

func (g *graph) listedWeight() value {
	weight := g.Initializer(onnxtest.FloatTensor([]int64{2}, 3, 5))
	g.Graph.Input = append(g.Graph.Input, &onnxpb.ValueInfo{Name: &weight, Type: onnxpb.StaticType(int32(dtype.Float32), []int64{2})})
	return g.apply("Mul", g.input(3, 2), weight)
}

// collapse keeps the reduced axes.
func (g *graph) collapse(op string, x value, axes ...int64) value {
	since, shape := int64(18), x.dims
	if op == "ReduceSum" {
		since = 13
	}
	for _, axis := range axes {
		shape = dims.With(shape, int(axis), 1)
	}
	return value{g.Op(op, x.name, g.list(since, "axes", axes)), shape}
}

// rmsNorm has an epsilon that is large enough to show in the result.
func (g *graph) rmsNorm() value {
	x := g.combine("Mul", g.input(2, 3, 4), g.number(0.5))
	axes := choose(g, []int64{2}, []int64{2}, []int64{1}, []int64{2, 1})
	square := choose(g, g.apply("Pow", x, g.Float(2)), g.apply("Mul", x, x.name))
	mean := choose(g,
		g.collapse("ReduceMean", square, axes...),
		g.apply("Div", g.collapse("ReduceSum", square, axes...), g.Float(4)),
		g.combine("Mul", g.collapse("ReduceSumSquare", x, axes...), g.number(0.25)))
	mean = g.combine("Add", mean, g.number(0.1))
	root := choose(g, g.apply("Sqrt", mean), g.apply("Pow", mean, g.Float(0.5)), g.collapse("ReduceL2", x, axes...))
	factor := choose(g, g.apply("Reciprocal", root), value{g.Op("Div", g.Float(1), root.name), root.dims}, g.apply("Pow", mean, g.Float(-0.5)))
	gain := g.combine("Add", g.weight(4), g.number(1))
	switch g.dice.IntN(5) {
	case 0:
		return g.apply("Div", x, root.name)
	case 1:
		return g.apply("Div", g.combine("Mul", x, gain), root.name)
	case 2:
		return g.combine("Mul", x, g.combine("Mul", factor, gain))
	}
	return g.combine("Mul", g.combine("Mul", x, factor), gain)
}

// fromOpset11 raises the opset of a graph that has no nodes yet.
func (g *graph) fromOpset11() {
	g.opset = max(g.opset, 11)
	g.Model.OpsetImport[0].Version = new(g.opset)
}

// evenIndices rise by one step along an axis, and may count from its end.
func (g *graph) evenIndices(length int64) []int64 {
	step := g.between(1, min(length, 3))
	indices := make([]int64, g.between(1, dims.CeilDiv(length, step)))
	start := g.between(0, length-1-int64(len(indices)-1)*step) - choose(g, 0, 0, length)
	for i := range indices {
		indices[i] = start + int64(i)*step
	}
	return indices
}

func (g *graph) evenGather() value {
	g.fromOpset11()
	x := g.operand(4, 6, 7)
	axis := g.dice.IntN(3)
	indices := g.evenIndices(x.dims[axis])
	if g.coin() {
		indices = append(indices, g.evenIndices(x.dims[axis])...)
	}
	count := int64(len(indices))
	return g.combine("Add", g.gather(x, axis, choose(g, []int64{count}, []int64{1, count}), indices...), g.input(1))
}

// boxScatter is an assignment to a slice.
func (g *graph) boxScatter() value {
	g.fromOpset11()
	x := g.operand(2, 5, 6, 3)
	depth := g.between(1, 4)
	cells, counts := [][]int64{{}}, []int64{}
	for _, length := range x.dims[:depth] {
		indices, longer := g.evenIndices(length), [][]int64{}
		for _, cell := range cells {
			for _, index := range indices {
				longer = append(longer, append(slices.Clone(cell), index))
			}
		}
		cells, counts = longer, append(counts, int64(len(indices)))
	}
	counts = choose(g, counts, []int64{dims.Count(counts)})
	indices := onnxtest.IntTensor(slices.Concat(counts, []int64{depth}), slices.Concat(cells...)...)
	return g.apply("ScatterND", x, g.Initializer(indices), g.input(slices.Concat(counts, x.dims[depth:])...).name)
}

func (g *graph) sliceScatter() value {
	g.fromOpset11()
	var indices []int64
	for _, index := range g.evenIndices(6) {
		indices = append(indices, index, index, index)
	}
	shape := []int64{2, int64(len(indices) / 3), 3}
	stored := g.Initializer(onnxtest.IntTensor(shape, slices.Repeat(indices, 2)...))
	return g.apply("ScatterElements", g.input(2, 6, 3), stored, g.input(shape...).name, attr("axis", choose(g, 1, -2)))
}

func (g *graph) guarded(logits value, filling float32) value {
	weights := g.apply("Softmax", logits, attr("axis", len(logits.dims)-1))
	return value{g.Op("Where", g.Op("IsNaN", weights.name), g.Float(filling), weights.name), logits.dims}
}

func (g *graph) scores() value {
	return value{g.Op("MatMul", g.input(2, 6, 3).name, g.Weight(3, 2)), []int64{2, 6, 2}}
}

// guardedSoftmax has rows of two keys, so that a random mask closes some of them wholly.
func (g *graph) guardedSoftmax() value {
	closed := choose(g, float32(math.Inf(-1)), float32(math.Inf(-1)), -math.MaxFloat32)
	scores, isOpen := g.scores(), g.typedInput(dtype.Bool, 6, 2)
	mask := value{g.Op("Where", isOpen.name, g.Float(0), g.Float(closed)), isOpen.dims}
	switch g.dice.IntN(6) {
	case 3:
		bias := g.Op("Where", isOpen.name, g.Float(0), g.Float(float32(math.Inf(-1))))
		return g.guarded(value{g.Op("Gemm", g.input(6, 3).name, g.Weight(3, 2), bias), isOpen.dims}, 0)
	case 0:
		return g.guarded(value{g.Op("Where", isOpen.name, g.Float(closed), scores.name), scores.dims}, 0)
	case 1:
		mask = g.floats([]int64{2, 1, 2}, 0, closed, choose(g, 0, closed), closed)
	case 2:
		scores = g.combine("Add", scores, mask)
	}
	return g.guarded(g.combine("Add", scores, mask), 0)
}

// overhangingConv is dilated beyond its map along the height, and has any padding along the width.
func (g *graph) overhangingConv() value {
	g.fromOpset11()
	filters := choose(g, g.weight, g.weight, func(shape ...int64) value {
		integers := &onnxpb.Tensor{DataType: new(int32(dtype.Int8)), Dims: shape, RawData: []byte("0123456789abcdefghijklmnopqrstuvwxyz")}
		return value{g.Op("DequantizeLinear", g.Initializer(integers), g.Float(0.01)), shape}
	})(2, 2, 3, 3)
	gap, across := g.between(3, 5), g.between(1, 3)
	before := g.between(0, 2*across)
	return value{name: g.Op("Conv", g.input(1, 2, 3, 3).name, filters.name, g.Weight(2), attr("dilations", []int64{gap, across}),
		attr("pads", []int64{gap, min(before, across), gap, 2*across - min(before, across)}), attr("strides", []int64{g.between(1, 2), g.between(1, 3)}))}
}

func (g *graph) sequence() value {
	g.fromOpset11()
	x, axis := g.input(2, 5), attr("axis", choose(g, 1, -1))
	var sequence string
	switch g.dice.IntN(4) {
	case 0:
		operands := choose(g, []any{x.name}, []any{x.name, g.Int(1)}) // the second is PyTorch's unbind
		sequence = g.Op("SplitToSequence", append(operands, axis, attr("keepdims", g.between(0, 1)))...)
	case 1:
		sequence = g.Op("SplitToSequence", x.name, choose(g, g.Int(2), g.Ints(1, 4)), axis)
		return value{name: g.Op("Neg", g.Op("SequenceAt", sequence, g.Int(g.between(-2, 1))))}
	case 2:
		sequence = g.Op("SequenceConstruct", x.name, g.operand(2, 5).name)
	default:
		sequence = g.Op("SequenceInsert", g.Op("SequenceInsert", g.Op("SequenceEmpty"), x.name), g.input(2, 5).name, g.Int(g.between(-1, 1)))
	}
	if g.coin() {
		return value{name: g.Op("SequenceAt", sequence, g.Int(g.between(-2, 1)))}
	}
	return value{name: g.Op("ConcatFromSequence", sequence, attr("axis", g.between(-1, 0)), attr("new_axis", g.between(0, 1)))}
}
