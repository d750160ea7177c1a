package rewrite_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/rewritetest"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func foldConstants(e *rewrite.Editor) error {
	_, err := rewrite.FoldConstants(e)
	return err
}

func folded(t *testing.T, b *onnxtest.Builder) *model.Model {
	t.Helper()
	return rewritetest.Apply(t, b, func(e *rewrite.Editor) { assert.NoError(t, foldConstants(e)) })
}

func TestFloat16IsFoldedOnlyWithinItsRange(t *testing.T) {
	for x, want := range map[float64]string{3: "Mul", 300: "Mul Sqrt Mul", 1e-4: "Mul Sqrt Mul"} {
		for _, count := range []int64{4, 64} {
			b := onnxtest.New(17)
			w := b.Initializer(rewrite.FloatTensor(dtype.Float16, []int64{count}, slices.Repeat([]float64{x}, int(count))))
			b.Output(b.Op("Mul", b.Input("x", dtype.Float16, count), b.Op("Sqrt", b.Op("Mul", w, w))))
			assert.Equal(t, want, rewritetest.Operators(folded(t, b)), x)
		}
	}
}

func TestAFloat16WeightIsScaledUnlessThatIsUndone(t *testing.T) {
	for undone, want := range map[bool]string{false: "Mul", true: "Mul Div Mul"} {
		b := onnxtest.New(17)
		eighth := b.Initializer(rewrite.FloatTensor(dtype.Float16, nil, []float64{0.125}))
		w := b.Op("Mul", b.Initializer(rewrite.FloatTensor(dtype.Float16, []int64{2}, []float64{1, 2e-7})), eighth)
		if undone {
			w = b.Op("Div", w, eighth)
		}
		b.Output(b.Op("Mul", b.Input("x", dtype.Float16, 2), w))
		assert.Equal(t, want, rewritetest.Operators(folded(t, b)))
	}
}

func TestADefaultStaysAnInputOnlyIfNothingFoldedIt(t *testing.T) {
	for operator, inputs := range map[string]int{"": 2, "Reciprocal": 1} {
		b := onnxtest.New(17)
		x, given := b.Input("x", dtype.Float32, 2), b.Input(b.Float(4), dtype.Float32)
		factor := given
		if operator != "" {
			factor = b.Op(operator, given)
		}
		b.Output(b.Op("Add", b.Op("Mul", x, factor), given), b.Op("Add", x, b.Op("Neg", b.Float(1))))
		assert.Len(t, folded(t, b).File.Model.GetGraph().GetInput(), inputs, operator)
	}
}

func TestFoldingDoesNotInflateAModel(t *testing.T) {
	for name, broadcast := range map[string]func(*onnxtest.Builder) string{
		"Expand":        func(b *onnxtest.Builder) string { return b.Op("Expand", b.Weight(128, 1), b.Ints(128, 128)) },
		"Tile and Relu": func(b *onnxtest.Builder) string { return b.Op("Relu", b.Op("Tile", b.Weight(128, 1), b.Ints(1, 128))) },
		"Add":           func(b *onnxtest.Builder) string { return b.Op("Add", b.Weight(128, 1), b.Weight(128)) },
	} {
		b := onnxtest.New(17)
		x := b.Input("x", dtype.Float32, 128, 128)
		for range 40 {
			x = b.Op("Add", x, broadcast(b))
		}
		b.Output(x)
		m := folded(t, b)
		var stored int64
		for v, value := range m.Graph.Values {
			if value.Dense != nil {
				stored += m.Shapes.Values[v].Bytes
			}
		}
		assert.Less(t, stored, int64(640<<10), name)
	}
}

func TestFoldingThroughTransposesComputesEachStepOnce(t *testing.T) {
	b := onnxtest.New(17)
	w := b.Initializer(onnxtest.FloatTensor([]int64{3, 3}, 0, 1, 0, 0, 0, 0, 0, 0, 0))
	for range 60 {
		w = b.Op("Add", b.Op("Transpose", w), w)
	}
	b.Output(b.Op("MatMul", b.Input("x", dtype.Float32, 1, 3), w))
	m := folded(t, b)
	assert.Equal(t, "MatMul", rewritetest.Operators(m))
	assert.Equal(t, []float64{1 << 60, 1 << 59, 0}, rewritetest.Run(t, m))
}

func TestEveryLinkOfAChainIsFolded(t *testing.T) {
	const links = 1001
	b := onnxtest.New(17)
	x, w := b.Input("x", dtype.Float32, 16), b.Initializer(onnxtest.FloatTensor([]int64{16}, slices.Repeat([]float32{5}, 16)...))
	for range links {
		w = b.Op("Neg", w)
		x = b.Op("Add", x, w)
	}
	b.Output(x)
	m := folded(t, b)
	assert.Len(t, m.Graph.Nodes, links)
	assert.Equal(t, []float64{-4, -3}, rewritetest.Run(t, m)[:2])
}

func TestASharedWeightMakesUpForOneOfItsProducts(t *testing.T) {
	b := onnxtest.New(17)
	x, w := b.Input("x", dtype.Float32, 1, 256), b.Weight(256, 256)
	for i := range 40 {
		x = b.Op("MatMul", x, b.Op("Mul", w, b.Float(float32(i+2))))
	}
	b.Output(x)
	assert.Equal(t, 37, strings.Count(" "+rewritetest.Operators(folded(t, b)), " Mul"))
}

func TestSmallTablesAreFoldedAfterATiedWeight(t *testing.T) {
	b := onnxtest.New(17)
	w, table := b.Weight(4096, 64), b.Weight(1, 32)
	x := b.Op("Gather", w, b.Input("token", dtype.Int64, 1))
	b.Output(b.Op("MatMul", b.Op("Mul", x, b.Weight(1, 64)), b.Op("Transpose", w)), b.Op("Add", table, b.Input("y", dtype.Float32, 1)))
	m := rewritetest.Apply(t, b, func(e *rewrite.Editor) {
		assert.NoError(t, foldConstants(e))
		e.Change(1).Input[1] = e.At(1).Op("Concat", []string{table, table}, rewrite.Attr("axis", 1))
		assert.NoError(t, foldConstants(e))
	})
	assert.NotContains(t, rewritetest.Operators(m), "Concat")
}

func TestACastThatOverflowsFloat16IsLeft(t *testing.T) {
	for x, want := range map[float32]string{-6e4: "Mul", -1e9: "Cast Mul"} {
		b := onnxtest.New(17)
		b.Output(b.Op("Mul", b.Input("x", dtype.Float16, 2), b.Op("Cast", b.Float(x), onnxtest.Attr("to", dtype.Float16))))
		assert.Equal(t, want, rewritetest.Operators(folded(t, b)))
	}
}

func TestLoweringLeavesWhatABodyHidesOrRuntimesDisagreeOn(t *testing.T) {
	attr := onnxtest.Attr
	for want, build := range map[int64]func(b *onnxtest.Builder, x string) string{
		18: func(b *onnxtest.Builder, x string) string {
			axes, branch := b.Ints(2), b.Body()
			own := onnxtest.IntTensor([]int64{1}, 3)
			own.Name = &axes
			branch.Output(branch.Op("ReduceMean", x, branch.Initializer(own)))
			return b.Op("If", b.Input("c", dtype.Bool), attr("then_branch", branch.Graph), attr("else_branch", branch.Graph))
		},
		19: func(b *onnxtest.Builder, x string) string {
			window := []int64{2, 2}
			return b.Op("AveragePool", x, attr("kernel_shape", window), attr("strides", window), attr("ceil_mode", 1), attr("count_include_pad", 1))
		},
	} {
		b := onnxtest.New(20)
		b.Output(build(b, b.Input("x", dtype.Float32, 1, 1, 5, 5)))
		assert.Equal(t, want, rewritetest.Apply(t, b, func(e *rewrite.Editor) { rewrite.LowerOpset(e, 17) }).Opset())
	}
}
