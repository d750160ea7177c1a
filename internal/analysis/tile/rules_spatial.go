package tile

import (
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// batchOf is the rule for an operator that treats each sample of the given operands on its own.
func batchOf(operands ...int) rule {
	return func(q *question) bool {
		if q.axis != 0 {
			return false
		}
		for _, operand := range operands {
			if q.has(operand) && !q.keep(operand, 0) {
				return false
			}
		}
		return true
	}
}

// convolution is the rule for one whose filters are the given operand.
func convolution(filters int) rule {
	return func(q *question) bool {
		if q.axis < 2 {
			return batchOf(0)(q)
		}
		return len(q.dims(filters)) == q.rank() && q.slideKernel(q.dims(filters)[2:])
	}
}

// fusedConvolution may add its fourth operand to the result.
func fusedConvolution(q *question) bool {
	return (q.axis == 0 || q.windows) && convolution(1)(q) && (!q.has(3) || q.keep(3, q.axis))
}

func pool(q *question) bool {
	if q.node.Output(1) != ir.None { // indices count through the whole tensor
		return false
	}
	if q.axis < 2 {
		return q.keep(0, q.axis)
	}
	return q.slideKernel(q.node.Attribute("kernel_shape").GetInts())
}

func globalPool(q *question) bool { return q.axis < 2 && q.keep(0, q.axis) }

// localResponseNorm works across neighbouring channels, at each place on its own.
func localResponseNorm(q *question) bool {
	return (q.axis == 0 || q.windows && q.axis > 1) && q.keep(0, q.axis)
}

// pixelShuffle is DepthToSpace or SpaceToDepth, which scale the height and the width by the size of a block.
func pixelShuffle(q *question) bool {
	return (q.axis == 0 || q.windows && q.axis > 1) && q.slice(0, q.axis)
}

// kernel is the geometry of a convolution or pool along one axis.
type kernel struct {
	stride int64
	extent int64 // how many elements it spans, dilation included
	// The padding before the first element lies between these two. They differ where runtimes do.
	leastPad, mostPad int64
}

// kernelAlong reads the geometry along the axis, with the explicit padding. sizes has the kernel's size on each spatial axis.
func (q *question) kernelAlong(sizes []int64) (k kernel, ok bool) {
	if len(sizes) != q.rank()-2 || len(q.dims(0)) != q.rank() {
		return k, false
	}
	spatial := q.axis - 2
	dilation := q.listed("dilations", spatial, 1)
	k.stride = q.listed("strides", spatial, 1)
	k.extent = (sizes[spatial]-1)*dilation + 1
	if q.autoPad() != "VALID" {
		k.leastPad = q.listed("pads", spatial, 0)
		k.mostPad = k.leastPad
	}
	return k, min(sizes[spatial], dilation, k.stride) > 0 && max(sizes[spatial], dilation, k.stride) <= largestReach
}

func (q *question) autoPad() string { return q.node.Text("auto_pad", "NOTSET") }

// slideKernel passes a spatial axis of a convolution or pool.
func (q *question) slideKernel(sizes []int64) bool {
	k, ok := q.kernelAlong(sizes)
	if !ok {
		return false
	}
	length := q.dims(0)[q.axis]
	if q.takesPatches(k, sizes) {
		return q.slice(0, q.axis)
	}
	if strings.HasPrefix(q.autoPad(), "SAME") {
		total := (q.length()-1)*k.stride + k.extent - length
		switch {
		case total < 0: // the stride skips the last elements, and a runtime may centre the rest
			k.leastPad, k.mostPad = total/2, 0
		case q.autoPad() == "SAME_UPPER":
			k.leastPad, k.mostPad = total/2, total/2
		default:
			k.leastPad, k.mostPad = total-total/2, total-total/2
		}
	}
	return q.slide(0, reach{in: k.stride, out: 1, first: -k.mostPad, last: k.extent - 1 - k.leastPad})
}

// takesPatches reports whether the kernel's places neither overlap nor leave gaps, as in a patch embedding or a 1x1
// convolution. Equal slices then pass.
func (q *question) takesPatches(k kernel, sizes []int64) bool {
	spatial := q.axis - 2
	unpadded := q.listed("pads", spatial, 0) == 0 && q.listed("pads", spatial+len(sizes), 0) == 0
	return unpadded && k.extent == sizes[spatial] && k.extent == k.stride && q.dims(0)[q.axis] == k.stride*q.length()
}

// transposedConvolution spreads each element of its operand over a kernel's extent of the result.
func transposedConvolution(q *question) bool {
	if q.axis < 2 || len(q.dims(1)) != q.rank() {
		return batchOf(0)(q)
	}
	k, ok := q.kernelAlong(q.dims(1)[2:])
	if !ok {
		return false
	}
	outputShape := q.node.Attribute("output_shape").GetInts()
	if len(outputShape) > 0 {
		spatialAxes := ir.AxesFrom(2, q.rank())
		q.rewrite = q.lengthsOf(spatialAxes)
		q.rewrite.Attribute = "output_shape"
		if !slices.Equal(q.rewrite.Values, outputShape) {
			return false
		}
	}
	if len(outputShape) > 0 || strings.HasPrefix(q.autoPad(), "SAME") {
		// The end that gets an odd element of the padding has changed from one opset to another, so allow for both.
		total := (q.dims(0)[q.axis]-1)*k.stride + k.extent + q.listed("output_padding", q.axis-2, 0) - q.length()
		k.leastPad, k.mostPad = floorDiv(total, 2), max(ceilDiv(total, 2), 0)
	}
	return q.slide(0, reach{in: 1, out: k.stride, first: k.leastPad - k.extent + k.stride, last: k.mostPad})
}
