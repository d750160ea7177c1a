package emit

import "slices"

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

// Axis counts an axis from the front.
func Axis(axis int64, rank int) int {
	if axis < 0 {
		axis += int64(rank)
	}
	return int(axis)
}

// HasAxis reports whether an axis, counted from either end, exists at a rank.
func HasAxis(axis int64, rank int) bool { return -int64(rank) <= axis && axis < int64(rank) }
