package emit

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
)

// Name makes x, and returns the name under which a node can read it. A weight becomes a view, and needs no node.
func (w *Writer) Name(x Tensor) string {
	if x.InOrder() && x.source.name != "" && slices.Equal(x.Dims, x.source.dims) {
		return x.source.name
	}
	if view, ok := w.weightView(x); ok {
		return w.Editor.AddWeight(x.source.stored.GetName(), view)
	}
	if x.source.name == "" {
		x.source.name = w.Editor.AddWeight(x.source.stored.GetName(), x.source.stored)
	}
	return w.reshape(w.Ordered(x).source, x.Dims)
}

// Names makes several tensors.
func (w *Writer) Names(tensors ...Tensor) []string {
	names := make([]string, len(tensors))
	for i, x := range tensors {
		names[i] = w.Name(x)
	}
	return names
}

func (w *Writer) weightView(x Tensor) (*onnxpb.Tensor, bool) {
	view, ok := x.source.stored, x.IsWeight()
	if ok && !x.InOrder() {
		dims, perm := asTranspose(x.order)
		view, ok = w.Editor.Reshaped(view, dims)
		if ok {
			view, ok = w.Editor.Transposed(view, perm)
		}
	}
	if !ok {
		return nil, false
	}
	return w.Editor.Reshaped(view, x.Dims)
}

// reshape reads a source above MaxRank only once, since the node that does so has to run on the host.
func (w *Writer) reshape(from source, dims []int64) string {
	if slices.Equal(from.dims, dims) {
		return from.name
	}
	if lowered, ok := w.lowered[from.name]; ok {
		return w.reshape(lowered, dims)
	}
	made := w.Op("Reshape", []string{from.name, w.Editor.AddInts(dims...)}, dims)
	if len(from.dims) > MaxRank && len(dims) <= MaxRank {
		w.lowered[from.name] = made.source
	}
	return made.source.name
}

// Transpose reorders the axes of x. It adds nodes only if an earlier reordering is in the way.
func (w *Writer) Transpose(x Tensor, perm ...int64) Tensor {
	transposed, ok := x.Transposed(perm)
	if !ok {
		transposed, _ = w.Ordered(x).Transposed(perm)
	}
	return transposed
}

// Ordered adds the Transpose nodes that x has put off, and returns x as a tensor that is InOrder.
func (w *Writer) Ordered(x Tensor) Tensor {
	if x.InOrder() {
		return x
	}
	if view, ok := w.weightView(x); ok {
		return Tensor{Dims: x.Dims, source: source{dims: x.Dims, stored: view}}
	}
	if dims, perm, ok := x.asOneTranspose(); ok {
		return w.transposeNode(x.Source().Reshape(dims...), perm)
	}
	result := x.Source()
	for _, step := range transposeSteps(x.order) {
		result = w.transposeNode(result.Reshape(step.dims...), step.perm)
	}
	return result.Reshape(x.Dims...)
}

func (w *Writer) transposeNode(x Tensor, perm []int64) Tensor {
	return w.Op("Transpose", w.Names(x), Permute(x.Dims, perm), rewrite.Attr("perm", perm))
}

// asOneTranspose finds a Transpose whose result has x's own shape. Axes of length 1 stay where they are.
func (x Tensor) asOneTranspose() (dims, perm []int64, ok bool) {
	byAxis, ok := x.runsByAxis()
	if !ok || len(x.Dims) > MaxRank {
		return nil, nil, false
	}
	var longAxes []int64
	for axis, runs := range byAxis {
		perm = append(perm, int64(axis))
		if len(runs) > 1 {
			return nil, nil, false
		}
		if len(runs) == 1 {
			longAxes = append(longAxes, int64(axis))
		}
	}
	longDims, longPerm := asTranspose(slices.Concat(byAxis...))
	dims = slices.Clone(x.Dims)
	for i, axis := range longAxes {
		dims[axis] = longDims[i]
		perm[axis] = longAxes[longPerm[i]]
	}
	return dims, perm, true
}
