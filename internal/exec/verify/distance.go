package verify

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
)

// This file and python/src/onnxcut/_distance.py must measure alike.

// Distance is how far a tensor is from the float chain's, in the part of it that is worst.
type Distance struct {
	Cosine float64
	Error  float64 // the length of the difference, as a share of the float tensor's length
	// Stretch is by what share the tensor is longer or shorter, which no cosine shows.
	Stretch float64
	// WholeCosine is Cosine with no channels judged apart.
	WholeCosine float64
}

var (
	same      = Distance{Cosine: 1, WholeCosine: 1}
	unrelated = Distance{Error: math.Inf(1), Stretch: math.Inf(1)}
)

func (d Distance) worse(other Distance) Distance {
	return Distance{min(d.Cosine, other.Cosine), max(d.Error, other.Error), max(d.Stretch, other.Stretch), min(d.WholeCosine, other.WholeCosine)}
}

// Keeps reports whether a tensor has a cosine, and is stretched by no more than the error that this cosine allows.
func (d Distance) Keeps(minCosine float64) bool {
	return d.Cosine >= minCosine && d.Stretch <= math.Sqrt(2*(1-minCosine))
}

// Loss is 1 less the highest cosine that d Keeps. The losses of independent errors about add up.
func (d Distance) Loss() float64 { return min(max(1-d.Cosine, d.Stretch*d.Stretch/2), 2) }

// counts leaves out NaN, infinity and a mask's filler.
func counts(x float64) bool { return x > -1e8 && !math.IsInf(x, 1) }

// Measure holds got against want: as a whole, and in the channels of any axis that are far quieter than the others.
// A detector's scores are lost beside its boxes otherwise.
func Measure(got, want *tensor.Tensor) Distance {
	if !slices.Equal(got.Shape, want.Shape) || got.Digest != want.Digest {
		return unrelated
	}
	whole := measurePart(got, want, func(int) bool { return true })
	worst := whole
	stride := want.Len()
	for _, length := range want.Shape {
		const fewestElements = 8 // of a channel, for it to have a range of its own
		if want.Len() == 0 {
			break
		}
		stride /= int(length)
		if length < 2 || want.Len() < fewestElements*int(length) {
			continue
		}
		channel := func(i int) int { return i / stride % int(length) }
		ranges := make([]float64, length)
		for i := range want.Len() {
			if x := want.At(i); counts(x) {
				ranges[channel(i)] = max(ranges[channel(i)], math.Abs(x))
			}
		}
		if quiet := quietRange(ranges); quiet > 0 {
			worst = worst.worse(measurePart(got, want, func(i int) bool { return ranges[channel(i)] <= quiet }))
		}
	}
	worst.WholeCosine = whole.Cosine
	return worst
}

// quietRange is the largest range below the first wide gap among those of some channels, or 0. Channels that hold next
// to nothing, such as the scores of absent classes, are not worth a verdict of their own.
func quietRange(ranges []float64) float64 {
	const gap = 16
	sorted := slices.Sorted(slices.Values(ranges))
	slices.Reverse(sorted)
	nextToNothing := min(sorted[0], 1) / 100
	for i := 1; i < len(sorted) && sorted[i] > nextToNothing; i++ {
		if sorted[i]*gap <= sorted[i-1] {
			return sorted[i]
		}
	}
	return 0
}

func measurePart(got, want *tensor.Tensor, inPart func(i int) bool) Distance {
	const stillMasks = -1e4 // float16 makes a filler smaller, or infinite
	var angle cosine
	var errorSquares float64
	for i := range want.Len() {
		x, y := got.At(i), want.At(i)
		switch {
		case !inPart(i):
		case !counts(y):
			if y < 0 && !(x <= stillMasks) {
				return unrelated
			}
		case tensor.NonFinite(x):
			return unrelated
		default:
			angle.add(x, y)
			errorSquares += (x - y) * (x - y)
		}
	}
	switch {
	case errorSquares == 0:
		return same
	case angle.yy == 0:
		return Distance{Error: math.Sqrt(errorSquares), Stretch: math.Sqrt(errorSquares)}
	}
	return Distance{angle.value(), math.Sqrt(errorSquares / angle.yy), math.Abs(math.Sqrt(angle.xx/angle.yy) - 1), angle.value()}
}
