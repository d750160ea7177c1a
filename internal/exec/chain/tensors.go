package chain

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/partition"
)

// Declared is the type and shape that a file gives a tensor, with -1 for a dimension that is not a number.
func Declared(info *onnxpb.ValueInfo) (dtype.Type, []int64) {
	declared := info.GetType().GetTensorType()
	shape := make([]int64, len(declared.GetShape().GetDim()))
	for i, d := range declared.GetShape().GetDim() {
		shape[i] = d.GetDimValue()
		if d.DimValue == nil {
			shape[i] = -1
		}
	}
	return dtype.Type(declared.GetElemType()), shape
}

// Type is the element type of t.
func Type(t partition.Tensor) dtype.Type { return dtype.Parse(t.DType) }

// Bytes is the size of an input or output of a segment of a Chain.
func Bytes(t partition.Tensor) int64 {
	size, _ := Type(t).Bytes(t.Shape) // Open has checked it
	return size
}

// Names lists the names of tensors.
func Names(tensors []partition.Tensor) []string {
	return lists.Map(tensors, func(t partition.Tensor) string { return t.Name })
}

// IsStatic reports whether t is a tensor of real numbers or bool whose shape is fixed. The model's outputs may also be
// sized by data, or be strings, sequences or maps.
func IsStatic(t partition.Tensor) bool { return t.Shape != nil && !t.Bounded && tensor.Holds(Type(t)) }

// isEmpty reports whether an input has no elements, as a decoder's past has at first, and so needs no data.
func isEmpty(t partition.Tensor) bool { return IsStatic(t) && slices.Contains(t.Shape, 0) }
