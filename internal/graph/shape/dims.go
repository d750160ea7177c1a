package shape

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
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

// axis counts an axis from the front. It is 0 after a failure, which is a valid index only if rank is not 0.
func (c *call) axis(axis int64, rank int) int {
	if !dims.HasAxis(axis, rank) {
		c.fail("axis %d is out of range for rank %d", axis, rank)
		return 0
	}
	return dims.Axis(axis, rank)
}

// along is the shape of the first operand and the axis of it that the axis attribute picks, always a valid index.
func (c *call) along(fallback int64) ([]int64, int) {
	x := c.atLeast(0, 1)
	return x, c.axis(c.attrInt("axis", fallback), len(x))
}

// axes counts each axis from the front, and takes no axes for all. It is nil after a failure.
func (c *call) axes(list []int64, rank int) []int {
	axes, err := attr.Axes(list, rank)
	if !c.accept(err) {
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
			joined = dims.With(joined, offset+i, d)
		default:
			c.fail("shapes %s and %s do not broadcast", words(a), words(b))
		}
	}
	return joined
}

func withLast(lengths []int64, size int64) []int64 { return dims.With(lengths, len(lengths)-1, size) }
