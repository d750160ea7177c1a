package ir

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
)

// sortNodes puts the nodes in topological order. A node that comes too late moves to just before its first reader.
func (g *Graph) sortNodes() error {
	sorted := true
	for i := range g.Nodes {
		for _, v := range g.Nodes[i].Reads {
			switch producer := int(g.Values[v].Producer); {
			case producer == i: // topo does not notice these
				return cycleError([]string{g.Nodes[i].Name})
			case producer > i:
				sorted = false
			}
		}
	}
	if sorted {
		return nil
	}
	// Sorting the reversed graph backwards makes the search start at the file's first node and pull in producers.
	order, err := topo.SortStabilized(reversed{View{g}}, func(nodes []graph.Node) {
		slices.SortFunc(nodes, func(a, b graph.Node) int { return cmp.Compare(b.ID(), a.ID()) })
	})
	if cycles, ok := errors.AsType[topo.Unorderable](err); ok {
		slices.Reverse(cycles[0])
		return cycleError(lists.Map(cycles[0], func(n graph.Node) string { return g.Nodes[n.ID()].Name }))
	}
	slices.Reverse(order)
	g.renumber(order)
	return nil
}

func cycleError(names []string) error {
	return fmt.Errorf("the graph has a cycle through %s; %s", text.List(names, 5), exportAgain)
}

func (g *Graph) renumber(order []graph.Node) {
	nodes := make([]Node, len(order))
	newID := make([]NodeID, len(order))
	for i, n := range order {
		nodes[i], newID[n.ID()] = g.Nodes[n.ID()], NodeID(i)
	}
	g.Nodes = nodes
	for i := range g.Values {
		v := &g.Values[i]
		if v.Producer != None {
			v.Producer = newID[v.Producer]
		}
		for j, reader := range v.Readers {
			v.Readers[j] = newID[reader]
		}
		slices.Sort(v.Readers)
	}
}

// reversed turns the edges round as far as topo looks at them.
type reversed struct{ View }

func (r reversed) From(id int64) graph.Nodes { return r.View.To(id) }
func (r reversed) To(id int64) graph.Nodes   { return r.View.From(id) }
