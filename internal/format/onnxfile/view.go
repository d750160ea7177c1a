package onnxfile

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// viewChunk is how much of a view is put together in memory at a time.
const viewChunk = 16 << 20

// view is the storage of a tensor whose elements are some of another's, in another order.
type view struct {
	base    piece
	missing error // why the base cannot be had
	width   int64 // of an element, in bytes
	strided.View
}

// Reshaped returns t under another shape, with the same storage. It fails if the number of elements differs.
func Reshaped(t *onnxpb.Tensor, dims []int64) (*onnxpb.Tensor, bool) {
	before, _ := dtype.Elements(t.GetDims())
	after, counted := dtype.Elements(dims)
	if !counted || before != after {
		return nil, false
	}
	reshaped := onnxpb.ShallowCopy(t)
	reshaped.Dims = slices.Clone(dims)
	return reshaped, true
}

// Sliced returns a nameless view of [from, to) of an axis of t. It fails if that is out of range, or would divide a
// byte. f must come from Derive.
func (f *File) Sliced(t *onnxpb.Tensor, axis int, from, to int64) (*onnxpb.Tensor, bool) {
	if dtype.Type(t.GetDataType()).Bits()%8 != 0 {
		return f.slicedAsBytes(t, axis, from, to)
	}
	v, ok := f.viewOf(t)
	if !ok || axis < 0 || axis >= len(v.Dims) || from < 0 || from > to || to > v.Dims[axis] {
		return nil, false
	}
	v.View = v.Slice(axis, from, to)
	return f.attachView(t, v), true
}

// slicedAsBytes slices a tensor of packed elements as a matrix of bytes, with a row for each run along the axis.
func (f *File) slicedAsBytes(t *onnxpb.Tensor, axis int, from, to int64) (*onnxpb.Tensor, bool) {
	dims := slices.Clone(t.GetDims())
	size, sized := dtype.Type(t.GetDataType()).Bytes(dims)
	if !sized || size == 0 || axis < 0 || axis >= len(dims) || from < 0 || from > to || to > dims[axis] {
		return nil, false
	}
	rows, _ := dtype.Elements(dims[:axis])
	stepBits := strided.Dense(dims).Strides[axis] * int64(dtype.Type(t.GetDataType()).Bits())
	if dims[axis]*stepBits%8 != 0 || from*stepBits%8 != 0 || to*stepBits%8 != 0 {
		return nil, false
	}
	bytes := strided.Dense([]int64{rows, size / rows}).Slice(1, from*stepBits/8, to*stepBits/8)
	dims[axis] = to - from
	sliced := &onnxpb.Tensor{DataType: t.DataType, Dims: dims}
	return f.attach(sliced, &view{base: f.elements(t, size), missing: f.CheckTensor(t), width: 1, View: bytes}), true
}

// Transposed returns a nameless view of t whose axis i is the axis perm[i] of t. It fails for elements that are not
// whole bytes. f must come from Derive.
func (f *File) Transposed(t *onnxpb.Tensor, perm []int64) (*onnxpb.Tensor, bool) {
	v, ok := f.viewOf(t)
	if !ok || !slices.Equal(slices.Sorted(slices.Values(perm)), lists.Range(0, int64(len(v.Dims)))) {
		return nil, false
	}
	v.View = v.Transposed(perm)
	return f.attachView(t, v), true
}

// viewOf returns a new view of all of t.
func (f *File) viewOf(t *onnxpb.Tensor) (*view, bool) {
	elementType := dtype.Type(t.GetDataType())
	size, sized := elementType.Bytes(t.GetDims())
	if !sized || elementType.Bits()%8 != 0 {
		return nil, false
	}
	if existing, ok := f.storageOf(t).(*view); ok && slices.Equal(existing.Dims, t.GetDims()) {
		return new(*existing), true
	}
	return &view{
		base: f.elements(t, size), missing: f.CheckTensor(t), width: int64(elementType.Bits() / 8), View: strided.Dense(t.GetDims()),
	}, true
}

func (f *File) attachView(base *onnxpb.Tensor, v *view) *onnxpb.Tensor {
	return f.attach(&onnxpb.Tensor{DataType: base.DataType, Dims: v.Dims}, v)
}

func (v *view) check() error { return v.missing }
func (v *view) size() int64  { return v.Count() * v.width }

func (v *view) writeTo(out *output) error {
	reader, err := v.reader(out)
	if err != nil {
		return err
	}
	chunk := make([]byte, min(v.size(), viewChunk))
	for at := int64(0); at < v.size(); at += viewChunk {
		chunk = chunk[:min(v.size()-at, viewChunk)]
		if _, err := reader.ReadAt(chunk, at); err != nil {
			return err
		}
		if _, err := out.Write(chunk); err != nil {
			return err
		}
		if err := out.advance(int64(len(chunk))); err != nil {
			return err
		}
	}
	return nil
}
