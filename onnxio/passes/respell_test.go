package passes_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

func TestRespellingsFindEverySpellingOfTheirMotif(t *testing.T) {
	for _, tr := range respellings {
		for seed := range tr.graphs {
			g := newGraph(seed, opsets[seed%uint64(len(opsets))])
			g.Output(tr.motif(g).name)
			before := openModel(t, g.Save(t))
			after, err := before.Apply(tr.pass)
			require.NoError(t, err)
			assert.NotEmpty(t, after.Passes()[0].Changed, "%s, seed %d", tr.pass.Name, seed)
			assert.NotEmpty(t, tr.pass.Preview(before), "%s, seed %d", tr.pass.Name, seed)
		}
	}
}

// normalised divides x by the root of the mean square of of.
func (g *graph) normalised(x, of value, epsilon float32) value {
	mean := g.collapse("ReduceMean", g.apply("Pow", of, g.Float(2)), 1)
	return g.apply("Div", x, g.Op("Sqrt", g.Op("Add", mean.name, g.Float(epsilon))))
}

func TestAnRMSNormKeepsItsEpsilonAsOneMoreElement(t *testing.T) {
	m := rewritten(t, byName("rms-norm"), func(g *graph) value {
		half := g.typedInput(dtype.Float16, 3, 16)
		widened := func() value { return g.apply("Cast", half, attr("to", dtype.Float32)) }
		return g.normalised(widened(), widened(), 0.25)
	})
	require.Equal(t, "Cast Pad LpNormalization Slice Mul", operatorsOf(m))
	assert.Equal(t, []float64{2}, floatsOf(t, m, operandsOf(m, "Pad", 2)[0]))
	assert.Equal(t, []float64{4}, floatsOf(t, m, operandsOf(m, "Mul", 1)[0]))
}

func TestListedWeightsLeaveTheInputsOfAnOldFile(t *testing.T) {
	m := rewritten(t, byName("unlist-weights"), func(g *graph) value {
		g.Model.IrVersion = new(int64(3))
		return g.listedWeight()
	})
	file := model.Of(m).File.Model
	assert.Len(t, file.GetGraph().GetInput(), 1)
	assert.EqualValues(t, 4, file.GetIrVersion())
	assert.Equal(t, []float64{3, 5}, floatsOf(t, m, operandsOf(m, "Mul", 1)[0]))
}

func TestRespellingsDeclineLookalikes(t *testing.T) {
	for name, c := range map[string]struct {
		pass  string
		build motif
	}{
		"the norm of another tensor": {"rms-norm", func(g *graph) value { return g.normalised(g.input(2, 4), g.input(2, 4), 0.1) }},
		"a negative epsilon": {"rms-norm", func(g *graph) value {
			x := g.input(2, 4)
			return g.normalised(x, x, -0.1)
		}},
		"a LayerNorm": {"rms-norm", func(g *graph) value {
			x := g.input(2, 4)
			x = g.combine("Sub", x, g.collapse("ReduceMean", x, 1))
			return g.normalised(x, x, 0.1)
		}},
		"an epsilon outside the root": {"rms-norm", func(g *graph) value {
			x := g.input(2, 4)
			return g.apply("Div", x, g.Op("Add", g.collapse("ReduceL2", x, 1).name, g.Float(0.1)))
		}},
		"indices in no order": {"constant-indices", func(g *graph) value {
			return g.gather(g.input(9), 0, []int64{9}, 8, 7, 6, 5, 4, 3, 2, 1, 0)
		}},
		"cells on a diagonal": {"constant-indices", func(g *graph) value {
			return g.apply("ScatterND", g.input(2, 2), g.Initializer(onnxtest.IntTensor([]int64{2, 2}, 0, 0, 1, 1)), g.input(2).name)
		}},
		"updates that are added": {"constant-indices", func(g *graph) value {
			first := g.Initializer(onnxtest.IntTensor([]int64{1, 1}, 0))
			return g.apply("ScatterND", g.input(2), first, g.input(1).name, attr("reduction", "add"))
		}},
		"a guard that gives ones": {"nan-guard", func(g *graph) value { return g.guarded(g.input(2, 2), 1) }},
		"taps that meet one pixel": {"idle-taps", func(g *graph) value {
			return g.apply("Conv", g.input(1, 1, 4), g.Weight(1, 1, 3), attr("pads", []int64{3, 3}), attr("dilations", []int64{3}))
		}},
		"taps of four bits": {"idle-taps", func(g *graph) value {
			integers := &onnxpb.Tensor{DataType: new(int32(dtype.Int4)), Dims: []int64{2, 1, 3}, RawData: []byte("abc")}
			filters := g.Op("DequantizeLinear", g.Initializer(integers), g.Float(0.1))
			return g.apply("Conv", g.input(1, 1, 2), filters, attr("pads", []int64{2, 2}), attr("dilations", []int64{2}))
		}},
		"causal attention to other tokens": {"unfuse", func(g *graph) value {
			keys := g.input(1, 4, 8).name
			return g.fused("MultiHeadAttention", nil, g.input(1, 2, 8).name, keys, keys, attr("num_heads", 2), attr("unidirectional", 1))
		}},
		"a past without a present": {"unfuse", func(g *graph) value {
			x, past := g.input(1, 2, 8).name, g.input(1, 2, 3, 4).name
			return g.fused("MultiHeadAttention", nil, x, x, x, "", "", "", past, past, attr("num_heads", 2))
		}},
		"a position that is fed": {"unsequence", func(g *graph) value {
			return value{name: g.Op("SequenceAt", g.Op("SplitToSequence", g.input(2, 2).name), g.typedInput(dtype.Int64).name)}
		}},
		"the lengths of rows, dividing columns": {"rms-norm", func(g *graph) value {
			x := g.input(4, 4)
			return g.apply("Div", x, g.reshape(g.collapse("ReduceL2", x, 1), 4).name)
		}},
	} {
		assert.Empty(t, rewritten(t, byName(c.pass), c.build).Passes()[0].Changed, name)
	}
}

func TestRespellingsLeaveTheseOperators(t *testing.T) {
	minusInfinity := float32(math.Inf(-1))
	for name, c := range map[string]struct {
		pass, want string
		build      motif
	}{
		"a Gather in order": {"constant-indices", "Reshape", func(g *graph) value {
			return g.gather(g.input(3), 0, []int64{1, 3, 1}, 0, 1, 2)
		}},
		"a roll": {"constant-indices", "Slice Slice Concat", func(g *graph) value {
			return g.gather(g.input(5), 0, []int64{5}, 3, 4, 0, 1, 2)
		}},
		"a write to the start of each row": {"constant-indices", "Slice Reshape Concat", func(g *graph) value {
			return g.apply("ScatterND", g.input(2, 3), g.Initializer(onnxtest.IntTensor([]int64{2, 2}, 0, 0, 1, 0)), g.input(2).name)
		}},
		"a constant mask with an open key": {"nan-guard", "MatMul Add Softmax", func(g *graph) value {
			return g.guarded(g.combine("Add", g.scores(), g.floats([]int64{2}, 0, minusInfinity)), 0)
		}},
		"a mask that is fed, for two layers": {"nan-guard",
			"MatMul ReduceMax Greater Where Cast Add Softmax Mul MatMul Add Softmax Mul Add", func(g *graph) value {
				mask := g.input(1, 6, 2)
				layer := func() value { return g.guarded(g.combine("Add", g.scores(), mask), 0) }
				return g.combine("Add", layer(), layer())
			}},
		"a mask that is computed": {"nan-guard", "Where MatMul Cast ReduceMax Greater Where Cast Add Softmax Mul", func(g *graph) value {
			mask := g.Op("Where", g.typedInput(dtype.Bool, 1, 6, 2).name, g.Float(0), g.Float(minusInfinity))
			return g.guarded(g.apply("Add", g.scores(), mask), 0)
		}},
		"a mask that an Einsum only moves": {"nan-guard", "Einsum ReduceMax Greater Where Cast Softmax Mul", func(g *graph) value {
			return g.guarded(g.apply("Einsum", g.input(2, 2), attr("equation", "ij->ji")), 0)
		}},
		"a cache": {"cache-join", "Tanh Concat Concat Mul", (*graph).growingCache},
		"a chunk": {"unsequence", "Slice", func(g *graph) value {
			return value{name: g.Op("SequenceAt", g.Op("SplitToSequence", g.input(4).name, g.Int(2)), g.Int(1))}
		}},
	} {
		assert.Equal(t, c.want, operatorsOf(rewritten(t, byName(c.pass), c.build)), name)
	}
}

func TestAConvDilatedBeyondItsMapKeepsItsCentreTap(t *testing.T) {
	m := rewritten(t, byName("idle-taps"), func(g *graph) value {
		return g.apply("Conv", g.input(1, 1, 4), g.floats([]int64{1, 1, 3}, 2, 3, 5).name, attr("pads", []int64{4, 4}), attr("dilations", []int64{4}))
	})
	assert.Equal(t, []float64{3}, floatsOf(t, m, operandsOf(m, "Conv", 1)[0]))
}

func TestAnRMSNormOfANewOpsetTakesAFormThatLoads(t *testing.T) {
	spelled := func(g *graph) value {
		x := g.input(2, 4)
		return g.normalised(x, x, 0.1)
	}
	for name, c := range map[string]struct {
		opset, wantOpset int64
		want             string
		build            motif
	}{
		"spelled out": {22, 21, "Pad LpNormalization Slice Mul", spelled},
		"fused": {23, 21, "Pad LpNormalization Slice Mul Mul", func(g *graph) value {
			return g.apply("RMSNormalization", g.input(2, 4), g.Weight(4), attr("epsilon", 0.1))
		}},
		"beside a newer operator": {23, 23, "RMSNormalization Reshape Attention", func(g *graph) value {
			x := g.reshape(spelled(g), 1, 1, 2, 4)
			return g.apply("Attention", x, x.name, x.name)
		}},
		"none": {22, 22, "Neg", func(g *graph) value { return g.apply("Neg", g.input(2)) }},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGraph(1, c.opset)
			g.Output(c.build(g).name)
			before := openModel(t, g.Save(t))
			after, err := before.Apply(byName("unfuse"), byName("rms-norm"))
			require.NoError(t, err)
			assert.Equal(t, c.want, operatorsOf(after))
			assert.Equal(t, c.wantOpset, model.Of(after).Opset())
			requireSameValues(t, orttest.Open(t), before, after)
		})
	}
}

func TestAComputedMaskKeepsItsOwnNumbers(t *testing.T) {
	m := rewritten(t, byName("nan-guard"), func(g *graph) value {
		mask := g.Op("Where", g.typedInput(dtype.Bool, 1, 6, 2).name, g.Float(0), g.Float(float32(math.Inf(-1))))
		return g.guarded(g.apply("Add", g.scores(), mask), 0)
	})
	fillings := operandsOf(m, "Where", 2)
	assert.Equal(t, []float64{math.Inf(-1)}, floatsOf(t, m, fillings[0]))
	assert.Equal(t, []float64{0}, floatsOf(t, m, fillings[1]))
}

func TestSimplifyingKeepsACacheJoinApart(t *testing.T) {
	m, err := rewritten(t, byName("cache-join"), (*graph).growingCache).Apply(passes.Simplify())
	require.NoError(t, err)
	assert.Equal(t, "Tanh Concat Concat Mul", operatorsOf(m))
}

func TestAFusedGemmStaysWhereAGemmNeedsABias(t *testing.T) {
	g := newGraph(1, 9)
	g.Output(g.fused("FusedGemm", nil, g.input(2, 2).name, g.Weight(2, 2), attr("activation", "Relu")).name)
	m, err := openModel(t, g.Save(t)).Apply(byName("unfuse"))
	require.NoError(t, err)
	assert.Equal(t, "FusedGemm", operatorsOf(m))
}
