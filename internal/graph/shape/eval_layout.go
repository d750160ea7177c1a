package shape

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
)

// data is the elements of an operand, for an evaluator.
func (c *call) data(i int) []int64 {
	elements, _ := c.peek(i)
	return elements
}

func (c *call) resultDims() []int64 { return c.out[c.result].Dims }

// stretched is an operand broadcast to the shape of the result.
func (c *call) stretched(i int) []int64 {
	dims, to := c.dims(i), c.resultDims()
	if slices.Equal(dims, to) {
		return c.data(i)
	}
	if len(dims) > len(to) || c.attr("axis") != nil {
		return nil
	}
	return strided.Pick(c.data(i), strided.Dense(dims).Broadcast(to))
}

func unchanged(c *call) []int64  { return c.data(0) }
func evalExpand(c *call) []int64 { return c.stretched(0) }

func evalTranspose(c *call) []int64 {
	return strided.Pick(c.data(0), strided.Dense(c.dims(0)).Transposed(permutation(c)))
}

func evalSlice(c *call) []int64 {
	view := strided.Dense(c.dims(0))
	ranges, _ := attr.Slice(c, view.Dims) // the rule has accepted them
	for axis, r := range ranges {
		view = view.Stepped(axis, r.Start, r.Step, r.Count)
	}
	return strided.Pick(c.data(0), view)
}

func evalSplit(c *call) []int64 {
	x, axis := c.along(0)
	var start int64
	for _, earlier := range c.out[:c.result] {
		start += earlier.Dims[axis]
	}
	return strided.Pick(c.data(0), strided.Dense(x).Slice(axis, start, start+c.resultDims()[axis]))
}

func evalConcat(c *call) []int64 {
	axis := c.axis(c.attrInt("axis", 1), len(c.resultDims()))
	result, row := make([]int64, dims.Count(c.resultDims())), int(dims.Count(c.resultDims()[axis:]))
	start := 0
	for i := range c.in {
		if dims.Count(c.dims(i)) == 0 { // it may have any shape
			continue
		}
		elements, width := c.data(i), int(dims.Count(c.dims(i)[axis:]))
		for r := 0; len(elements) > 0; r++ {
			copy(result[r*row+start:], elements[:width])
			elements = elements[width:]
		}
		start += width
	}
	return result
}

// evalTile puts an axis of length 1 before each axis of the operand, and stretches it to the number of repeats.
func evalTile(c *call) []int64 {
	var once, repeated []int64
	for axis, length := range c.dims(0) {
		once = append(once, 1, length)
		repeated = append(repeated, c.resultDims()[axis]/length, length)
	}
	return strided.Pick(c.data(0), strided.Dense(once).Broadcast(repeated))
}

func evalPad(c *call) []int64 {
	if c.attrString("mode", "constant") != "constant" || c.attr("value").GetF() != 0 {
		return nil
	}
	x, filler := c.dims(0), int64(0)
	if len(c.data(2)) > 0 {
		filler = c.data(2)[0]
	}
	before, _, _ := attr.Pads(c, len(x)) // the rule has accepted them
	elements, source := c.data(0), strided.Dense(x)
	elementAt := func(at []int64) int64 {
		for axis, length := range x {
			if i := at[axis] - before[axis]; i < 0 || i >= length {
				return filler
			}
		}
		return elements[source.At(at)-source.At(before)]
	}
	result := make([]int64, dims.Count(c.resultDims()))
	for i, at := range strided.Positions(c.resultDims()) {
		result[i] = elementAt(at)
	}
	return result
}

func evalTrilu(c *call) []int64 {
	var diagonal int64
	if c.has(1) {
		diagonal = c.int(1)
	}
	result, upper := slices.Clone(c.data(0)), c.attrInt("upper", 1) != 0
	for i, at := range strided.Positions(c.atLeast(0, 2)) {
		if above := dims.Last(at) - at[len(at)-2]; c.ok() && (upper && above < diagonal || !upper && above > diagonal) {
			result[i] = 0
		}
	}
	return result
}
