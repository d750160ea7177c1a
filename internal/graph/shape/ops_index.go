package shape

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
)

var indexOps = family{
	"Gather":                  {gather, evalGather},
	"GatherElements":          {func(c *call) { c.set(0, c.dims(1)...) }, evalGatherElements},
	"GatherND":                {gatherND, evalGatherND},
	"Scatter ScatterElements": {same, evalScatterElements},
	"ScatterND":               {same, evalScatterND},
	"TensorScatter":           {infer: same},
	"OneHot":                  {infer: oneHot},
	"TopK":                    {topK, evalTopK},

	"NonZero":           {nonZero, evalNonZero},
	"Compress":          {compress, evalCompress},
	"Unique":            {unique, evalUnique},
	"NonMaxSuppression": {infer: func(c *call) { c.sketch(Open, 3); dataDependent(dtype.Int64)(c) }},
}

func gather(c *call) {
	x, axis := c.along(0)
	c.set(0, slices.Concat(x[:axis], c.dims(1), x[axis+1:])...)
}

func gatherND(c *call) {
	x, indices, batch := c.dims(0), c.atLeast(1, 1), c.attrInt("batch_dims", 0)
	if used := c.add(batch, dims.Last(indices)); c.require(batch >= 0 && used <= int64(len(x)), "the indices have too many coordinates") {
		c.set(0, slices.Concat(indices[:len(indices)-1], x[used:])...)
	}
}

func oneHot(c *call) {
	x := c.dims(0)
	c.setTyped(0, c.typeOf(2), dims.Inserted(x, c.axis(c.attrInt("axis", -1), len(x)+1), c.int(1))...)
}

func topK(c *call) {
	x, axis := c.along(-1)
	k := c.attrInt("k", 0)
	if c.attr("k") == nil {
		c.sketch(dims.With(x, axis, Open)...)
		k = c.int(1)
	}
	if k > x[axis] && !c.bounded {
		c.fail("it takes %d elements of %d", k, x[axis])
	}
	c.set(0, dims.With(x, axis, k)...)
	c.setTyped(1, dtype.Int64, dims.With(x, axis, k)...)
}

// selection is the elements of an operand that pick what to keep. If not even its shape is known, they are data all
// the same, so that no declaration is trusted for the results.
func (c *call) selection(operand int) []int64 {
	if v := c.operand(operand); v.Gap != nil && v.Gap.Cause != DependsOnData {
		gap := c.dependsOn(operand)
		gap.at = nil // whether the node needs a bound of its own is for its rule to say
		c.inherit(gap)
	}
	return c.elements(operand)
}

// nonZeros lists the offsets of the elements of an operand that are not zero.
func nonZeros(c *call, operand int) (offsets []int64) {
	isFloat := c.typeOf(operand).IsFloat()
	for i, e := range c.selection(operand) {
		if isFloat && ToFloat(e) != 0 || !isFloat && e != 0 {
			offsets = append(offsets, int64(i))
		}
	}
	return offsets
}

// selectsByData reports whether an operand that picks what to keep has a known shape, but elements that vary.
func (c *call) selectsByData(operand int) bool {
	v := c.operand(operand)
	return v.shaped && dims.Count(v.Dims) > 0 && (v.contents == nil || v.contents.bounded) || v.Bounded
}

func nonZero(c *call) {
	rank := int64(max(c.rank(0), 1))
	c.sketch(rank, Open)
	c.setType(0, dtype.Int64)
	if c.selectsByData(0) {
		c.boundItself([]int64{rank, c.mul(c.dims(0)...)}, 1, allAxes)
		return
	}
	c.set(0, rank, int64(len(nonZeros(c, 0))))
	c.ownsGap = c.ownsGap && c.operand(0).Gap == nil // once its operand has a size, it needs nothing more
}

func compress(c *call) {
	x, axis := flatOrAlong(c)
	c.sketch(dims.With(x, axis, Open)...)
	if c.selectsByData(1) {
		c.boundItself(dims.With(x, axis, min(x[axis], c.mul(c.dims(1)...))), axis, c.operand(0).exactAxes())
		return
	}
	c.set(0, dims.With(x, axis, int64(len(compressed(c, x[axis]))))...)
	c.ownsGap = c.ownsGap && c.operand(0).Gap == nil && c.operand(1).Gap == nil
}

// compressed lists the positions that Compress keeps of an axis.
func compressed(c *call, size int64) []int64 {
	return slices.DeleteFunc(nonZeros(c, 1), func(i int64) bool { return i >= size })
}

// flatOrAlong is like along for an operator that flattens its operand unless it is given an axis.
func flatOrAlong(c *call) ([]int64, int) {
	if c.attr("axis") == nil {
		return []int64{c.mul(c.dims(0)...)}, 0
	}
	return c.along(0)
}

func unique(c *call) {
	x, axis := flatOrAlong(c)
	c.sketch(dims.With(x, axis, Open)...)
	n := int64(len(distinct(c).first))
	c.set(0, dims.With(x, axis, n)...)
	c.setTyped(1, dtype.Int64, n)
	c.setTyped(2, dtype.Int64, x[axis])
	c.setTyped(3, dtype.Int64, n)
}
