package report

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/partition"
)

// Outside stands for the model's inputs at the start of a Wire, and for its outputs at the end.
const Outside = -1

// Wire is all that one segment hands to another.
type Wire struct {
	From, To int                // indexes of segments, or Outside
	Tensors  []partition.Tensor // whole, even if the segments take them in slices
	Bytes    int64              // of those that have a shape
}

// Skips reports whether the wire passes over a segment.
func (w Wire) Skips() bool { return w.From != Outside && w.To > w.From+1 }

// Wiring lists the wires of a plan by the segment that they lead to, and those to the outputs last.
func Wiring(plan *partition.Plan) []Wire {
	maker := map[string]int{}
	var wires []Wire
	connect := func(to, runs int, tensors []partition.Tensor) {
		first, index := len(wires), map[int]int{}
		for _, t := range tensors {
			from, made := maker[t.Name]
			if !made {
				from = Outside
			}
			if _, ok := index[from]; !ok {
				index[from], wires = len(wires), append(wires, Wire{From: from, To: to})
			}
			whole := wholeTensor(t, runs)
			wire := &wires[index[from]]
			wire.Tensors = append(wire.Tensors, whole)
			wire.Bytes += max(BytesOf(whole), 0)
		}
		slices.SortFunc(wires[first:], func(a, b Wire) int { return cmp.Compare(a.From, b.From) })
	}
	for i, s := range plan.Segments {
		connect(i, s.Runs, s.Inputs)
		for _, t := range s.Outputs {
			maker[t.Name] = i
		}
	}
	connect(Outside, 1, plan.Outputs)
	return wires
}

// wholeTensor gives a tensor of a segment the shape that it has before it is divided among the runs.
func wholeTensor(t partition.Tensor, runs int) partition.Tensor {
	if t.WholeShape != nil {
		t.Shape = t.WholeShape
	} else if t.Axis != nil {
		t.Shape = slices.Clone(t.Shape)
		t.Shape[*t.Axis] *= int64(runs)
	}
	return t
}

// BytesOf is the size of a tensor, or cost.Unknown if it has no shape.
func BytesOf(t partition.Tensor) int64 {
	bytes, ok := dtype.Parse(t.DType).Bytes(t.Shape)
	if !ok || t.Shape == nil {
		return cost.Unknown
	}
	return bytes
}
