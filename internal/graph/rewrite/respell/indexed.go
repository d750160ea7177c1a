package respell

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// mostSlices is how many Slice nodes may stand for one Gather.
const mostSlices = 8

// ConstantIndices writes a Gather, ScatterND or ScatterElements at evenly spaced, constant indices with Reshape, Slice
// and Concat.
func ConstantIndices(w Writer, n *ir.Node) bool {
	overwrites := (n.IsOp("ScatterND") || n.IsOp("ScatterElements")) && n.Text("reduction", "none") == "none"
	if !n.IsOp("Gather") && !overwrites || !emit.IsPlain(w.Model, n) || len(w.Dims(n.Input(1))) == 0 {
		return false // every compiler takes a Gather at one scalar, and Hailo's parser expects it in a ViT
	}
	indices, ok := w.Editor.Ints(n.Input(1))
	switch {
	case !ok:
		return false
	case n.IsOp("Gather"):
		return w.gather(n, indices)
	case n.IsOp("ScatterElements"):
		return w.scatterSlices(n, indices)
	}
	return w.scatter(n, indices)
}

func (w Writer) gather(n *ir.Node, indices []int64) bool {
	x := w.Tensor(n.Input(0))
	axis := dims.Axis(n.Int("axis", 0), len(x.Dims))
	ranges := w.ranges(indices, x.Dims, axis)
	if len(ranges) == 0 {
		return false
	}
	var parts []emit.Tensor
	for _, r := range ranges {
		parts = append(parts, w.Slice(x, r))
	}
	w.Define(n.Output(0), w.Concat(axis, parts...))
	return true
}

// ranges divides indices into rising ranges. It is nil if that takes over mostSlices, or an index is out of bounds.
func (w Writer) ranges(indices, shape []int64, axis int) []emit.Range {
	var ranges []emit.Range
	for _, index := range indices {
		index = fromFront(index, shape[axis])
		if index < 0 || index >= shape[axis] {
			return nil
		}
		if len(ranges) > 0 && w.extend(&ranges[len(ranges)-1], index) {
			continue
		}
		if len(ranges) == mostSlices {
			return nil
		}
		ranges = append(ranges, emit.Range{Axis: axis, Start: index, Step: 1, Count: 1})
	}
	return ranges
}

// extend adds an index to r, if it is the next one.
func (w Writer) extend(r *emit.Range, index int64) bool {
	if r.Count == 1 && index > r.Start && w.Model.Opset() >= 10 { // before it, Slice has no steps
		r.Step = index - r.Start
	}
	if index != r.Start+r.Count*r.Step {
		return false
	}
	r.Count++
	return true
}

func fromFront(index, length int64) int64 {
	if index < 0 {
		return index + length
	}
	return index
}

func (w Writer) scatter(n *ir.Node, indices []int64) bool {
	x, updates := w.Tensor(n.Input(0)), w.Tensor(n.Input(2))
	depth := int(dims.Last(w.Dims(n.Input(1))))
	if depth > len(x.Dims) {
		return false
	}
	box, ok := w.box(indices, x.Dims[:depth])
	shape := slices.Clone(x.Dims)
	for _, r := range box {
		shape[r.Axis] = r.Count
	}
	if !ok || dims.Count(shape) != dims.Count(updates.Dims) {
		return false
	}
	w.Define(n.Output(0), w.overwriteBox(x, box, updates.Reshape(shape...)))
	return true
}

// scatterSlices takes a ScatterElements that writes whole slices, which is torch.export's x[:, i] = y.
func (w Writer) scatterSlices(n *ir.Node, indices []int64) bool {
	x, updates := w.Tensor(n.Input(0)), w.Tensor(n.Input(2))
	axis := dims.Axis(n.Int("axis", 0), len(x.Dims))
	if axis >= len(x.Dims) || len(updates.Dims) != len(x.Dims) || !slices.Equal(updates.Dims, w.Dims(n.Input(1))) {
		return false
	}
	r, ok := w.repeatedRange(indices, axis, x.Dims[axis], int(dims.Count(updates.Dims[axis+1:])))
	if !ok || !slices.Equal(updates.Dims, dims.With(x.Dims, axis, r.Count)) {
		return false
	}
	w.Define(n.Output(0), w.overwrite(x, r, updates))
	return true
}

// box finds a range for each axis, such that the cells are all their combinations, in order.
// A cell is as many indices as there are axes.
func (w Writer) box(cells, shape []int64) ([]emit.Range, bool) {
	depth := len(shape)
	box := make([]emit.Range, depth)
	count := len(cells) / depth
	stride := 1 // how many cells in a row agree along the axis
	for axis := depth - 1; axis >= 0; axis-- {
		indices := make([]int64, count)
		for cell := range indices {
			indices[cell] = cells[cell*depth+axis]
		}
		r, ok := w.repeatedRange(indices, axis, shape[axis], stride)
		if !ok {
			return nil, false
		}
		box[axis] = r
		stride *= int(r.Count)
	}
	return box, stride == count
}

// repeatedRange finds the range through which indices go over and over, staying on each element for stride places.
// All its steps must fit the axis, the last too.
func (w Writer) repeatedRange(indices []int64, axis int, length int64, stride int) (emit.Range, bool) {
	r := emit.Range{Axis: axis, Start: fromFront(indices[0], length), Step: 1, Count: 1}
	for next := stride; next < len(indices); next += stride {
		if !w.extend(&r, fromFront(indices[next], length)) {
			break
		}
	}
	for i, index := range indices {
		index = fromFront(index, length)
		if index < 0 || index >= length || index != r.Start+int64(i/stride)%r.Count*r.Step {
			return r, false
		}
	}
	return r, r.Count*r.Step <= length
}

func (w Writer) overwriteBox(x emit.Tensor, box []emit.Range, part emit.Tensor) emit.Tensor {
	if len(box) == 0 {
		return part
	}
	return w.overwrite(x, box[0], w.overwriteBox(w.Slice(x, box[0]), box[1:], part))
}

// overwrite is x with part in place of a range.
func (w Writer) overwrite(x emit.Tensor, r emit.Range, part emit.Tensor) emit.Tensor {
	length := x.Dims[r.Axis]
	if r.Step > 1 { // the elements are one column of a table with rows of r.Step
		span := emit.Range{Axis: r.Axis, Start: min(r.Start, length-r.Count*r.Step), Step: 1, Count: r.Count * r.Step}
		table := []int64{dims.Count(x.Dims[:r.Axis]), r.Count, r.Step, dims.Count(x.Dims[r.Axis+1:])}
		column := emit.Range{Axis: 2, Start: r.Start - span.Start, Step: 1, Count: 1}
		filled := w.overwrite(w.Slice(x, span).Reshape(table...), column, part.Reshape(dims.With(table, 2, 1)...))
		return w.overwrite(x, span, filled.Reshape(dims.With(x.Dims, r.Axis, span.Count)...))
	}
	parts := []emit.Tensor{part}
	if r.Start > 0 {
		parts = slices.Insert(parts, 0, w.part(x, r.Axis, 0, r.Start))
	}
	if end := r.Start + r.Count; end < length {
		parts = append(parts, w.part(x, r.Axis, end, length-end))
	}
	return w.Concat(r.Axis, parts...)
}
