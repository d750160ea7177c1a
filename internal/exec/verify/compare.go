package verify

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

// Comparison is how one tensor of the chain differs from the original's. Its figures cover the finite elements.
type Comparison struct {
	Identical bool
	MaxError  float64
	// RelativeError is the largest error as a share of the original's largest magnitude. Tolerance bounds it.
	RelativeError float64
	Tolerance     float64
	Cosine        float64

	fault string // how it is wrong, as the end of a sentence; empty if it is within tolerance
	// measured means that the figures say all: the shapes agree, and so does any infinity.
	measured  bool
	magnitude float64
	beyond    int     // how many elements differ by more than the tolerance
	unlike    int     // how many differ by more than a quarter of their own size
	noise     float64 // the root mean square of the errors, over the standard deviation of the original's elements
}

// tolerance is the error that rounding explains, for a segment whose narrowest float has this precision. A segment repeats
// the original's arithmetic, unless tiling, a pass or the runtime has reordered it. On the CPU, half precision is computed in
// float32 and rounded only at some places, of which a cut is one.
func tolerance(precision float64, reordered bool) float64 {
	if reordered && precision <= precisions[dtype.Float32] {
		return 256 * precision
	}
	return 8 * precision
}

// compare holds got against want. Only floats of 16 bits or more have a tolerance. Where want has NaN there is
// nothing to compare with.
func compare(got, want *tensor.Tensor, tolerance float64) Comparison {
	if !want.Type.IsFloat() || want.Type.Bits() < 16 {
		tolerance = 0
	}
	c := Comparison{Tolerance: tolerance}
	switch {
	case got.Digest == "" && (got.Type != want.Type || !slices.Equal(got.Shape, want.Shape)):
		c.fault = fmt.Sprintf("is %s, but the original's is %s", got, want)
	case got.Digest != want.Digest:
		c.fault = "differs from the original's in its strings, integers, keys or sizes"
	case bytes.Equal(got.Data, want.Data):
		c.Identical, c.Cosine = true, 1
	default:
		c.measure(got, want)
	}
	return c
}

func (c *Comparison) measure(got, want *tensor.Tensor) {
	c.magnitude = cmp.Or(want.Largest(), 1)
	var angle cosine
	var errorSquares, mean, deviations, count float64
	changed, nonFinite := 0, 0
	for i := range want.Len() {
		x, y := got.At(i), want.At(i)
		differs := x != y && !math.IsNaN(y)
		if !want.Type.IsFloat() {
			differs = got.Bits(i) != want.Bits(i) // large integers are rounded in x and y
		}
		if differs {
			changed++
		}
		if tensor.NonFinite(x) || tensor.NonFinite(y) {
			if differs {
				nonFinite++
			}
			continue
		}
		unit := max(c.magnitude, math.Abs(y))
		difference := min(math.Abs(x-y), math.MaxFloat64)
		relative := min(difference/unit, math.MaxFloat64)
		c.MaxError = max(c.MaxError, difference)
		c.RelativeError = max(c.RelativeError, relative)
		if differs && relative >= c.Tolerance {
			c.beyond++
		}
		if x != 0 && y != 0 && difference > math.Abs(y)/4 { // a zero may be an underflow
			c.unlike++
		}
		angle.add(x/unit, y/unit)
		errorSquares += relative * relative
		count++
		fromMean := y/unit - mean
		mean += fromMean / count
		deviations += fromMean * (y/unit - mean)
	}
	c.Cosine = angle.value()
	if deviations > 0 {
		c.noise = math.Sqrt(errorSquares / deviations)
	}
	c.measured = nonFinite == 0
	switch {
	case changed == 0: // the sign of a zero, or NaN
		c.Identical, c.Cosine = true, 1
	case nonFinite > 0:
		c.fault = fmt.Sprintf("differs from the original's by NaN or infinity in %d of %d elements", nonFinite, want.Len())
	case c.Tolerance == 0:
		c.fault = fmt.Sprintf("differs from the original's in %d of %d elements", changed, want.Len())
	case c.RelativeError > c.Tolerance:
		c.fault = fmt.Sprintf("differs from the original's by up to %.2g, which is %.2g of its range (rounding explains %.2g)",
			c.MaxError, c.RelativeError, c.Tolerance)
	}
}

// cosine adds up the cosine similarity of two lists of numbers.
type cosine struct{ dot, xx, yy float64 }

func (c *cosine) add(x, y float64) {
	c.dot += x * y
	c.xx += x * x
	c.yy += y * y
}

// value is 1 if both lists are all zeros, and 0 if only one is.
func (c *cosine) value() float64 {
	if c.xx == 0 && c.yy == 0 {
		return 1
	}
	value := c.dot / (math.Sqrt(c.xx) * math.Sqrt(c.yy))
	if tensor.NonFinite(value) {
		return 0
	}
	return max(-1, min(value, 1))
}
