package chain

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/npy"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
)

// Array is a tensor in memory.
type Array struct {
	// DType is the element type, named as in a plan: "float32", "int64", "bfloat16".
	DType string
	Shape []int64
	// Data has the elements, little-endian, with the last axis fastest.
	Data []byte
}

// Element is a Go type that an Array can hold. Go's names for these are also NumPy's.
type Element interface {
	float32 | float64 | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | bool
}

// NewArray copies elements into an array of the given shape.
func NewArray[E Element](shape []int64, elements []E) Array {
	data, _ := binary.Append(nil, binary.LittleEndian, elements) // every Element has a fixed size
	return Array{DType: reflect.TypeFor[E]().Name(), Shape: slices.Clone(shape), Data: data}
}

// Elements copies the elements out of an array whose type is E.
func Elements[E Element](a Array) ([]E, error) {
	goType := reflect.TypeFor[E]()
	if a.DType != goType.Name() {
		return nil, fmt.Errorf("the array holds %s, not %s; ask for that type, or read its Data", a.DType, goType.Name())
	}
	elements := make([]E, len(a.Data)/int(goType.Size()))
	_, err := binary.Decode(a.Data, binary.LittleEndian, elements)
	return elements, err
}

// arrayOf widens the types that NumPy lacks, as a file of results does.
func arrayOf(t *tensor.Tensor) Array {
	if stored := npy.Stored(t.Type); stored != t.Type {
		wide := tensor.New(stored, t.Shape)
		_ = tensor.Convert(wide, t) // the stored type holds every value
		t = wide
	}
	return Array{DType: t.Type.String(), Shape: t.Shape, Data: t.Data}
}
