// Package lists has what package slices lacks. No function changes its arguments.
package lists

import "slices"

// Map lists what f makes of each item. The result is never nil.
func Map[From, To any](items []From, f func(From) To) []To {
	mapped := make([]To, len(items))
	for i, item := range items {
		mapped[i] = f(item)
	}
	return mapped
}

// Filter lists the items for which keep is true.
func Filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// Sum adds up what f makes of each item.
func Sum[T any, N int | int64 | float64](items []T, f func(T) N) (sum N) {
	for _, item := range items {
		sum += f(item)
	}
	return sum
}

// Set is true for each of the items.
func Set[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// Distinct lists the items without repeats, in their order.
func Distinct[T comparable](items []T) []T {
	seen := map[T]bool{}
	return Filter(items, func(item T) bool {
		isNew := !seen[item]
		seen[item] = true
		return isNew
	})
}

// Range lists the numbers from first up to, but not including, end.
func Range[N ~int | ~int32 | ~int64](first, end N) []N {
	numbers := make([]N, max(end-first, 0))
	for i := range numbers {
		numbers[i] = first + N(i)
	}
	return numbers
}
