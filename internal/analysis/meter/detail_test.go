package meter_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func fileOrder(t *testing.T, path string, dims map[string]int64) *timeline.Timeline {
	m, err := model.Open(path, dims, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.File.Close() })
	return timeline.New(m, timeline.FileOrder(m))
}

func TestBuffersAreReusedOnlyAtTheSameSize(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 1, 2, 10)                  // 80 bytes
	wide := b.Op("Softmax", b.Op("Conv", x, b.Weight(8, 2, 1))) // 320, and in place
	narrow := b.Op("MatMul", wide, b.Weight(10, 5))             // 160
	b.Output(b.Op("Add", narrow, b.Op("Sin", b.Op("Cos", narrow))))
	line := fileOrder(t, b.Save(t), nil)
	usage := meter.NewDetailed(line.Model).Part(line.Part(timeline.Span{To: line.Len()}))
	assert.Equal(t, meter.Usage{
		Weights: 264, Peak: 640, Total: 1360, Buffers: 80 + 320 + 3*160, LargestWeight: 200, ConvWeights: 64,
	}, usage)
}

// The search is exact only if a sweep agrees with the part that is written, and no term falls as a segment grows.
func TestDetailedTermsNeverFall(t *testing.T) {
	terms := func(u meter.Usage) [6]int64 {
		return [6]int64{u.Buffers, u.LargestWeight, u.LargestConstant, u.ConvWeights, u.RecurrentWeights, u.HalfWeights}
	}
	for _, name := range onnxtest.Small {
		line := fileOrder(t, onnxtest.Weightless(t, name), onnxtest.TrueShapes(t, name).Dims)
		m, last := meter.NewDetailed(line.Model), min(line.Len(), 90)
		sweep := func(from int, floor bool) map[int][6]int64 {
			found, ends := map[int][6]int64{}, line.Sweep(from, m)
			if floor {
				ends = line.SweepFloor(from, m)
			}
			for end := range ends {
				if found[end] = terms(m.Usage()); end == last {
					break
				}
			}
			return found
		}
		var inner map[int][6]int64
		for from := last - 1; from >= 0; from-- {
			exact := sweep(from, false)
			for end, got := range exact {
				for i, bytes := range got {
					if bytes < exact[end-1][i] || bytes < inner[end][i] {
						t.Fatalf("%s: term %d falls at steps %d to %d", name, i, from, end)
					}
				}
			}
			require.Equal(t, exact[last], terms(m.Part(line.Part(timeline.Span{From: from, To: last}))), "%s from %d", name, from)
			inner = sweep(from, true)
		}
	}
}
