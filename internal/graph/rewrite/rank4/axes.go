package rank4

import (
	"slices"
	"strconv"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// grouping joins neighbouring axes. It lists the first axis of each group; a group may be empty, and then has length 1.
type grouping []int

// apply gives the shape after joining.
func (g grouping) apply(shape []int64) []int64 {
	joined := make([]int64, len(g))
	for i, first := range g {
		end := len(shape)
		if i+1 < len(g) {
			end = g[i+1]
		}
		joined[i] = dims.Count(shape[first:end])
	}
	return joined
}

// reshape gives x in the joined shape.
func (g grouping) reshape(x emit.Tensor) emit.Tensor { return x.Reshape(g.apply(x.Dims)...) }

// find is the group that holds an axis.
func (g grouping) find(axis int) int {
	after, _ := slices.BinarySearch(g, axis+1)
	return after - 1
}

// groupAxes joins the axes of shape into at most limit groups, never two of different kinds. Axes of length 1 join any
// group. It joins what is already joined in the shape present, which saves a Reshape, and then the shortest axes first,
// which leaves the long ones for tiling. It fails if there are too many kinds.
func groupAxes[Kind comparable](shape []int64, kinds []Kind, present []int64, limit int) (grouping, bool) {
	var g grouping
	var groupKinds []Kind
	for axis, length := range shape {
		if length == 1 {
			continue
		}
		if len(g) == 0 || kinds[axis] != groupKinds[len(g)-1] || startsAxis(present, dims.Count(shape[:axis])) {
			g = append(g, axis)
			groupKinds = append(groupKinds, kinds[axis])
		}
	}
	for len(g) > limit {
		lengths := g.apply(shape)
		best := 0
		for i := 1; i < len(g); i++ {
			if groupKinds[i] == groupKinds[i-1] && (best == 0 || lengths[i-1]*lengths[i] < lengths[best-1]*lengths[best]) {
				best = i
			}
		}
		if best == 0 {
			return nil, false
		}
		g = slices.Delete(g, best, best+1)
		groupKinds = slices.Delete(groupKinds, best, best+1)
	}
	if len(g) == 0 || len(g) < limit && present[0] == 1 {
		g = slices.Insert(g, 0, 0) // keep a batch of 1
	}
	return g, true
}

// startsAxis reports whether some leading axes of shape hold just so many elements.
func startsAxis(shape []int64, elements int64) bool {
	for axis := range shape {
		if dims.Count(shape[:axis+1]) == elements {
			return true
		}
	}
	return false
}

// presentShape is the shape in which x exists, or its own if it is still to be made.
func presentShape(x emit.Tensor) []int64 {
	if source := x.Source().Dims; x.InOrder() && len(source) > 0 {
		return source
	}
	return dims.Padded(x.Dims, 1)
}

// around groups the axes of x for a node that works along one, and returns that one's group.
// With blocks set, the group may take in the axes that follow; a position along the axis is then a block of elements.
func around(x emit.Tensor, axis int, blocks bool) (g grouping, group int) {
	shape := dims.With(x.Dims, axis, max(x.Dims[axis], 2)) // the axis needs a group even if its length is 1
	present := presentShape(x)
	if x.Dims[axis] == 1 {
		present = shape
	}
	kinds := make([]int, len(shape))
	for i := axis; i < len(shape); i++ {
		kinds[i] = 1
		if i > axis && !blocks {
			kinds[i] = 2
		}
	}
	g, _ = groupAxes(shape, kinds, present, emit.MaxRank) // three kinds always fit
	return g, g.find(axis)
}

// broadcastKinds gives one kind to the axes along which the same operands are repeated.
func broadcastKinds(result []int64, operands ...[]int64) []string {
	kinds := make([]string, len(result))
	for _, shape := range operands {
		for axis, length := range dims.Padded(shape, len(result)) {
			kinds[axis] += strconv.FormatBool(length == result[axis])
		}
	}
	return kinds
}
