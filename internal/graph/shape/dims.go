package shape

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

// add sums sizes, and fails on overflow.
func (c *call) add(terms ...int64) (sum int64) {
	for _, term := range terms {
		if term > 0 && sum > math.MaxInt64-term || term < 0 && sum < math.MinInt64-term {
			c.fail("%w", errOverflow)
			return 0
		}
		sum += term
	}
	return sum
}

// mul multiplies sizes, and fails on overflow or if one is negative.
func (c *call) mul(factors ...int64) int64 {
	product, ok := dtype.Elements(factors)
	if !ok && c.require(slices.Min(factors) >= 0, "a size is negative") {
		c.fail("%w", errOverflow)
	}
	return product
}

// div divides a size into equal parts, and fails if it cannot.
func (c *call) div(size, parts int64) int64 {
	if parts <= 0 || size%parts != 0 {
		c.fail("%d does not divide into %d equal parts", size, parts)
		return 0
	}
	return size / parts
}

// truncate turns a computed length into a size.
func (c *call) truncate(length float64) int64 {
	if !(math.Abs(length) < 1<<62) {
		c.fail("%w", errOverflow)
		return 0
	}
	return int64(length)
}

// ceilDiv divides by a positive number and rounds up.
func ceilDiv(a, b int64) int64 {
	if a%b > 0 {
		return a/b + 1
	}
	return a / b
}

// axis counts an axis from the front. It is 0 after a failure, which is a valid index only if rank is not 0.
func (c *call) axis(axis int64, rank int) int {
	if axis < -int64(rank) || axis >= int64(rank) {
		c.fail("axis %d is out of range for rank %d", axis, rank)
		return 0
	}
	if axis < 0 {
		return int(axis) + rank
	}
	return int(axis)
}

// along is the shape of the first operand and the axis of it that the axis attribute picks, always a valid index.
func (c *call) along(fallback int64) ([]int64, int) {
	x := c.atLeast(0, 1)
	return x, c.axis(c.attrInt("axis", fallback), len(x))
}

// axes counts each axis from the front, and takes no axes for all. It is nil after a failure.
func (c *call) axes(list []int64, rank int) []int {
	axes := make([]int, 0, rank)
	for _, axis := range list {
		axes = append(axes, c.axis(axis, rank))
	}
	for axis := 0; len(list) == 0 && axis < rank; axis++ {
		axes = append(axes, axis)
	}
	if !c.ok() {
		return nil
	}
	return axes
}

// broadcast joins two shapes as NumPy does.
func (c *call) broadcast(a, b []int64) []int64 {
	if len(a) < len(b) {
		a, b = b, a
	}
	joined, offset := a, len(a)-len(b)
	for i, d := range b {
		switch {
		case d == 1 || d == a[offset+i]:
		case a[offset+i] == 1:
			joined = with(joined, offset+i, d)
		default:
			c.fail("shapes %s and %s do not broadcast", words(a), words(b))
		}
	}
	return joined
}

// with is a copy of dims in which one dimension differs.
func with(dims []int64, axis int, size int64) []int64 {
	dims = slices.Clone(dims)
	dims[axis] = size
	return dims
}

func withLast(dims []int64, size int64) []int64 { return with(dims, len(dims)-1, size) }

func without(dims []int64, axis int) []int64 { return slices.Concat(dims[:axis], dims[axis+1:]) }

func inserted(dims []int64, axis int, size int64) []int64 {
	return slices.Concat(dims[:axis], []int64{size}, dims[axis:])
}

func last(dims []int64) int64 { return dims[len(dims)-1] }

// count is the number of elements of a shape that has been measured.
func count(dims []int64) int64 {
	n, _ := dtype.Elements(dims)
	return n
}
