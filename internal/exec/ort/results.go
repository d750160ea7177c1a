package ort

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"unsafe"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

// read gives a tensor of numbers without copying it, and any other value in the form that tensor.Tensor.Digest describes.
func (l *library) read(value handle) (*tensor.Tensor, error) {
	kind, err := l.kindOf(value)
	if err != nil {
		return nil, err
	}
	if kind == tensorKind {
		t, err := l.view(value)
		if err != nil || tensor.Holds(t.Type) {
			return t, err
		}
	}
	f := &flattener{library: l, digest: sha256.New()}
	if err := f.add(value); err != nil {
		return nil, err
	}
	flat := tensor.New(dtype.Float64, []int64{int64(len(f.floats))})
	for i, x := range f.floats {
		flat.Set(i, x)
	}
	flat.Digest = hex.EncodeToString(f.digest.Sum(nil))
	return flat, nil
}

func (l *library) kindOf(value handle) (kind int32, err error) {
	var present int32
	if err := l.api.call(hasValue, value, uintptr(unsafe.Pointer(&present))); err != nil || present == 0 {
		return absentKind, err
	}
	err = l.api.call(getValueType, value, uintptr(unsafe.Pointer(&kind)))
	return kind, err
}

// describe gives the runtime's code for the element type of a tensor, and its shape.
func (l *library) describe(value handle) (code int32, shape []int64, err error) {
	var info handle
	if err := l.api.call(getTensorTypeAndShape, value, uintptr(unsafe.Pointer(&info))); err != nil {
		return 0, nil, err
	}
	defer l.api.release(releaseTensorTypeAndShapeInfo, info)
	var rank uintptr
	err = errors.Join(
		l.api.call(getTensorElementType, info, uintptr(unsafe.Pointer(&code))),
		l.api.call(getDimensionsCount, info, uintptr(unsafe.Pointer(&rank))))
	if err != nil {
		return 0, nil, err
	}
	shape = make([]int64, rank)
	return code, shape, l.api.call(getDimensions, info, uintptr(address(shape)), rank)
}

// view describes a tensor. Unless it holds strings, its Data is the runtime's own memory.
func (l *library) view(value handle) (*tensor.Tensor, error) {
	code, shape, err := l.describe(value)
	if err != nil {
		return nil, err
	}
	t := &tensor.Tensor{Type: l.types.typeOf(code), Shape: shape}
	size, sized := t.Type.Bytes(shape)
	if !sized || size == 0 {
		return t, nil
	}
	var data handle
	if err := l.api.call(getTensorMutableData, value, uintptr(unsafe.Pointer(&data))); err != nil {
		return nil, err
	}
	t.Data = unsafe.Slice(foreign[byte](data), size)
	return t, nil
}

// flattener takes a value apart into its floats, which rounding may change, and all the rest, which it may not.
type flattener struct {
	*library
	floats []float64
	digest hash.Hash
}

func (f *flattener) add(value handle) error {
	kind, err := f.kindOf(value)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintln(f.digest, kind) // a hash takes anything
	switch kind {
	case absentKind:
		return nil
	case tensorKind:
		return f.addTensor(value)
	case sequenceKind, mapKind: // the two members of a map are its keys and its values
		return f.addMembers(value)
	}
	return nil // a sparse or opaque value counts only by its kind
}

func (f *flattener) addMembers(value handle) error {
	var count uintptr
	if err := f.api.call(getValueCount, value, uintptr(unsafe.Pointer(&count))); err != nil {
		return err
	}
	_, _ = fmt.Fprintln(f.digest, count)
	for i := range count {
		var member handle
		if err := f.api.call(getValue, value, i, f.allocator, uintptr(unsafe.Pointer(&member))); err != nil {
			return err
		}
		err := f.add(member)
		f.api.release(releaseValue, member)
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *flattener) addTensor(value handle) error {
	t, err := f.view(value)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintln(f.digest, t)
	switch {
	case t.Type == dtype.String:
		return f.addStrings(value, t.Len())
	case t.Type.IsFloat() && tensor.Holds(t.Type):
		for i := range t.Len() {
			f.floats = append(f.floats, t.At(i))
		}
	default:
		_, _ = f.digest.Write(t.Data)
	}
	return nil
}

func (f *flattener) addStrings(value handle, count int) error {
	var length uintptr
	if err := f.api.call(getStringTensorDataLength, value, uintptr(unsafe.Pointer(&length))); err != nil {
		return err
	}
	content, offsets := make([]byte, length), make([]uintptr, count)
	err := f.api.call(getStringTensorContent, value, uintptr(address(content)), length, uintptr(address(offsets)), uintptr(count))
	_, _ = fmt.Fprintln(f.digest, offsets)
	_, _ = f.digest.Write(content)
	return err
}
