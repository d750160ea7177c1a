package shape

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// index counts a position from the front. It is 0 after a failure.
func (c *call) index(i, size int64) int64 {
	if i < -size || i >= size {
		c.fail("index %d is out of range for %d elements", i, size)
		return 0
	}
	if i < 0 {
		return i + size
	}
	return i
}

// take gathers positions along an axis of the first operand, whose shape is taken to be x.
func (c *call) take(x []int64, axis int, indices []int64) (result []int64) {
	elements, width := c.data(0), dims.Count(x[axis+1:])
	for ; len(elements) > 0; elements = elements[x[axis]*width:] {
		for _, i := range indices {
			result = append(result, elements[c.index(i, x[axis])*width:][:width]...)
		}
	}
	return result
}

func evalGather(c *call) []int64 {
	x, axis := c.along(0)
	return c.take(x, axis, c.data(1))
}

func evalCompress(c *call) []int64 {
	x, axis := flatOrAlong(c)
	return c.take(x, axis, compressed(c, x[axis]))
}

// elementOffsets lists where in the first operand each index of GatherElements or ScatterElements points.
func elementOffsets(c *call) []int64 {
	x, axis := c.along(0)
	lengths, indices, source := c.ranked(1, len(x)), c.data(1), strided.Dense(x)
	for i, d := range lengths {
		c.require(i == axis || d <= x[i], "the indices are larger than the operand")
	}
	if !c.ok() || dims.Count(x) == 0 {
		return nil
	}
	offsets := make([]int64, len(indices))
	for i, at := range strided.Positions(lengths) {
		offsets[i] = source.At(at) + (c.index(indices[i], x[axis])-at[axis])*source.Strides[axis]
	}
	return offsets
}

// sliceOffsets lists the offsets of the elements in the slices at which the indices of GatherND or ScatterND point.
func sliceOffsets(c *call, expected int64) (offsets []int64) {
	x, lengths := c.dims(0), c.atLeast(1, 1)
	depth := dims.Last(lengths)
	if !c.ok() || depth == 0 || depth > int64(len(x)) || dims.Count(x) == 0 || c.flag("batch_dims") {
		return nil
	}
	steps, width := strided.Dense(x).Strides, dims.Count(x[depth:])
	if dims.Count(lengths)/depth*width != expected {
		return nil
	}
	for at := range slices.Chunk(c.data(1), int(depth)) {
		var start int64
		for axis, i := range at {
			start += c.index(i, x[axis]) * steps[axis]
		}
		for i := range width {
			offsets = append(offsets, start+i)
		}
	}
	return offsets
}

func (c *call) elementsAt(offsets []int64) []int64 { return dims.Permute(c.data(0), offsets) }

func evalGatherElements(c *call) []int64 { return c.elementsAt(elementOffsets(c)) }
func evalGatherND(c *call) []int64       { return c.elementsAt(sliceOffsets(c, dims.Count(c.resultDims()))) }

func evalScatterElements(c *call) []int64 { return scatter(c, elementOffsets(c)) }
func evalScatterND(c *call) []int64       { return scatter(c, sliceOffsets(c, int64(len(c.data(2))))) }

func scatter(c *call, offsets []int64) []int64 {
	result, updates := slices.Clone(c.data(0)), c.data(2)
	if len(offsets) != len(updates) || c.attrString("reduction", "none") != "none" {
		return nil
	}
	for i, offset := range offsets {
		result[offset] = updates[i]
	}
	for i, offset := range offsets {
		if result[offset] != updates[i] {
			return nil // which of two writes wins is undefined
		}
	}
	return result
}

func evalNonZero(c *call) []int64 {
	x, offsets := c.atLeast(0, 1), nonZeros(c, 0)
	var result []int64
	for axis, step := range strided.Dense(x).Strides {
		for _, offset := range offsets {
			result = append(result, offset/step%x[axis])
		}
	}
	return result
}

// sorter orders elements of a type, and gives up on NaN.
func (c *call) sorter(t dtype.Type) func(x, y int64) int {
	return func(x, y int64) int {
		found, ordered := order(t, x, y)
		if !ordered {
			c.unknown(UnreadableValue, "it depends on the order of values that are not numbers")
		}
		return found
	}
}

// evalTopK handles vectors, which is what exporters sort when they work out a permutation.
func evalTopK(c *call) []int64 {
	elements, compare, k := c.data(0), c.sorter(c.typeOf(0)), dims.Count(c.resultDims())
	if c.rank(0) != 1 || c.attrInt("sorted", 1) == 0 || k > int64(len(elements)) {
		return nil
	}
	direction, ranking := int(1-2*fromBool(c.attrInt("largest", 1) != 0)), lists.Range(0, int64(len(elements)))
	slices.SortStableFunc(ranking, func(i, j int64) int { return direction * compare(elements[i], elements[j]) })
	if c.result == 1 {
		return ranking[:k]
	}
	return c.elementsAt(ranking[:k])
}

// groups are the equal slices of a tensor.
type groups struct {
	first, sizes []int64 // by group
	of           []int64 // by slice
}

func distinct(c *call) (g groups) {
	x, axis := flatOrAlong(c)
	elements := c.selection(0)
	if len(elements) == 0 || !c.ok() {
		return g
	}
	rows, compare := make([][]int64, x[axis]), c.sorter(c.typeOf(0))
	width := dims.Count(x[axis+1:])
	for piece := range int64(len(elements)) / width {
		row := piece % x[axis]
		rows[row] = append(rows[row], elements[piece*width:][:width]...)
	}
	byValue := func(i, j int64) int { return slices.CompareFunc(rows[i], rows[j], compare) }
	sorted, leader := lists.Range(0, x[axis]), make([]int64, x[axis])
	slices.SortFunc(sorted, func(i, j int64) int { return cmp.Or(byValue(i, j), cmp.Compare(i, j)) })
	for _, i := range sorted {
		if len(g.first) == 0 || byValue(dims.Last(g.first), i) != 0 {
			g.first = append(g.first, i)
		}
		leader[i] = dims.Last(g.first)
	}
	if c.attrInt("sorted", 1) == 0 {
		slices.Sort(g.first)
	}
	g.sizes = make([]int64, len(g.first))
	g.of = make([]int64, x[axis])
	for group, i := range g.first {
		g.of[i] = int64(group)
	}
	for i := range g.of {
		g.of[i] = g.of[leader[i]]
		g.sizes[g.of[i]]++
	}
	return g
}

func evalUnique(c *call) []int64 {
	g := distinct(c)
	if c.result > 0 {
		return [][]int64{g.first, g.of, g.sizes}[c.result-1]
	}
	x, axis := flatOrAlong(c)
	return c.take(x, axis, g.first)
}
