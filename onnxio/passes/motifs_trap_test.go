package passes_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

// traps look like work for a pass, which would change their results.
var traps = []motif{
	(*graph).shuffledMask, (*graph).placedMask, (*graph).halfNorm, (*graph).hiddenAxes, (*graph).overhangingPool, (*graph).sparseConv,
	(*graph).sharedDefault, (*graph).staleShape,
}

func TestNoPassFallsIntoATrap(t *testing.T) {
	runtime := orttest.Open(t)
	for seed := range uint64(96) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := newGraph(seed, 20)
			g.Output(traps[seed%uint64(len(traps))](g).name)
			before := openModel(t, g.Save(t))
			after, err := before.Apply(append(passes.General(), passes.MaskFloor(-100), passes.LowerOpset(13))...)
			require.NoError(t, err)
			requireSameValues(t, runtime, before, after)
		})
	}
}

// shuffledMask flips or rolls scores that hold minus infinity.
func (g *graph) shuffledMask() value {
	x := g.combine("Add", g.input(2, 4), g.floats([]int64{4}, 0, 0, 0, float32(math.Inf(-1))))
	moved := g.gather(x, 1, []int64{4}, choose(g, []int64{3, 2, 1, 0}, []int64{1, 2, 3, 0}, []int64{2, 3, 0, 1})...)
	if g.coin() {
		moved = g.combine("Add", g.apply("Mul", x, g.Float(2)), g.apply("Mul", moved, g.Float(3)))
	}
	return g.apply("Softmax", moved)
}

// placedMask puts a huge number beside low scores, or in their place.
func (g *graph) placedMask() value {
	scores := g.apply("Sub", g.input(4), g.Float(120))
	return g.apply("Softmax", choose(g,
		g.apply("Pad", scores, g.Ints(0, 1), g.Float(-1e9)),
		g.concat(0, scores, g.floats([]int64{1}, -1e9)),
		g.combine("Add", g.combine("Mul", scores, g.floats([]int64{4}, 1, 1, 1, 0)), g.floats([]int64{4}, 0, 0, 0, -1e9)),
	))
}

// halfNorm divides a float16 weight by its magnitude, through a square that float16 may not hold.
func (g *graph) halfNorm() value {
	x := choose(g, 300, 1.0/16384, 2)
	w := g.Initializer(rewrite.FloatTensor(dtype.Float16, []int64{2}, []float64{x, -x}))
	signs := g.Op("Cast", g.Op("Div", w, g.Op("Sqrt", g.Op("Mul", w, w))), attr("to", dtype.Float32))
	return g.apply("Mul", g.input(2), signs)
}

// hiddenAxes has a branch whose constant has the name of one in the main graph.
func (g *graph) hiddenAxes() value {
	x, axes, branch := g.input(3, 3), g.Ints(0), g.Body()
	own := onnxtest.IntTensor([]int64{1}, 1)
	own.Name = &axes
	branch.Output(branch.Op("ReduceMean", x.name, branch.Initializer(own)))
	inner := g.Op("If", g.typedInput(dtype.Bool).name, attr("then_branch", branch.Graph), attr("else_branch", branch.Graph))
	return value{name: g.Op("Add", inner, g.Op("ReduceMean", x.name, axes))}
}

func (g *graph) overhangingPool() value {
	window := []int64{2, 2}
	return g.apply("AveragePool", g.input(1, 1, 5, 5), attr("kernel_shape", window), attr("strides", window),
		attr("pads", []int64{0, 0, g.between(0, 1), 0}), attr("ceil_mode", g.between(0, 1)), attr("count_include_pad", g.between(0, 1)))
}

// sparseConv has SAME padding and a stride that skips the last elements.
func (g *graph) sparseConv() value {
	return g.apply("Conv", g.input(1, 2, g.between(6, 8)), g.Weight(2, 2, 1), attr("strides", []int64{4}),
		attr("auto_pad", choose(g, "SAME_UPPER", "SAME_LOWER")))
}

// sharedDefault has an input with a default. One reader computes with it, and the other may be folded or rewritten.
func (g *graph) sharedDefault() value {
	x, given := g.input(1, 2, 2), value{g.Weight(2, 2, 1), []int64{2, 2, 1}}
	g.Input(given.name, dtype.Float32, 2, 2, 1)
	other := choose(g, given, g.apply("Neg", given), g.apply("Identity", given), g.transpose(given, 1, 0, 2))
	y := value{g.Op(choose(g, "Conv", "Mul"), x.name, other.name), x.dims}
	return g.apply("Add", g.apply("Add", y, g.Op("Neg", g.Float(1))), given.name)
}

// staleShape has a value_info that is wrong, after an operator that we do not know.
func (g *graph) staleShape() value {
	x := value{g.fused("Trilu", nil, g.input(2, 3, 4).name).name, []int64{1, 3, 8}}
	g.Graph.ValueInfo = append(g.Graph.ValueInfo, onnxtest.Declare(x.name, dtype.Float32, 1, 3, 8))
	y := choose(g,
		g.Op("Conv", x.name, g.Weight(3, 3, 3), attr("pads", []int64{1, 1})),
		g.Op("Cast", g.Op("Shape", x.name), attr("to", dtype.Float32)),
		g.Op("Slice", x.name, g.Ints(0), g.Ints(1)),
		g.Op("Softmax", g.reshape(x, x.dims...).name),
	)
	return value{name: g.Op("ReduceL2", y, attr("keepdims", 0))}
}
