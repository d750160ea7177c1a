package partition

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
)

// validate checks a plan that may come from anyone, so that its readers can rely on its names, shapes and wiring.
func (p *Plan) validate() error {
	if p.Format < 1 || len(p.Segments) == 0 {
		return errors.New("it has no format or no segments")
	}
	available := map[string]Tensor{}
	for _, t := range p.Inputs {
		if _, err := t.whole(&Segment{}); err != nil {
			return err
		}
		available[t.Name] = t
	}
	names := map[string]bool{}
	for i := range p.Segments {
		s := &p.Segments[i]
		if !isPlainName(s.Name) || names[s.Name] {
			return fmt.Errorf("the segment name '%s' is repeated, or is not a plain file name", s.Name)
		}
		names[s.Name] = true
		if len(s.Grid) > 0 && p.Format == 1 {
			return fmt.Errorf("segment %s has a grid, which format 1 does not", s.Name)
		}
		if err := s.validate(available); err != nil {
			return fmt.Errorf("segment %s: %w", s.Name, err)
		}
	}
	for _, t := range p.Outputs {
		if _, ok := available[t.Name]; !ok {
			return fmt.Errorf("no segment makes the output '%s'", t.Name)
		}
	}
	if p.ModelScript != "" && !isInFolder(p.ModelScript) {
		return fmt.Errorf("'%s' is not a file in the folder", p.ModelScript)
	}
	for _, name := range p.Files {
		if !isPlainName(name) {
			return fmt.Errorf("'%s' is not a plain file name", name)
		}
	}
	return nil
}

// validate checks a segment against the whole tensors that are available to it, and adds its own.
func (s *Segment) validate(available map[string]Tensor) error {
	files := append(s.ownFiles(), s.derivedFiles()...)
	if s.ModelScript != "" {
		files = append(files, s.ModelScript)
	}
	for _, name := range files {
		if !isInFolder(name) {
			return fmt.Errorf("'%s' is not a file in the folder", name)
		}
	}
	if err := s.validateRuns(); err != nil {
		return err
	}
	for _, t := range s.Inputs {
		whole, err := t.whole(s)
		if err != nil {
			return err
		}
		made, ok := available[t.Name]
		if !ok {
			return fmt.Errorf("no earlier segment makes its input '%s'", t.Name)
		}
		if made.DType != t.DType || !slices.Equal(made.Shape, whole.Shape) {
			return fmt.Errorf("it takes '%s' as %s%s, which is made as %s%s",
				t.Name, t.DType, text.Shape(whole.Shape), made.DType, text.Shape(made.Shape))
		}
	}
	for _, t := range s.Outputs {
		whole, err := t.whole(s)
		if err != nil {
			return err
		}
		available[t.Name] = whole
	}
	return nil
}

func (s *Segment) validateRuns() error {
	if len(s.Grid) > 0 {
		return s.validateGrid()
	}
	hasAxis := func(t Tensor) bool { return t.Axis != nil }
	lacksAxis := func(t Tensor) bool { return t.Axis == nil }
	if s.Runs < 0 || s.Runs > 1 && (!slices.ContainsFunc(s.Inputs, hasAxis) || slices.ContainsFunc(s.Outputs, lacksAxis)) {
		return errors.New("a tiled segment needs an axis on an input and on every output")
	}
	return nil
}

// whole checks an input or output of s, and returns it as it is between segments.
func (t Tensor) whole(s *Segment) (Tensor, error) {
	if len(s.Grid) == 0 && (len(t.Windows) > 0 || t.WholeShape != nil) {
		return t, fmt.Errorf("'%s' has windows, but no grid to move them", t.Name)
	}
	lacks := func(axis *int) bool { return axis != nil && (*axis < 0 || *axis >= len(t.Shape)) }
	if lacks(t.ChannelAxis) || lacks(t.HeadAxis) || t.Layout != "" && len(t.Layout) != len(t.Shape) {
		return t, fmt.Errorf("'%s' has a channel axis, a head axis or a layout that does not fit its shape", t.Name)
	}
	if t.Axis != nil && (s.Runs < 2 || len(s.Grid) > 0 || lacks(t.Axis)) {
		return t, fmt.Errorf("'%s' has an axis that it cannot be sliced along", t.Name)
	}
	if t.Shape == nil {
		return t, nil
	}
	elementType := dtype.Parse(t.DType)
	if t.DType == dtype.String.String() {
		elementType = dtype.Uint8 // strings have no size, but their shape must still be possible
	}
	_, runsFit := elementType.Bytes(append([]int64{int64(max(s.Runs, 1))}, t.Shape...))
	_, wholeFits := elementType.Bytes(t.WholeShape)
	if !runsFit || !wholeFits {
		return t, fmt.Errorf("'%s' has an unknown type or an impossible shape", t.Name)
	}
	if t.Axis != nil {
		t.Shape = slices.Clone(t.Shape)
		t.Shape[*t.Axis] *= int64(s.Runs)
	}
	if t.WholeShape != nil {
		t.Shape = t.WholeShape
	}
	return t, nil
}

// ownFiles are those that hold the segment.
func (s *Segment) ownFiles() []string {
	if s.DataFile == "" {
		return []string{s.File}
	}
	return []string{s.File, s.DataFile}
}

// resultFiles are those that a vendor's tool made from the segment, with the log and the record of that.
func (s *Segment) resultFiles() []string {
	return slices.Concat(s.Results, []string{stage.Log(s.Name), stage.Record(s.Name)})
}

// derivedFiles are those that were made from the segment, and are wrong once it changes.
func (s *Segment) derivedFiles() []string {
	if s.Calibration == "" {
		return s.resultFiles()
	}
	return append([]string{s.Calibration}, s.resultFiles()...)
}

func isInFolder(path string) bool {
	return filepath.IsLocal(path) && !slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool { return !isPlainName(name) })
}

// isPlainName reports whether a name is one visible file, which no command line takes for an option.
func isPlainName(name string) bool {
	return name != "" && name[0] != '.' && name[0] != '-' &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '/' || r == '\\' || !unicode.IsPrint(r) })
}

// validateGrid checks that every window of a segment lies inside its tensor, and that the runs make each output once.
func (s *Segment) validateGrid() error {
	errRuns := errors.New("its runs are not the product of its grid")
	runs := 1
	for _, places := range s.Grid {
		if places < 1 || places > s.Runs/runs {
			return errRuns
		}
		runs *= places
	}
	if runs != s.Runs {
		return errRuns
	}
	if !slices.ContainsFunc(s.Inputs, func(t Tensor) bool { return len(t.Windows) > 0 }) {
		return errors.New("it has a grid, but no input has windows")
	}
	for _, t := range s.Inputs {
		if err := t.validateWindows(s.Grid); err != nil {
			return fmt.Errorf("input '%s' %w", t.Name, err)
		}
	}
	for _, t := range s.Outputs {
		if err := t.validateWindows(s.Grid); err != nil {
			return fmt.Errorf("output '%s' %w", t.Name, err)
		}
		if err := t.validateKept(s.Grid); err != nil {
			return fmt.Errorf("output '%s' %w", t.Name, err)
		}
	}
	return nil
}

func (t Tensor) validateWindows(grid []int) error {
	if len(t.Windows) == 0 && t.WholeShape == nil {
		return nil
	}
	if len(t.WholeShape) != len(t.Shape) {
		return errors.New("has a whole_shape of another rank")
	}
	windowed := make([]bool, len(t.Shape))
	for _, w := range t.Windows {
		if w.Axis < 0 || w.Axis >= len(t.Shape) || windowed[w.Axis] || w.Along < 0 || w.Along >= len(grid) {
			return errors.New("has windows on an axis, or along a dimension, that is missing or repeated")
		}
		windowed[w.Axis] = true
		if len(w.Starts) != grid[w.Along] {
			return errors.New("lacks a start for each place of the grid")
		}
		if slices.Min(w.Starts) < 0 || slices.Max(w.Starts) > t.WholeShape[w.Axis]-t.Shape[w.Axis] {
			return errors.New("has a window that leaves the whole tensor")
		}
	}
	for axis, length := range t.Shape {
		if !windowed[axis] && length != t.WholeShape[axis] {
			return errors.New("differs from its whole_shape on an axis that has no windows")
		}
	}
	return nil
}

// validateKept checks an output whose windows are valid.
func (t Tensor) validateKept(grid []int) error {
	moved := map[int]bool{}
	for _, w := range t.Windows {
		moved[w.Along] = true
		if len(w.Keep) != len(w.Starts) || !w.covers(t.Shape[w.Axis], t.WholeShape[w.Axis]) {
			return errors.New("has kept ranges that do not cover it once")
		}
	}
	if len(moved) != len(grid) || len(t.Windows) != len(grid) {
		return errors.New("needs windows for each dimension of the grid")
	}
	return nil
}

// covers reports whether the kept ranges, of windows of a length, add up to a whole axis with no gap or overlap.
func (w Window) covers(length, whole int64) bool {
	var ranges [][2]int64
	for k, keep := range w.Keep {
		if keep[0] < 0 || keep[0] > keep[1] || keep[1] > length {
			return false
		}
		if keep[0] < keep[1] {
			ranges = append(ranges, [2]int64{w.Starts[k] + keep[0], w.Starts[k] + keep[1]})
		}
	}
	slices.SortFunc(ranges, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	var covered int64
	for _, r := range ranges {
		if r[0] != covered {
			return false
		}
		covered = r[1]
	}
	return covered == whole
}
