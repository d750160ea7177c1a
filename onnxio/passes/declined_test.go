package passes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

func TestPassesDeclineWhatTheyCannotProve(t *testing.T) {
	swapHalves := func(g *graph, x value, axis int) (swapped, half value) {
		parts := g.split(x, axis, x.dims[axis]/2, x.dims[axis]/2)
		return g.concat(axis, parts[1], parts[0]), parts[0]
	}
	conv3D := func(g *graph, attributes ...any) value {
		return g.apply("Conv", g.input(1, 2, 6, 4, 4), append(attributes, g.Weight(2, 2, 2, 1, 1))...)
	}
	for name, c := range map[string]struct {
		pass  onnxio.Pass
		build motif
	}{
		"a permutation of rows": {passes.Rotary(), func(g *graph) value {
			swapped, _ := swapHalves(g, g.input(1, 4, 4), 1)
			return swapped
		}},
		"a permutation of integers": {passes.Rotary(), func(g *graph) value {
			swapped, _ := swapHalves(g, g.typedInput(dtype.Int64, 2, 4), 1)
			return swapped
		}},
		"a permutation of a long axis": {passes.Rotary(), func(g *graph) value {
			swapped, _ := swapHalves(g, g.input(2, 1024), 1)
			return swapped
		}},
		"a permutation whose parts are read elsewhere": {passes.Rotary(), func(g *graph) value {
			swapped, half := swapHalves(g, g.input(2, 4), 1)
			g.Output(half.name)
			return swapped
		}},
		"halves of two tensors": {passes.Rotary(), func(g *graph) value {
			return g.concat(1, g.slice(g.input(2, 4), 1, 2, 1, 2), g.slice(g.input(2, 4), 1, 0, 1, 2))
		}},
		"filters that overlap in depth": {passes.Conv2D(), func(g *graph) value { return conv3D(g) }},
		"padded frames": {passes.Conv2D(), func(g *graph) value {
			return conv3D(g, attr("strides", []int64{2, 1, 1}), attr("pads", []int64{1, 0, 0, 1, 0, 0}))
		}},
		"a 3-D Conv that makes no tokens": {passes.Conv2DAlongHeight(), func(g *graph) value {
			return conv3D(g, attr("strides", []int64{2, 1, 1}))
		}},
		"the activation of a true 3-D Conv": {passes.Rank4(), func(g *graph) value { return g.apply("Relu", conv3D(g)) }},
		"the Reshape of a high input":       {passes.Rank4(), func(g *graph) value { return g.reshape(g.input(1, 2, 3, 4, 5), 6, 20) }},
		"a product of two activations": {passes.DivideWeights(64), func(g *graph) value {
			return g.apply("MatMul", g.input(2, 4), g.input(4, 50).name)
		}},
		"a column that alone is too large": {passes.DivideWeights(64), func(g *graph) value {
			return g.apply("MatMul", g.input(2, 50), g.Weight(50, 4))
		}},
		"a mask that is also returned": {passes.MaskFloor(-100), func(g *graph) value {
			mask := g.paddingMask(dtype.Bool, g.Float(-1e9))
			g.Output(mask.name)
			return g.attend(mask)
		}},
		"a mask that is scaled down": {passes.MaskFloor(-100), func(g *graph) value {
			return g.attend(g.apply("Mul", g.paddingMask(dtype.Bool, g.Float(-1e9)), g.Float(0.01)))
		}},
		"a mask of any floats": {passes.MaskFloor(-100), func(g *graph) value {
			return g.attend(g.paddingMask(dtype.Float32, g.Float(-1e9)))
		}},
		"a mask for something else": {passes.MaskFloor(-100), func(g *graph) value {
			return g.apply("LogSoftmax", g.paddingMask(dtype.Bool, g.Float(-1e9)))
		}},
		"a steep bias": {passes.MaskFloor(-100), func(g *graph) value { return g.attend(g.floats([]int64{4}, 0, -90, -900, -2e4)) }},
		"a row without an open key": {passes.MaskFloor(-100), func(g *graph) value {
			return g.attend(g.floats([]int64{3, 1}, 0, -1e9, 0))
		}},
	} {
		m := rewritten(t, c.pass, c.build)
		assert.Empty(t, m.Passes()[0].Changed, name)
		assert.Empty(t, c.pass.Preview(m), name)
	}
}
