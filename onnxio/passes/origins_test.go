package passes_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

// originsOf words each node as its operator and the names of its origins.
func originsOf(t *testing.T, g *graph, applied ...onnxio.Pass) []string {
	t.Helper()
	after, err := openModel(t, g.Save(t)).Apply(applied...)
	require.NoError(t, err)
	m := model.Of(after)
	var words []string
	for id := range m.Graph.Nodes {
		words = append(words, m.Graph.Nodes[id].Op+":"+strings.Join(m.AsOpened().NodeNames(m.Origins(ir.NodeID(id))), ","))
	}
	return words
}

func TestNodesKnowTheirOriginsThroughSeveralPasses(t *testing.T) {
	type name = onnxtest.Name
	g := newGraph(1, 20)
	x := g.Op("Identity", g.Op("MatMul", g.input(1, 4).name, g.Weight(4, 8), name("fc")), name("idle"))
	x = g.Op("Gelu", x, name("act"))
	g.Output(g.Op("Sub", g.Op("Sin", x, name("first")), g.Op("Sin", x, name("second")), name("end")))
	assert.Equal(t, []string{"MatMul:fc", "Identity:idle", "Gelu:act", "Sin:first", "Sin:second", "Sub:end"}, originsOf(t, g))
	assert.Equal(t, []string{
		"MatMul:fc", "MatMul:fc", "Concat:fc",
		"Div:act", "Erf:act", "Add:act", "Mul:act", "Mul:act",
		"Sin:first,second", "Sub:end",
	}, originsOf(t, g, passes.RemoveIdentity(), passes.LowerOpset(17), passes.DivideWeights(64), passes.Simplify()))
}

func TestANodeThatReplacesSeveralHasThemAllAsOrigins(t *testing.T) {
	type name = onnxtest.Name
	g := newGraph(1, 17)
	x := g.input(1, 4).name
	g.Op("Split", x, attr("axis", 1), onnxtest.Results{"a", "b"}, name("halves"))
	turned := g.Op("Concat", g.Op("Neg", "b", name("neg")), "a", attr("axis", 1), name("join"))
	g.Output(g.Op("Add", g.Op("Mul", x, g.Weight(4), name("cos")), g.Op("Mul", turned, g.Weight(4), name("sin")), name("sum")))
	assert.Contains(t, originsOf(t, g, passes.Rotary()), "MatMul:halves,neg,join,sum")
}
