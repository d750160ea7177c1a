package onnxio

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Editor collects the edits of a pass to the main graph, and is good only during its Run.
//
// The edits take effect together when Run returns; until then Model shows none of them. Nodes and weights that no
// output needs any more are dropped, so there is no call to remove one. An edit that makes no sense fails Apply.
type Editor rewrite.Editor

func (e *Editor) core() *rewrite.Editor { return (*rewrite.Editor)(e) }

// value is None for a name that the model lacks.
func (e *Editor) value(name string) ir.ValueID {
	if v, found := e.core().Model().Graph.Lookup(name); found {
		return v
	}
	return ir.None
}

// Model is the model that is being edited.
func (e *Editor) Model() *Model { return (*Model)(model.NewHandle(e.core().Model())) }

// Argument is one of Pass.Arguments, or "".
func (e *Editor) Argument(name string) string { return e.core().Argument(name) }

// Describe says what the pass changed, for AppliedPass.Changed. Without it, that gives the numbers of nodes.
func (e *Editor) Describe(format string, args ...any) { e.core().Describe(format, args...) }

// Insert adds a node just before another, and returns the new name of its one result. An operator outside the standard
// is written with its domain: "com.microsoft.Gelu".
func (e *Editor) Insert(before Node, op string, inputs []string, attributes Attributes) string {
	result := e.core().Fresh(before.Name + "_" + op + "_out")
	e.addNode(before, op, inputs, []string{result}, attributes)
	return result
}

// Replace puts a new node in the place of old. It takes over the name and the results, which must keep their values.
func (e *Editor) Replace(old Node, op string, inputs []string, attributes Attributes) {
	e.addNode(old, op, inputs, old.Outputs, attributes)
}

func (e *Editor) addNode(before Node, op string, inputs, outputs []string, attributes Attributes) {
	id, found := findNode(e.core().Model(), before)
	if !found {
		e.core().Fail(fmt.Errorf("the model has no node %s; take nodes from Editor.Model", text.Quote(before.Name)))
		return
	}
	messages, err := attributes.messages()
	if err != nil {
		e.core().Fail(err)
		return
	}
	dot := strings.LastIndex(op, ".")
	node := e.core().At(id).Node(op[dot+1:], inputs, outputs, messages...)
	if dot > 0 {
		node.Domain = new(op[:dot])
		e.core().Import(op[:dot], 1)
	}
}

// Rewire has all that read the tensor from read to instead, which must have the same value. Inserted nodes may make
// to out of from. A model output keeps its name.
func (e *Editor) Rewire(from, to string) {
	if e.value(from) == ir.None || to == "" {
		e.core().Fail(fmt.Errorf("%s cannot be rewired to %s; name two tensors of the model", text.Quote(from), text.Quote(to)))
		return
	}
	e.core().Rewire(from, to)
}

// Ints returns the elements of a small integer or bool constant, which may also be the result of shape arithmetic.
func (e *Editor) Ints(name string) ([]int64, bool) {
	values, ok := e.core().Ints(e.value(name))
	return slices.Clone(values), ok
}

// Floats returns the elements of an initializer or a Constant of at most 16 MiB. It fails if they lie in a data file
// that is absent.
func (e *Editor) Floats(name string) ([]float64, bool) { return e.core().Floats(e.value(name)) }

// AddInts stores an int64 constant, and returns its new name, which is based on hint.
func (e *Editor) AddInts(hint string, shape, values []int64) string {
	return e.addConstant(hint, rewrite.IntTensor(dtype.Int64, shape, values), len(values))
}

// AddFloats stores a float32 constant, and returns its new name, which is based on hint.
func (e *Editor) AddFloats(hint string, shape []int64, values []float64) string {
	return e.addConstant(hint, rewrite.FloatTensor(dtype.Float32, shape, values), len(values))
}

func (e *Editor) addConstant(hint string, t *onnxpb.Tensor, values int) string {
	if count, ok := dtype.Elements(t.GetDims()); !ok || count != int64(values) {
		e.core().Fail(fmt.Errorf("constant %s has shape %s and %s; make them agree",
			text.Quote(hint), text.Shape(t.GetDims()), text.Count(values, "value")))
	}
	return e.core().AddWeight(hint, t)
}

// Weight is a stored tensor, or a view of one. Its elements are read only when the model is written.
type Weight struct {
	editor *rewrite.Editor
	tensor *onnxpb.Tensor
	err    error // why the view could not be made
}

// Weight finds the tensor of an initializer or of a Constant node.
func (e *Editor) Weight(name string) (Weight, bool) {
	t, stored := e.core().Stored(e.value(name))
	return Weight{editor: e.core(), tensor: t}, stored
}

// AddWeight stores w as an initializer, and returns its new name, which is based on hint.
func (e *Editor) AddWeight(hint string, w Weight) string {
	switch {
	case w.err != nil:
		e.core().Fail(fmt.Errorf("weight %s: %w", text.Quote(hint), w.err))
	case w.tensor == nil || w.editor != e.core():
		e.core().Fail(fmt.Errorf("weight %s is not of this model; take it from Editor.Weight", text.Quote(hint)))
	default:
		return e.core().AddWeight(hint, w.tensor)
	}
	return hint
}

// Shape gives the dimensions.
func (w Weight) Shape() []int64 { return slices.Clone(w.tensor.GetDims()) }

// Slice keeps [from, to) of an axis, which counts from 0.
func (w Weight) Slice(axis int, from, to int64) Weight {
	return w.view(fmt.Sprintf("sliced to [%d, %d) on axis %d", from, to, axis), func() (*onnxpb.Tensor, bool) {
		return w.editor.File().Sliced(w.tensor, axis, from, to)
	})
}

// Transpose makes axis perm[i] the axis i.
func (w Weight) Transpose(perm ...int64) Weight {
	return w.view("transposed by "+text.Shape(perm), func() (*onnxpb.Tensor, bool) { return w.editor.File().Transposed(w.tensor, perm) })
}

// Reshape keeps the elements in their order.
func (w Weight) Reshape(shape ...int64) Weight {
	return w.view("reshaped to "+text.Shape(shape), func() (*onnxpb.Tensor, bool) { return onnxfile.Reshaped(w.tensor, shape) })
}

func (w Weight) view(how string, makeView func() (*onnxpb.Tensor, bool)) Weight {
	if w.tensor == nil {
		return w
	}
	t, ok := makeView()
	if !ok {
		return Weight{err: fmt.Errorf("%s%s cannot be %s; keep to its shape, and to elements of whole bytes",
			dtype.Type(w.tensor.GetDataType()), text.Shape(w.tensor.GetDims()), how)}
	}
	return Weight{editor: w.editor, tensor: t}
}
