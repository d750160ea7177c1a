package cost_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

func requireFiguresOfOneSegment(t *testing.T, m *onnxio.Model, label any) {
	t.Helper()
	plan, err := partition.Split(t.Context(), m, partition.Options{Segments: 1})
	require.NoError(t, err)
	s, usage := plan.Segments[0], cost.Of(m)
	require.Equal(t, []int64{s.WeightBytes, s.PeakActivationBytes, s.TotalActivationBytes, s.MACs},
		[]int64{usage.Weights, usage.Peak, usage.Total, cost.MACs(m)}, label)
}

func TestAWholeModelCostsWhatOneSegmentDoes(t *testing.T) {
	for _, name := range onnxtest.Small {
		requireFiguresOfOneSegment(t, stored(t, name), name)
	}
	for seed := range uint64(150) {
		requireFiguresOfOneSegment(t, open(t, onnxtest.Random(seed, 20).Save(t), nil), seed)
	}
}

func TestWeightsAreDequantizedOneAtATime(t *testing.T) {
	b := onnxtest.New(17)
	var weights []string
	for range 8 {
		weights = append(weights, b.Op("DequantizeLinear", b.Op("Cast", b.Weight(16, 16), onnxtest.Attr("to", dtype.Int8)), b.Float(0.5)))
	}
	x := b.Input("x", dtype.Float32, 1, 16)
	for _, w := range weights {
		x = b.Op("MatMul", x, w)
	}
	b.Output(x)
	m := open(t, b.Save(t), nil)
	assert.EqualValues(t, 64+256+1024, cost.Of(m).Peak)
	requireFiguresOfOneSegment(t, m, "")
}

func TestMACs(t *testing.T) {
	assert.EqualValues(t, 4_089_184_256, cost.MACs(stored(t, "resnet50")))

	b := onnxtest.New(17)
	found := b.Op("Unique", b.Input("x", dtype.Float32, 4))
	b.Output(b.Op("MatMul", found, found))
	assert.Equal(t, cost.Unknown, cost.MACs(open(t, b.Save(t), nil)))
}

func TestFusedOperatorsCountAsThePlainOnes(t *testing.T) {
	b := onnxtest.New(17)
	b.Import("com.microsoft", 1)
	b.Output(b.Op("FusedConv", b.Input("x", dtype.Float32, 1, 2, 4, 4), b.Weight(3, 2, 1, 1), onnxtest.Domain("com.microsoft")))
	m := open(t, b.Save(t), nil)
	assert.EqualValues(t, 4*3*2, cost.Of(m).ConvWeights)
	assert.EqualValues(t, 3*16*2, cost.MACs(m))
}
