package shape

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Array is a tensor in memory.
type Array struct {
	DType dtype.Type
	Dims  []int64
	// Elements holds integers and bools as they are, and floats as the bits of a float64.
	Elements []int64
}

// DecodeArray reads packed little-endian elements.
func DecodeArray(t dtype.Type, dims []int64, raw []byte) (*Array, error) {
	if size, _ := t.Bytes(dims); IsEvaluable(t) && size == int64(len(raw)) {
		if elements := decode(t, raw); elements != nil {
			return &Array{t, dims, elements}, nil
		}
	}
	return nil, fmt.Errorf("a constant of type %s%s cannot be evaluated", t, text.Shorten(text.Shape(dims), 100))
}

// FloatArray rounds values to the float type t.
func FloatArray(t dtype.Type, dims []int64, values []float64) *Array {
	return &Array{t, dims, lists.Map(values, func(x float64) int64 { return FromFloat(t.Round(x)) })}
}

// Ones is an array in which every element is 1.
func Ones(t dtype.Type, lengths []int64) *Array {
	one := int64(1)
	if t.IsFloat() {
		one = FromFloat(1)
	}
	return &Array{t, lengths, dims.Repeat(one, int(dims.Count(lengths)))}
}

// Floats converts the elements, of any type.
func (a *Array) Floats() []float64 {
	if a.DType.IsFloat() {
		return lists.Map(a.Elements, ToFloat)
	}
	return lists.Map(a.Elements, func(element int64) float64 { return float64(element) })
}

// Encode packs the elements, little-endian.
func (a *Array) Encode() []byte {
	width, isFloat := a.DType.Bits()/8, a.DType.IsFloat()
	raw := make([]byte, 0, len(a.Elements)*width+8)
	for i, element := range a.Elements {
		bits := uint64(element)
		if isFloat {
			bits = a.DType.FloatBits(ToFloat(element))
		}
		raw = binary.LittleEndian.AppendUint64(raw, bits)[:(i+1)*width]
	}
	return raw
}

// Tensor stores the array in a message without a name.
func (a *Array) Tensor() *onnxpb.Tensor {
	return &onnxpb.Tensor{DataType: new(int32(a.DType)), Dims: slices.Clone(a.Dims), RawData: a.Encode()}
}

// ToFloat is the value of an element of a float type.
func ToFloat(element int64) float64 { return math.Float64frombits(uint64(element)) }

// FromFloat is the element that holds x.
func FromFloat(x float64) int64 { return int64(math.Float64bits(x)) }
