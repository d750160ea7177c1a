package shape

import (
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

// windowOps slide a kernel over the spatial axes of [batch, channel, spatial...].
var windowOps = family{
	"Conv DeformConv": {infer: conv(1)},
	"ConvInteger":     {infer: typed(dtype.Int32, conv(1))},
	"QLinearConv":     {infer: typedAs(7, conv(3))},
	"ConvTranspose":   {infer: func(c *call) { convTranspose(c, c.attrInts("pads")) }},

	"AveragePool LpPool": {infer: pool},
	"MaxPool":            {infer: maxPool},
	"MaxUnpool":          {infer: maxUnpool},
	"Col2Im":             {infer: col2Im},

	"GlobalAveragePool GlobalLpPool GlobalMaxPool": {infer: globalPool},
}

// window is the geometry of a kernel. Each list has one entry per spatial axis, and pads has two.
type window struct {
	kernel, strides, dilations, pads []int64
	padsToSame                       bool
}

func (c *call) window(kernel, pads []int64) window {
	n, mode := len(kernel), c.attrString("auto_pad", "NOTSET")
	w := window{kernel, c.attrList("strides", n, 1), c.attrList("dilations", n, 1), pads, strings.HasPrefix(mode, "SAME")}
	if len(pads) == 0 || mode == "VALID" {
		w.pads = make([]int64, 2*n)
	}
	c.require(len(w.pads) == 2*n, "it needs two pads for each spatial axis")
	c.require(n > 0 && min(slices.Min(kernel), slices.Min(w.strides), slices.Min(w.dilations)) > 0,
		"kernel sizes, strides and dilations must be positive")
	return w
}

// reach is how many elements the kernel spans along an axis.
func (w window) reach(c *call, axis int) int64 {
	return c.add(c.mul(w.dilations[axis], w.kernel[axis]-1), 1)
}

func (w window) padding(c *call, axis int) int64 {
	return c.add(w.pads[axis], w.pads[len(w.kernel)+axis])
}

// slide counts the positions of the kernel along each spatial axis.
func (w window) slide(c *call, spatial []int64, roundUp bool) []int64 {
	if !c.require(len(spatial) == len(w.kernel), "the kernel and the operand differ in rank") {
		return spatial
	}
	sizes := make([]int64, len(spatial))
	for axis, size := range spatial {
		stride, room := w.strides[axis], c.add(size, w.padding(c, axis), -w.reach(c, axis))
		switch {
		case w.padsToSame:
			sizes[axis] = ceilDiv(size, stride)
		case roundUp: // but no window starts in the padding after the end
			sizes[axis] = min(ceilDiv(room, stride)+1, ceilDiv(c.add(size, w.pads[axis]), stride))
		default:
			sizes[axis] = room/stride + 1
		}
	}
	return sizes
}

// spread is the inverse of slide.
func (w window) spread(c *call, spatial, extra []int64) []int64 {
	if !c.require(len(spatial) == len(w.kernel) && !slices.Contains(spatial, 0), "the kernel does not suit the operand") {
		return spatial
	}
	sizes := make([]int64, len(spatial))
	for axis, size := range spatial {
		full := c.add(c.mul(w.strides[axis], size-1), w.reach(c, axis), extra[axis])
		sizes[axis] = c.add(full, -w.padding(c, axis))
		if w.padsToSame {
			sizes[axis] = min(full, c.mul(size, w.strides[axis]))
		}
	}
	return sizes
}

// image is the shape of the first operand with the channels second, wherever the node has them.
func (c *call) image() []int64 {
	x := c.atLeast(0, 3)
	if c.channelsLast() {
		return inserted(x[:len(x)-1], 1, last(x))
	}
	return x
}

func (c *call) setImage(batch, channels int64, spatial []int64) {
	if c.channelsLast() {
		c.set(0, slices.Concat([]int64{batch}, spatial, []int64{channels})...)
	} else {
		c.set(0, slices.Concat([]int64{batch, channels}, spatial)...)
	}
}

// channelsLast is true only of ONNX Runtime's variants of these operators.
func (c *call) channelsLast() bool {
	return strings.HasPrefix(c.node.Op, "Nhwc") || c.flag("channels_last")
}

func conv(weights int) rule {
	return func(c *call) {
		x := c.image()
		convolve(c, x, c.ranked(weights, len(x)))
	}
}

func convolve(c *call, x, filters []int64) {
	if channels := c.mul(filters[1], c.attrInt("group", 1)); channels != x[1] && c.node.Domain == "" {
		c.fail("the operand has %d channels, but the weights take %d", x[1], channels)
	}
	w := c.window(filters[2:], c.attrInts("pads"))
	spatial := w.slide(c, x[2:], false)
	for axis := 0; c.ok() && !w.padsToSame && axis < len(spatial); axis++ {
		c.require(c.add(x[2+axis], w.padding(c, axis)) >= w.reach(c, axis), "the kernel is larger than the padded operand")
	}
	c.setImage(x[0], filters[0], spatial)
}

func convTranspose(c *call, pads []int64) {
	x := c.image()
	filters, n := c.ranked(1, len(x)), len(x)-2
	spatial := c.attrInts("output_shape")
	if len(spatial) < n {
		spatial = c.window(filters[2:], pads).spread(c, x[2:], c.attrList("output_padding", n, 0))
	}
	c.setImage(x[0], c.mul(filters[1], c.attrInt("group", 1)), spatial[len(spatial)-n:])
}

func pool(c *call) {
	x := c.image()
	c.setImage(x[0], x[1], c.window(c.attrInts("kernel_shape"), c.attrInts("pads")).slide(c, x[2:], c.flag("ceil_mode")))
}

func maxPool(c *call) {
	pool(c)
	if len(c.out) > 1 {
		c.setTyped(1, dtype.Int64, c.out[0].Dims...)
	}
}

func globalPool(c *call) {
	x := c.image()
	c.setImage(x[0], x[1], repeat(1, len(x)-2))
}

func maxUnpool(c *call) {
	if c.has(2) {
		c.set(0, c.shapeIn(2)...)
		return
	}
	x := c.image()
	c.setImage(x[0], x[1], c.window(c.attrInts("kernel_shape"), c.attrInts("pads")).spread(c, x[2:], make([]int64, len(x))))
}

func col2Im(c *call) {
	x := c.ranked(0, 3)
	c.setImage(x[0], c.div(x[1], c.mul(c.ints(2)...)), c.shapeIn(1))
}
