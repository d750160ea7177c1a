package ir

import (
	"slices"

	"gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/iterator"
	"gonum.org/v1/gonum/graph/simple"

	"github.com/onnxcut/onnxcut/internal/lists"
)

// View is a read-only graph.Directed over a Graph. It copies nothing, and its iterators go in ascending order.
type View struct{ g *Graph }

// NewView returns the view of g, in which a node's ID is its NodeID.
func NewView(g *Graph) View { return View{g} }

func (v View) has(id int64) bool { return id >= 0 && id < int64(len(v.g.Nodes)) }

// Node implements graph.Graph.
func (v View) Node(id int64) graph.Node {
	if !v.has(id) {
		return nil
	}
	return simple.Node(id)
}

// Nodes implements graph.Graph.
func (v View) Nodes() graph.Nodes {
	if len(v.g.Nodes) == 0 {
		return graph.Empty
	}
	return iterator.NewImplicitNodes(0, len(v.g.Nodes), func(id int) graph.Node { return simple.Node(id) })
}

// From gives the nodes that read a result of the node id.
func (v View) From(id int64) graph.Nodes {
	if !v.has(id) {
		return graph.Empty
	}
	var readers []NodeID
	for _, result := range v.g.Nodes[id].Results() {
		readers = append(readers, v.g.Values[result].Readers...)
	}
	return ordered(readers)
}

// To gives the nodes whose results the node id reads.
func (v View) To(id int64) graph.Nodes { return ordered(v.producers(id)) }

func (v View) producers(id int64) []NodeID {
	if !v.has(id) {
		return nil
	}
	producers := lists.Map(v.g.Nodes[id].Reads, func(read ValueID) NodeID { return v.g.Values[read].Producer })
	return lists.Filter(producers, func(producer NodeID) bool { return producer != None })
}

// HasEdgeFromTo implements graph.Directed.
func (v View) HasEdgeFromTo(from, to int64) bool {
	return v.has(from) && slices.Contains(v.producers(to), NodeID(from))
}

// HasEdgeBetween implements graph.Graph.
func (v View) HasEdgeBetween(a, b int64) bool { return v.HasEdgeFromTo(a, b) || v.HasEdgeFromTo(b, a) }

// Edge implements graph.Graph.
func (v View) Edge(from, to int64) graph.Edge {
	if !v.HasEdgeFromTo(from, to) {
		return nil
	}
	return simple.Edge{F: simple.Node(from), T: simple.Node(to)}
}

func ordered(ids []NodeID) graph.Nodes {
	if len(ids) == 0 {
		return graph.Empty
	}
	slices.Sort(ids)
	nodes := lists.Map(slices.Compact(ids), func(id NodeID) graph.Node { return simple.Node(id) })
	return iterator.NewOrderedNodes(nodes)
}
