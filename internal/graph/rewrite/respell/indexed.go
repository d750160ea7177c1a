package respell

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
	"github.com/onnxcut/onnxcut/internal/lists"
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
	x := w.Tensor(n.Input(0))
	axis := dims.Axis(n.Int("axis", 0), len(x.Dims))
	indices, ok := w.Editor.Ints(n.Input(1))
	if !ok || len(x.Dims) == 0 {
		return false
	}
	var result emit.Tensor
	switch n.Op {
	case "Gather":
		result, ok = w.gather(x, axis, indices)
	case "ScatterND":
		result, ok = w.scatterCells(x, w.Tensor(n.Input(2)), indices, dims.Last(w.Dims(n.Input(1))))
	default: // whole slices, as in torch.export's x[:, i] = y
		r, isRange := w.repeatedRange(indices, x.Dims, axis, dims.Count(x.Dims[axis+1:]))
		shape := dims.With(x.Dims, axis, r.Count)
		if !isRange || !slices.Equal(shape, w.Dims(n.Input(1))) || !slices.Equal(shape, w.Dims(n.Input(2))) {
			return false
		}
		result = w.overwrite(x, w.Tensor(n.Input(2)), r)
	}
	if ok {
		w.Define(n.Output(0), result)
	}
	return ok
}

// gather divides indices into rising ranges. It fails if that takes over mostSlices, or an index is out of bounds.
func (w Writer) gather(x emit.Tensor, axis int, indices []int64) (emit.Tensor, bool) {
	var ranges []emit.Range
	for _, index := range indices {
		index = fromFront(index, x.Dims[axis])
		if len(ranges) == 0 || !w.extend(&ranges[len(ranges)-1], index) {
			ranges = append(ranges, emit.Range{Axis: axis, Start: index, Step: 1, Count: 1})
		}
		if index < 0 || index >= x.Dims[axis] || len(ranges) > mostSlices {
			return x, false
		}
	}
	parts := lists.Map(ranges, func(r emit.Range) emit.Tensor { return w.Slice(x, r) })
	return w.Concat(axis, parts...), true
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

// scatterCells takes a ScatterND whose cells, of depth indices each, are all the combinations of one range for each
// axis, in order.
func (w Writer) scatterCells(x, updates emit.Tensor, cells []int64, depth int64) (emit.Tensor, bool) {
	if depth > int64(len(x.Dims)) {
		return x, false
	}
	box, shape := make([]emit.Range, depth), slices.Clone(x.Dims)
	for axis := range slices.Backward(box) {
		column := strided.View{Offset: int64(axis), Dims: []int64{int64(len(cells)) / depth}, Strides: []int64{depth}}
		r, ok := w.repeatedRange(strided.Pick(cells, column), x.Dims, axis, dims.Count(shape[axis+1:depth]))
		if !ok {
			return x, false
		}
		box[axis], shape[axis] = r, r.Count
	}
	if dims.Count(shape[:depth])*depth != int64(len(cells)) || dims.Count(shape) != dims.Count(updates.Dims) {
		return x, false
	}
	return w.overwrite(x, updates.Reshape(shape...), box...), true
}

// repeatedRange finds the range through which indices go over and over, staying on each element for stride places.
func (w Writer) repeatedRange(indices, shape []int64, axis int, stride int64) (emit.Range, bool) {
	r := emit.Range{Axis: axis, Start: fromFront(indices[0], shape[axis]), Step: 1, Count: 1}
	for i, index := range indices {
		place, index := int64(i)/stride, fromFront(index, shape[axis])
		if place == r.Count {
			w.extend(&r, index)
		}
		if index < 0 || index >= shape[axis] || index != r.Start+place%r.Count*r.Step {
			return r, false
		}
	}
	return r, true
}

// overwrite is x with part in place of a box, which has a range for some axes.
func (w Writer) overwrite(x, part emit.Tensor, box ...emit.Range) emit.Tensor {
	r, length := box[0], x.Dims[box[0].Axis]
	if len(box) > 1 {
		part = w.overwrite(w.Slice(x, r), part, box[1:]...)
	}
	var parts []emit.Tensor
	if r.Start > 0 {
		parts = append(parts, w.part(x, r.Axis, 0, r.Start))
	}
	last := r.Start + (r.Count-1)*r.Step
	if r.Step > 1 { // all elements but the last are the first column of a table with rows of r.Step
		rows := []int64{dims.Count(x.Dims[:r.Axis]), r.Count - 1, r.Step, dims.Count(x.Dims[r.Axis+1:])}
		span := w.part(x, r.Axis, r.Start, last-r.Start)
		column := w.part(part, r.Axis, 0, r.Count-1).Reshape(dims.With(rows, 2, 1)...)
		parts = append(parts, w.Concat(2, column, w.part(span.Reshape(rows...), 2, 1, r.Step-1)).Reshape(span.Dims...))
		part = w.part(part, r.Axis, r.Count-1, 1)
	}
	parts = append(parts, part)
	if last+1 < length {
		parts = append(parts, w.part(x, r.Axis, last+1, length-last-1))
	}
	return w.Concat(r.Axis, parts...)
}
