package emit

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
)

// Tensor is a way to read a tensor that exists, its source: in another shape, and perhaps in another order.
// Reshaping or transposing one adds no node. Writer.Name adds the fewest that give the final shape and order.
type Tensor struct {
	Dims []int64

	source source
	order  []run // how to walk the source; empty if its elements are read in their own order
}

// source is a tensor of the graph, or a view of a weight that has no name yet.
type source struct {
	name   string
	dims   []int64
	stored *onnxpb.Tensor // set for a weight
}

// run is one of the nested loops that walk a source: it takes size elements that lie stride apart.
type run struct{ size, stride int64 }

// Named is the tensor that a node makes under a name.
func Named(name string, dims []int64) Tensor {
	return Tensor{Dims: dims, source: source{name: name, dims: dims}}
}

// Reshape keeps the order of the elements.
func (x Tensor) Reshape(dims ...int64) Tensor {
	x.Dims = dims
	return x
}

// InOrder reports whether x reads its source from first to last, so that making it moves no data.
func (x Tensor) InOrder() bool { return len(x.order) == 0 }

// IsWeight reports whether x is read from stored bytes.
func (x Tensor) IsWeight() bool { return x.source.stored != nil }

// Source is the tensor that x reads, as it is.
func (x Tensor) Source() Tensor { return Tensor{Dims: x.source.dims, source: x.source} }

// ReadsLike reports whether x and y walk sources of one shape in one way.
func (x Tensor) ReadsLike(y Tensor) bool {
	return slices.Equal(x.source.dims, y.source.dims) && slices.Equal(x.order, y.order)
}

// Over reads a node's result, which has the shape of x's source, in the way that x reads its source.
func (x Tensor) Over(name string) Tensor {
	x.source = source{name: name, dims: x.source.dims}
	return x
}

// Transposed reorders the axes. It fails if an earlier reordering runs across them, as when [2,3] is transposed and then
// read as [2,3] again.
func (x Tensor) Transposed(perm []int64) (Tensor, bool) {
	byAxis, ok := x.runsByAxis()
	if !ok {
		return x, false
	}
	x.order = joinRuns(slices.Concat(Permute(byAxis, perm)...))
	x.Dims = Permute(x.Dims, perm)
	return x, true
}

// runsByAxis divides the walk among the axes. An axis of length 1 has no run.
func (x Tensor) runsByAxis() ([][]run, bool) {
	left := slices.Clone(x.order)
	if x.InOrder() {
		left = []run{{Count(x.Dims), 1}}
	}
	byAxis := make([][]run, len(x.Dims))
	for axis, length := range x.Dims {
		for length > 1 {
			next := left[0]
			switch {
			case length%next.size == 0:
				left = left[1:]
			case next.size%length == 0:
				left[0].size /= length
				next = run{length, next.stride * left[0].size}
			default:
				return nil, false
			}
			byAxis[axis] = append(byAxis[axis], next)
			length /= next.size
		}
	}
	return byAxis, true
}

// joinRuns makes one run of neighbours that are neighbours in the source too. It returns nil if one run is left.
func joinRuns(runs []run) []run {
	var joined []run
	for _, r := range runs {
		last := len(joined) - 1
		if last >= 0 && joined[last].stride == r.size*r.stride {
			joined[last] = run{joined[last].size * r.size, r.stride}
		} else {
			joined = append(joined, r)
		}
	}
	if len(joined) == 1 {
		return nil
	}
	return joined
}

// asTranspose gives the shape in which to read the source, and the permutation of that shape that walks it as runs do.
func asTranspose(runs []run) (dims, perm []int64) {
	dims = make([]int64, len(runs))
	perm = make([]int64, len(runs))
	for i, r := range runs {
		for _, other := range runs {
			if other.stride > r.stride {
				perm[i]++
			}
		}
		dims[perm[i]] = r.size
	}
	return dims, perm
}

// BeforeTranspose undoes x's reordering, so that a node can work along an axis before any data is moved. It returns
// the source, the axis that has become the given one, and a function that reorders a result as x was. The result may
// have another length on that axis. It fails if the axis is not one run of the source.
func (x Tensor) BeforeTranspose(axis int) (plain Tensor, plainAxis int, redo func(Tensor) Tensor, ok bool) {
	byAxis, ok := x.runsByAxis()
	if !ok || len(byAxis[axis]) != 1 {
		return x, 0, nil, false
	}
	dims, perm := asTranspose(slices.Concat(byAxis...))
	plainAxis = int(perm[len(slices.Concat(byAxis[:axis]...))])
	redo = func(result Tensor) Tensor {
		reordered, _ := result.Transposed(perm) // a node's result is in order, so this cannot fail
		return reordered.Reshape(With(x.Dims, axis, result.Dims[plainAxis])...)
	}
	return x.Source().Reshape(dims...), plainAxis, redo, true
}
