package calib

import (
	"fmt"
	"math"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
)

// binShift drops the bits of a float32 that a bin does not tell apart, which leaves 8 bins for each power of two.
const binShift = 20

// valueRange sums up the values of one input of a set, to tell whether a quantiser can serve it.
type valueRange struct {
	min, max       float64 // these include zero, as a quantiser's range does
	sizes          [1 << (31 - binShift)]int64
	nonZero        int64
	firstNonFinite int64 // the number of the sample, or -1
	hasNaN         bool
	hasMinusInf    bool
}

func newValueRange() *valueRange { return &valueRange{firstNonFinite: -1} }

func (r *valueRange) add(t *tensor.Tensor, sample int64) {
	if !t.Type.IsFloat() {
		return
	}
	for i := range t.Len() {
		x := t.At(i)
		switch {
		case tensor.NonFinite(x):
			if r.firstNonFinite < 0 {
				r.firstNonFinite = sample
			}
			r.hasNaN = r.hasNaN || math.IsNaN(x)
			r.hasMinusInf = r.hasMinusInf || math.IsInf(x, -1)
		case x != 0:
			r.min = min(r.min, x)
			r.max = max(r.max, x)
			r.sizes[math.Float32bits(float32(math.Abs(x)))>>binShift]++
			r.nonZero++
		}
	}
}

// warning words what is wrong with the values of an input of a segment, or returns "".
func (r *valueRange) warning(segment, input string) string {
	const maskRemedy = "which no quantiser can hold beside other values; " +
		"split again with --pass mask-floor, which --adapt runs for Hailo, to have it replaced"
	subject := fmt.Sprintf("%s, in the set of %s,", text.Quote(input), segment)
	switch {
	case r.hasMinusInf && !r.hasNaN:
		return fmt.Sprintf("%s has minus infinity, as a mask does, %s", subject, maskRemedy)
	case r.firstNonFinite >= 0:
		return fmt.Sprintf("the set of %s has NaN or infinity in %s, first from sample %d; no quantiser can find a range for that",
			text.Quote(segment), text.Quote(input), r.firstNonFinite)
	case r.isMask():
		return fmt.Sprintf("%s has a mask's %.2g, %s", subject, r.min, maskRemedy)
	}
	// Half of all values may well be near zero. Nine in ten mean that a few outliers have taken the range.
	const tooMany = 0.9
	const intervals = 255
	if lost := r.shareBelow((r.max - r.min) / intervals / 2); lost >= tooMany {
		return fmt.Sprintf("%s ranges from %.5g to %.5g, which 8 bits cannot hold: %.0f%% of its values would round to zero; "+
			"give it 16 bits or cut elsewhere, and see `onnxcut verify --cut-bits 8` for the cost", subject, r.min, r.max, math.Floor(100*lost))
	}
	return ""
}

// isMask knows one by the lowest number of float16, or a lower one, with nothing like it on the other side.
func (r *valueRange) isMask() bool {
	const lowestHalf = -65504
	return r.min <= lowestHalf && r.max < -r.min/100
}

// shareBelow is the share of the values other than zero that are surely smaller than size.
func (r *valueRange) shareBelow(size float64) float64 {
	if r.nonZero == 0 {
		return 0
	}
	count := lists.Sum(r.sizes[:math.Float32bits(float32(size))>>binShift], func(inBin int64) int64 { return inBin })
	return float64(count) / float64(r.nonZero)
}
