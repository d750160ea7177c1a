package passes_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

func init() {
	trials = append(trials, trial{byName("write-defaults"), (*graph).bareNodes, 30}, trial{rotaryOnTokens(), anyRotary, 40},
		trial{rotaryOnTokens(), (*graph).rotaryAfterALayer, 10})
}

func rotaryOnTokens() onnxio.Pass {
	pass := passes.Rotary()
	pass.Arguments = map[string]string{"over": "tokens"}
	return pass
}

// rotaryAfterALayer has 5 tokens and 3 heads of 4, in either order.
func (g *graph) rotaryAfterALayer() value {
	x, shape := g.reshape(value{name: g.Op("MatMul", g.input(2, 5, 6).name, g.Weight(6, 12))}, 2, 5, 3, 4), []int64{5, 1}
	if g.coin() {
		x, shape = g.transpose(x, 0, 2, 1, 3), []int64{5}
	}
	return rotarySpellings["rotate half"](g, x, func(last ...int64) value { return g.weight(append(shape, last...)...) })
}

func TestTheRotaryProductReadsTheLayersTokens(t *testing.T) {
	for seed := range uint64(6) {
		g := newGraph(seed, 17)
		g.Output(g.rotaryAfterALayer().name)
		m, err := openModel(t, g.Save(t)).Apply(rotaryOnTokens())
		if assert.NoError(t, err) {
			operands := operandsOf(m, "MatMul", 0)
			tokens, _ := model.Of(m).Graph.Lookup(operands[len(operands)-1])
			assert.True(t, model.Of(m).Graph.Producer(tokens).IsOp("MatMul"), operatorsOf(m))
		}
	}
}

func (g *graph) borderPad() value {
	pads := []int64{0, 0, g.between(0, 2), g.between(1, 3), 0, 0, g.between(0, 2), g.between(0, 3)}
	return value{name: g.Op("Pad", g.input(1, 2, 3, 4).name, g.list(11, "pads", pads), attr("mode", choose(g, "reflect", "edge")))}
}

func (g *graph) paddedDeconvolution() value {
	return value{name: g.Op("ConvTranspose", g.input(1, 4, 3, 4).name, g.weight(4, 2, 3, g.between(2, 3)).name,
		attr("group", g.between(1, 2)), attr("strides", []int64{2, 3}), attr("output_padding", []int64{g.between(0, 1), g.between(1, 2)}),
		attr("pads", []int64{g.between(0, 1), g.between(0, 1), g.between(0, 1), g.between(0, 1)}))}
}

func (g *graph) oddPower() value {
	exponent, x := choose[float32](g, -2, -1.5, -1, -0.5, 1, 1.5, 3, 4), g.input(2, 5)
	if exponent < 3 {
		x = g.apply("Exp", x)
	}
	return g.apply("Neg", g.apply("Pow", x, g.Float(exponent)))
}

func (g *graph) maximum() value {
	operands := []any{g.input(2, 1, 3).name, g.Op("MatMul", g.input(4, 2).name, g.Weight(2, 3)), g.operand(3).name}
	return value{name: g.Op("Max", operands[:g.between(2, 3)]...)}
}

func (g *graph) expansion() value {
	return value{name: g.Op("Expand", g.input(3, 1).name, choose(g, g.Ints(2, 1, 4), g.Ints(3, 2)))}
}

func (g *graph) misorderedGELU() value {
	x, half := g.input(2, 5), g.number(0.5)
	curve := g.combine("Add", g.apply("Erf", g.apply("Div", x, g.Float(math.Sqrt2))), g.number(1))
	switch {
	case g.opset >= 20 && g.coin():
		return g.apply("Gelu", x, attr("approximate", choose(g, "none", "tanh")))
	case g.coin():
		return g.combine("Mul", g.combine("Mul", x, half), curve)
	}
	return g.combine("Mul", g.combine("Mul", curve, half), x)
}

// bareNodes is a chain of operators that give no attribute which they can do without.
func (g *graph) bareNodes() value {
	x := g.Op("ConvTranspose", g.Op("Conv", g.input(1, 4, 6, 6).name, g.Weight(4, 4, 3, 2)), g.Weight(4, 4, 2, 3))
	x = g.Op("BatchNormalization", x, g.Weight(4), g.Weight(4), g.Weight(4), g.floats([]int64{4}, 1e-5, 1e-4, 1, 2).name)
	window := attr("kernel_shape", []int64{2, 2})
	x = g.Op("AveragePool", g.Op("MaxPool", g.Op("LeakyRelu", x), window), window, attr("pads", []int64{1, 1, 0, 0}))
	x = g.Op("DepthToSpace", g.Op("Softmax", g.Op("HardSigmoid", g.Op("Elu", x))), attr("blocksize", 2))
	if g.opset >= 13 {
		x = g.Op("Resize", x, "", g.floats([]int64{4}, 1, 1, 1.5, 1.5).name)
	}
	return value{name: g.Op("Flatten", g.Op("Gather", x, g.Ints(0)))}
}

func TestAMaxStartsFromAnOperandThatCannotSwallowTheOther(t *testing.T) {
	layer := func(g *graph) value { return value{name: g.Op("MatMul", g.input(1, 2).name, g.Weight(2, 2))} }
	for name, risky := range map[string]func(*graph) value{
		"an input":   func(g *graph) value { return g.input(1, 2) },
		"a mask":     func(g *graph) value { return g.apply("Add", layer(g), g.floats([]int64{2}, 0, -1e4).name) },
		"a quotient": func(g *graph) value { return g.apply("Reciprocal", layer(g)) },
		"a growth":   func(g *graph) value { return g.apply("Neg", g.apply("Exp", layer(g))) },
	} {
		g := newGraph(0, 17)
		g.Output(g.Op("Max", risky(g).name, risky(g).name))
		assert.Empty(t, byName("max-relu").Preview(openModel(t, g.Save(t))), name)

		g = newGraph(0, 17)
		safe := layer(g).name
		g.Output(g.Op("Max", risky(g).name, safe))
		m, err := openModel(t, g.Save(t)).Apply(byName("max-relu"))
		require.NoError(t, err)
		assert.Equal(t, []string{safe}, operandsOf(m, "Sub", 1), name)
	}
}

func TestPaddedFiltersAreStoredUnlessTheyAreTooLargeToHold(t *testing.T) {
	for channels, want := range map[int64][]int64{256: {256, 256, 4, 4}, 520: {520, 520, 3, 3}} {
		g := newGraph(0, 17)
		g.Output(g.Op("ConvTranspose", g.input(1, channels, 2, 2).name, g.Weight(channels, channels, 3, 3),
			attr("strides", []int64{2, 2}), attr("output_padding", []int64{1, 1})))
		m, err := openModel(t, g.Save(t)).Apply(byName("output-padding"))
		require.NoError(t, err)
		filters, _ := model.Of(m).Graph.Lookup(operandsOf(m, "ConvTranspose", 1)[0])
		assert.Equal(t, want, model.Of(m).Graph.Stored(filters).GetDims())
	}
}

func TestQuantisedFiltersAreNotPadded(t *testing.T) {
	g := newGraph(0, 17)
	g.Output(g.Op("ConvTranspose", g.input(1, 4, 2, 2).name, g.quantized(4, 2, 3, 3).name,
		attr("strides", []int64{2, 2}), attr("output_padding", []int64{1, 1})))
	assert.Empty(t, byName("output-padding").Preview(openModel(t, g.Save(t))))
}

func TestWideTokensAreRotatedInParts(t *testing.T) {
	g := newGraph(0, 17)
	heads := g.transpose(g.reshape(g.input(1, 3, 2304), 1, 3, 18, 128), 0, 2, 1, 3)
	g.Output(rotarySpellings["rotate half"](g, heads, func(last ...int64) value { return g.weight(3, last[0]) }).name)
	before := openModel(t, g.Save(t))
	after, err := before.Apply(rotaryOnTokens())
	require.NoError(t, err)
	var shapes [][]int64
	for _, name := range operandsOf(after, "MatMul", 0) {
		v, _ := model.Of(after).Graph.Lookup(name)
		shapes = append(shapes, model.Of(after).Info(v).Dims)
	}
	assert.Equal(t, [][]int64{{1, 3, 2048}, {1, 3, 256}}, shapes)
	requireSameValues(t, orttest.Open(t), before, after)
}
