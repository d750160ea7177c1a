// Package strided finds the elements of a tensor in a flat array, also after slicing, transposing or broadcasting.
package strided

import (
	"iter"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// View is a regular selection from a flat array: the element at coordinates c lies at Offset + c·Strides.
// Its methods return new views, and take for granted that their arguments are in range.
type View struct {
	Offset        int64
	Dims, Strides []int64
}

// Dense is the view of all the elements of a shape, with the last axis fastest.
func Dense(dims []int64) View {
	v := View{Dims: dims, Strides: make([]int64, len(dims))}
	stride := int64(1)
	for axis, length := range slices.Backward(dims) {
		v.Strides[axis] = stride
		stride *= length
	}
	return v
}

// Count is the number of elements in the view.
func (v View) Count() int64 {
	count, _ := dtype.Elements(v.Dims)
	return count
}

// At is the offset of the element at some coordinates. Those that are left out at the end are 0.
func (v View) At(coordinates []int64) int64 {
	offset := v.Offset
	for axis, c := range coordinates {
		offset += c * v.Strides[axis]
	}
	return offset
}

// Slice keeps [from, to) of an axis.
func (v View) Slice(axis int, from, to int64) View {
	v.Offset += from * v.Strides[axis]
	v.Dims = slices.Clone(v.Dims)
	v.Dims[axis] = to - from
	return v
}

// Stepped keeps count elements of an axis that lie step apart, from start on. A negative step goes backwards.
func (v View) Stepped(axis int, start, step, count int64) View {
	v = v.Slice(axis, start, start+count)
	v.Strides = slices.Clone(v.Strides)
	v.Strides[axis] *= step
	return v
}

// Transposed is the view whose axis i is the axis perm[i] of v.
func (v View) Transposed(perm []int64) View {
	dims := lists.Map(perm, func(axis int64) int64 { return v.Dims[axis] })
	strides := lists.Map(perm, func(axis int64) int64 { return v.Strides[axis] })
	return View{v.Offset, dims, strides}
}

// Broadcast stretches v to a shape of at least its rank, as NumPy does.
func (v View) Broadcast(dims []int64) View {
	stretched := View{v.Offset, dims, make([]int64, len(dims))}
	added := len(dims) - len(v.Dims)
	for axis, length := range v.Dims {
		if length != 1 {
			stretched.Strides[added+axis] = v.Strides[axis]
		}
	}
	return stretched
}

// Positions yields the number and the coordinates of each element of a shape, in order. It reuses the coordinates.
func Positions(dims []int64) iter.Seq2[int64, []int64] {
	return func(yield func(int64, []int64) bool) {
		at := make([]int64, len(dims))
		for number := range (View{Dims: dims}).Count() {
			if !yield(number, at) {
				return
			}
			for axis := len(dims) - 1; axis >= 0; axis-- {
				at[axis]++
				if at[axis] < dims[axis] {
					break
				}
				at[axis] = 0
			}
		}
	}
}

// Pick copies the elements of a view out of source, in order. It returns nil if one lies outside.
func Pick[T any](source []T, v View) []T {
	picked := make([]T, v.Count())
	for i, at := range Positions(v.Dims) {
		offset := v.At(at)
		if offset < 0 || offset >= int64(len(source)) {
			return nil
		}
		picked[i] = source[offset]
	}
	return picked
}
