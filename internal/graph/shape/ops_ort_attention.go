package shape

import (
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
)

// ortAttentionOps are the attention operators of the com.microsoft domain.
var ortAttentionOps = family{
	"Attention DecoderMaskedSelfAttention": {infer: projectingAttention(1, 4)},
	"QAttention":                           {infer: projectingAttention(2, 8)},
	"PackedAttention":                      {infer: packedAttention},
	"LongformerAttention":                  {infer: same},
	"MultiHeadAttention":                   {infer: multiHeadAttention(6, 8)},
	"DecoderMaskedMultiHeadAttention":      {infer: multiHeadAttention(5, 7)},
	"GroupQueryAttention":                  {infer: groupQueryAttention},
	"SparseAttention PagedAttention":       {infer: cachedAttention},
	"PackedMultiHeadAttention":             {infer: packedMultiHeadAttention},

	"RelativePositionBias":      {infer: func(c *call) { c.set(0, 1, c.ranked(0, 2)[1], c.int(1), c.int(2)) }},
	"GatedRelativePositionBias": {infer: gatedRelativePositionBias},
}

// hiddenSizes is the widths of the query, the key and the value that the weights project to.
func hiddenSizes(c *call) []int64 {
	if c.entries("qkv_hidden_sizes") > 0 {
		return c.attrList("qkv_hidden_sizes", 3, 0)
	}
	return dims.Repeat(c.div(c.ranked(1, 2)[1], 3), 3)
}

// projectingAttention has its own weights, and one cache of [2, batch, heads, sequence, head size].
func projectingAttention(typeOperand, past int) rule {
	return func(c *call) {
		x, hidden := c.ranked(0, 3), hiddenSizes(c)
		c.setTyped(0, c.typeOf(typeOperand), x[0], x[1], hidden[2])
		if !c.wants(1) {
			return
		}
		heads, total := c.positive("num_heads"), x[1]
		if c.has(past) && c.flag("past_present_share_buffer") {
			total = c.ranked(past, 5)[3]
		} else if c.has(past) {
			total = c.add(total, c.ranked(past, 5)[3])
		}
		c.setTyped(1, c.typeOf(typeOperand), 2, x[0], heads, total, c.div(hidden[1], heads))
	}
}

func packedAttention(c *call) { c.set(0, c.ranked(0, 2)[0], hiddenSizes(c)[2]) }

func packedMultiHeadAttention(c *call) {
	if q := c.dims(0); len(q) == 4 { // tokens, heads, 3, head size
		c.set(0, q[0], c.mul(q[1], q[3]))
	} else {
		c.set(0, c.ranked(0, 2)[0], c.ranked(2, 2)[1])
	}
}

// unpackedHeads is like heads, and also takes [batch, sequence, heads, 2 or 3, head size].
func unpackedHeads(c *call, operand int) []int64 {
	if x := c.dims(operand); len(x) == 5 {
		return []int64{x[0], x[2], x[1], x[4]}
	}
	return c.heads(operand, "num_heads")
}

// multiHeadAttention shares one buffer between past and present if it is told how much of that is filled.
func multiHeadAttention(past, filled int) rule {
	return func(c *call) {
		q := unpackedHeads(c, 0)
		if !c.has(1) && c.rank(0) == 3 {
			q[3] = c.div(q[3], 3)
		}
		k := q
		if c.has(1) {
			k = unpackedHeads(c, 1)
		}
		v, total := k, k[2]
		if c.has(2) {
			v = unpackedHeads(c, 2)
		}
		if c.has(past) && c.has(filled) {
			total = c.ranked(past, 4)[2]
		} else if c.has(past) {
			total = c.add(total, c.ranked(past, 4)[2])
		}
		c.set(0, q[0], q[2], c.mul(q[1], v[3]))
		c.set(1, dims.With(k, 2, total)...)
		c.set(2, dims.With(v, 2, total)...)
		if !c.has(filled) {
			c.set(3, withLast(q, total)...)
		}
	}
}

// groupedQuery sets the first result and returns the head size. Without a key, the query holds all three.
func groupedQuery(c *call) (headSize int64) {
	q, heads, kvHeads := c.atLeast(0, 2), c.positive("num_heads"), c.positive("kv_num_heads")
	packed := heads
	if !c.has(1) {
		packed = c.add(heads, kvHeads, kvHeads)
	}
	headSize = c.div(dims.Last(q), packed)
	c.set(0, withLast(q, heads*headSize)...)
	return headSize
}

func cachedAttention(c *call) {
	groupedQuery(c)
	if len(c.out) > 1 {
		c.set(1, c.dims(3)...)
		c.set(2, c.dims(4)...)
	}
}

// groupQueryAttention gives a cache that grows to the total length, unless it was allocated longer or is a sliding
// window. The cache may be quantised, and then two 4-bit values share a byte.
func groupQueryAttention(c *call) {
	const pastKey, totalLength, scores = 3, 6, 3
	q, headSize := c.ranked(0, 3), groupedQuery(c)
	total, decided := c.scope.scalar(c.operand(totalLength))
	isWindow := c.flag("sliding_window_cache") && c.has(pastKey)
	for i := 1; i < len(c.out); i++ {
		t, lengths := c.typeOf(0), []int64{q[0], c.positive("kv_num_heads"), total, headSize}
		switch past := pastKey + i - 1; {
		case i == scores:
			lengths = []int64{q[0], c.positive("num_heads"), q[1], total}
		case c.has(past):
			t = c.typeOf(past)
			lengths = c.ranked(past, 4)
			if !isWindow {
				lengths = dims.With(lengths, 2, max(lengths[2], total))
			}
		case c.attrInt("kv_cache_bit_width", 0) == 4:
			t = dtype.Uint8
			lengths = withLast(lengths, dims.CeilDiv(headSize, 2))
		case c.attrString("k_quant_type", "NONE") != "NONE":
			t = dtype.Int8
		}
		c.setType(i, t)
		switch {
		case isWindow && i != scores:
			c.set(i, lengths...)
		case decided:
			c.set(i, lengths...)
			c.out[i].Bounded = c.in[totalLength].contents.bounded
		default:
			// The caller chooses the length, as it does the inputs' dimensions, so the file's declaration may settle it.
			c.out[i].Gap = c.newGap(UnreadableValue, "it depends on the total sequence length, which is fed at run time")
		}
	}
}

func gatedRelativePositionBias(c *call) {
	tokens := 0
	if c.has(6) {
		tokens = 6
	}
	x := c.atLeast(tokens, 2)
	c.set(0, x[0], c.positive("num_heads"), x[1], x[1])
}
