package shape

import (
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
)

// windowOps slide a kernel over the spatial axes of [batch, channel, spatial...].
var windowOps = family{
	"Conv DeformConv": {infer: conv(1)},
	"ConvInteger":     {infer: typed(dtype.Int32, conv(1))},
	"QLinearConv":     {infer: typedAs(7, conv(3))},
	"ConvTranspose":   {infer: func(c *call) { convTranspose(c, nil) }},

	"AveragePool LpPool": {infer: pool},
	"MaxPool":            {infer: maxPool},
	"MaxUnpool":          {infer: maxUnpool},
	"Col2Im":             {infer: col2Im},

	"GlobalAveragePool GlobalLpPool GlobalMaxPool": {infer: globalPool},
}

// kernel is empty after a failure.
func (c *call) kernel(sizes []int64) attr.Kernel {
	k, err := attr.ReadKernel(c, sizes)
	c.accept(err)
	return k
}

// slide counts the positions of a kernel along each spatial axis.
func (c *call) slide(k attr.Kernel, spatial []int64, roundUp bool) []int64 {
	if !c.require(len(spatial) == len(k.Sizes), "the kernel and the operand differ in rank") {
		return spatial
	}
	sizes := make([]int64, len(spatial))
	for axis, size := range spatial {
		stride, room := k.Strides[axis], c.add(size, k.Before[axis], k.After[axis], -k.Extent(axis))
		switch {
		case k.Same:
			sizes[axis] = dims.CeilDiv(size, stride)
		case roundUp: // but no window starts in the padding after the end
			sizes[axis] = min(dims.CeilDiv(room, stride)+1, dims.CeilDiv(c.add(size, k.Before[axis]), stride))
		default:
			sizes[axis] = room/stride + 1
		}
	}
	return sizes
}

// spread is the inverse of slide.
func (c *call) spread(k attr.Kernel, spatial, extra []int64) []int64 {
	if !c.require(len(spatial) == len(k.Sizes) && !slices.Contains(spatial, 0), "the kernel does not suit the operand") {
		return spatial
	}
	sizes := make([]int64, len(spatial))
	for axis, size := range spatial {
		full := c.add(c.mul(k.Strides[axis], size-1), k.Extent(axis), extra[axis])
		sizes[axis] = c.add(full, -c.add(k.Before[axis], k.After[axis]))
		if k.Same {
			sizes[axis] = min(full, c.mul(size, k.Strides[axis]))
		}
	}
	return sizes
}

// image is the shape of the first operand with the channels second, wherever the node has them.
func (c *call) image() []int64 {
	x := c.atLeast(0, 3)
	if c.channelsLast() {
		return dims.Inserted(x[:len(x)-1], 1, dims.Last(x))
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
	k := c.kernel(filters[2:])
	spatial := c.slide(k, x[2:], false)
	for axis := 0; c.ok() && !k.Same && axis < len(spatial); axis++ {
		c.require(c.add(x[2+axis], k.Before[axis], k.After[axis]) >= k.Extent(axis), "the kernel is larger than the padded operand")
	}
	c.setImage(x[0], filters[0], spatial)
}

// convTranspose takes the pads of an operand, if there are any, in place of the attribute's.
func convTranspose(c *call, pads []int64) {
	x := c.image()
	filters, n := c.ranked(1, len(x)), len(x)-2
	spatial := c.attrInts("output_shape")
	if len(spatial) < n {
		k := c.kernel(filters[2:])
		if len(pads) > 0 && c.require(len(pads) == 2*n, "it needs two pads for each spatial axis") {
			k.Before, k.After = pads[:n], pads[n:]
		}
		spatial = c.spread(k, x[2:], c.attrList("output_padding", n, 0))
	}
	c.setImage(x[0], c.mul(filters[1], c.attrInt("group", 1)), spatial[len(spatial)-n:])
}

func pool(c *call) {
	x, k := c.image(), c.kernel(c.attrInts("kernel_shape"))
	if k.Same && k.IsDilated() { // ONNX Runtime pads as if it were not dilated, and so gets a smaller result
		c.scope.acquired |= onAssumption
		c.scope.dilatedPools[c.node.Name] = true
	}
	c.setImage(x[0], x[1], c.slide(k, x[2:], c.flag("ceil_mode")))
}

func maxPool(c *call) {
	pool(c)
	if len(c.out) > 1 {
		c.setTyped(1, dtype.Int64, c.out[0].Dims...)
	}
}

func globalPool(c *call) {
	x := c.image()
	c.setImage(x[0], x[1], dims.Repeat(1, len(x)-2))
}

func maxUnpool(c *call) {
	if c.has(2) {
		c.set(0, c.shapeIn(2)...)
		return
	}
	x := c.image()
	c.setImage(x[0], x[1], c.spread(c.kernel(c.attrInts("kernel_shape")), x[2:], make([]int64, len(x))))
}

func col2Im(c *call) {
	x := c.ranked(0, 3)
	c.setImage(x[0], c.div(x[1], c.mul(c.ints(2)...)), c.shapeIn(1))
}
