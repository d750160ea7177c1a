package emit

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// Count is the number of elements in a shape.
func Count(dims []int64) int64 {
	count := int64(1)
	for _, d := range dims {
		count *= d
	}
	return count
}

// With is dims with another length on one axis.
func With(dims []int64, axis int, length int64) []int64 {
	dims = slices.Clone(dims)
	dims[axis] = length
	return dims
}

// Padded is dims with ones in front, as broadcasting reads it at a rank.
func Padded(dims []int64, rank int) []int64 {
	return slices.Concat(slices.Repeat([]int64{1}, max(rank-len(dims), 0)), dims)
}

// Permute lists items in the order of perm.
func Permute[T any](items []T, perm []int64) []T {
	permuted := make([]T, len(perm))
	for i, from := range perm {
		permuted[i] = items[from]
	}
	return permuted
}

// Axis counts an axis from the front. Shape inference has checked that it is in range.
func Axis(axis int64, rank int) int {
	if axis < 0 {
		axis += int64(rank)
	}
	return int(axis)
}

// Sized reports whether v is a tensor that has elements, and the same shape in every run.
func Sized(m *model.Model, v ir.ValueID) bool {
	if v == ir.None {
		return false
	}
	info := m.Info(v)
	return info.Gap == nil && !info.Container && !info.Bounded && info.Bytes > 0
}

// AllSized reports whether n is a plain node that reads and makes only Sized tensors, and has a first of each.
func AllSized(m *model.Model, n *ir.Node) bool {
	for _, v := range slices.Concat(n.Inputs, n.Outputs) {
		if v != ir.None && !Sized(m, v) {
			return false
		}
	}
	return n.Input(0) != ir.None && n.Output(0) != ir.None && len(n.Bodies) == 0 && m.IR.Callee(n) == nil
}
