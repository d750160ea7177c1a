package respell

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// IdleTaps cuts from the ends of a Conv's filters the taps that meet only padding, and as much of the padding.
func IdleTaps(w Writer, n *ir.Node) bool {
	if !n.IsOp("Conv") || !emit.IsPlain(w.Model, n) {
		return false
	}
	image, result, stored := w.Dims(n.Input(0)), w.Dims(n.Output(0)), n.Input(1)
	dequantize := w.maker(stored)
	scalesChannels := dims.Axis(dequantize.Int("axis", 1), len(image)) < 2 && dequantize.Int("block_size", 0) == 0
	if dequantize.IsOp("DequantizeLinear") && (scalesChannels || emit.IsElementwise(w.Model, dequantize)) {
		stored = dequantize.Input(0)
	}
	filters := w.Tensor(stored)
	if !filters.IsWeight() || w.typeOf(stored).Bits() < 8 || len(image) < 3 || len(filters.Dims) != len(image) {
		return false
	}
	kernel, err := attr.ReadKernel(n, filters.Dims[2:])
	if err != nil {
		return false
	}
	axes := len(kernel.Sizes)
	pads, dilations := make([]int64, 2*axes), slices.Clone(kernel.Dilations)
	for axis, size := range kernel.Sizes {
		length, gap := image[2+axis], dilations[axis]
		before, after := kernel.Padding(axis, length)
		travel := (result[2+axis] - 1) * kernel.Strides[axis]
		// No more taps go than the padding makes up for, since a Conv cannot crop.
		leading := min(dims.CeilDiv(max(before-travel, 0), gap), before/gap)
		trailing := min(max(size-dims.CeilDiv(before+length, gap), 0), after/gap)
		if before < 0 || after < 0 || leading+trailing >= size {
			return false
		}
		filters = w.part(filters, 2+axis, leading, size-leading-trailing)
		pads[axis], pads[axes+axis] = before-leading*gap, after-trailing*gap
		if filters.Dims[2+axis] == 1 {
			dilations[axis] = 1
		}
	}
	if slices.Equal(filters.Dims, w.Dims(stored)) {
		return false
	}
	operands := w.Operands(n, w.Tensor(n.Input(0)))
	operands[1] = w.Name(filters)
	if stored != n.Input(1) {
		operands[1] = w.Repeat(dequantize, w.Operands(dequantize, filters))
	}
	attributes := append(emit.Without(n, "auto_pad", "pads", "dilations", "kernel_shape"),
		rewrite.Attr("pads", pads), rewrite.Attr("dilations", dilations), rewrite.Attr("kernel_shape", filters.Dims[2:]))
	w.Define(n.Output(0), w.Op("Conv", operands, result, attributes...))
	return true
}
