package model

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// Tiling says how a part runs on slices: once for each combination of the places of its divisions.
// A nil *Tiling stands for one run on whole tensors.
type Tiling struct {
	Divisions []Division
}

// Division is one dimension of a grid of runs. It moves a window along one axis of each value that it slices.
// No two divisions of a tiling slice the same axis of a value.
type Division interface {
	// Count is the number of places, and at least 2.
	Count() int64
	// Window gives the axis along which v is sliced, and the length of a window of it.
	Window(v ir.ValueID) (axis int, length int64, sliced bool)
	// Places gives where each window of a sliced value starts and, for an output, the range of the window to keep.
	Places(v ir.ValueID) (starts []int64, keep [][2]int64)
	// Lengths gives what must change in a node that spells out the length of a sliced axis, or nil.
	// The divisions that change a node all give the same.
	Lengths(id ir.NodeID) *Lengths
}

// NoOperand is the Operand of a Lengths that changes an attribute.
const NoOperand = -1

// Lengths is an int64 operand or an attribute that spells out lengths, which fall as those of a value do.
type Lengths struct {
	Operand   int
	Attribute string
	Values    []int64    // as they are for whole tensors
	Follows   ir.ValueID // the value whose lengths they follow
	Axes      []int      // like Values: the axis of Follows, or a negative number for one that stays
	Unit      int64      // if it is not 0, the lengths are counted in units of so many elements
}

// Runs is the number of runs.
func (t *Tiling) Runs() int64 {
	runs := int64(1)
	for _, d := range t.divisions() {
		runs *= d.Count()
	}
	return runs
}

func (t *Tiling) divisions() []Division {
	if t == nil {
		return nil
	}
	return t.Divisions
}

// SlicedAlong gives the axis of the first division that slices v.
func (t *Tiling) SlicedAlong(v ir.ValueID) (axis int, sliced bool) {
	for _, d := range t.divisions() {
		if axis, _, sliced := d.Window(v); sliced {
			return axis, true
		}
	}
	return 0, false
}

func (t *Tiling) lengthsAt(id ir.NodeID) *Lengths {
	for _, d := range t.divisions() {
		if lengths := d.Lengths(id); lengths != nil {
			return lengths
		}
	}
	return nil
}

// Reads is what a node reads once its operand, if any, has the lengths of one run.
func (m *Model) Reads(id ir.NodeID, tiling *Tiling) []ir.ValueID {
	n := m.Node(id)
	lengths := tiling.lengthsAt(id)
	if lengths == nil {
		return n.Reads
	}
	var reads []ir.ValueID
	for operand, v := range n.Inputs {
		if operand != lengths.Operand && v != ir.None && !slices.Contains(reads, v) {
			reads = append(reads, v)
		}
	}
	return reads
}

// DimsIn is the shape of v in one run of a part.
func (m *Model) DimsIn(v ir.ValueID, tiling *Tiling) []int64 {
	dims := append([]int64{}, m.Info(v).Dims...)
	for _, d := range tiling.divisions() {
		if axis, length, sliced := d.Window(v); sliced {
			dims[axis] = length
		}
	}
	return dims
}

// ElementsIn is the number of elements of v in one run, and false if that run takes v whole.
// The meter calls it for every tensor of every candidate segment, so it does not allocate.
func (m *Model) ElementsIn(v ir.ValueID, tiling *Tiling) (count int64, sliced bool) {
	for _, d := range tiling.divisions() {
		axis, length, ok := d.Window(v)
		if !ok {
			continue
		}
		dims := m.Info(v).Dims
		if !sliced {
			count, _ = dtype.Elements(dims)
			sliced = true
		}
		count = count / dims[axis] * length
	}
	return count, sliced
}
