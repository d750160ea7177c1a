package hailo

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/partition"
)

const unknown = -1

func tensor(channels, heads int, shape ...int64) partition.Tensor {
	t := partition.Tensor{Shape: shape}
	if channels != unknown {
		t.ChannelAxis = &channels
	}
	if heads != unknown {
		t.HeadAxis = &heads
	}
	return t
}

func planOf(modelInput []int64, inputs ...partition.Tensor) *partition.Plan {
	return &partition.Plan{Inputs: []partition.Tensor{{Shape: modelInput}}, Segments: []partition.Segment{{Inputs: inputs}}}
}

func TestLayoutOfEachKindOfTensor(t *testing.T) {
	for name, c := range map[string]struct {
		input partition.Tensor
		axes  string
		order []int
		set   []int64
	}{
		"vector":              {tensor(unknown, unknown, 1, 8), "NC", []int{0, 1}, []int64{6, 8}},
		"tokens":              {tensor(2, unknown, 1, 7, 8), "NWC", []int{0, 1, 2}, []int64{6, 1, 7, 8}},
		"tokens first":        {tensor(2, unknown, 7, 1, 8), "WNC", []int{1, 0, 2}, []int64{6, 1, 7, 8}},
		"tokens, no batch":    {tensor(1, unknown, 7, 8), "WC", []int{0, 1}, []int64{6, 1, 7, 8}},
		"sound":               {tensor(1, unknown, 1, 80, 300), "NCW", []int{0, 2, 1}, []int64{6, 1, 300, 80}},
		"image":               {tensor(unknown, unknown, 1, 3, 4, 5), "NCHW", []int{0, 2, 3, 1}, []int64{6, 4, 5, 3}},
		"frames as a batch":   {tensor(1, unknown, 2, 3, 4, 5), "NCHW", []int{0, 2, 3, 1}, []int64{12, 4, 5, 3}},
		"channels last":       {tensor(3, unknown, 1, 4, 5, 3), "NHWC", []int{0, 1, 2, 3}, []int64{6, 4, 5, 3}},
		"per head":            {tensor(3, 1, 1, 4, 7, 8), "NGWC", []int{0, 2, 1, 3}, []int64{6, 1, 7, 32}},
		"transposed keys":     {tensor(2, 1, 1, 4, 8, 7), "NGCW", []int{0, 3, 1, 2}, []int64{6, 1, 7, 32}},
		"heads, no batch":     {tensor(2, 0, 4, 7, 8), "GWC", []int{1, 0, 2}, []int64{6, 1, 7, 32}},
		"clip":                {tensor(1, unknown, 1, 3, 16, 12, 10), "NCDHW", []int{0, 3, 4, 2, 1}, []int64{6, 12, 10, 48}},
		"clip, frames first":  {tensor(2, unknown, 1, 16, 3, 12, 10), "NDCHW", []int{0, 3, 4, 1, 2}, []int64{6, 12, 10, 48}},
		"scalar":              {tensor(unknown, unknown), "", []int{}, []int64{6}},
		"too many dimensions": {tensor(unknown, unknown, 1, 2, 2, 2, 2, 3), "", []int{0, 1, 2, 3, 4, 5}, []int64{6, 1, 2, 2, 2, 2, 3}},
	} {
		plan := planOf([]int64{1, 3, 9, 9}, c.input)
		layout := InputLayouts(plan, &plan.Segments[0])[0]
		assert.Equal(t, c.axes, layout.Axes, name)
		assert.Equal(t, c.order, layout.Order(), name)
		assert.Equal(t, c.set, layout.SetShape(6), name)
	}
}

func TestTheBatchIsTheSameForAllInputs(t *testing.T) {
	tokens := tensor(2, unknown, 4, 7, 8)
	plan := planOf([]int64{4, 7}, tokens, tensor(3, 1, 4, 1, 1, 7))
	plan.Segments[0].Outputs = []partition.Tensor{tokens}
	SetLayouts(plan)
	assert.Equal(t, "NWC", plan.Segments[0].Inputs[0].Layout)
	assert.Equal(t, "NGWC", plan.Segments[0].Inputs[1].Layout)
	assert.Equal(t, "NWC", plan.Segments[0].Outputs[0].Layout)

	plan = planOf([]int64{4, 7}, tokens, tensor(2, unknown, 1, 7, 8))
	layouts := InputLayouts(plan, &plan.Segments[0])
	assert.Equal(t, []int64{6, 4, 7, 8}, layouts[0].SetShape(6))
	assert.Equal(t, []int64{6, 1, 7, 8}, layouts[1].SetShape(6))
}

func TestNeedsFormat(t *testing.T) {
	assert.False(t, NeedsFormat(tensor(2, unknown, 4, 7, 8)))
	assert.False(t, NeedsFormat(tensor(1, unknown, 1, 3, 4, 5)))
	assert.True(t, NeedsFormat(tensor(1, unknown, 1, 8, 7)))
	assert.True(t, NeedsFormat(tensor(3, 1, 1, 4, 7, 8)))
	assert.True(t, NeedsFormat(tensor(1, unknown, 7, 8)))
}
