package verify

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

// Comparison is how one tensor of the chain differs from the original's. Its figures cover the finite elements.
type Comparison struct {
	Identical bool    `json:"identical"`
	MaxError  float64 `json:"max_error"`
	// RelativeError is the largest error as a share of the original's largest magnitude. Tolerance bounds it.
	RelativeError float64 `json:"relative_error"`
	Tolerance     float64 `json:"tolerance"`
	Cosine        float64 `json:"cosine_similarity"`

	fault string // how it is wrong, as the end of a sentence; empty if it is within tolerance
}

// tolerance is the error that rounding explains, for a segment whose narrowest float type is t. A segment repeats
// the original's arithmetic, unless tiling or the runtime has reordered it. On the CPU, half precision is computed in
// float32 and rounded only at some places, of which a cut is one.
func tolerance(t dtype.Type, reordered bool) float64 {
	steps := 8.0 // of the type's precision
	if reordered && t.Bits() >= 32 {
		steps = 256
	}
	switch t {
	case dtype.Float64:
		return steps * 0x1p-52
	case dtype.Float16:
		return steps * 0x1p-10
	case dtype.BFloat16:
		return steps * 0x1p-7
	}
	return steps * 0x1p-23
}

// compare holds got against want. Only floats of 16 bits or more have a tolerance.
func compare(got, want *tensor.Tensor, tolerance float64) Comparison {
	if !want.Type.IsFloat() || want.Type.Bits() < 16 {
		tolerance = 0
	}
	c := Comparison{Tolerance: tolerance}
	switch {
	case got.Type != want.Type || !slices.Equal(got.Shape, want.Shape):
		c.fault = fmt.Sprintf("is %s, but the original's is %s", got, want)
	case bytes.Equal(got.Data, want.Data):
		c.Identical, c.Cosine = true, 1
	default:
		c.measure(got, want)
	}
	return c
}

func (c *Comparison) measure(got, want *tensor.Tensor) {
	scale := magnitude(want)
	var dot, gotNorm, wantNorm float64
	var changed, nonFinite int
	for i := range want.Len() {
		x, y := got.At(i), want.At(i)
		if x != y && (!math.IsNaN(x) || !math.IsNaN(y)) || !want.Type.IsFloat() && got.Bits(i) != want.Bits(i) {
			changed++
			if tensor.NonFinite(x) || tensor.NonFinite(y) {
				nonFinite++
			}
		}
		if tensor.NonFinite(x) || tensor.NonFinite(y) {
			continue
		}
		difference, unit := min(math.Abs(x-y), math.MaxFloat64), max(scale, math.Abs(y))
		c.MaxError = max(c.MaxError, difference)
		c.RelativeError = max(c.RelativeError, min(difference/unit, math.MaxFloat64))
		x, y = x/unit, y/unit
		dot, gotNorm, wantNorm = dot+x*y, gotNorm+x*x, wantNorm+y*y
	}
	if cosine := dot / math.Sqrt(gotNorm*wantNorm); !tensor.NonFinite(cosine) {
		c.Cosine = max(-1, min(cosine, 1))
	}
	switch {
	case changed == 0: // the sign of a zero, or the payload of a NaN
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

// magnitude is the largest size of an element, or 1 if all are zero. It leaves out the huge negative numbers that
// stand for masked attention scores, beside which any error would look small.
func magnitude(t *tensor.Tensor) float64 {
	masked := -1e8
	if t.Type == dtype.Float16 {
		masked = -3e4
	}
	largest := 0.0
	for i := range t.Len() {
		if x := t.At(i); x > masked && !tensor.NonFinite(x) {
			largest = max(largest, math.Abs(x))
		}
	}
	if largest == 0 {
		return 1
	}
	return largest
}
