package passes_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// fused adds one of ONNX Runtime's operators, and makes its other named results outputs.
func (g *graph) fused(op string, others []string, args ...any) value {
	g.Import("com.microsoft", 1)
	results := append(onnxtest.Results{g.fresh("fused")}, others...)
	g.Op(op, append(args, onnxtest.Domain("com.microsoft"), results)...)
	g.Output(slices.DeleteFunc(slices.Clone(others), func(name string) bool { return name == "" })...)
	return value{name: results[0]}
}

// maybe is an operand, or omits it.
func (g *graph) maybe(name string) string { return choose(g, name, "") }

func (g *graph) fusedLayer() value {
	g.fromOpset11()
	flag := func(name string) any { return attr(name, g.between(0, 1)) }
	x := g.input(3, 3)
	switch g.dice.IntN(7) {
	case 0:
		return g.fused(choose(g, "Gelu", "FastGelu", "QuickGelu"), nil, x.name)
	case 1:
		return g.fused(choose(g, "BiasGelu", "FastGelu"), nil, x.name, g.Weight(3))
	case 2:
		return g.fused("FusedGemm", nil, x.name, g.Weight(3, 3), g.Weight(3), flag("transB"), attr("activation", "LeakyRelu"), attr("activation_alpha", 0.3))
	case 3, 4:
		return g.fused("FusedConv", nil, g.input(1, 2, 3, 3).name, g.Weight(2, 2, 1, 1), g.Weight(2), g.maybe(g.input(1, 2, 3, 3).name),
			attr("activation", choose(g, "Clip", "HardSigmoid")), attr("activation_params", []float32{0.1, 0.4}))
	}
	return g.fused("FusedMatMul", nil, g.input(2, 2, 2, 2).name, g.operand(2, 2, 2, 2).name, attr("alpha", 0.5),
		flag("transA"), flag("transB"), flag("transBatchA"), flag("transBatchB"))
}

func (g *graph) fusedNorm() value {
	x, skip, gain, epsilon := g.input(2, 3, 4), g.input(2, 3, 4), g.Weight(4), attr("epsilon", 0.1)
	sum := []string{"", "", g.fresh("sum")}
	ids := func() string { return g.typedInput(dtype.Int32, 2, 3).name }
	switch g.dice.IntN(4) {
	case 0:
		return g.fused("SkipLayerNormalization", sum, x.name, skip.name, gain, g.maybe(g.Weight(4)), g.maybe(g.Weight(4)), epsilon)
	case 1:
		return g.fused("SkipSimplifiedLayerNormalization", sum, x.name, skip.name, gain, g.maybe(g.Weight(4)), epsilon)
	case 2:
		return g.fused("EmbedLayerNormalization", []string{g.fresh("lengths"), g.fresh("sum")},
			ids(), ids(), g.Weight(2, 4), g.Weight(5, 4), g.Weight(2, 4), gain, g.Weight(4), ids(), g.maybe(ids()), epsilon)
	}
	if g.opset < 17 {
		return g.apply("LayerNormalization", x, g.Weight(3, 4), g.Weight(3, 4), attr("axis", 1), epsilon)
	}
	return g.apply("SimplifiedLayerNormalization", x, gain, epsilon)
}

func (g *graph) fusedAttention() value {
	queries, past := g.between(1, 3), choose[int64](g, 0, 2)
	keys := queries + past
	tokens := func() string { return g.input(2, queries, 8).name }
	cache := func(shape ...int64) string {
		if past == 0 {
			return ""
		}
		return g.input(shape...).name
	}
	mask := g.maybe(g.typedInput(dtype.Int32, choose(g, []int64{2}, []int64{2, keys}, []int64{2, queries, keys})...).name)
	// A mild filter keeps a row whose keys are all masked from being rounded to a few steps.
	settings := []any{attr("num_heads", 2), attr("unidirectional", g.between(0, 1)), attr("mask_filter_value", -20.0), attr("scale", choose(g, 0, 0.3))}
	scoreBias := g.maybe(g.input(1, 2, queries, keys).name)
	if g.coin() {
		return g.fused("MultiHeadAttention", []string{g.fresh("keys"), g.fresh("values")}, append(settings,
			tokens(), tokens(), tokens(), g.maybe(g.Weight(24)), mask, scoreBias, cache(2, 2, past, 4), cache(2, 2, past, 4))...)
	}
	if past > 0 {
		scoreBias = "" // the operator takes only one of the two
	}
	return g.fused("Attention", []string{g.fresh("present")}, append(settings,
		tokens(), g.Weight(8, 24), g.Weight(24), mask, cache(2, 2, 2, past, 4), scoreBias)...)
}

func TestAFusedNormBecomesTheStandardOne(t *testing.T) {
	m := rewritten(t, byName("unfuse"), func(g *graph) value {
		return g.fused("SkipLayerNormalization", nil, g.input(1, 2, 4).name, g.input(1, 2, 4).name, g.Weight(4))
	})
	assert.Equal(t, "Add LayerNormalization", operatorsOf(m))
}

func TestAFusedOperatorOfAnUnknownFormStays(t *testing.T) {
	for want, build := range map[string]motif{
		"SkipLayerNormalization": func(g *graph) value {
			return g.fused("SkipLayerNormalization", []string{"mean"}, g.input(1, 2, 4).name, g.input(1, 2, 4).name, g.Weight(4))
		},
		"Attention": func(g *graph) value {
			return g.fused("Attention", nil, g.input(1, 2, 4).name, g.Weight(4, 12), g.Weight(12), attr("num_heads", 2), attr("do_rotary", 1))
		},
		"FusedGemm": func(g *graph) value {
			return g.fused("FusedGemm", nil, g.input(2, 2).name, g.Weight(2, 2), attr("activation", "ScaledTanh"))
		},
	} {
		assert.Equal(t, want, operatorsOf(rewritten(t, byName("unfuse"), build)))
	}
}
