package shape

import (
	"iter"
	"slices"
)

// data is the elements of an operand, for an evaluator.
func (c *call) data(i int) []int64 {
	elements, _ := c.peek(i)
	return elements
}

func (c *call) resultDims() []int64 { return c.out[c.result].Dims }

// strides gives the distance between neighbours along each axis.
func strides(dims []int64) []int64 {
	distances, distance := make([]int64, len(dims)), int64(1)
	for axis, d := range slices.Backward(dims) {
		distances[axis] = distance
		distance *= d
	}
	return distances
}

// positions yields the offset and the coordinates of each element of a shape. It reuses the coordinates.
func positions(dims []int64) iter.Seq2[int64, []int64] {
	return func(yield func(int64, []int64) bool) {
		at := make([]int64, len(dims))
		for offset, n := int64(0), count(dims); offset < n && yield(offset, at); offset++ {
			for axis := len(dims) - 1; axis >= 0; axis-- {
				at[axis]++
				if at[axis] < dims[axis] {
					break
				}
				at[axis] = 0
			}
		}
	}
}

func dot(at, strides []int64) (offset int64) {
	for axis := range at {
		offset += at[axis] * strides[axis]
	}
	return offset
}

// pick fills the result from source. It returns nil if an offset is out of range.
func (c *call) pick(source []int64, offsetOf func(at []int64) int64) []int64 {
	result := make([]int64, count(c.resultDims()))
	for i, at := range positions(c.resultDims()) {
		offset := offsetOf(at)
		if offset < 0 || offset >= int64(len(source)) {
			return nil
		}
		result[i] = source[offset]
	}
	return result
}

// view fills the result from the first operand, starting at base and stepping by one stride for each axis.
func (c *call) view(base int64, steps []int64) []int64 {
	return c.pick(c.data(0), func(at []int64) int64 { return base + dot(at, steps) })
}

// stretched is an operand broadcast to the shape of the result.
func (c *call) stretched(i int) []int64 {
	dims, to := c.dims(i), c.resultDims()
	if slices.Equal(dims, to) {
		return c.data(i)
	}
	if len(dims) > len(to) || c.attr("axis") != nil {
		return nil
	}
	steps := strides(dims)
	for axis, d := range dims {
		if d == 1 {
			steps[axis] = 0
		}
	}
	return c.pick(c.data(i), func(at []int64) int64 { return dot(at[len(to)-len(dims):], steps) })
}

func unchanged(c *call) []int64  { return c.data(0) }
func evalExpand(c *call) []int64 { return c.stretched(0) }

func evalTranspose(c *call) []int64 {
	from, steps := strides(c.dims(0)), make([]int64, c.rank(0))
	for i, axis := range permutation(c) {
		steps[i] = from[axis]
	}
	return c.view(0, steps)
}

func evalSlice(c *call) []int64 {
	var base int64
	steps := strides(c.dims(0))
	for axis, s := range slicedAxes(c) {
		base += s.start * steps[axis]
		steps[axis] *= s.step
	}
	return c.view(base, steps)
}

func evalSplit(c *call) []int64 {
	x, axis := c.along(0)
	var start int64
	for _, earlier := range c.out[:c.result] {
		start += earlier.Dims[axis]
	}
	return c.view(start*strides(x)[axis], strides(x))
}

func evalConcat(c *call) []int64 {
	axis := c.axis(c.attrInt("axis", 1), len(c.resultDims()))
	result, row := make([]int64, count(c.resultDims())), int(count(c.resultDims()[axis:]))
	start := 0
	for i := range c.in {
		if count(c.dims(i)) == 0 { // it may have any shape
			continue
		}
		elements, width := c.data(i), int(count(c.dims(i)[axis:]))
		for r := 0; len(elements) > 0; r++ {
			copy(result[r*row+start:], elements[:width])
			elements = elements[width:]
		}
		start += width
	}
	return result
}

func evalTile(c *call) []int64 {
	x := c.dims(0)
	steps := strides(x)
	return c.pick(c.data(0), func(at []int64) (offset int64) {
		for axis := range at {
			offset += at[axis] % x[axis] * steps[axis]
		}
		return offset
	})
}

func evalPad(c *call) []int64 {
	if c.attrString("mode", "constant") != "constant" || c.attr("value").GetF() != 0 {
		return nil
	}
	x, filler := c.dims(0), int64(0)
	if len(c.data(2)) > 0 {
		filler = c.data(2)[0]
	}
	before, _ := padding(c, len(x))
	source, steps := slices.Concat(c.data(0), []int64{filler}), strides(x)
	return c.pick(source, func(at []int64) (offset int64) {
		for axis := range at {
			i := at[axis] - before[axis]
			if i < 0 || i >= x[axis] {
				return int64(len(source) - 1)
			}
			offset += i * steps[axis]
		}
		return offset
	})
}

func evalTrilu(c *call) []int64 {
	var diagonal int64
	if c.has(1) {
		diagonal = c.int(1)
	}
	result, upper := slices.Clone(c.data(0)), c.attrInt("upper", 1) != 0
	for i, at := range positions(c.atLeast(0, 2)) {
		if above := last(at) - at[len(at)-2]; c.ok() && (upper && above < diagonal || !upper && above > diagonal) {
			result[i] = 0
		}
	}
	return result
}
