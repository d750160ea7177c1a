package passes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/model"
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
		"the lengths of rows, dividing columns": {"rms-norm", func(g *graph) value {
			x := g.input(4, 4)
			return g.apply("Div", x, g.reshape(g.collapse("ReduceL2", x, 1), 4).name)
		}},
	} {
		assert.Empty(t, rewritten(t, byName(c.pass), c.build).Passes()[0].Changed, name)
	}
}
