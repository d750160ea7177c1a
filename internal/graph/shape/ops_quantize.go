package shape

import (
	"cmp"
	"math/bits"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
)

var quantizeOps = family{
	"QuantizeLinear":        {infer: quantize},
	"DequantizeLinear":      {infer: func(c *call) { c.setTyped(0, c.attrType("output_dtype", c.typeOf(1)), c.dims(0)...) }},
	"DynamicQuantizeLinear": {infer: dynamicQuantize},
	"DequantizePacked":      {infer: func(c *call) { c.setTyped(0, c.attrType("output_dtype", dtype.Float32), c.attrInts("shape")...) }},
	"Pack":                  {infer: since(29, pack)},
	"Unpack":                {infer: since(29, unpack)},
}

// brevitasOps round floats to a grid, and return floats.
var brevitasOps = family{
	"BipolarQuant FloatQuant IntQuant Quant Trunc": {infer: broadcastAll},
	"MultiThreshold": {infer: same},
}

func quantize(c *call) {
	c.setTyped(0, cmp.Or(c.typeOf(2), c.attrType("output_dtype", dtype.Uint8)), c.dims(0)...)
}

func dynamicQuantize(c *call) {
	c.setTyped(0, dtype.Uint8, c.dims(0)...)
	c.setTyped(1, dtype.Float32)
	c.setTyped(2, dtype.Uint8)
}

// pack stores codes of a few bits each, or groups of digits, in whole words.
func pack(c *call) {
	x, axis := c.along(-1)
	word := c.attrType("output_type", dtype.Uint8)
	groups, width := x[axis], c.attrInt("bits", 0)
	if width == 0 {
		radix, digits := c.positive("radix"), c.positive("group_size")
		c.require(digits < 64, "its groups are too long")
		groups = dims.CeilDiv(groups, digits)
		width = int64(bits.Len64(uint64(c.mul(dims.Repeat(radix, int(min(digits, 64)))...) - 1)))
	}
	if c.require(word.Bits() > 0, "its words have no width") {
		c.setTyped(0, word, dims.With(x, axis, dims.CeilDiv(c.mul(groups, width), int64(word.Bits())))...)
	}
}

func unpack(c *call) {
	x, axis := c.along(-1)
	c.sketch(dims.With(x, axis, Open)...)
	c.setTyped(0, dtype.Uint8, dims.With(x, axis, c.int(1))...)
}
