// Package chain runs the segments of a folder in order, with one of them in memory at a time.
package chain

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/partition"
)

// SplitAgain is the remedy for a folder that is not as split wrote it.
var SplitAgain = text.Messagef("split the model again, with %s", option.Force)

// Chain is a folder whose files agree with its plan.
type Chain struct {
	*partition.Plan
	Folder *partition.Folder

	lastReader map[string]int // of each tensor that a segment reads
	checked    []fs.FileInfo  // each segment's file, as it was when it was checked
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

// Open checks each file of a folder against its plan.
func Open(folder *partition.Folder) (*Chain, error) {
	c := &Chain{Plan: folder.Plan(), Folder: folder, lastReader: map[string]int{}}
	for i := range c.Segments {
		s := &c.Segments[i]
		stat, err := os.Stat(c.Path(s.File))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, &SegmentError{s.Name, text.Messagef("its file %s is missing; %s", text.Quote(s.File), SplitAgain)}
		}
		if err := c.check(s); err != nil {
			return nil, &SegmentError{s.Name, err}
		}
		c.checked = append(c.checked, stat)
		for _, input := range s.Inputs {
			c.lastReader[input.Name] = i
		}
	}
	return c, nil
}

// checkUnchanged keeps a reader, which holds no lock, from running segments of two splits as one chain.
func (c *Chain) checkUnchanged(i int) error {
	now, err := os.Stat(c.Path(c.Segments[i].File))
	if err == nil && os.SameFile(now, c.checked[i]) && now.ModTime().Equal(c.checked[i].ModTime()) {
		return nil
	}
	return fmt.Errorf("%s was changed while it was being read; try again once its writer has finished", text.Safe(c.Folder.Dir()))
}

// Path is where a file that the plan names lies.
func (c *Chain) Path(name string) string { return stage.Locate(c.Folder.Dir(), name) }

// Uses reports whether the file at path is a part of the folder or of the original, under any name.
func (c *Chain) Uses(path string) bool {
	if _, err := os.Stat(path); err != nil {
		return false
	}
	names := append([]string{stage.Index}, c.Files...)
	for _, s := range c.Segments {
		names = append(names, s.File, s.DataFile, s.Calibration, s.ModelScript)
	}
	if stage.IsAmong(path, lists.Map(names, c.Path)) {
		return true
	}
	original, err := model.Read(c.Path(c.Model))
	if err != nil {
		return stage.IsAmong(path, []string{c.Path(c.Model)})
	}
	defer original.File.Close()
	return original.File.Uses(path)
}

// IsRead reports whether any segment reads a tensor.
func (c *Chain) IsRead(name string) bool { return c.ReadAfter(name, -1) }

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
	if i := slices.IndexFunc(c.Segments, func(s partition.Segment) bool { return s.Name == word || s.File == word }); i >= 0 {
		return i, nil
	}
	names := lists.Map(c.Segments, func(s partition.Segment) string { return s.Name })
	if i, err := strconv.Atoi(word); err == nil && i >= 0 && i < len(names) {
		return i, nil
	}
	return 0, fmt.Errorf("there is no segment %s; give one of %s, or a number from 0 to %d",
		text.Quote(word), text.List(names, 4), len(names)-1)
}

func (c *Chain) check(s *partition.Segment) error {
	m, err := model.Read(c.Path(s.File))
	if err == nil {
		defer m.File.Close()
		err = m.File.CheckData()
	}
	if err != nil {
		return text.Messagef("%w (for a segment: %s)", err, SplitAgain)
	}
	g := m.IR.Graph
	if err := cmp.Or(checkSide("input", s.Inputs, g, g.Inputs), checkSide("output", s.Outputs, g, g.Outputs)); err != nil {
		return err
	}
	for _, t := range s.Inputs {
		if !IsStatic(t) {
			return fmt.Errorf("it takes %s, but only tensors of real numbers or bool, of a fixed size, can be fed; "+
				"run this model through a runtime's own API", text.Quote(t.Name))
		}
	}
	for _, t := range slices.Concat(s.Inputs, s.Outputs) {
		if !IsStatic(t) && IsTiled(t) {
			return text.Messagef("plan.json tiles %s, which has no fixed size; %s", text.Quote(t.Name), SplitAgain)
		}
		if !IsStatic(t) {
			continue
		}
		if _, err := tensor.Size(Type(t), Whole(s, t).Shape); err != nil {
			return fmt.Errorf("tensor %s: %w; split the model with smaller dimensions", text.Quote(t.Name), err)
		}
	}
	return nil
}

func checkSide(side string, listed []partition.Tensor, g *ir.Graph, found []ir.ValueID) error {
	if len(listed) != len(found) {
		return text.Messagef("its file has %s, but plan.json lists %d; %s", text.Count(len(found), side), len(listed), SplitAgain)
	}
	for i, t := range listed {
		v := &g.Values[found[i]]
		if v.Name != t.Name {
			return text.Messagef("%s %d of its file is %s, but plan.json lists %s; %s",
				side, i, text.Quote(v.Name), text.Quote(t.Name), SplitAgain)
		}
		elementType, shape := Declared(v.Declared)
		if !IsStatic(t) && (!tensor.Holds(elementType) || !tensor.Holds(Type(t))) {
			continue
		}
		if elementType != Type(t) || IsStatic(t) && !slices.Equal(shape, t.Shape) {
			return text.Messagef("%s %s is %s in its file, but %s in plan.json; %s", side, text.Quote(t.Name),
				tensor.Describe(elementType, shape), tensor.Describe(Type(t), t.Shape), SplitAgain)
		}
	}
	return nil
}
