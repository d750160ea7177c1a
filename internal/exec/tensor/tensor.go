// Package tensor holds the tensors that flow through a running model, and converts, slices and joins them.
package tensor

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/text"
)

// alignment is that of ONNX Runtime's own buffers. Vectorised sums round differently on others.
const alignment = 64

// Tensor is a dense array.
type Tensor struct {
	Type  dtype.Type
	Shape []int64
	Data  []byte // packed, little-endian, the last axis fastest
	// Digest is set for what was not a tensor of numbers: strings, a sequence or a map. Data then lists the floats in
	// it, and Digest is a hash of all else. That is enough to compare two of them.
	Digest string
}

// Holds reports whether a Tensor can have elements of type t.
func Holds(t dtype.Type) bool {
	const unevenBits = 6 // such elements straddle bytes
	return (t.IsFloat() || t.IsInteger() || t == dtype.Bool) && t.Bits() != unevenBits
}

// Size is the length of the Data of a tensor. It fails if New could not make that tensor.
func Size(t dtype.Type, shape []int64) (int64, error) {
	if !Holds(t) {
		return 0, fmt.Errorf("its type is %s, and only real numbers and bool can be run", t)
	}
	size, ok := t.Bytes(shape)
	if !ok || size > min(math.MaxInt/2, 1<<46) {
		return 0, fmt.Errorf("its shape %s is too large for any memory", text.Shorten(text.Shape(shape), 100))
	}
	return size, nil
}

// New returns a tensor of zeros. The type and shape must have passed Size.
func New(t dtype.Type, shape []int64) *Tensor {
	size, _ := t.Bytes(shape)
	buffer := make([]byte, size+alignment)
	skip := -uintptr(unsafe.Pointer(&buffer[0])) % alignment
	return &Tensor{Type: t, Shape: slices.Clone(shape), Data: buffer[skip:][:size]}
}

// Stored reads a weight of a file.
func Stored(file *onnxfile.File, stored *onnxpb.Tensor) (*Tensor, error) {
	t := &Tensor{Type: dtype.Type(stored.GetDataType()), Shape: stored.GetDims()}
	_, err := Size(t.Type, t.Shape)
	if err == nil {
		t.Data, err = file.Read(stored)
	}
	return t, err
}

// Len is the number of elements.
func (t *Tensor) Len() int { return int(dims.Count(t.Shape)) }

// String words the type and shape: "float32[1,3,224,224]".
func (t *Tensor) String() string { return Describe(t.Type, t.Shape) }

// Describe words a type and a shape as Tensor.String does.
func Describe(t dtype.Type, shape []int64) string { return t.String() + text.Shape(shape) }
