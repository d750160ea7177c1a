// Package emit writes nodes for the passes that change how tensors are laid out. It knows the shape of what it makes and
// the spelling of the model's opset, and it puts off each Reshape and Transpose until a node needs the result.
package emit

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// MaxRank is the highest rank that NPU compilers take. No Transpose that a Writer adds is above it.
const MaxRank = 4

// Writer collects new nodes, and hands them to the editor on Flush.
type Writer struct {
	Editor *rewrite.Editor
	Model  *model.Model

	at        ir.NodeID
	nodes     []newNode
	finalName map[string]string     // for each result of a new node: its own name, or the old one that it takes over
	rewired   [][2]string           // old tensors, and the equal ones that replace them
	known     map[ir.ValueID]Tensor // old tensors that new nodes make too
	lowered   map[string]source     // sources above MaxRank, and the Reshape that brought each down
}

type newNode struct {
	*onnxpb.Node
	at ir.NodeID
}

// New starts writing for the editor's present model.
func New(e *rewrite.Editor) *Writer {
	return &Writer{
		Editor: e, Model: e.Model(),
		finalName: map[string]string{}, known: map[ir.ValueID]Tensor{}, lowered: map[string]source{},
	}
}

// At puts the nodes that follow where an old node stands, and names them after it.
func (w *Writer) At(id ir.NodeID) { w.at = id }

// Dims is the shape of an old tensor.
func (w *Writer) Dims(v ir.ValueID) []int64 { return w.Model.Info(v).Dims }

// Tensor is an old tensor: as new nodes make it if Remember was told, and else as it is.
func (w *Writer) Tensor(v ir.ValueID) Tensor {
	if x, ok := w.known[v]; ok {
		return x
	}
	x := Named(w.Editor.Name(v), w.Dims(v))
	x.source.stored, _ = w.Editor.Stored(v)
	return x
}

// NameOf makes an old tensor in its own shape. It is "" for an omitted operand.
func (w *Writer) NameOf(v ir.ValueID) string {
	if v == ir.None {
		return ""
	}
	return w.Name(w.Tensor(v))
}

// Remember notes that x holds the elements of the old tensor v.
func (w *Writer) Remember(v ir.ValueID, x Tensor) { w.known[v] = x.Reshape(w.Dims(v)...) }

// Remembers reports whether Remember was told of v.
func (w *Writer) Remembers(v ir.ValueID) bool {
	_, ok := w.known[v]
	return ok
}

// Define has the old tensor v made from x, which holds its elements. Its old nodes go, if nothing else needs them.
func (w *Writer) Define(v ir.ValueID, x Tensor) {
	old := w.Editor.Name(v)
	name := w.Name(x.Reshape(w.Dims(v)...))
	if w.finalName[name] == name {
		w.finalName[name] = old
	} else {
		w.rewired = append(w.rewired, [2]string{old, name})
	}
}

// Op adds a standard operator whose result has the given shape.
func (w *Writer) Op(op string, inputs []string, shape []int64, attributes ...*onnxpb.Attribute) Tensor {
	return Named(w.add(op, 1, inputs, attributes).Output[0], shape)
}

// Like adds a node with the operator of n, and returns the names of as many results as n has.
func (w *Writer) Like(n *ir.Node, inputs []string, attributes ...*onnxpb.Attribute) []string {
	added := w.add(n.Op, len(n.Outputs), inputs, attributes)
	if n.Domain != "" {
		added.Domain = new(n.Domain)
	}
	return added.Output
}

// Repeat adds a copy of n that reads other operands, and returns the name of its first result. Those may have another
// rank, so a quantiser's axis is counted from the front, and dropped if there is only one scale.
func (w *Writer) Repeat(n *ir.Node, inputs []string) string {
	if n.Is(op.Quantize|op.Dequantize) && n.Attribute("axis") != nil {
		attributes := Without(n, "axis")
		if !IsElementwise(w.Model, n) {
			attributes = append(attributes, rewrite.Attr("axis", dims.Axis(n.Int("axis", 0), len(w.Dims(n.Input(0))))))
		}
		return w.Like(n, inputs, attributes...)[0]
	}
	return w.Like(n, inputs, n.Proto.GetAttribute()...)[0]
}

// Operands names the operands of n, with first in place of its own first.
func (w *Writer) Operands(n *ir.Node, first Tensor) []string {
	return append(w.Names(first), lists.Map(n.Inputs[1:], w.NameOf)...)
}

func (w *Writer) add(op string, results int, inputs []string, attributes []*onnxpb.Attribute) *onnxpb.Node {
	n := &onnxpb.Node{OpType: &op, Input: slices.Clone(inputs), Attribute: slices.Clone(attributes)}
	for range results {
		name := w.Editor.Fresh(w.Model.Node(w.at).Name + "_" + op + "_output")
		w.finalName[name] = name
		n.Output = append(n.Output, name)
	}
	w.nodes = append(w.nodes, newNode{n, w.at})
	return n
}

// Flush hands over the nodes. The Writer is of no use afterwards.
func (w *Writer) Flush() {
	final := func(name string) string { return cmp.Or(w.finalName[name], name) }
	for _, n := range w.nodes {
		w.Editor.At(n.at).Add(rewrite.Renaming{Read: final, Result: final}.Node(n.Node))
	}
	for _, pair := range w.rewired {
		w.Editor.Rewire(pair[0], final(pair[1]))
	}
}
