package calib

import (
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/npy"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/hailo"
	"github.com/onnxcut/onnxcut/partition"
)

// Set is the calibration set of one segment.
type Set struct {
	Segment int
	File    string // its path in the folder, with slashes
	Arrays  []Array

	segment *partition.Segment
}

// Array is the part of a set that is for one input of the segment.
type Array struct {
	Key   string // empty in an .npy file
	Type  dtype.Type
	Shape []int64 // samples first

	input partition.Tensor
	order []int // the order of the input's axes in the set; nil if it is their own
}

// Bytes is the size of the set's elements.
func (s *Set) Bytes() (total int64) {
	for _, a := range s.Arrays {
		size, _ := a.Type.Bytes(a.Shape) // newSet has checked it
		total += size
	}
	return total
}

// inputsSet is InputsFile, as the set of a host segment that takes all the given inputs.
func (j *Job) inputsSet() *Set {
	set := &Set{File: InputsFile, segment: &partition.Segment{Host: true}}
	for _, t := range j.chain.Inputs {
		if j.inputs.Arrays[t.Name] != nil {
			set.Arrays = append(set.Arrays, Array{Key: t.Name, Type: npy.Stored(chain.Type(t)), Shape: chain.Stacked(j.Samples, t.Shape), input: t})
		}
	}
	return set
}

func (j *Job) newSet(i int) (*Set, error) {
	s := &j.chain.Segments[i]
	set := &Set{Segment: i, File: Folder + "/" + s.Name + ".npy", segment: s}
	if len(s.Inputs) > 1 {
		set.File = Folder + "/" + s.Name + ".npz"
	}
	runs := j.Samples * int64(chain.Runs(s))
	layouts := hailo.InputLayouts(j.chain.Plan, s)
	for k, t := range s.Inputs {
		a := Array{Key: t.Name, Type: npy.Stored(chain.Type(t)), Shape: chain.Stacked(runs, t.Shape), input: t}
		if j.options.ChannelsLast {
			a.Key = fmt.Sprintf("%s/input_layer%d", s.Name, k+1)
			a.Type = dtype.Float32
			a.Shape = layouts[k].SetShape(runs)
			if !slices.IsSorted(layouts[k].Order()) {
				a.order = layouts[k].Order()
			}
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
