// Package hailo holds what is publicly known of Hailo's tools: how they read a tensor's axes, and what they refuse.
//
// Inside those tools every tensor is a batch of frames, and a frame is height x width x features. The parser has to
// know which axis of an ONNX tensor is which, and calibration sets and the runtime's streams are given as frames.
package hailo

import (
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/partition"
)

// The letters that name the axes of a tensor.
const (
	batchAxis   = 'N'
	channelAxis = 'C'
	headAxis    = 'G' // Hailo calls them groups
)

// spatialAxes name the remaining axes. A tensor with fewer than three takes the last letters.
const spatialAxes = "DHW"

// frameOrder is the order of the axes in a batch of frames. Depth and heads join the features, with channels fastest.
const frameOrder = "NHWDGC"

// defaultAxes is how the parser reads an input of each rank, unless it is told otherwise.
var defaultAxes = map[int]string{2: "NC", 3: "NWC", 4: "NCHW", 5: "NCDHW"}

// Layout is the meaning of each axis of one tensor.
type Layout struct {
	// Axes has a letter for each axis, as in "NCHW". It is empty if the tensor cannot be read as frames.
	Axes  string
	shape []int64
}

// InputLayouts gives the layout of each input of a segment of the plan.
func InputLayouts(plan *partition.Plan, segment *partition.Segment) []Layout {
	batch := batchSize(plan, segment)
	layouts := make([]Layout, len(segment.Inputs))
	for i, input := range segment.Inputs {
		layouts[i] = Layout{Axes: nameAxes(input, batch), shape: input.Shape}
	}
	return layouts
}

// NeedsFormat reports whether the parser would misread t, as the input of a segment, unless given its format.
func NeedsFormat(t partition.Tensor) bool {
	batch := int64(1)
	if len(t.Shape) > 2 {
		batch = t.Shape[0]
	}
	return !IsDefault(nameAxes(t, batch))
}

// Format spells axes as the parser is told them. Hailo's model zoo has no letter for depth, so that goes as groups,
// which give the same frames.
func Format(axes string) string { return strings.ReplaceAll(axes, "D", "G") }

// IsDefault reports whether axes are what the parser assumes for their rank.
func IsDefault(axes string) bool { return axes != "" && axes == defaultAxes[len(axes)] }

// Order is the transposition that puts the tensor's elements in the order of its frames.
func (l Layout) Order() []int {
	order := make([]int, len(l.shape))
	for axis := range order {
		order[axis] = axis
	}
	if l.Axes != "" {
		slices.SortFunc(order, func(a, b int) int {
			return strings.IndexByte(frameOrder, l.Axes[a]) - strings.IndexByte(frameOrder, l.Axes[b])
		})
	}
	return order
}

// SetShape is the shape of a calibration set that holds the tensor of so many runs.
func (l Layout) SetShape(runs int64) []int64 {
	if l.Axes == "" {
		return slices.Concat([]int64{runs}, l.shape)
	}
	frames, features := runs*l.length('N'), l.length('D')*l.length('G')*l.length('C')
	if !strings.Contains(l.Axes, "W") {
		return []int64{frames, features}
	}
	return []int64{frames, l.length('H'), l.length('W'), features}
}

// length is 1 for an axis that the tensor lacks.
func (l Layout) length(letter byte) int64 {
	if axis := strings.IndexByte(l.Axes, letter); axis >= 0 {
		return l.shape[axis]
	}
	return 1
}

// nameAxes gives a letter to each axis of t, in a segment whose one run takes batch samples.
func nameAxes(t partition.Tensor, batch int64) string {
	if len(t.Shape) == 0 {
		return ""
	}
	letters := make([]byte, len(t.Shape))
	if t.HeadAxis != nil {
		letters[*t.HeadAxis] = headAxis
	}
	letters[findChannels(t)] = channelAxis
	if axis := findBatch(t.Shape, letters, batch); axis >= 0 {
		letters[axis] = batchAxis
	}
	unused := spatialAxes
	for axis, letter := range slices.Backward(letters) {
		if letter != 0 {
			continue
		}
		if unused == "" {
			return ""
		}
		letters[axis] = unused[len(unused)-1]
		unused = unused[:len(unused)-1]
	}
	return string(letters)
}

// findChannels goes by the parser's default where the tensor's readers show nothing.
func findChannels(t partition.Tensor) int {
	if t.ChannelAxis != nil {
		return *t.ChannelAxis
	}
	if t.HeadAxis != nil {
		return len(t.Shape) - 1
	}
	return defaultChannels(len(t.Shape))
}

// defaultChannels is the axis that the parser takes for the channels or, at a rank that it has no default for, the last.
func defaultChannels(rank int) int {
	if axes, known := defaultAxes[rank]; known {
		return strings.IndexByte(axes, channelAxis)
	}
	return rank - 1
}

// findBatch returns the batch axis among those without a letter, or -1. PyTorch's own attention has it second.
func findBatch(shape []int64, letters []byte, batch int64) int {
	switch {
	case letters[0] == 0 && shape[0] == batch:
		return 0
	case len(shape) == 3 && letters[0] == 0 && letters[1] == 0 && shape[1] == batch:
		return 1
	}
	return -1
}

// batchSize is the number of samples in one run of a segment. It is above 1 only if all inputs start with an axis of
// that length, which is the model's batch or a convolution's.
func batchSize(plan *partition.Plan, segment *partition.Segment) int64 {
	batch := int64(1)
	for i, input := range segment.Inputs {
		if len(input.Shape) < 2 || i > 0 && input.Shape[0] != batch {
			return 1
		}
		channelsFirst := len(input.Shape) > 2 && input.ChannelAxis != nil && *input.ChannelAxis == 1
		if !channelsFirst && !startsAnInput(plan, wholeFirstAxis(segment, input)) {
			return 1
		}
		batch = input.Shape[0]
	}
	return batch
}

func startsAnInput(plan *partition.Plan, length int64) bool {
	return slices.ContainsFunc(plan.Inputs, func(t partition.Tensor) bool { return len(t.Shape) > 1 && t.Shape[0] == length })
}

// wholeFirstAxis is the length of the first axis of t before the segment's runs divide it.
func wholeFirstAxis(segment *partition.Segment, t partition.Tensor) int64 {
	switch {
	case len(t.WholeShape) > 0:
		return t.WholeShape[0]
	case t.Axis != nil && *t.Axis == 0:
		return t.Shape[0] * int64(segment.Runs)
	}
	return t.Shape[0]
}

// SetLayouts records the layout of every input and output of the plan's chip segments.
func SetLayouts(plan *partition.Plan) {
	for i := range plan.Segments {
		segment := &plan.Segments[i]
		if segment.Host {
			continue
		}
		batch := batchSize(plan, segment)
		segment.Inputs = withLayouts(segment.Inputs, batch)
		segment.Outputs = withLayouts(segment.Outputs, batch)
	}
}

func withLayouts(tensors []partition.Tensor, batch int64) []partition.Tensor {
	tensors = slices.Clone(tensors) // a kept segment shares them with an earlier plan
	for i := range tensors {
		tensors[i].Layout = nameAxes(tensors[i], batch)
	}
	return tensors
}
