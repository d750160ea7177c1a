package shape

import "slices"

// axisSlice is the part of one axis that a Slice takes.
type axisSlice struct{ start, step, length int64 }

func slice(c *call) {
	dims := make([]int64, 0, c.rank(0))
	for _, s := range slicedAxes(c) {
		dims = append(dims, s.length)
	}
	c.set(0, dims...)
}

func slicedAxes(c *call) []axisSlice {
	x, starts, ends := c.dims(0), c.list("starts", 1), c.list("ends", 2)
	axes, steps := c.axes(c.list("axes", 3), len(x)), c.list("steps", 4)
	if len(steps) == 0 {
		steps = repeat(1, len(starts))
	}
	all := make([]axisSlice, len(x))
	for axis, d := range x {
		all[axis] = axisSlice{0, 1, d}
	}
	matched := len(ends) == len(starts) && len(steps) == len(starts) && len(axes) >= len(starts)
	if c.require(matched, "starts, ends, axes and steps differ in length") && c.require(!slices.Contains(steps, 0), "a step is 0") {
		for i := range starts {
			all[axes[i]] = newAxisSlice(x[axes[i]], starts[i], ends[i], steps[i])
		}
	}
	return all
}

func newAxisSlice(size, start, end, step int64) axisSlice {
	if size == 0 {
		return axisSlice{0, 1, 0}
	}
	// ONNX Runtime takes the largest integer for "to the end" in either direction.
	if step < 0 && (end == 1<<63-1 || end == 1<<31-1) {
		end = -size - 1
	}
	if start < 0 {
		start += size
	}
	if end < 0 {
		end += size
	}
	step = min(max(step, -size), size)
	if step > 0 {
		start = min(max(start, 0), size)
		end = min(max(end, 0), size)
		return axisSlice{start, step, max(0, ceilDiv(end-start, step))}
	}
	start = min(max(start, 0), size-1)
	end = min(max(end, -1), size-1)
	return axisSlice{start, step, max(0, ceilDiv(start-end, -step))}
}
