package emit

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Slice takes a range of x. Part of a weight, without gaps, becomes a view.
func (w *Writer) Slice(x Tensor, r Range) Tensor {
	shape := dims.With(x.Dims, r.Axis, r.Count)
	if r.Step == 1 && r.Count == x.Dims[r.Axis] {
		return x
	}
	if whole, ok := w.weightView(x); ok && r.Step == 1 {
		if part, ok := w.Editor.File().Sliced(whole, r.Axis, r.Start, r.Start+r.Count); ok {
			return Tensor{Dims: shape, source: source{shape: shape, stored: part}}
		}
	}
	end := r.Start + r.Step*(r.Count-1) + 1
	if r.Step < 0 {
		end -= 2
	}
	if end < 0 {
		end = math.MinInt64 // -1 would count from the back
	}
	axes := []int64{int64(r.Axis)}
	if w.Model.Opset() < 10 {
		return w.Op("Slice", w.Names(x), shape,
			rewrite.Attr("starts", []int64{r.Start}), rewrite.Attr("ends", []int64{end}), rewrite.Attr("axes", axes))
	}
	e := w.Editor
	return w.Op("Slice", []string{w.Name(x), e.AddInts(r.Start), e.AddInts(end), e.AddInts(axes...), e.AddInts(r.Step)}, shape)
}

// Split divides x along an axis into parts of the given lengths.
func (w *Writer) Split(x Tensor, axis int, lengths []int64) []Tensor {
	split := w.add("Split", len(lengths), w.Names(x), []*onnxpb.Attribute{rewrite.Attr("axis", axis)})
	if w.Model.Opset() < 13 {
		split.Attribute = append(split.Attribute, rewrite.Attr("split", lengths))
	} else {
		split.Input = append(split.Input, w.Editor.AddInts(lengths...))
	}
	var parts []Tensor
	for i, name := range split.Output {
		parts = append(parts, Named(name, dims.With(x.Dims, axis, lengths[i])))
	}
	return parts
}

// Concat joins tensors along an axis.
func (w *Writer) Concat(axis int, parts ...Tensor) Tensor {
	if len(parts) == 1 {
		return parts[0]
	}
	length := lists.Sum(parts, func(part Tensor) int64 { return part.Dims[axis] })
	return w.Op("Concat", w.Names(parts...), dims.With(parts[0].Dims, axis, length), rewrite.Attr("axis", axis))
}

// Expand broadcasts x to a shape.
func (w *Writer) Expand(x Tensor, shape []int64) Tensor {
	x = x.Reshape(dims.Padded(x.Dims, len(shape))...)
	if slices.Equal(x.Dims, shape) {
		return x
	}
	if w.Model.Opset() >= 8 {
		return w.Op("Expand", []string{w.Name(x), w.Editor.AddInts(shape...)}, shape)
	}
	return w.Tile(x, shape)
}

// Tile repeats x until it has a shape.
func (w *Writer) Tile(x Tensor, shape []int64) Tensor {
	x = x.Reshape(dims.Padded(x.Dims, len(shape))...)
	repeats := make([]int64, len(shape))
	for axis := range shape {
		repeats[axis] = shape[axis] / x.Dims[axis]
	}
	return w.Op("Tile", []string{w.Name(x), w.Editor.AddInts(repeats...)}, shape)
}
