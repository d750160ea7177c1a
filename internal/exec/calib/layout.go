package calib

import (
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/npy"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/partition"
)

// Set is the calibration set of one segment.
type Set struct {
	Segment int
	File    string // its path in the folder, with slashes
	Arrays  []Array
}

// Array is the part of a set that is for one input of the segment.
type Array struct {
	Key   string // empty in an .npy file
	Type  dtype.Type
	Shape []int64 // samples first

	input        partition.Tensor
	channelsLast bool // the input's second axis goes last
}

// Bytes is the size of the set's elements.
func (s *Set) Bytes() (total int64) {
	for _, a := range s.Arrays {
		size, _ := a.Type.Bytes(a.Shape) // newSet has checked it
		total += size
	}
	return total
}

func (j *Job) newSet(i int) (*Set, error) {
	s := &j.loaded.Segments[i]
	set := &Set{Segment: i, File: Folder + "/" + s.Name + ".npy"}
	if len(s.Inputs) > 1 {
		set.File = Folder + "/" + s.Name + ".npz"
	}
	runs := j.Passes * int64(chain.Runs(s))
	for k, t := range s.Inputs {
		a := Array{Key: t.Name, Type: npy.Stored(chain.Type(t)), Shape: stack(runs, t.Shape), input: t}
		if j.options.ChannelsLast {
			a.Key, a.Type = fmt.Sprintf("%s/input_layer%d", s.Name, k+1), dtype.Float32
			a.toChannelsLast(runs, j.batchOf(s))
		}
		if len(s.Inputs) == 1 {
			a.Key = ""
		}
		if _, err := tensor.Size(a.Type, a.Shape); err != nil {
			return nil, &chain.SegmentError{Segment: s.Name, Err: fmt.Errorf("its set: %w; give fewer samples", err)}
		}
		set.Arrays = append(set.Arrays, a)
	}
	return set, nil
}

// stack is the shape of n tensors along a first axis, which replaces a batch axis of 1.
func stack(n int64, shape []int64) []int64 {
	if len(shape) > 0 && shape[0] == 1 {
		shape = shape[1:]
	}
	return slices.Concat([]int64{n}, shape)
}

// toChannelsLast lays out an input of rank 2 to 4 whose first axis is the batch. Nothing is known of any other.
func (a *Array) toChannelsLast(runs, batch int64) {
	shape := a.input.Shape
	if len(shape) == 0 || shape[0] != batch {
		return
	}
	switch samples := runs * batch; len(shape) {
	case 2:
		a.Shape = []int64{samples, shape[1]}
	case 3:
		a.Shape = []int64{samples, 1, shape[1], shape[2]}
	case 4:
		a.Shape, a.channelsLast = []int64{samples, shape[2], shape[3], shape[1]}, true
	}
}

// batchOf is the number of samples in one run of s: more than 1 only if all its inputs start with the model's batch axis.
func (j *Job) batchOf(s *partition.Segment) int64 {
	first := s.Inputs[0].Shape
	for _, t := range s.Inputs {
		if len(t.Shape) < 2 || len(t.Shape) > 4 || t.Shape[0] != first[0] {
			return 1
		}
		whole := chain.Whole(s, t).Shape[0]
		if !slices.ContainsFunc(j.loaded.Inputs, func(in partition.Tensor) bool { return len(in.Shape) > 1 && in.Shape[0] == whole }) {
			return 1
		}
	}
	return first[0]
}
