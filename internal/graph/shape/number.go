package shape

import (
	"math"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
)

// IsEvaluable reports whether an Array can have the element type t. The packed and 8-bit float types never compute a shape.
func IsEvaluable(t dtype.Type) bool {
	return t == dtype.Bool || t.IsInteger() && t.Bits() >= 8 || t.IsFloat() && t.Bits() >= 16
}

// decode turns little-endian bytes into elements. An integer of less than a byte takes the low bits of one.
// It returns nil if an element cannot be represented.
func decode(t dtype.Type, raw []byte) []int64 {
	width, isFloat := (t.Bits()+7)/8, t.IsFloat()
	elements := make([]int64, len(raw)/width)
	for i := range elements {
		var bits uint64
		for j, b := range raw[i*width : (i+1)*width] {
			bits |= uint64(b) << (8 * j)
		}
		if isFloat {
			elements[i] = FromFloat(t.FloatFromBits(bits))
			continue
		}
		var ok bool
		elements[i], ok = wrap(t, int64(bits))
		if !ok {
			return nil
		}
	}
	return elements
}

// Number reads a stored tensor that holds one finite number.
func Number(t *onnxpb.Tensor, read func(*onnxpb.Tensor) ([]byte, error)) (float64, bool) {
	elementType := dtype.Type(t.GetDataType())
	if dims.Count(t.GetDims()) != 1 || !IsEvaluable(elementType) && !elementType.IsInteger() {
		return 0, false
	}
	raw, err := read(t)
	if err != nil || len(raw) != (elementType.Bits()+7)/8 {
		return 0, false
	}
	elements := decode(elementType, raw)
	if elements == nil {
		return 0, false
	}
	element, _ := Convert(elementType, dtype.Float64, elements[0])
	x := ToFloat(element)
	return x, !math.IsNaN(x) && !math.IsInf(x, 0)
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

// Convert casts one element. It fails where the result is undefined.
func Convert(from, to dtype.Type, element int64) (int64, bool) {
	switch x := ToFloat(element); {
	case !from.IsFloat() && !to.IsFloat():
		return wrap(to, element)
	case !from.IsFloat():
		return FromFloat(to.Round(float64(element))), true
	case to.IsFloat():
		return FromFloat(to.Round(x)), true
	case to == dtype.Bool:
		return fromBool(x != 0), true
	case x >= -(1<<63) && x < 1<<63:
		narrowed, ok := wrap(to, int64(x))
		return narrowed, ok && narrowed == int64(x)
	}
	return 0, false
}
