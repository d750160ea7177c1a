package shape

import (
	"math"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
)

// evaluable reports whether values of a type are evaluated. The packed and 8-bit float types never compute a shape.
func evaluable(t dtype.Type) bool {
	return t == dtype.Bool || t.IsInteger() && t.Bits() >= 8 || t.IsFloat() && t.Bits() >= 16
}

// decode turns little-endian bytes into elements. It returns nil if one cannot be represented.
func decode(t dtype.Type, raw []byte) []int64 {
	width := t.Bits() / 8
	elements := make([]int64, len(raw)/width)
	for i := range elements {
		var bits uint64
		for j, b := range raw[i*width : (i+1)*width] {
			bits |= uint64(b) << (8 * j)
		}
		ok := true
		switch t {
		case dtype.Float64:
			elements[i] = int64(bits)
		case dtype.Float32:
			elements[i] = fromFloat(float64(math.Float32frombits(uint32(bits))))
		case dtype.BFloat16:
			elements[i] = fromFloat(float64(math.Float32frombits(uint32(bits << 16))))
		case dtype.Float16:
			elements[i] = fromFloat(decodeFloat16(bits))
		default:
			elements[i], ok = wrap(t, int64(bits))
		}
		if !ok {
			return nil
		}
	}
	return elements
}

// Number reads a stored tensor that holds one finite number.
func Number(t *onnxpb.Tensor, read func(*onnxpb.Tensor) ([]byte, error)) (float64, bool) {
	elementType := dtype.Type(t.GetDataType())
	if count(t.GetDims()) != 1 || !evaluable(elementType) && !elementType.IsInteger() {
		return 0, false
	}
	raw, err := read(t)
	if err != nil || len(raw) != (elementType.Bits()+7)/8 {
		return 0, false
	}
	if !evaluable(elementType) { // it takes the low bits of a byte
		element, _ := wrap(elementType, int64(raw[0]))
		return float64(element), true
	}
	elements := decode(elementType, raw)
	if elements == nil {
		return 0, false
	}
	element, _ := convert(elementType, dtype.Float64, elements[0])
	x := toFloat(element)
	return x, !math.IsNaN(x) && !math.IsInf(x, 0)
}

func decodeFloat16(bits uint64) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&0x1f), float64(bits&0x3ff)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return sign * math.Inf(1)
	}
	return math.NaN()
}

// wrap narrows an integer to a type. It fails on the upper half of uint64, which would compare as negative.
func wrap(t dtype.Type, x int64) (int64, bool) {
	spare := 64 - t.Bits()
	switch {
	case t == dtype.Bool:
		return fromBool(x != 0), true
	case t.IsSigned():
		return x << spare >> spare, true
	}
	x = int64(uint64(x) << spare >> spare)
	return x, x >= 0
}

// round gives the nearest value of a float type.
func round(t dtype.Type, x float64) float64 {
	switch t {
	case dtype.Float32:
		return roundBinary(x, 24, -125, 128)
	case dtype.BFloat16:
		return roundBinary(x, 8, -125, 128)
	case dtype.Float16:
		return roundBinary(x, 11, -13, 16)
	}
	return x
}

// roundBinary rounds to a format with so many significant bits, whose exponents are counted as math.Frexp does.
func roundBinary(x float64, precision, minExponent, maxExponent int) float64 {
	_, exponent := math.Frexp(x)
	unit := max(exponent, minExponent) - precision
	x = math.Ldexp(math.RoundToEven(math.Ldexp(x, -unit)), unit)
	if math.Abs(x) >= math.Ldexp(1, maxExponent) {
		return math.Copysign(math.Inf(1), x)
	}
	return x
}

// convert casts one element. It fails where the result is undefined.
func convert(from, to dtype.Type, element int64) (int64, bool) {
	switch x := toFloat(element); {
	case !from.IsFloat() && !to.IsFloat():
		return wrap(to, element)
	case !from.IsFloat():
		return fromFloat(round(to, float64(element))), true
	case to.IsFloat():
		return fromFloat(round(to, x)), true
	case to == dtype.Bool:
		return fromBool(x != 0), true
	case x >= -(1<<63) && x < 1<<63:
		narrowed, ok := wrap(to, int64(x))
		return narrowed, ok && narrowed == int64(x)
	}
	return 0, false
}
