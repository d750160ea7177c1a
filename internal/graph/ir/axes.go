package ir

// FromFront turns an axis that may count from the end into one that counts from 0.
func FromFront(axis int64, rank int) int {
	if axis < 0 {
		return int(axis) + rank
	}
	return int(axis)
}

// AxesFrom lists the axes from first up to, but not including, end.
func AxesFrom(first, end int) []int {
	var axes []int
	for axis := first; axis < end; axis++ {
		axes = append(axes, axis)
	}
	return axes
}

// GCD is the greatest common divisor of two lengths.
func GCD(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
