package shape

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Array is a tensor in memory, for Evaluate.
type Array struct {
	DType dtype.Type
	Dims  []int64
	// Elements holds integers and bools as they are, and floats as the bits of a float64.
	Elements []int64
}

// IsEvaluable reports whether an Array can have the element type t.
func IsEvaluable(t dtype.Type) bool { return evaluable(t) }

// DecodeArray reads packed little-endian elements.
func DecodeArray(t dtype.Type, dims []int64, raw []byte) (*Array, error) {
	if size, _ := t.Bytes(dims); evaluable(t) && size == int64(len(raw)) {
		if elements := decode(t, raw); elements != nil {
			return &Array{t, dims, elements}, nil
		}
	}
	return nil, fmt.Errorf("a constant of type %s%s cannot be evaluated", t, text.Shorten(text.Shape(dims), 100))
}

// FloatArray rounds values to the float type t.
func FloatArray(t dtype.Type, dims []int64, values []float64) *Array {
	a := &Array{t, dims, make([]int64, len(values))}
	for i, x := range values {
		a.Elements[i] = fromFloat(nearest(t, x))
	}
	return a
}

// nearest is round, but quick for the commonest type.
func nearest(t dtype.Type, x float64) float64 {
	if t == dtype.Float32 && math.Abs(x) <= math.MaxFloat32 {
		return float64(float32(x))
	}
	return round(t, x)
}

// Floats converts the elements, of any type.
func (a *Array) Floats() []float64 {
	floats := make([]float64, len(a.Elements))
	isFloat := a.DType.IsFloat()
	for i, element := range a.Elements {
		if isFloat {
			floats[i] = toFloat(element)
		} else {
			floats[i] = float64(element)
		}
	}
	return floats
}

// Encode packs the elements, little-endian.
func (a *Array) Encode() []byte {
	width := a.DType.Bits() / 8
	raw := make([]byte, 0, len(a.Elements)*width+8)
	for i, element := range a.Elements {
		raw = binary.LittleEndian.AppendUint64(raw, storedBits(a.DType, element))[:(i+1)*width]
	}
	return raw
}

// storedBits are the bits of an element, which its type holds exactly.
func storedBits(t dtype.Type, element int64) uint64 {
	switch t {
	case dtype.Float32:
		return uint64(math.Float32bits(float32(toFloat(element))))
	case dtype.BFloat16:
		return uint64(math.Float32bits(float32(toFloat(element))) >> 16)
	case dtype.Float16:
		return float16Bits(toFloat(element))
	}
	return uint64(element)
}

func float16Bits(x float64) uint64 {
	sign := math.Float64bits(x) >> 63 << 15
	x = math.Abs(x)
	switch {
	case math.IsNaN(x):
		return 0x7e00
	case math.IsInf(x, 1):
		return sign | 0x7c00
	case x < 0x1p-14:
		return sign | uint64(x*0x1p24)
	}
	fraction, exponent := math.Frexp(x)
	return sign | uint64(exponent+14)<<10 | uint64(fraction*2048)&0x3ff
}
