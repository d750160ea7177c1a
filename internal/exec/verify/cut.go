package verify

import (
	"math"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
)

// Cut is what rounding one float tensor between segments does to the model's outputs.
type Cut struct {
	Tensor    string
	Segment   string  // the one that makes it
	Min, Max  float64 // over all samples, without NaN and infinity
	NonFinite bool    // it has NaN or infinity, which are left as they are
	// Cosine is the least, over samples and outputs, between the outputs with and without the rounding.
	Cosine float64
	// WideCosine is Cosine at WideBits. It is measured only for a tensor that fewer bits harm, and otherwise nil.
	WideCosine *float64

	after int // the number of Segment
}

func (c *Cut) widen(t *tensor.Tensor) {
	for i := range t.Len() {
		x := t.At(i)
		if tensor.NonFinite(x) {
			c.NonFinite = true
			continue
		}
		c.Min = min(c.Min, x)
		c.Max = max(c.Max, x)
	}
}

// round moves each finite element to the nearest of 2^bits levels, which run evenly from Min to Max.
func (c *Cut) round(t *tensor.Tensor, bits int) *tensor.Tensor {
	rounded := tensor.New(t.Type, t.Shape)
	intervals := math.Exp2(float64(bits)) - 1
	for i := range t.Len() {
		x := t.At(i)
		if !tensor.NonFinite(x) && c.Max > c.Min {
			share := math.Round((x-c.Min)/(c.Max-c.Min)*intervals) / intervals
			x = (1-share)*c.Min + share*c.Max // exact at both ends, as a mask needs
		}
		rounded.Set(i, x)
	}
	return rounded
}

// cosineOf counts NaN, infinity and the elements that an output sized by data lacks as zeros.
func cosineOf(a, b *tensor.Tensor) float64 {
	at := func(t *tensor.Tensor, length, i int) float64 {
		if i >= length || tensor.NonFinite(t.At(i)) {
			return 0
		}
		return t.At(i)
	}
	var angle cosine
	lengthA, lengthB := a.Len(), b.Len()
	for i := range max(lengthA, lengthB) {
		angle.add(at(a, lengthA, i), at(b, lengthB, i))
	}
	return angle.value()
}
