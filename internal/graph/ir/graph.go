// Package ir is the graph of an ONNX model: nodes in topological order, and values, both with dense IDs.
//
// A graph is checked when it is built and never changes afterwards.
package ir

import (
	"fmt"
	"iter"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
)

// NodeID indexes Graph.Nodes.
type NodeID int32

// ValueID indexes Graph.Values.
type ValueID int32

// None is the ID of an omitted operand or result, and the producer of a value that no node makes.
const None = -1

// Graph is a main graph, the body of a control-flow node or the body of a function.
type Graph struct {
	Nodes   []Node // in topological order: the file's own, if that is one
	Values  []Value
	Inputs  []ValueID // what a caller feeds; weights that a main graph also lists as inputs are left out
	Outputs []ValueID
	Renamed int // how many nodes had a name that is empty, repeated or not UTF-8

	// Repeats are initializers with the name, type and shape of an earlier one. Their elements are yet to be compared.
	Repeats []*onnxpb.Tensor
	// Annotated gives the weights that quantisation annotations name for a value. They go wherever the value does.
	Annotated map[ValueID][]ValueID

	byName map[string]ValueID
}

// Origin says where a value comes from.
type Origin uint8

// The origins of a value.
const (
	Computed Origin = iota // the result of a node
	Input
	Weight   // an initializer, dense or sparse
	Borrowed // made under the same name in an enclosing graph
)

// Value is a named tensor, sequence or optional.
type Value struct {
	Name     string
	Origin   Origin
	IsOutput bool
	Listed   bool     // a weight that the file also lists as an input
	Producer NodeID   // None unless Computed
	Readers  []NodeID // distinct and ascending; a node reads whatever its bodies borrow

	Dense    *onnxpb.Tensor // a Weight has one of these two
	Sparse   *onnxpb.SparseTensor
	Declared *onnxpb.ValueInfo // what the file says of it; nil if nothing
}

// Node is one use of an operator or function.
type Node struct {
	Name    string // unique in its graph and never empty; Proto has the file's
	Op      string
	Domain  string    // "" for the standard domain
	Inputs  []ValueID // by position; None where omitted
	Outputs []ValueID // likewise
	Reads   []ValueID // distinct: the inputs, then what the bodies borrow
	Bodies  []Body
	Proto   *onnxpb.Node

	Operator *op.Operator // never nil; the zero record for an operator that we do not know
}

// Body is a graph held by an attribute.
type Body struct {
	Attribute string
	Graph     *Graph
}

// Lookup finds a value by name.
func (g *Graph) Lookup(name string) (ValueID, bool) {
	id, ok := g.byName[name]
	return id, ok
}

// All yields the nodes in running order.
func (g *Graph) All() iter.Seq2[NodeID, *Node] {
	return func(yield func(NodeID, *Node) bool) {
		for id := range g.Nodes {
			if !yield(NodeID(id), &g.Nodes[id]) {
				return
			}
		}
	}
}

// Names gives the names of values.
func (g *Graph) Names(values []ValueID) []string {
	return lists.Map(values, func(v ValueID) string { return g.Values[v].Name })
}

// Producer is the node that makes v, or nil if v is omitted or no node makes it.
func (g *Graph) Producer(v ValueID) *Node {
	if v == None || g.Values[v].Producer == None {
		return nil
	}
	return &g.Nodes[g.Values[v].Producer]
}

// Stored is the initializer of v, or the tensor in the Constant node that makes it. It is nil for any other value.
func (g *Graph) Stored(v ValueID) *onnxpb.Tensor {
	if v == None {
		return nil
	}
	if n := g.Producer(v); n != nil && n.IsConstant() {
		return n.Attribute("value").GetT()
	}
	return g.Values[v].Dense
}

// Input is the operand at a position, or None if it is omitted.
func (n *Node) Input(position int) ValueID { return at(n.Inputs, position) }

// Output is the result at a position, or None if it is omitted.
func (n *Node) Output(position int) ValueID { return at(n.Outputs, position) }

// Results lists the outputs that are not omitted. The caller must not change them.
func (n *Node) Results() []ValueID {
	if !slices.Contains(n.Outputs, None) {
		return n.Outputs
	}
	return slices.DeleteFunc(slices.Clone(n.Outputs), func(v ValueID) bool { return v == None })
}

func at(ids []ValueID, position int) ValueID {
	if position >= len(ids) {
		return None
	}
	return ids[position]
}

// OpName is the key of n in the table of operators, and in an op.Rules.
func (n *Node) OpName() op.Name { return op.Name{Domain: n.Domain, Op: n.Op} }

// Is reports whether the operator of n has any of the traits.
func (n *Node) Is(traits op.Trait) bool { return n.Operator.Is(traits) }

// IsOp reports whether n is the standard operator of that name.
func (n *Node) IsOp(name string) bool { return n.Op == name && n.Domain == op.Standard }

// IsRandom reports whether n is known to draw random numbers. An operator that we do not know may do so too.
func (n *Node) IsRandom() bool {
	if n.IsOp("Dropout") {
		return n.Input(2) != None // training_mode
	}
	return n.Is(op.Random)
}

// IsConstant reports whether n is the standard Constant operator, whose tensor counts as a weight.
func (n *Node) IsConstant() bool { return n.IsOp("Constant") }

// Attribute finds an attribute by name, or returns nil.
func (n *Node) Attribute(name string) *onnxpb.Attribute {
	for _, a := range n.Proto.GetAttribute() {
		if a.GetName() == name {
			return a
		}
	}
	return nil
}

// Int is the value of an integer attribute, or fallback if the node has none.
func (n *Node) Int(name string, fallback int64) int64 {
	if a := n.Attribute(name); a != nil {
		return a.GetI()
	}
	return fallback
}

// Text is the value of a string attribute, or fallback if the node has none.
func (n *Node) Text(name, fallback string) string {
	if a := n.Attribute(name); a != nil {
		return string(a.GetS())
	}
	return fallback
}

// String names the node in a message, safely: `Softmax node "/attn/Softmax"`.
func (n *Node) String() string {
	words := fmt.Sprintf("%s node %s", text.Shorten(n.Op, 64), text.Quote(n.Name))
	if path := n.RecordedModulePath(); path != "" {
		words += " in " + text.Quote(path)
	}
	return words
}
