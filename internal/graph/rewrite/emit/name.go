package emit

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Name makes x, and returns the name under which a node can read it. A weight becomes a view, and needs no node.
func (w *Writer) Name(x Tensor) string {
	if x.InOrder() && x.source.name != "" && slices.Equal(x.Dims, x.source.shape) {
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
func (w *Writer) Names(tensors ...Tensor) []string { return lists.Map(tensors, w.Name) }

func (w *Writer) weightView(x Tensor) (*onnxpb.Tensor, bool) {
	view, ok := x.source.stored, x.IsWeight()
	if ok && !x.InOrder() {
		shape, perm := x.order.AsTranspose()
		view, ok = onnxfile.Reshaped(view, shape)
		if ok {
			view, ok = w.Editor.File().Transposed(view, perm)
		}
	}
	if !ok {
		return nil, false
	}
	return onnxfile.Reshaped(view, x.Dims)
}

// reshape reads a source above MaxRank only once, since the node that does so has to run on the host.
func (w *Writer) reshape(from source, shape []int64) string {
	if slices.Equal(from.shape, shape) {
		return from.name
	}
	if lowered, ok := w.lowered[from.name]; ok {
		return w.reshape(lowered, shape)
	}
	made := w.Op("Reshape", []string{from.name, w.Editor.AddInts(shape...)}, shape)
	if len(from.shape) > MaxRank && len(shape) <= MaxRank {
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
		return Tensor{Dims: x.Dims, source: source{shape: x.Dims, stored: view}}
	}
	if shape, perm, ok := x.order.AsTransposeTo(x.Dims, x.Dims); ok && len(x.Dims) <= MaxRank {
		return w.transposeNode(x.Source().Reshape(shape...), perm)
	}
	result := x.Source()
	for _, step := range transposeSteps(x.order) {
		result = w.transposeNode(result.Reshape(step.shape...), step.perm)
	}
	return result.Reshape(x.Dims...)
}

func (w *Writer) transposeNode(x Tensor, perm []int64) Tensor {
	return w.Op("Transpose", w.Names(x), dims.Permute(x.Dims, perm), rewrite.Attr("perm", perm))
}
