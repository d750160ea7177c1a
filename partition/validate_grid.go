package partition

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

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
