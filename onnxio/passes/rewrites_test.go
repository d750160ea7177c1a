package passes_test

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

// rewritten builds a model at opset 17, and applies a pass.
func rewritten(t *testing.T, pass onnxio.Pass, build motif) *onnxio.Model {
	t.Helper()
	g := newGraph(1, 17)
	g.Output(build(g).name)
	m, err := openModel(t, g.Save(t)).Apply(pass)
	require.NoError(t, err)
	return m
}

func operatorsOf(m *onnxio.Model) string {
	var ops []string
	for _, n := range m.Nodes() {
		if n.Op != "Constant" {
			ops = append(ops, n.Op)
		}
	}
	return strings.Join(ops, " ")
}

// operandsOf gives the names of one operand of every node of a type.
func operandsOf(m *onnxio.Model, operator string, position int) []string {
	var names []string
	for _, n := range m.Nodes() {
		if n.Op == operator {
			names = append(names, n.Inputs[position])
		}
	}
	return names
}

func floatsOf(t *testing.T, m *onnxio.Model, name string) []float64 {
	t.Helper()
	v, _ := model.Of(m).Graph.Lookup(name)
	values, ok := rewrite.Reader(model.Of(m)).Floats(v)
	require.True(t, ok, "%s is no constant", name)
	return values
}

func shapeOf(m *onnxio.Model, name string) []int64 {
	described, _ := m.Tensor(name)
	return described.Shape
}

func (g *graph) floats(dims []int64, values ...float32) value {
	return value{g.Initializer(onnxtest.FloatTensor(dims, values...)), dims}
}

// requireLowRank allows a tensor above rank 4 only as a model input or output that a Reshape reads or makes.
func requireLowRank(t *testing.T, m *onnxio.Model) {
	t.Helper()
	core := model.Of(m)
	for i := range core.Graph.Nodes {
		n := &core.Graph.Nodes[i]
		for _, v := range slices.Concat(n.Reads, n.Outputs) {
			if len(core.Info(v).Dims) > 4 {
				atEnd := core.Value(v).IsOutput || slices.Contains(core.Graph.Inputs, v) && len(core.Value(v).Readers) == 1
				require.True(t, atEnd && n.Is(op.View), "%s touches %s", n, core.Describe(v))
			}
		}
	}
}

func TestAPartialRotationGetsFullTablesAndOneMatrix(t *testing.T) {
	m := rewritten(t, passes.Rotary(), func(g *graph) value {
		x := g.input(1, 2, 1, 3)
		tables := []value{g.floats([]int64{2}, 2, 3), g.floats([]int64{2}, 5, 7)}
		next := func(...int64) value {
			tables = append(tables[1:], tables[0])
			return tables[1]
		}
		return g.concat(3, rotarySpellings["rotate half"](g, g.slice(x, 3, 0, 1, 2), next), g.slice(x, 3, 2, 1, 1))
	})
	require.Equal(t, "Mul MatMul Mul Add", operatorsOf(m))
	assert.Equal(t, []float64{0, 1, 0, -1, 0, 0, 0, 0, 0}, floatsOf(t, m, operandsOf(m, "MatMul", 1)[0]))
	assert.Equal(t, []float64{2, 3, 1}, floatsOf(t, m, operandsOf(m, "Mul", 1)[0]))
	assert.Equal(t, []float64{5, 7, 1}, floatsOf(t, m, operandsOf(m, "Mul", 1)[1]))
}

func TestEverySpellingOfARotationBecomesTheSameNodes(t *testing.T) {
	for name, rotate := range rotarySpellings {
		m := rewritten(t, passes.Rotary(), func(g *graph) value {
			return rotate(g, g.input(1, 2, 5, 8), func(last ...int64) value { return g.weight(append([]int64{5}, last...)...) })
		})
		want := "Mul MatMul Mul Add"
		if name == "pairs to halves" {
			want = "MatMul " + want
		}
		assert.Equal(t, want, operatorsOf(m), name)
	}
}

func TestTheMatrixSpansOneHeadThoughNoTensorDoes(t *testing.T) {
	m := rewritten(t, passes.Rotary(), func(g *graph) value {
		pairs := g.reshape(g.input(1, 5, 24), 1, 5, 3, 4, 2)
		table := func(last ...int64) value { return g.weight(5, 1, last[0]) }
		even, odd := g.turn(g.gather(pairs, 4, nil, 0), g.gather(pairs, 4, nil, 1), table)
		return g.reshape(g.concat(4, g.unsqueeze(even, 4), g.unsqueeze(odd, 4)), 1, 5, 24)
	})
	require.Equal(t, "Reshape Mul MatMul Mul Add Reshape", operatorsOf(m))
	assert.Equal(t, []int64{8, 8}, shapeOf(m, operandsOf(m, "MatMul", 1)[0]))
}

func TestConv2DReadsAClipWithOneReshape(t *testing.T) {
	stem := func(g *graph) value {
		clip := g.transpose(g.input(1, 8, 3, 4, 4), 0, 2, 1, 3, 4)
		patches := g.Op("Conv", clip.name, g.Weight(5, 3, 2, 2, 2), attr("strides", []int64{2, 2, 2}))
		return g.transpose(g.reshape(value{name: patches}, 1, 5, 16), 0, 2, 1)
	}
	m := rewritten(t, passes.Conv2D(), stem)
	assert.Equal(t, "Reshape Conv Reshape Transpose Reshape", operatorsOf(m))
	assert.Equal(t, []int64{4, 6, 4, 4}, shapeOf(m, operandsOf(m, "Conv", 0)[0]))
	requireLowRank(t, m)

	m = rewritten(t, passes.Conv2DAlongHeight(), stem)
	assert.Equal(t, []int64{1, 6, 16, 4}, shapeOf(m, operandsOf(m, "Conv", 0)[0]))
	requireLowRank(t, m)
}

func TestConv2DKeepsFusedNodesTogether(t *testing.T) {
	m := rewritten(t, passes.Conv2D(), func(g *graph) value {
		x := g.input(1, 4, 9)
		for range 2 {
			x = g.apply("DequantizeLinear", g.apply("QuantizeLinear", x, g.Float(0.1)), g.Float(0.1))
			x = g.apply("Relu", g.batchNorm(g.apply("Conv", x, g.Weight(4, 4, 1))))
		}
		return x
	})
	assert.Equal(t, "QuantizeLinear Reshape DequantizeLinear Conv BatchNormalization Relu "+
		"QuantizeLinear DequantizeLinear Conv BatchNormalization Relu Reshape", operatorsOf(m))
}

func TestRank4WritesCommonPatternsPlainly(t *testing.T) {
	for want, build := range map[string]motif{
		"Split Reshape Transpose Reshape Transpose Add": func(g *graph) value { // a joint projection
			parts := g.split(g.transpose(g.reshape(g.input(2, 7, 24), 2, 7, 2, 3, 4), 2, 0, 3, 1, 4), 0, 1, 1)
			return g.combine("Add", g.reshape(parts[0], 2, 3, 7, 4), g.reshape(parts[1], 2, 3, 7, 4))
		},
		"Reshape Expand Reshape": func(g *graph) value { // grouped queries
			return g.reshape(g.apply("Expand", g.unsqueeze(g.input(2, 2, 7, 4), 2), g.Ints(2, 2, 3, 7, 4)), 2, 6, 7, 4)
		},
		"Reshape Transpose Reshape": func(g *graph) value { // windows
			return g.reshape(g.transpose(g.reshape(g.input(2, 6, 6, 5), 2, 2, 3, 2, 3, 5), 0, 1, 3, 2, 4, 5), 8, 9, 5)
		},
		"DepthToSpace": func(g *graph) value { // a pixel shuffle
			return g.reshape(g.transpose(g.reshape(g.input(1, 12, 5, 7), 1, 3, 2, 2, 5, 7), 0, 1, 4, 2, 5, 3), 1, 3, 10, 14)
		},
		"Sigmoid Reshape Transpose Split Add Concat Reshape": func(g *graph) value { // a detector's decoding
			x := g.apply("Sigmoid", g.transpose(g.reshape(g.input(1, 18, 4, 5), 1, 3, 6, 4, 5), 0, 1, 3, 4, 2))
			parts := g.split(x, 4, 2, 4)
			return g.reshape(g.concat(4, g.combine("Add", parts[0], g.weight(1, 1, 4, 5, 2)), parts[1]), 1, 60, 6)
		},
	} {
		m := rewritten(t, passes.Rank4(), build)
		assert.Equal(t, want, operatorsOf(m))
		requireLowRank(t, m)
	}
}

func TestADividedWeightIsWrittenInParts(t *testing.T) {
	m := rewritten(t, passes.DivideWeights(24), func(g *graph) value {
		weight := g.floats([]int64{2, 5}, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9)
		y := g.Op("MatMul", g.input(1, 2).name, weight.name)
		return value{name: g.Op("Add", y, g.floats([]int64{5}, 10, 11, 12, 13, 14).name)}
	})
	path := filepath.Join(t.TempDir(), "divided.onnx")
	require.NoError(t, m.Whole().WriteFile(t.Context(), path, nil))
	m = openModel(t, path)
	require.Equal(t, "MatMul Add MatMul Add MatMul Add Concat", operatorsOf(m))
	var parts [][]float64
	for _, name := range slices.Concat(operandsOf(m, "MatMul", 1), operandsOf(m, "Add", 1)) {
		parts = append(parts, floatsOf(t, m, name))
	}
	assert.Equal(t, [][]float64{{0, 1, 5, 6}, {2, 3, 7, 8}, {4, 9}, {10, 11}, {12, 13}, {14}}, parts)
}

func TestDivideColumnsSparesWhatIsLessThanTwiceTheLimit(t *testing.T) {
	head := func(columns int64) motif {
		return func(g *graph) value { return g.apply("MatMul", g.input(1, 1), g.Weight(1, columns)) }
	}
	assert.Equal(t, "MatMul", operatorsOf(rewritten(t, passes.DivideColumns(16384), head(30522))))
	m := rewritten(t, passes.DivideColumns(16384), head(51865))
	require.Equal(t, "MatMul MatMul MatMul MatMul Concat", operatorsOf(m))
	assert.Equal(t, []int64{1, 12967}, shapeOf(m, operandsOf(m, "MatMul", 1)[0]))
}

// paddingMask is (1 - mask) * huge, with a mask of the given type.
func (g *graph) paddingMask(t dtype.Type, huge string) value {
	open := g.apply("Cast", g.typedInput(t, 1, 4), attr("to", dtype.Float32))
	return g.apply("Mul", g.combine("Sub", value{name: g.Float(1)}, open), huge)
}

func (g *graph) attend(mask value) value {
	return g.apply("Softmax", g.combine("Add", g.input(3, 4), mask))
}

func TestMaskFloorChangesOnlyTheUseThatMasks(t *testing.T) {
	var mask value
	m := rewritten(t, passes.MaskFloor(-100), func(g *graph) value {
		huge := g.Float(-math.MaxFloat32)
		mask = g.paddingMask(dtype.Int64, huge)
		return g.apply("Max", g.attend(mask), huge)
	})
	assert.Equal(t, []float64{-100}, floatsOf(t, m, operandsOf(m, "Mul", 1)[0]))
	assert.Equal(t, []float64{-math.MaxFloat32}, floatsOf(t, m, operandsOf(m, "Max", 1)[0]))
	_, kept := m.Tensor(mask.name)
	assert.False(t, kept, "a tensor whose value changed kept its name")
}

func TestFourBitWeightsAreDividedAtWholeBytes(t *testing.T) {
	m := rewritten(t, passes.DivideWeights(100), func(g *graph) value {
		*g.Model.OpsetImport[0].Version = 21
		packed := g.Initializer(&onnxpb.Tensor{DataType: new(int32(dtype.Int4)), Dims: []int64{4, 10}, RawData: make([]byte, 20)})
		weight := g.Op("DequantizeLinear", packed, g.Weight(2, 10), attr("axis", 0), attr("block_size", 2))
		return g.apply("MatMul", g.input(1, 4), weight)
	})
	var shapes [][]int64
	for _, name := range slices.Concat(operandsOf(m, "DequantizeLinear", 0), operandsOf(m, "DequantizeLinear", 1)) {
		shapes = append(shapes, shapeOf(m, name))
	}
	assert.Equal(t, [][]int64{{4, 6}, {4, 4}, {2, 6}, {2, 4}}, shapes)
}

func TestBadArgumentsNameTheRemedy(t *testing.T) {
	m := openModel(t, onnxtest.Weightless(t, "vit_small"))
	for given, want := range map[string]string{
		"conv2d=width": "give batch or height", "divide-weights=0": "above 0", "divide-columns=many": "whole number",
		"mask-floor=100": "such as -100", "mask-floor=nan": "such as -100",
	} {
		pass, err := passes.Lookup(given)
		require.NoError(t, err)
		_, err = m.Apply(pass)
		assert.ErrorContains(t, err, want, given)
	}
}

func TestRealModelsBecomePlainWithoutTheirWeights(t *testing.T) {
	withoutRotary := append(passes.Cleanup(), passes.Conv2D(), passes.Rank4())
	for name, rotations := range map[string]string{
		"vjepa2_small": "12 rotary embeddings", "llama_small": "12 rotary embeddings", "llm_small": "16 rotary embeddings",
		"vit_small": "", "vjepa2_vitl": "48 rotary embeddings",
	} {
		original, err := onnxio.Open(onnxtest.Weightless(t, name), &onnxio.Options{Dims: onnxtest.TrueShapes(t, name).Dims})
		require.NoError(t, err)
		defer original.Close()
		assert.Contains(t, passes.Rotary().Preview(original), rotations, name)

		for _, list := range [][]onnxio.Pass{passes.General(), withoutRotary} {
			m, err := original.Apply(list...)
			require.NoError(t, err)
			requireLowRank(t, m)
			if len(list) > len(withoutRotary) {
				assert.NotContains(t, operatorsOf(m), "Neg", name)
				assert.Less(t, len(m.Nodes()), 2000, name)
			}
		}
	}
}
