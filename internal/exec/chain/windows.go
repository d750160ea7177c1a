package chain

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/partition"
)

// Runs is how many times s runs for one input of the model.
func Runs(s *partition.Segment) int { return max(1, s.Runs) }

// IsTiled reports whether each run of a segment has only a slice or a window of its input or output t.
func IsTiled(t partition.Tensor) bool { return t.Axis != nil || len(t.Windows) > 0 }

// Whole is an input or output of s as it is between segments.
func Whole(s *partition.Segment, t partition.Tensor) partition.Tensor {
	if t.Axis != nil {
		t.Shape = slices.Clone(t.Shape)
		t.Shape[*t.Axis] *= int64(s.Runs)
	}
	if t.WholeShape != nil {
		t.Shape = t.WholeShape
	}
	t.Axis, t.WholeShape, t.Windows = nil, nil, nil
	return t
}

// Window fills part with what one run of s takes of its input t.
func Window(part, whole *tensor.Tensor, s *partition.Segment, t partition.Tensor, run int) {
	tensor.CopyBox(tensor.Box{Tensor: part}, tensor.Box{Tensor: whole, Start: windowStart(s, t, run)}, t.Shape)
}

// keep copies what is right of one run's output t into its place in whole.
func keep(whole, part *tensor.Tensor, s *partition.Segment, t partition.Tensor, run int) {
	to := tensor.Box{Tensor: whole, Start: windowStart(s, t, run)}
	from := tensor.Box{Tensor: part, Start: make([]int64, len(t.Shape))}
	size := slices.Clone(t.Shape)
	for _, w := range t.Windows {
		kept := w.Keep[place(s.Grid, w.Along, run)]
		to.Start[w.Axis] += kept[0]
		from.Start[w.Axis] = kept[0]
		size[w.Axis] = kept[1] - kept[0]
	}
	tensor.CopyBox(to, from, size)
}

// windowStart is where, in the whole tensor, the input or output t of one run begins.
func windowStart(s *partition.Segment, t partition.Tensor, run int) []int64 {
	start := make([]int64, len(t.Shape))
	if t.Axis != nil {
		start[*t.Axis] = int64(run) * t.Shape[*t.Axis]
	}
	for _, w := range t.Windows {
		start[w.Axis] = w.Starts[place(s.Grid, w.Along, run)]
	}
	return start
}

// place is where a run lies along one dimension of a grid. Runs go through the last dimension fastest.
func place(grid []int, dimension, run int) int {
	for _, places := range grid[dimension+1:] {
		run /= places
	}
	return run % grid[dimension]
}
