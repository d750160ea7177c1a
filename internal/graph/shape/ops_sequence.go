package shape

import (
	"cmp"
	"errors"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
)

var sequenceOps = family{
	"SequenceEmpty":      {infer: func(c *call) { c.setSequence(0, c.attrType("dtype", dtype.Float32), nil) }},
	"SequenceConstruct":  {infer: func(c *call) { c.setSequence(0, c.typeOf(0), c.operands(0, len(c.in))) }},
	"SequenceLength":     {infer: sequenceLength},
	"SequenceAt":         {infer: sequenceAt},
	"SequenceInsert":     {infer: sequenceInsert},
	"SequenceErase":      {infer: sequenceErase},
	"SplitToSequence":    {infer: splitToSequence},
	"ConcatFromSequence": {concatFromSequence, evalConcat},

	"Optional":           {infer: optional},
	"OptionalHasElement": {infer: optionalHasElement},
	"OptionalGetElement": {infer: optionalGetElement},
}

// errMayBeEmpty marks the contents of an optional that is sized as if full, but that some runs leave empty.
var errMayBeEmpty = errors.New("the optional may be empty")

func mayBeEmpty(v Info) Info {
	v.contents = &contents{items: v.contents.items, err: errMayBeEmpty, bounded: v.contents.bounded}
	return v
}

// items lists the tensors in an operand that is a container. They are shared: clone them before changing them.
func (c *call) items(i int) []Info {
	v := c.operand(i)
	switch {
	case v.Container && v.contents != nil:
		c.bounded = c.bounded || v.contents.bounded
		return v.contents.items
	case v.Gap != nil:
		c.inherit(v.Gap)
	default:
		c.fail("operand %d is not a sequence", i)
	}
	return nil
}

// setSequence makes a result a sequence. Its contents are bounded if its length or order rests on a bound.
func (c *call) setSequence(i int, t dtype.Type, items []Info) {
	v := Info{DType: t, Container: true, Bounded: c.bounded, contents: &contents{items: items, bounded: c.bounded}}
	if len(items) > maxSequence {
		c.unknown(UnreadableValue, "the sequence is too long to follow")
	}
	for j := 0; j < len(items) && (j > 0 || c.spend(int64(len(items)))); j++ {
		item := &items[j]
		c.require(!item.Container, "sequences cannot be nested")
		v.DType = cmp.Or(v.DType, item.DType)
		v.Gap = cmp.Or(v.Gap, item.Gap)
		v.Bytes = addBytes(v.Bytes, item.Bytes)
		v.Bounded = v.Bounded || item.Bounded
	}
	if v.Gap != nil {
		v.Bytes = 0
	}
	c.forward(i, v)
}

func sequenceLength(c *call) {
	if v := c.operand(0); v.contents == nil && v.Gap != nil {
		c.varies = true
		c.setTyped(0, dtype.Int64)
		return
	}
	c.setInts(nil, int64(len(c.items(0))))
}

func sequenceAt(c *call) {
	items := c.items(0)
	if !c.require(len(items) > 0, "the sequence is empty") {
		return
	}
	position, decided := c.scope.scalar(c.operand(1))
	if decided && !c.bounded && !c.in[1].contents.bounded {
		c.forward(0, items[c.index(position, int64(len(items)))])
		return
	}
	v := c.varying(items[0])
	for i := 1; i < len(items) && v.Gap == nil && (i > 1 || c.spend(int64(len(items)))); i++ {
		v = c.either(v, items[i], "the data decides which of several shapes it has")
	}
	if decided && v.Gap != nil {
		v = c.resting(items[c.index(position, int64(len(items)))])
	}
	c.forward(0, v)
}

func sequenceInsert(c *call) {
	items := c.items(0)
	position := int64(len(items))
	if c.has(2) && c.int(2) != position {
		position = c.index(c.int(2), position)
	}
	c.setSequence(0, c.typeOf(1), slices.Concat(items[:position], c.operands(1, 2), items[position:]))
}

func sequenceErase(c *call) {
	items, position := c.items(0), int64(-1)
	if c.has(1) {
		position = c.int(1)
	}
	position = c.index(position, int64(len(items)))
	if c.ok() {
		items = slices.Concat(items[:position], items[position+1:])
	}
	c.setSequence(0, c.typeOf(0), items)
}

func splitToSequence(c *call) {
	x, axis := c.along(0)
	var items []Info
	var start int64
	for _, size := range sequenceParts(c, x[axis]) {
		lengths := dims.With(x, axis, size)
		// The standard ignores keepdims beside a length. PyTorch's unbind gives both, and ONNX Runtime drops the axis.
		if size == 1 && (!c.has(1) || c.rank(1) == 0) && c.attrInt("keepdims", 1) == 0 {
			lengths = dims.Without(x, axis)
		}
		item := c.sized(Info{DType: c.typeOf(0), Dims: lengths, Bounded: c.bounded, shaped: true})
		item.contents = partContents(c, start, size)
		items = append(items, item)
		start += size
	}
	c.setSequence(0, c.typeOf(0), items)
}

// partContents evaluates a part of a short list of integers, such as a shape that a script takes apart.
func partContents(c *call, start, size int64) *contents {
	x := c.operand(0)
	switch {
	case x.contents == nil || !c.ok():
		return nil
	case x.DType.IsFloat() || len(x.Dims) != 1 || x.Dims[0] > smallElements || size < 0 || size > x.Dims[0]-start:
		return notEvaluated
	}
	elements, ok := c.peek(0)
	if !ok {
		return x.contents
	}
	return &contents{elements: elements[start:][:size], small: true, bounded: c.bounded || x.contents.bounded}
}

func sequenceParts(c *call, size int64) []int64 {
	if c.has(1) && c.rank(1) > 0 {
		parts := c.ints(1)
		c.require(c.add(parts...) == size, "the parts do not add up to the operand")
		return parts[:min(len(parts), maxSequence+1)]
	}
	part := int64(1)
	if c.has(1) {
		part = c.int(1)
	}
	if !c.require(part > 0, "the size of a part must be positive") || size == 0 {
		return nil
	}
	n := min(dims.CeilDiv(size, part), maxSequence+1) // setSequence turns one too many down
	if !c.spend(n) {
		return nil
	}
	return withLast(dims.Repeat(part, int(n)), min(part, size-(n-1)*part))
}

func concatFromSequence(c *call) {
	items, axis, stacks := c.items(0), c.needAttr("axis").GetI(), c.flag("new_axis")
	if !c.require(len(items) > 0, "the sequence is empty") || !c.spend(int64(len(items))) {
		return
	}
	c.in = c.in[:0] // from here on it is a Concat of the items
	for _, item := range items {
		if stacks {
			item.Dims = dims.Inserted(item.Dims, c.axis(axis, len(item.Dims)+1), 1)
		}
		c.in = append(c.in, &item)
	}
	concat(c)
}

func optional(c *call) {
	v := Info{DType: ElementType(c.attr("type").GetTp()), contents: &contents{}}
	if c.has(0) && c.require(!c.in[0].optional, "optionals cannot be nested") {
		item := *c.in[0]
		v = Info{DType: item.DType, Bytes: item.Bytes, Bounded: item.Bounded, Gap: item.Gap, contents: &contents{items: []Info{item}}}
	}
	v.Container = true
	v.optional = true
	c.forward(0, v)
}

// optionalHasElement also takes a plain tensor or sequence, or nothing, as opset 18 allows.
func optionalHasElement(c *call) {
	switch {
	case !c.has(0):
		c.forward(0, known(dtype.Bool, nil, 0))
	case c.in[0].optional && c.in[0].contents != nil && c.in[0].contents.err == nil:
		c.forward(0, known(dtype.Bool, nil, int64(len(c.items(0)))))
	case !c.in[0].optional && c.in[0].Gap == nil:
		c.forward(0, known(dtype.Bool, nil, 1))
	default:
		c.forward(0, Info{DType: dtype.Bool, shaped: true})
	}
}

func optionalGetElement(c *call) {
	if v := c.operand(0); !v.optional {
		c.forward(0, *v)
	} else if items := c.items(0); c.require(len(items) == 1, "the optional is empty") {
		c.forward(0, items[0])
	}
}
