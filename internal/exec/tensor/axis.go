package tensor

import (
	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Box is a block of elements in a tensor.
type Box struct {
	Tensor *Tensor
	Start  []int64 // its first element's index on each axis; nil for all zeros
}

// CopyBox copies a block of the given size between tensors of one type and rank.
func CopyBox(to, from Box, size []int64) {
	if dims.Count(size) == 0 {
		return
	}
	// The axes after the last one that is cut short in either tensor lie together, and are copied as one row.
	rowAxis := max(len(size)-1, 0)
	for rowAxis > 0 && size[rowAxis] == to.Tensor.Shape[rowAxis] && size[rowAxis] == from.Tensor.Shape[rowAxis] {
		rowAxis--
	}
	rowLength := int(dims.Count(size[rowAxis:]))
	target, source := to.view(), from.view()
	for _, row := range strided.Positions(size[:rowAxis]) {
		copyElements(to.Tensor, int(target.At(row)), from.Tensor, int(source.At(row)), rowLength)
	}
}

// view finds the elements of the box in its tensor.
func (b Box) view() strided.View {
	view := strided.Dense(b.Tensor.Shape)
	view.Offset = view.At(b.Start)
	return view
}

func copyElements(to *Tensor, toIndex int, from *Tensor, fromIndex, count int) {
	if width := to.Type.Bits() / 8; width > 0 {
		copy(to.Data[toIndex*width:][:count*width], from.Data[fromIndex*width:])
		return
	}
	for i := range count {
		to.SetBits(toIndex+i, from.Bits(fromIndex+i))
	}
}

// Transpose fills to with the elements of from, with its axes in the given order. The shape of to does not matter.
func Transpose(to, from *Tensor, order []int) {
	if len(order) == 0 {
		copy(to.Data, from.Data)
		return
	}
	perm := lists.Map(order, func(axis int) int64 { return int64(axis) })
	source, last := strided.Dense(from.Shape).Transposed(perm), len(order)-1
	rowLength, step := int(source.Dims[last]), int(source.Strides[last])
	for row, at := range strided.Positions(source.Dims[:last]) {
		first := int(source.At(at))
		for i := range rowLength {
			to.SetBits(int(row)*rowLength+i, from.Bits(first+i*step))
		}
	}
}
