package ir_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// wire builds a graph with the input x from nodes given as their result, which also names them, and their operands.
func wire(nodes ...[]string) *onnxtest.Builder {
	b := onnxtest.New(17)
	b.Input("x", dtype.Float32, 1)
	for _, n := range nodes {
		b.Node("Sum", onnxtest.Name(n[0]), onnxtest.Results{n[0]}).Input = n[1:]
	}
	return b
}

func TestBrokenGraphsAreRefused(t *testing.T) {
	undefinedOutput, recursive, deep := wire(), wire(), wire()
	undefinedOutput.Output("y")
	recursive.Model.Functions = []*onnxpb.Function{{Name: new("F"), Node: []*onnxpb.Node{{OpType: new("F")}}}}
	for outer, depth := deep, 0; depth <= ir.MaxNesting; depth++ {
		inner := outer.Body()
		outer.Op("If", "x", onnxtest.Attr("then_branch", inner.Graph))
		outer = inner
	}
	for want, b := range map[string]*onnxtest.Builder{
		`cycle through "a", "b"`:      wire([]string{"a", "b"}, []string{"b", "a", "x"}),
		`cycle through "a";`:          wire([]string{"a", "a"}),
		`"ghost" is undefined`:        wire([]string{"a", "ghost"}),
		`tensor "a" is defined twice`: wire([]string{"a", "x"}, []string{"a", "x"}),
		`tensor "x" is defined twice`: wire([]string{"x"}),
		`output "y" is undefined`:     undefinedOutput,
		`"F" calls itself`:            recursive,
		"nested more than 64 deep":    deep,
	} {
		_, err := ir.Build(b.Model)
		assert.ErrorContains(t, err, want)
	}
}

func TestOnlyLateNodesMove(t *testing.T) {
	m, err := ir.Build(wire([]string{"a", "x"}, []string{"b", "late"}, []string{"c", "a"}, []string{"d", "b"}, []string{"late", "x"}).Model)
	require.NoError(t, err)
	var order []string
	for _, n := range m.Graph.Nodes {
		order = append(order, n.Name)
	}
	assert.Equal(t, []string{"a", "late", "b", "c", "d"}, order)
}

func TestShuffledGraphsAreSorted(t *testing.T) {
	for seed := range uint64(50) {
		b := onnxtest.Random(seed, 30)
		nodes := b.Graph.Node
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
		m, err := ir.Build(b.Model)
		require.NoError(t, err)
		view := ir.NewView(m.Graph)
		assert.Empty(t, topo.DirectedCyclesIn(view))
		for _, n := range graph.NodesOf(view.Nodes()) {
			for _, reader := range graph.NodesOf(view.From(n.ID())) {
				require.Less(t, n.ID(), reader.ID())
				require.Contains(t, graph.NodesOf(view.To(reader.ID())), n)
				require.NotNil(t, view.Edge(n.ID(), reader.ID()))
			}
		}
	}
}

func TestANodeReadsWhatItsBodiesBorrowAtAnyDepth(t *testing.T) {
	b := wire([]string{"a", "x"})
	outer := b.Body()
	inner := outer.Body()
	inner.Output(inner.Op("Add", "a", outer.Op("Neg", "x")))
	outer.Output(outer.Op("If", "x", onnxtest.Attr("then_branch", inner.Graph)))
	b.Op("If", "", onnxtest.Attr("then_branch", outer.Graph))
	m, err := ir.Build(b.Model)
	require.NoError(t, err)
	x, _ := m.Graph.Lookup("x")
	a, _ := m.Graph.Lookup("a")
	assert.Equal(t, []ir.ValueID{x, a}, m.Graph.Nodes[1].Reads)
	assert.Equal(t, []ir.ValueID{ir.None}, m.Graph.Nodes[1].Inputs)
}
