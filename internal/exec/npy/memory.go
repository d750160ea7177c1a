package npy

import (
	"bytes"
	"fmt"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

// InMemory is an Array whose elements are data, little-endian with the last axis fastest. name is for messages.
func InMemory(name string, t dtype.Type, shape []int64, data []byte) (*Array, error) {
	size, err := tensor.Size(t, shape)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case t.Bits() < 8:
		return nil, fmt.Errorf("%s is %s, whose elements are not whole bytes; give them as %s", name, t, Stored(t))
	case size != int64(len(data)):
		return nil, fmt.Errorf("%s has %d bytes of data, but %s takes %d; correct its shape", name, len(data), tensor.Describe(t, shape), size)
	}
	return &Array{Header: Header{Type: t, Shape: shape}, Name: name, source: bytes.NewReader(data)}, nil
}
