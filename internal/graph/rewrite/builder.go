package rewrite

import (
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// Builder adds nodes just before one of the model. They are named after it and take its metadata, so that blocks and
// module paths survive.
type Builder struct {
	editor *Editor
	id     ir.NodeID
}

// At returns the Builder for a node.
func (e *Editor) At(id ir.NodeID) Builder { return Builder{e, id} }

// anchor is the node before which b adds. A graph without nodes has a stand-in.
func (b Builder) anchor() *ir.Node {
	if len(b.editor.model.Graph.Nodes) == 0 {
		return &ir.Node{Name: "node", Proto: &onnxpb.Node{}}
	}
	return b.editor.model.Node(b.id)
}

// Node adds a node. Each output is a name from Fresh, or an existing tensor, which its old maker then gives up.
func (b Builder) Node(op string, inputs, outputs []string, attributes ...*onnxpb.Attribute) *onnxpb.Node {
	node := copyNode(&onnxpb.Node{OpType: &op, Input: inputs, Output: outputs, Attribute: attributes})
	b.Add(node)
	return node
}

// Add is Node for a message, which the editor then owns. It fills in a missing name or metadata.
func (b Builder) Add(node *onnxpb.Node) {
	e := b.editor
	e.edited = true
	if len(node.ProtoReflect().GetUnknown()) == 0 {
		node.ProtoReflect().SetUnknown(b.anchor().Proto.ProtoReflect().GetUnknown())
	}
	for _, name := range node.GetOutput() {
		if name != "" {
			e.makers[name] = node
			e.takeOver(name)
		}
	}
	e.added[b.id] = append(e.added[b.id], node)
}

func (e *Editor) takeOver(name string) {
	if _, exists := e.model.Graph.Lookup(name); exists {
		e.replaced[name] = true
	}
}

// Op adds a node with one result, and returns the fresh name of that.
func (b Builder) Op(op string, inputs []string, attributes ...*onnxpb.Attribute) string {
	name := b.editor.Fresh(b.anchor().Name + "_" + op + "_out")
	b.Node(op, inputs, []string{name}, attributes...)
	return name
}

// Define adds a node that makes an existing tensor, with the same shape and value as before. If the old maker goes,
// the new node takes over its name.
func (b Builder) Define(name, op string, inputs []string, attributes ...*onnxpb.Attribute) {
	b.Node(op, inputs, []string{name}, attributes...)
}

// AttributeValue is a Go type that an attribute can be made from.
type AttributeValue interface {
	int | int64 | float32 | float64 | string | []int64 | []float32 | []string | *onnxpb.Tensor
}

// Attr makes an attribute.
func Attr[V AttributeValue](name string, value V) *onnxpb.Attribute {
	a, _ := onnxpb.NewAttribute(name, value)
	return a
}
