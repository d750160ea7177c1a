package verify

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

// detections has 4 channels of boxes and 6 of scores up to topScore, for 50 anchors.
func detections(channelsLast bool, topScore float64) *tensor.Tensor {
	t := tensor.New(dtype.Float32, []int64{1, 10, 50})
	if channelsLast {
		t.Shape = []int64{1, 50, 10}
	}
	for i := range t.Len() {
		channel, anchor := i/50, i%50
		if channelsLast {
			channel, anchor = i%10, i/10
		}
		t.Set(i, 100+10*float64(anchor))
		if channel >= 4 {
			t.Set(i, topScore/float64((channel-3)*(anchor+1)))
		}
	}
	return t
}

func TestScoresAreJudgedApartFromBoxes(t *testing.T) {
	for _, channelsLast := range []bool{false, true} {
		lost := Measure(detections(channelsLast, 0), detections(channelsLast, 0.9))
		assert.Zero(t, lost.Cosine)
		assert.Greater(t, lost.WholeCosine, 0.9999)
		assert.False(t, Measure(detections(channelsLast, 0.45), detections(channelsLast, 0.9)).Keeps(0.99), "halved")
		assert.True(t, Measure(detections(channelsLast, 0.89), detections(channelsLast, 0.9)).Keeps(0.99), "rounded")
		assert.True(t, Measure(detections(channelsLast, 0), detections(channelsLast, 1e-6)).Keeps(0.99), "nothing was detected")
	}
}

func TestWhatADistanceLeavesOut(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	for name, c := range map[string]struct {
		got, want []float64
		keeps     bool
	}{
		"a filler that became infinite":  {[]float64{1, -inf}, []float64{1, -3.4e38}, true},
		"a filler that became smaller":   {[]float64{1, -65504}, []float64{1, -1e9}, true},
		"a filler that no longer masks":  {[]float64{1, 0}, []float64{1, -inf}, false},
		"an error beside a filler":       {[]float64{-1, -1e9}, []float64{1, -1e9}, false},
		"NaN of the float chain's":       {[]float64{1, 5}, []float64{1, nan}, true},
		"NaN of its own":                 {[]float64{1, nan}, []float64{1, 0}, false},
		"twice the values":               {[]float64{2, 4}, []float64{1, 2}, false},
		"the small classes of one image": {[]float64{0.9, 0}, []float64{0.9, 0.02}, true},
		"another number of elements":     {[]float64{1}, []float64{1, 1}, false},
		"no elements":                    {nil, nil, true},
	} {
		list := func(values []float64) *tensor.Tensor {
			return orttest.Tensor(dtype.Float32, []int64{int64(len(values))}, values...)
		}
		assert.Equal(t, c.keeps, Measure(list(c.got), list(c.want)).Keeps(0.99), name)
	}
}
