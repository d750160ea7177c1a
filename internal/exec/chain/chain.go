// Package chain runs the segments of a folder in order, with one of them in memory at a time.
package chain

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// SplitAgain is the remedy for a folder that is not as split wrote it.
const SplitAgain = "split the model again, with --force"

// Chain is a folder whose files agree with its plan.
type Chain struct {
	Dir string
	*partition.Plan

	lastReader map[string]int // of each tensor that a segment reads
}

// SegmentError is a fault in one segment.
type SegmentError struct {
	Segment string
	Err     error
}

func (e *SegmentError) Error() string {
	return fmt.Sprintf("segment %s: %v", text.Quote(e.Segment), e.Err)
}
func (e *SegmentError) Unwrap() error { return e.Err }

// Open checks each file of dir against plan, which must be valid, as one from partition.ReadPlan is.
func Open(dir string, plan *partition.Plan) (*Chain, error) {
	c := &Chain{Dir: dir, Plan: plan, lastReader: map[string]int{}}
	for i := range plan.Segments {
		s := &plan.Segments[i]
		if err := c.check(s); err != nil {
			return nil, &SegmentError{s.Name, err}
		}
		for _, input := range s.Inputs {
			c.lastReader[input.Name] = i
		}
	}
	return c, nil
}

// Path is where a file that the plan names lies.
func (c *Chain) Path(name string) string { return stage.Locate(c.Dir, name) }

// Uses reports whether the file at path is a part of the folder or of the original, under any name.
func (c *Chain) Uses(path string) bool {
	if _, err := os.Stat(path); err != nil {
		return false
	}
	names := append([]string{stage.Index}, c.Files...)
	for _, s := range c.Segments {
		names = append(names, s.File, s.DataFile, s.Calibration)
	}
	for i, name := range names {
		names[i] = c.Path(name)
	}
	if IsAmong(path, names) {
		return true
	}
	original, err := OpenModel(c.Path(c.Model))
	if err != nil {
		return IsAmong(path, []string{c.Path(c.Model)})
	}
	defer original.Close()
	return original.Uses(path)
}

// ReadAfter reports whether a segment after number i reads a tensor.
func (c *Chain) ReadAfter(name string, i int) bool {
	last, read := c.lastReader[name]
	return read && last > i
}

// IsOutput reports whether a tensor is an output of the model.
func (c *Chain) IsOutput(name string) bool {
	return slices.ContainsFunc(c.Outputs, func(t partition.Tensor) bool { return t.Name == name })
}

// Find gives the number of the segment with a name, a file name or a number.
func (c *Chain) Find(word string) (int, error) {
	names := make([]string, len(c.Segments))
	for i, s := range c.Segments {
		if names[i] = s.Name; s.Name == word || s.File == word {
			return i, nil
		}
	}
	if i, err := strconv.Atoi(word); err == nil && i >= 0 && i < len(names) {
		return i, nil
	}
	return 0, fmt.Errorf("there is no segment %s; give one of %s, or a number from 0 to %d",
		text.Quote(word), text.List(names, 4), len(names)-1)
}

// Model is the structure of an open model file.
type Model struct {
	*onnxfile.File
	Graph *ir.Graph
}

// OpenModel reads a model without its weights.
func OpenModel(path string) (*Model, error) {
	read, err := model.Read(path)
	if err != nil {
		return nil, err
	}
	return &Model{read.File, read.IR.Graph}, nil
}

// Close releases the file.
func (m *Model) Close() { _ = m.File.Close() } // it was only read

func (c *Chain) check(s *partition.Segment) error {
	if _, err := os.Stat(c.Path(s.File)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("its file %s is missing; %s", text.Quote(s.File), SplitAgain)
	}
	m, err := OpenModel(c.Path(s.File))
	if err != nil {
		return err
	}
	defer m.Close()
	if err := m.CheckData(); err != nil {
		return err
	}
	if err := checkSide("input", s.Inputs, m.Graph, m.Graph.Inputs); err != nil {
		return err
	}
	if err := checkSide("output", s.Outputs, m.Graph, m.Graph.Outputs); err != nil {
		return err
	}
	if others := Others(s.Inputs); len(others) > 0 {
		return fmt.Errorf("it takes %s, but only tensors of real numbers or bool can be fed; "+
			"run this model through a runtime's own API", text.List(others, 3))
	}
	for _, t := range Numeric(slices.Concat(s.Inputs, s.Outputs)) {
		if _, err := tensor.Size(Type(t), Whole(s, t).Shape); err != nil {
			return fmt.Errorf("tensor %s: %w; split the model with smaller dimensions", text.Quote(t.Name), err)
		}
	}
	return nil
}

func checkSide(side string, listed []partition.Tensor, g *ir.Graph, found []ir.ValueID) error {
	if len(listed) != len(found) {
		return fmt.Errorf("its file has %s, but plan.json lists %d; %s", text.Count(len(found), side), len(listed), SplitAgain)
	}
	for i, t := range listed {
		v := &g.Values[found[i]]
		if v.Name != t.Name {
			return fmt.Errorf("%s %d of its file is %s, but plan.json lists %s; %s",
				side, i, text.Quote(v.Name), text.Quote(t.Name), SplitAgain)
		}
		elementType, shape := Declared(v.Declared)
		if !isNumeric(t) && !tensor.Holds(elementType) {
			continue
		}
		if elementType != Type(t) || !t.Bounded && !slices.Equal(shape, t.Shape) {
			return fmt.Errorf("%s %s is %s in its file, but %s in plan.json; %s", side, text.Quote(t.Name),
				tensor.Describe(elementType, shape), tensor.Describe(Type(t), t.Shape), SplitAgain)
		}
	}
	return nil
}
