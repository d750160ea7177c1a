// Package dims has the small operations on shapes, axes and lengths. None changes its arguments.
package dims

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Count is the number of elements of a shape that is known to be valid. dtype.Elements checks one.
func Count(shape []int64) int64 {
	count, _ := dtype.Elements(shape)
	return count
}

// Last is the length of the last axis.
func Last(shape []int64) int64 { return shape[len(shape)-1] }

// With is shape with another length on one axis.
func With(shape []int64, axis int, length int64) []int64 {
	shape = slices.Clone(shape)
	shape[axis] = length
	return shape
}

// Without is shape without one axis.
func Without(shape []int64, axis int) []int64 { return slices.Concat(shape[:axis], shape[axis+1:]) }

// Inserted is shape with a new axis.
func Inserted(shape []int64, axis int, length int64) []int64 {
	return slices.Concat(shape[:axis], []int64{length}, shape[axis:])
}

// Repeat is a shape whose axes all have one length.
func Repeat(length int64, rank int) []int64 { return slices.Repeat([]int64{length}, rank) }

// Padded is shape with ones in front, as broadcasting reads it at a rank.
func Padded(shape []int64, rank int) []int64 {
	return slices.Concat(Repeat(1, max(rank-len(shape), 0)), shape)
}

// Permute lists items in the order of perm, as Transpose does with axes.
func Permute[T any](items []T, perm []int64) []T {
	return lists.Map(perm, func(from int64) T { return items[from] })
}

// Axis counts an axis from the front. A negative one counts from the end.
func Axis(axis int64, rank int) int {
	if axis < 0 {
		return int(axis) + rank
	}
	return int(axis)
}

// HasAxis reports whether an axis, counted from either end, exists at a rank.
func HasAxis(axis int64, rank int) bool { return -int64(rank) <= axis && axis < int64(rank) }

// AxesFrom lists the axes from first up to, but not including, end.
func AxesFrom(first, end int) []int { return lists.Range(first, end) }

// CeilDiv divides by a positive number and rounds up.
func CeilDiv(a, b int64) int64 {
	if a%b > 0 {
		return a/b + 1
	}
	return a / b
}

// FloorDiv divides by a positive number and rounds down.
func FloorDiv(a, b int64) int64 { return -CeilDiv(-a, b) }

// GCD is the greatest common divisor of two lengths.
func GCD(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
