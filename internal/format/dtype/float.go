package dtype

import "math"

// IsHalf reports whether t is float16 or bfloat16.
func (t Type) IsHalf() bool { return t == Float16 || t == BFloat16 }

// FloatFromBits is the value of an element of the float type t.
func (t Type) FloatFromBits(bits uint64) float64 {
	switch t {
	case Float64:
		return math.Float64frombits(bits)
	case Float32:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return narrowFloats[t].decode(bits)
}

// FloatBits encodes the value of the float type t that is nearest to x, with ties to even. Beyond the type's range it
// gives infinity, or NaN if the type has no infinity, or the largest value if it has neither.
func (t Type) FloatBits(x float64) uint64 {
	switch t {
	case Float64:
		return math.Float64bits(x)
	case Float32:
		return uint64(math.Float32bits(float32(x)))
	}
	return narrowFloats[t].encode(x)
}

// Round is the value of the float type t that FloatBits gives for x.
func (t Type) Round(x float64) float64 {
	if t == Float32 { // the commonest type, kept quick
		return float64(float32(x))
	}
	return t.FloatFromBits(t.FloatBits(x))
}

// specials says which codes of a float format are not numbers.
type specials uint8

const (
	allFinite         specials = iota
	topExponent                // infinity and NaN, as in IEEE 754
	topCodeIsNaN               // no infinity
	negativeZeroIsNaN          // no infinity
)

// narrowFloat is a format of at most 16 bits.
type narrowFloat struct {
	fractionBits, bias int
	sign               uint64 // the sign bit, or 0
	finite             uint64 // the codes below this ascend through the finite values that are not negative
	specials           specials
}

var narrowFloats = [len(table)]narrowFloat{
	Float16:        {10, 15, 0x8000, 0x7c00, topExponent},
	BFloat16:       {7, 127, 0x8000, 0x7f80, topExponent},
	Float8E5M2:     {2, 15, 0x80, 0x7c, topExponent},
	Float8E4M3FN:   {3, 7, 0x80, 0x7f, topCodeIsNaN},
	Float8E4M3FNUZ: {3, 8, 0x80, 0x80, negativeZeroIsNaN},
	Float8E5M2FNUZ: {2, 16, 0x80, 0x80, negativeZeroIsNaN},
	Float8E8M0:     {0, 127, 0, 0xff, topCodeIsNaN},
	Float6E2M3:     {3, 1, 0x20, 0x20, allFinite},
	Float6E3M2:     {2, 3, 0x20, 0x20, allFinite},
	Float4E2M1:     {1, 1, 0x8, 0x8, allFinite},
}

// leastExponent is the exponent field of the smallest normal value. A format without a fraction has no subnormals.
func (f *narrowFloat) leastExponent() int { return min(f.fractionBits, 1) }

// unit is the distance between neighbouring values that have an exponent field.
func (f *narrowFloat) unit(exponent int) float64 {
	return math.Float64frombits(uint64(exponent-f.bias-f.fractionBits+1023) << 52)
}

func (f *narrowFloat) decode(bits uint64) float64 {
	magnitude := bits &^ f.sign
	exponent := max(int(magnitude>>f.fractionBits), f.leastExponent())
	x := float64(int(magnitude)-(exponent-1)<<f.fractionBits) * f.unit(exponent)
	switch {
	case magnitude == f.finite && f.specials == topExponent:
		x = math.Inf(1)
	case magnitude >= f.finite, bits == f.sign && f.specials == negativeZeroIsNaN:
		return math.NaN()
	}
	if bits&f.sign != 0 {
		return -x
	}
	return x
}

func (f *narrowFloat) encode(x float64) uint64 {
	if math.IsNaN(x) && f.specials == topExponent {
		return f.finite | 1<<(f.fractionBits-1)
	}
	code := f.nearest(math.Abs(x))
	switch {
	case code == f.finite && f.specials == allFinite:
		code--
	case code == 0 && f.specials == negativeZeroIsNaN:
		return 0
	}
	if math.Signbit(x) {
		return code | f.sign
	}
	return code
}

// nearest is the code of a magnitude, or f.finite if that is out of range.
func (f *narrowFloat) nearest(x float64) uint64 {
	exponent := max(int(math.Float64bits(x)>>52)-1023+f.bias, f.leastExponent())
	if exponent > int(f.finite>>f.fractionBits) {
		return f.finite
	}
	// A significand that rounds up to the next power of two carries into the exponent.
	code := (exponent-1)<<f.fractionBits + int(math.RoundToEven(x/f.unit(exponent)))
	return min(uint64(max(code, 0)), f.finite)
}
