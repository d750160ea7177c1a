package tile

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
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
	sizes := q.node.Attribute("kernel_shape").GetInts()
	k, _ := q.kernel(sizes)
	if k.Same && k.IsDilated() { // runtimes differ on its padding
		return false
	}
	return q.slideKernel(sizes)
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

// kernel reads the kernel of a convolution or pool. It fails if that is too large along the axis to reckon with.
func (q *question) kernel(sizes []int64) (attr.Kernel, bool) {
	k, err := attr.ReadKernel(q.node, sizes)
	if err != nil || len(sizes) != q.rank()-2 || len(q.dims(0)) != q.rank() {
		return k, false
	}
	return k, max(k.Extent(q.axis-2), k.Strides[q.axis-2]) <= largestReach
}

// slideKernel passes a spatial axis of a convolution or pool.
func (q *question) slideKernel(sizes []int64) bool {
	k, ok := q.kernel(sizes)
	if !ok {
		return false
	}
	if q.takesPatches(k) {
		return q.slice(0, q.axis)
	}
	spatial, length := q.axis-2, q.dims(0)[q.axis]
	// The padding before the first element lies between these two. They differ where runtimes do.
	mostPad, _ := k.Padding(spatial, length)
	leastPad := mostPad
	if k.Same && k.Overhang(spatial, length) < 0 { // a runtime may centre the elements that the stride does not skip
		leastPad = k.Overhang(spatial, length) / 2
	}
	return q.slide(0, reach{in: k.Strides[spatial], out: 1, first: -mostPad, last: k.Extent(spatial) - 1 - leastPad})
}

// takesPatches reports whether the kernel's places neither overlap nor leave gaps, as in a patch embedding or a 1x1
// convolution. Equal slices then pass.
func (q *question) takesPatches(k attr.Kernel) bool {
	spatial := q.axis - 2
	size := k.Sizes[spatial]
	unpadded := k.Before[spatial] == 0 && k.After[spatial] == 0
	return unpadded && k.Extent(spatial) == size && k.Strides[spatial] == size && q.dims(0)[q.axis] == size*q.length()
}

// transposedConvolution spreads each element of its operand over a kernel's extent of the result.
func transposedConvolution(q *question) bool {
	if q.axis < 2 || len(q.dims(1)) != q.rank() {
		return batchOf(0)(q)
	}
	k, ok := q.kernel(q.dims(1)[2:])
	if !ok {
		return false
	}
	outputShape := q.node.Attribute("output_shape").GetInts()
	if len(outputShape) > 0 {
		spatialAxes := dims.AxesFrom(2, q.rank())
		q.lengths = q.lengthsOf(spatialAxes)
		q.lengths.Attribute = "output_shape"
		if !slices.Equal(q.lengths.Values, outputShape) {
			return false
		}
	}
	spatial := q.axis - 2
	stride, extent := k.Strides[spatial], k.Extent(spatial)
	leastPad, mostPad := k.Before[spatial], k.Before[spatial]
	if len(outputShape) > 0 || k.Same {
		// The end that gets an odd element of the padding has changed from one opset to another, so allow for both.
		extra, _ := attr.Filled(q.node, "output_padding", len(k.Sizes), 0)
		total := (q.dims(0)[q.axis]-1)*stride + extent + extra[spatial] - q.length()
		leastPad, mostPad = dims.FloorDiv(total, 2), max(dims.CeilDiv(total, 2), 0)
	}
	return q.slide(0, reach{in: 1, out: stride, first: leastPad - extent + stride, last: mostPad})
}
