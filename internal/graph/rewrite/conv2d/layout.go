package conv2d

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

var swapChannelsAndFrames = []int64{0, 2, 1, 3, 4}

// withHeight convolves [N,C,L] as [N,C,1,L].
func (c *conv) withHeight(w *emit.Writer) emit.Tensor {
	addHeight := func(x emit.Tensor) emit.Tensor { return x.Reshape(dims.Inserted(x.Dims, 2, 1)...) }
	input := beforeDequantize(w, c.node.Input(0), addHeight)
	filters := beforeDequantize(w, c.node.Input(1), addHeight)
	return c.convolve(w, input, filters, []int64{c.output[0], c.output[1], 1, c.output[2]})
}

// framesAsChannels makes channels of the frames under one filter. So it convolves [N,C,D,H,W] as
// [N*steps, C*depth, H, W], or as [N, C*depth, steps*H, W].
func (c *conv) framesAsChannels(w *emit.Writer, frames Frames) emit.Tensor {
	// A clip that is stored frame by frame needs less reordering if the filters are reordered to match.
	clip, depthFirst := storedByFrame(w, c.node.Input(0))
	depthFirst = depthFirst && c.node.Int("group", 1) == 1 && w.Tensor(c.node.Input(1)).IsWeight() &&
		c.output[2]*c.Sizes[0] == c.input[2]

	var images emit.Tensor
	if depthFirst {
		images = c.images(w, clip, frames, depthFirst)
	} else {
		images = beforeDequantize(w, c.node.Input(0), func(x emit.Tensor) emit.Tensor { return c.images(w, x, frames, depthFirst) })
	}
	filters := beforeDequantize(w, c.node.Input(1), func(x emit.Tensor) emit.Tensor {
		shape := []int64{x.Dims[0], x.Dims[1] * c.Sizes[0], c.Sizes[1], c.Sizes[2]}
		if depthFirst {
			x = w.Transpose(x, swapChannelsAndFrames...)
		}
		return x.Reshape(shape...)
	})

	out := c.output
	if frames == AlongHeight {
		return c.convolve(w, images, filters, []int64{out[0], out[1], out[2] * out[3], out[4]})
	}
	result := c.convolve(w, images, filters, []int64{out[0] * out[2], out[1], out[3], out[4]})
	return w.Transpose(result.Reshape(dims.Permute(out, swapChannelsAndFrames)...), swapChannelsAndFrames...)
}

// images lays a clip out for the 2-D Conv. Frames at the end that no filter reaches are dropped.
func (c *conv) images(w *emit.Writer, clip emit.Tensor, frames Frames, depthFirst bool) emit.Tensor {
	const batch, channel, step, depth, pixel = 0, 1, 2, 3, 4
	shape := []int64{c.input[0], c.input[1], c.output[2], c.Sizes[0], c.input[3] * c.input[4]}
	clip = clip.Reshape(shape[batch], shape[channel], c.input[2], shape[pixel])
	clip = w.Slice(clip, emit.Range{Axis: 2, Step: 1, Count: shape[step] * shape[depth]}).Reshape(shape...)

	outer, inner := int64(channel), int64(depth)
	if depthFirst {
		outer, inner = depth, channel
	}
	channels := shape[channel] * shape[depth]
	if frames == AlongHeight {
		return w.Transpose(clip, batch, outer, inner, step, pixel).Reshape(shape[batch], channels, shape[step]*c.input[3], c.input[4])
	}
	return w.Transpose(clip, batch, step, outer, inner, pixel).Reshape(shape[batch]*shape[step], channels, c.input[3], c.input[4])
}

func (c *conv) convolve(w *emit.Writer, input, filters emit.Tensor, shape []int64) emit.Tensor {
	inputs := w.Names(input, filters)
	if bias := c.node.Input(2); bias != ir.None {
		inputs = append(inputs, w.Editor.Name(bias))
	}
	return w.Op("Conv", inputs, shape, c.attributes()...)
}

// storedByFrame reads v from the [N,D,C,H,W] tensor that it is transposed from, if there is one.
func storedByFrame(w *emit.Writer, v ir.ValueID) (emit.Tensor, bool) {
	clip := w.Tensor(v)
	if n := w.Model.Graph.Producer(v); n != nil && n.IsOp("Transpose") && !w.Remembers(v) && emit.IsPlain(w.Model, n) {
		source := w.Tensor(n.Input(0))
		if transposed, ok := source.Transposed(attr.Perm(n, len(source.Dims))); ok {
			clip = transposed
		}
	}
	byFrame, ok := clip.Transposed(swapChannelsAndFrames)
	return clip, ok && byFrame.InOrder()
}

// beforeDequantize rearranges v. If v is dequantised it rearranges the integers instead, because compilers take a Conv
// for a quantised one only when DequantizeLinear feeds it directly.
func beforeDequantize(w *emit.Writer, v ir.ValueID, rearrange func(emit.Tensor) emit.Tensor) emit.Tensor {
	n := w.Model.Graph.Producer(v)
	if n == nil || !n.IsOp("DequantizeLinear") || w.Remembers(v) || !emit.IsPlain(w.Model, n) {
		return rearrange(w.Tensor(v))
	}
	integers := w.Tensor(n.Input(0))
	perFilter := integers.IsWeight() && w.Model.Static[v] && n.Int("block_size", 0) == 0 &&
		dims.Axis(n.Int("axis", 1), len(integers.Dims)) == 0 && isFilters(w, v)
	if !emit.IsElementwise(w.Model, n) && !perFilter {
		return rearrange(w.Tensor(v))
	}
	integers = rearrange(integers)
	return emit.Named(w.Repeat(n, w.Operands(n, integers)), integers.Dims)
}

// isFilters reports whether no node reads v as its first operand. Filters keep their first axis when rearranged.
func isFilters(w *emit.Writer, v ir.ValueID) bool {
	return !slices.ContainsFunc(w.Model.Value(v).Readers, func(id ir.NodeID) bool { return w.Model.Node(id).Input(0) == v })
}
