package emit

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
)

// Tensor is a way to read a tensor that exists, its source: in another shape, and perhaps in another order.
// Reshaping or transposing one adds no node. Writer.Name adds the fewest that give the final shape and order.
type Tensor struct {
	Dims []int64

	source source
	order  strided.Order // how to walk the source; empty if its elements are read in their own order
}

// source is a tensor of the graph, or a view of a weight that has no name yet.
type source struct {
	name   string
	shape  []int64
	stored *onnxpb.Tensor // set for a weight
}

// Named is the tensor that a node makes under a name.
func Named(name string, shape []int64) Tensor {
	return Tensor{Dims: shape, source: source{name: name, shape: shape}}
}

// Reshape keeps the order of the elements.
func (x Tensor) Reshape(shape ...int64) Tensor {
	x.Dims = shape
	return x
}

// InOrder reports whether x reads its source from first to last, so that making it moves no data.
func (x Tensor) InOrder() bool { return len(x.order) == 0 }

// IsWeight reports whether x is read from stored bytes.
func (x Tensor) IsWeight() bool { return x.source.stored != nil }

// Source is the tensor that x reads, as it is.
func (x Tensor) Source() Tensor { return Tensor{Dims: x.source.shape, source: x.source} }

// ReadsLike reports whether x and y walk sources of one shape in one way.
func (x Tensor) ReadsLike(y Tensor) bool {
	return slices.Equal(x.source.shape, y.source.shape) && slices.Equal(x.order, y.order)
}

// Over reads a node's result, which has the shape of x's source, in the way that x reads its source.
func (x Tensor) Over(name string) Tensor {
	x.source = source{name: name, shape: x.source.shape}
	return x
}

// Transposed reorders the axes. It fails if an earlier reordering runs across them, as when [2,3] is transposed and then
// read as [2,3] again.
func (x Tensor) Transposed(perm []int64) (Tensor, bool) {
	order, ok := x.order.Transposed(x.Dims, perm)
	if !ok {
		return x, false
	}
	return Tensor{Dims: dims.Permute(x.Dims, perm), source: x.source, order: order}, true
}

// BeforeTranspose undoes x's reordering, so that a node can work along an axis before any data is moved. It returns
// the source, the axis that has become the given one, and a function that reorders a result as x was. The result may
// have another length on that axis. It fails if the axis is not one loop over the source.
func (x Tensor) BeforeTranspose(axis int) (plain Tensor, plainAxis int, redo func(Tensor) Tensor, ok bool) {
	byAxis, ok := x.order.ByAxis(x.Dims)
	if !ok || len(byAxis[axis]) != 1 {
		return x, 0, nil, false
	}
	shape, perm := slices.Concat(byAxis...).AsTranspose()
	plainAxis = int(perm[len(slices.Concat(byAxis[:axis]...))])
	redo = func(result Tensor) Tensor {
		reordered, _ := result.Transposed(perm) // a node's result is in order, so this cannot fail
		return reordered.Reshape(dims.With(x.Dims, axis, result.Dims[plainAxis])...)
	}
	return x.Source().Reshape(shape...), plainAxis, redo, true
}
