package tile

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// indexAmong is the place of the question's axis in a list of axes, or -1. A list that is absent stands for all.
func (q *question) indexAmong(axes []int) int {
	if axes == nil {
		return q.axis
	}
	return slices.Index(axes, q.axis)
}

// slice passes an axis that it leaves alone. One that it takes all of, forwards, is clamped to a slice just as well.
// Windows also pass a crop, and a step forwards.
func slice(q *question) bool {
	axes, knownAxes := q.axes(3, q.rank())
	steps, knownSteps := q.ints("steps", 4)
	if !knownAxes || !knownSteps {
		return false
	}
	index := q.indexAmong(axes)
	step := int64(1)
	if index >= 0 && index < len(steps) {
		step = steps[index]
	}
	if step == 1 && q.keep(0, q.axis) {
		return true
	}
	starts, knownStarts := q.ints("starts", 1)
	ends, knownEnds := q.ints("ends", 2)
	if !knownStarts || !knownEnds || index < 0 || index >= min(len(starts), len(ends)) || starts[index] < 0 {
		return false
	}
	if !q.slide(0, reach{in: step, out: 1, first: starts[index], last: starts[index]}) {
		return false
	}
	if ends[index] < 0 || ends[index] >= q.dims(0)[q.axis] { // it already counts from the end
		return true
	}
	return q.rewriteEnds(ends, axes, steps)
}

// rewriteEnds keeps each end of a Slice as far from the end of a window as it is from the end of the whole operand.
func (q *question) rewriteEnds(ends []int64, axes []int, steps []int64) bool {
	if axes == nil {
		axes = dims.AxesFrom(0, len(ends))
	}
	if len(axes) != len(ends) || slices.Min(axes) < 0 || slices.Max(axes) >= q.rank() {
		return false
	}
	q.lengths = &model.Lengths{Operand: 2, Follows: q.node.Inputs[0], Values: slices.Clone(ends), Axes: slices.Clone(axes)}
	for i, axis := range axes {
		if ends[i] < 0 || i < len(steps) && steps[i] < 0 {
			q.lengths.Axes[i] = whole
		} else {
			q.lengths.Values[i] = min(ends[i], q.dims(0)[axis])
		}
	}
	if !q.has(2) {
		q.lengths.Operand = model.NoOperand
		q.lengths.Attribute = "ends"
		return true
	}
	return q.model.Info(q.node.Inputs[2]).DType == dtype.Int64 // the starts must keep the type of the ends
}

// pad passes an axis that it leaves alone and, in windows, one that it pads from near by. Wrapping needs the far end.
func pad(q *question) bool {
	befores, afters, err := attr.Pads(q.operands(), q.rank())
	if err != nil {
		return false
	}
	before, after := befores[q.axis], afters[q.axis]
	if before == 0 && after == 0 {
		return q.keep(0, q.axis)
	}
	r := reach{in: 1, out: 1, first: -before, last: -before}
	cropped := max(-before, 0) + max(-after, 0)
	switch q.node.Text("mode", "constant") {
	case "constant":
	case "edge":
		r.edge = cropped + 1
	case "reflect":
		r.edge = cropped + max(before, after, 0) + 1
	default:
		return false
	}
	return q.slide(0, r)
}

// concatAsPadding passes windows along the axis of a Concat that adds little to one operand, such as a class token or
// the state of a causal convolution. The other operands are its padding, which every run takes whole.
func concatAsPadding(q *question) bool {
	var before int64
	for operand := range q.in {
		if len(q.dims(operand)) != q.rank() {
			return false
		}
		length := q.dims(operand)[q.axis]
		if length >= q.length()-q.length()/4 {
			return q.slide(operand, reach{in: 1, out: 1, first: -before, last: -before})
		}
		before += length
	}
	return false
}
