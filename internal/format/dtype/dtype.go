// Package dtype names and sizes the element types of ONNX tensors.
package dtype

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
)

// Type is an element type, numbered as in an ONNX file.
type Type int32

// The element types.
const (
	Undefined Type = iota
	Float32
	Uint8
	Int8
	Uint16
	Int16
	Int32
	Int64
	String
	Bool
	Float16
	Float64
	Uint32
	Uint64
	Complex64
	Complex128
	BFloat16
	Float8E4M3FN
	Float8E4M3FNUZ
	Float8E5M2
	Float8E5M2FNUZ
	Uint4
	Int4
	Float4E2M1
	Float8E8M0
	Uint2
	Int2
	Float6E2M3
	Float6E3M2
)

type class uint8

const (
	other class = iota
	float
	signed
	unsigned
)

type traits struct {
	name  string
	bits  int
	class class
}

var table = [...]traits{
	Undefined:      {"unknown", 0, other},
	Float32:        {"float32", 32, float},
	Uint8:          {"uint8", 8, unsigned},
	Int8:           {"int8", 8, signed},
	Uint16:         {"uint16", 16, unsigned},
	Int16:          {"int16", 16, signed},
	Int32:          {"int32", 32, signed},
	Int64:          {"int64", 64, signed},
	String:         {"object", 0, other},
	Bool:           {"bool", 8, other},
	Float16:        {"float16", 16, float},
	Float64:        {"float64", 64, float},
	Uint32:         {"uint32", 32, unsigned},
	Uint64:         {"uint64", 64, unsigned},
	Complex64:      {"complex64", 64, other},
	Complex128:     {"complex128", 128, other},
	BFloat16:       {"bfloat16", 16, float},
	Float8E4M3FN:   {"float8_e4m3fn", 8, float},
	Float8E4M3FNUZ: {"float8_e4m3fnuz", 8, float},
	Float8E5M2:     {"float8_e5m2", 8, float},
	Float8E5M2FNUZ: {"float8_e5m2fnuz", 8, float},
	Uint4:          {"uint4", 4, unsigned},
	Int4:           {"int4", 4, signed},
	Float4E2M1:     {"float4_e2m1fn", 4, float},
	Float8E8M0:     {"float8_e8m0fnu", 8, float},
	Uint2:          {"uint2", 2, unsigned},
	Int2:           {"int2", 2, signed},
	Float6E2M3:     {"float6_e2m3fn", 6, float},
	Float6E3M2:     {"float6_e3m2fn", 6, float},
}

func (t Type) traits() traits {
	if t < 0 || int(t) >= len(table) {
		return traits{name: fmt.Sprintf("type%d", int32(t))}
	}
	return table[t]
}

// Parse returns the type that NumPy or ml_dtypes calls name, or Undefined.
func Parse(name string) Type {
	return Type(max(0, slices.IndexFunc(table[:], func(t traits) bool { return t.name == name })))
}

// String is the name that NumPy or ml_dtypes gives the type.
func (t Type) String() string { return t.traits().name }

// Bits is the width of one element, or 0 if it has no fixed width.
func (t Type) Bits() int { return t.traits().bits }

// IsFloat reports whether t is a real floating-point type.
func (t Type) IsFloat() bool { return t.traits().class == float }

// IsInteger reports whether t is a signed or unsigned integer type.
func (t Type) IsInteger() bool { return t.IsSigned() || t.traits().class == unsigned }

// IsSigned reports whether t is a signed integer type.
func (t Type) IsSigned() bool { return t.traits().class == signed }

// Bytes is the packed size of a tensor. It fails if the type has no fixed width, a dimension is negative or the
// size overflows.
func (t Type) Bytes(dims []int64) (size int64, ok bool) {
	count, ok := Elements(dims)
	if !ok || t.Bits() == 0 {
		return 0, false
	}
	size, ok = multiply(count, int64(t.Bits()))
	return int64((uint64(size) + 7) / 8), ok
}

// Elements is the product of dims. It fails if a dimension is negative or the product overflows.
func Elements(dims []int64) (count int64, ok bool) {
	if slices.ContainsFunc(dims, func(d int64) bool { return d < 0 }) {
		return 0, false
	}
	if slices.Contains(dims, 0) {
		return 0, true
	}
	count = 1
	ok = true
	for i := 0; ok && i < len(dims); i++ {
		count, ok = multiply(count, dims[i])
	}
	return count, ok
}

func multiply(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	if high != 0 || low > math.MaxInt64 {
		return 0, false
	}
	return int64(low), true
}

// InIntegers reports whether a segment's precision, such as "w8a8", needs a calibration set.
func InIntegers(precision string) bool { return precision != "" && precision != "float16" }
