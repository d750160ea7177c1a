package chain

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/partition"
)

// Declared is the type and shape that a file gives a tensor, with -1 for a dimension that is not a number.
func Declared(info *onnxpb.ValueInfo) (dtype.Type, []int64) {
	declared := info.GetType().GetTensorType()
	shape := make([]int64, len(declared.GetShape().GetDim()))
	for i, d := range declared.GetShape().GetDim() {
		if shape[i] = d.GetDimValue(); d.DimValue == nil {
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

// Whole is an input or output of s as it is between segments, with its slices joined.
func Whole(s *partition.Segment, t partition.Tensor) partition.Tensor {
	if t.Axis != nil {
		t.Shape = slices.Clone(t.Shape)
		t.Shape[*t.Axis] *= int64(s.Runs)
		t.Axis = nil
	}
	return t
}

// Runs is how many times s runs for one input of the model.
func Runs(s *partition.Segment) int { return max(1, s.Runs) }

// Names lists the names of tensors.
func Names(tensors []partition.Tensor) []string {
	names := make([]string, len(tensors))
	for i, t := range tensors {
		names[i] = t.Name
	}
	return names
}

func isNumeric(t partition.Tensor) bool { return t.Shape != nil && tensor.Holds(Type(t)) }

// Numeric keeps the tensors of real numbers or bool, which are the ones that can go into and come out of a run.
func Numeric(tensors []partition.Tensor) []partition.Tensor {
	return slices.DeleteFunc(slices.Clone(tensors), func(t partition.Tensor) bool { return !isNumeric(t) })
}

// Others names what Numeric leaves out: strings, sequences and maps.
func Others(tensors []partition.Tensor) []string {
	return Names(slices.DeleteFunc(slices.Clone(tensors), isNumeric))
}
