package tensor

import (
	"math"
	"slices"
	"sync"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

// specials says which codes of a float format are not numbers.
type specials uint8

const (
	allFinite         specials = iota
	topExponent                // infinity and NaN, as in IEEE 754
	topCodeIsNaN               // no infinity
	negativeZeroIsNaN          // no infinity
)

// narrowFloat is a format of at most 16 bits, whose values fit in a table.
type narrowFloat struct {
	values   func() []float64 // by code
	sign     uint64           // the sign bit, or 0
	finite   int              // the codes below this ascend through the finite values that are not negative
	specials specials
}

var narrowFloats = map[dtype.Type]*narrowFloat{
	dtype.Float16:        newNarrowFloat(1, 5, 10, 15, topExponent),
	dtype.BFloat16:       newNarrowFloat(1, 8, 7, 127, topExponent),
	dtype.Float8E5M2:     newNarrowFloat(1, 5, 2, 15, topExponent),
	dtype.Float8E4M3FN:   newNarrowFloat(1, 4, 3, 7, topCodeIsNaN),
	dtype.Float8E4M3FNUZ: newNarrowFloat(1, 4, 3, 8, negativeZeroIsNaN),
	dtype.Float8E5M2FNUZ: newNarrowFloat(1, 5, 2, 16, negativeZeroIsNaN),
	dtype.Float8E8M0:     newNarrowFloat(0, 8, 0, 127, topCodeIsNaN),
	dtype.Float4E2M1:     newNarrowFloat(1, 2, 1, 1, allFinite),
}

func newNarrowFloat(signBits, exponentBits, fractionBits, bias int, kind specials) *narrowFloat {
	magnitudes, one := 1<<(exponentBits+fractionBits), 1<<fractionBits
	f := &narrowFloat{sign: uint64(signBits * magnitudes), finite: magnitudes, specials: kind}
	switch kind {
	case topExponent:
		f.finite -= one
	case topCodeIsNaN:
		f.finite--
	}
	f.values = sync.OnceValue(func() []float64 {
		values := make([]float64, magnitudes<<signBits)
		for code := range values {
			magnitude := code % magnitudes
			exponent, fraction := magnitude/one, magnitude%one
			x := math.Ldexp(float64(one+fraction), exponent-bias-fractionBits)
			switch {
			case magnitude == f.finite && kind == topExponent:
				x = math.Inf(1)
			case magnitude >= f.finite, code == magnitudes && kind == negativeZeroIsNaN:
				x = math.NaN()
			case exponent == 0 && fractionBits > 0: // subnormal
				x = math.Ldexp(float64(fraction), 1-bias-fractionBits)
			}
			values[code] = math.Copysign(x, float64(magnitudes-1-code))
		}
		return values
	})
	return f
}

// encode rounds to the nearest value, ties to even. Beyond the range it gives infinity, else NaN, else the largest value.
func (f *narrowFloat) encode(x float64) uint64 {
	if math.IsNaN(x) && f.specials == topExponent {
		return f.sign - 1
	}
	code := f.nearest(math.Abs(x))
	switch {
	case code == f.finite && f.specials == allFinite:
		code--
	case code == 0 && f.specials == negativeZeroIsNaN:
		return 0
	}
	if math.Signbit(x) {
		return uint64(code) | f.sign
	}
	return uint64(code)
}

// nearest is the code of a magnitude, or f.finite if that is out of range.
func (f *narrowFloat) nearest(x float64) int {
	values := f.values()[:f.finite]
	above, exact := slices.BinarySearch(values, x)
	switch {
	case math.IsNaN(x):
		return f.finite
	case exact || above == 0:
		return above
	}
	last := min(above, len(values)-1) // past the end, the last step repeats
	middle := values[above-1] + (values[last]-values[last-1])/2
	if x < middle || x == middle && above%2 == 1 {
		return above - 1
	}
	return above
}
