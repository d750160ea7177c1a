package attr

import (
	"errors"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Range is the elements that a Slice takes along one axis.
type Range struct{ Start, Step, Count int64 }

// Slice gives a Range for every axis of a Slice's operand, which has the given shape.
func Slice(n Operands, shape []int64) ([]Range, error) {
	starts, knownStarts := List(n, "starts", 1)
	ends, knownEnds := List(n, "ends", 2)
	list, knownAxes := List(n, "axes", 3)
	steps, knownSteps := List(n, "steps", 4)
	if len(steps) == 0 {
		steps = dims.Repeat(1, len(starts))
	}
	axes, err := Axes(list, len(shape))
	switch {
	case !knownStarts || !knownEnds || !knownAxes || !knownSteps:
		return nil, errNotConstant
	case err != nil:
		return nil, err
	case len(ends) != len(starts) || len(steps) != len(starts) || len(axes) < len(starts):
		return nil, errors.New("starts, ends, axes and steps differ in length")
	case slices.Contains(steps, 0):
		return nil, errors.New("a step is 0")
	}
	ranges := lists.Map(shape, func(length int64) Range { return Range{0, 1, length} })
	for i := range starts {
		ranges[axes[i]] = RangeOf(shape[axes[i]], starts[i], ends[i], steps[i])
	}
	return ranges, nil
}

// RangeOf is what Slice takes of an axis of some length. Start and end may count from the end, or lie outside.
func RangeOf(length, start, end, step int64) Range {
	if length == 0 {
		return Range{0, 1, 0}
	}
	// ONNX Runtime takes the largest integer for "to the end" in either direction.
	if step < 0 && (end == math.MaxInt64 || end == math.MaxInt32) {
		end = -length - 1
	}
	if start < 0 {
		start += length
	}
	if end < 0 {
		end += length
	}
	step = min(max(step, -length), length)
	if step > 0 {
		start = min(max(start, 0), length)
		end = min(max(end, 0), length)
		return Range{start, step, max(0, dims.CeilDiv(end-start, step))}
	}
	start = min(max(start, 0), length-1)
	end = min(max(end, -1), length-1)
	return Range{start, step, max(0, dims.CeilDiv(start-end, -step))}
}

// Pads gives how much a Pad adds at each end of every axis. A negative amount crops.
func Pads(n Operands, rank int) (before, after []int64, err error) {
	pads, knownPads := List(n, "pads", 1)
	if a := n.Attribute("paddings"); a != nil { // opset 1
		pads = a.GetInts()
	}
	list, knownAxes := List(n, "axes", 3)
	axes, err := Axes(list, rank)
	switch {
	case !knownPads || !knownAxes:
		return nil, nil, errNotConstant
	case err != nil:
		return nil, nil, err
	case len(pads) != 2*len(axes):
		return nil, nil, errors.New("it needs two pads for each axis")
	}
	before = make([]int64, rank)
	after = make([]int64, rank)
	for i, axis := range axes {
		before[axis] = pads[i]
		after[axis] = pads[len(axes)+i]
	}
	return before, after, nil
}
