package shape

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/lists"
)

var rearrangingOps = family{
	"Reshape":   {reshape, unchanged},
	"Flatten":   {flatten, unchanged},
	"Squeeze":   {squeeze, unchanged},
	"Unsqueeze": {unsqueeze, unchanged},
	"Transpose": {transpose, evalTranspose},
	"Expand":    {func(c *call) { c.set(0, c.broadcast(c.dims(0), c.shapeIn(1))...) }, evalExpand},
	"Tile":      {tile, evalTile},
	"Concat":    {concat, evalConcat},
	"Split":     {split, evalSplit},
	"Pad":       {pad, evalPad},
	"Trilu":     {same, evalTrilu},

	"Slice DynamicSlice": {slice, evalSlice},
	"ReverseSequence":    {infer: same},
}

// shapeIn is the shape that an operand holds.
func (c *call) shapeIn(i int) []int64 { return c.asShape(c.ints(i)) }

func (c *call) asShape(dims []int64) []int64 {
	if len(dims) > ir.MaxRank {
		c.fail("a shape has %d dimensions, and the limit is %d", len(dims), ir.MaxRank)
		return nil
	}
	return dims
}

func reshape(c *call) {
	if c.has(1) && len(c.in[1].Dims) == 1 && !c.in[1].Bounded && c.in[1].contents == nil && c.in[1].Dims[0] <= ir.MaxRank {
		c.sketch(dims.Repeat(Open, int(c.in[1].Dims[0]))...) // only the rank is known
	}
	target := c.asShape(c.list("shape", 1))
	copies := slices.Contains(target, 0) && !c.flag("allowzero")
	rest := slices.Index(target, -1)
	if x := c.operand(0); c.ok() && !copies && rest < 0 && (x.Gap != nil || x.Bounded) {
		c.set(0, target...) // the target alone settles it
		c.varies = true
		return
	}
	x, dims := c.dims(0), slices.Clone(target)
	for i, d := range target {
		if d == 0 && copies && c.require(i < len(x), "the new shape copies a dimension that the operand lacks") {
			dims[i] = x[i]
		}
	}
	if rest >= 0 {
		dims[rest] = 1
		dims[rest] = remainingSize(c, x, dims)
	}
	if c.ok() && c.mul(dims...) != c.mul(x...) {
		c.fail("it cannot reshape %s to %s", words(x), words(target))
	}
	c.set(0, dims...)
}

// remainingSize is the size that -1 stands for.
func remainingSize(c *call, x, rest []int64) int64 {
	if others := c.mul(rest...); others != 0 {
		return c.mul(x...) / others
	}
	// ONNX Runtime reshapes an empty tensor as if its empty axes were not there.
	nonzero := func(dims []int64) int64 {
		return c.mul(slices.DeleteFunc(slices.Clone(dims), func(d int64) bool { return d == 0 })...)
	}
	return nonzero(x) / max(nonzero(rest), 1)
}

func flatten(c *call) {
	x := c.dims(0)
	axis := len(x)
	if given := c.attrInt("axis", 1); given != int64(axis) {
		axis = c.axis(given, len(x))
	}
	c.set(0, c.mul(x[:axis]...), c.mul(x[axis:]...))
}

func squeeze(c *call) {
	x, list := c.dims(0), c.list("axes", 1)
	if len(list) == 0 && c.operand(0).Bounded { // which axes are 1 depends on the data
		c.scope.acquired |= onAssumption
	}
	axes, dims := c.axes(list, len(x)), make([]int64, 0, len(x))
	for axis, d := range x {
		listed := slices.Contains(axes, axis)
		if listed && d != 1 && len(list) > 0 {
			c.fail("axis %d has size %d, so it cannot be squeezed", axis, d)
		}
		if !listed || d != 1 {
			dims = append(dims, d)
		}
	}
	c.set(0, dims...)
}

func unsqueeze(c *call) {
	x, list := c.dims(0), c.asShape(c.list("axes", 1))
	dims := make([]int64, len(x)+len(list))
	for _, axis := range list {
		at := c.axis(axis, len(dims))
		c.require(dims[at] == 0, "an axis is repeated")
		dims[at] = 1
	}
	for i := 0; c.ok() && i < len(dims); i++ {
		if dims[i] == 0 {
			dims[i] = x[0]
			x = x[1:]
		}
	}
	c.set(0, dims...)
}

func transpose(c *call) { c.set(0, dims.Permute(c.dims(0), permutation(c))...) }

func permutation(c *call) []int64 {
	perm := attr.Perm(c, c.rank(0))
	c.require(perm != nil, "perm is not a permutation of the operand's axes")
	return perm
}

func slice(c *call) {
	ranges, err := attr.Slice(c, c.dims(0))
	c.accept(err)
	c.set(0, lists.Map(ranges, func(r attr.Range) int64 { return r.Count })...)
}

func tile(c *call) {
	rank, repeats := c.rank(0), c.ints(1)
	if c.has(2) && rank > 0 { // opset 1 repeats along one axis
		repeats = dims.With(dims.Repeat(1, rank), c.axis(c.int(2), rank), c.int(1))
	}
	c.set(0, repeated(c, repeats)...)
}

func repeated(c *call, repeats []int64) []int64 {
	dims := slices.Clone(c.dims(0))
	if c.require(len(repeats) == len(dims), "it needs one repeat count for each axis") {
		for axis := range dims {
			dims[axis] = c.mul(dims[axis], repeats[axis])
		}
	}
	return dims
}

func concat(c *call) {
	shapes := lists.Map(lists.Range(0, max(len(c.in), 1)), func(i int) []int64 { return c.atLeast(i, 1) })
	c.set(0, c.join(shapes, c.attrInt("axis", 1))...)
}

// join concatenates shapes, of which there must be one. Like ONNX Runtime, it lets an empty tensor have any shape.
func (c *call) join(shapes [][]int64, along int64) []int64 {
	model := shapes[max(0, slices.IndexFunc(shapes, func(s []int64) bool { return !slices.Contains(s, 0) }))]
	axis := c.axis(along, len(model))
	if !c.ok() {
		return nil
	}
	lengths := dims.With(model, axis, 0)
	for _, s := range shapes {
		switch {
		case len(s) == len(lengths) && slices.Equal(s[:axis], lengths[:axis]) && slices.Equal(s[axis+1:], lengths[axis+1:]):
			lengths[axis] = c.add(lengths[axis], s[axis])
		case !slices.Contains(s, 0):
			c.fail("shapes %s and %s cannot be joined along axis %d", words(model), words(s), axis)
		}
	}
	return lengths
}

func split(c *call) {
	x, axis := c.along(0)
	sizes, parts := c.list("split", 1), int64(max(len(c.out), 1))
	if len(sizes) == 0 {
		size := dims.CeilDiv(x[axis], parts)
		if c.attr("num_outputs") == nil {
			size = c.div(x[axis], parts)
		}
		sizes = withLast(dims.Repeat(size, int(parts)), x[axis]-c.mul(size, parts-1))
	}
	if c.require(len(sizes) == len(c.out) && c.add(sizes...) == x[axis], "the parts do not add up to the operand") {
		for i, size := range sizes {
			c.set(i, dims.With(x, axis, size)...)
		}
	}
}

func pad(c *call) {
	dims := slices.Clone(c.dims(0))
	before, after, err := attr.Pads(c, len(dims))
	if !c.accept(err) {
		return
	}
	for axis := range dims {
		dims[axis] = c.add(dims[axis], before[axis], after[axis])
	}
	c.set(0, dims...)
}
