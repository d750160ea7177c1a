package emit

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
)

// Slice takes a range of x. Part of a weight, without gaps, becomes a view.
func (w *Writer) Slice(x Tensor, r Range) Tensor {
	dims := With(x.Dims, r.Axis, r.Count)
	if r.Step == 1 && r.Count == x.Dims[r.Axis] {
		return x
	}
	if whole, ok := w.weightView(x); ok && r.Step == 1 {
		if part, ok := w.Editor.Sliced(whole, r.Axis, r.Start, r.Start+r.Count); ok {
			return Tensor{Dims: dims, source: source{dims: dims, stored: part}}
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
		return w.Op("Slice", w.Names(x), dims,
			rewrite.Attr("starts", []int64{r.Start}), rewrite.Attr("ends", []int64{end}), rewrite.Attr("axes", axes))
	}
	e := w.Editor
	return w.Op("Slice", []string{w.Name(x), e.AddInts(r.Start), e.AddInts(end), e.AddInts(axes...), e.AddInts(r.Step)}, dims)
}

// Split divides x along an axis into parts of the given lengths.
func (w *Writer) Split(x Tensor, axis int, lengths []int64) []Tensor {
	split := newNode{op: "Split", inputs: w.Names(x)}
	split.attributes = append(split.attributes, rewrite.Attr("axis", axis))
	if w.Model.Opset() < 13 {
		split.attributes = append(split.attributes, rewrite.Attr("split", lengths))
	} else {
		split.inputs = append(split.inputs, w.Editor.AddInts(lengths...))
	}
	var parts []Tensor
	for i, name := range w.add(split, len(lengths)) {
		parts = append(parts, Named(name, With(x.Dims, axis, lengths[i])))
	}
	return parts
}

// Concat joins tensors along an axis.
func (w *Writer) Concat(axis int, parts ...Tensor) Tensor {
	if len(parts) == 1 {
		return parts[0]
	}
	var length int64
	for _, part := range parts {
		length += part.Dims[axis]
	}
	return w.Op("Concat", w.Names(parts...), With(parts[0].Dims, axis, length), rewrite.Attr("axis", axis))
}

// Expand broadcasts x to a shape.
func (w *Writer) Expand(x Tensor, dims []int64) Tensor {
	x = x.Reshape(Padded(x.Dims, len(dims))...)
	if slices.Equal(x.Dims, dims) {
		return x
	}
	if w.Model.Opset() >= 8 {
		return w.Op("Expand", []string{w.Name(x), w.Editor.AddInts(dims...)}, dims)
	}
	repeats := make([]int64, len(dims))
	for axis := range dims {
		repeats[axis] = dims[axis] / x.Dims[axis]
	}
	return w.Op("Tile", []string{w.Name(x), w.Editor.AddInts(repeats...)}, dims)
}
