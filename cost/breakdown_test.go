package cost_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
)

func open(t *testing.T, path string, dims map[string]int64) *onnxio.Model {
	t.Helper()
	m, err := onnxio.Open(path, &onnxio.Options{Dims: dims})
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func stored(t *testing.T, name string) *onnxio.Model {
	t.Helper()
	return open(t, onnxtest.Weightless(t, name), onnxtest.TrueShapes(t, name).Dims)
}

func TestOfAndLiveFollowEachTensorToItsLastReader(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 1, 4)
	wide := b.Op("Relu", b.Op("MatMul", x, b.Weight(4, 16)))
	b.Output(b.Op("Add", b.Op("MatMul", wide, b.Weight(16, 4)), x))
	m := open(t, b.Save(t), nil)
	assert.Equal(t, []int64{16 + 64, 16 + 64 + 64, 16 + 64 + 16, 16 + 16 + 16}, cost.Live(m))
	usage := cost.Of(m)
	assert.Equal(t, []int64{512, 512 + 144, 512 + 176}, []int64{cost.Weights.Bytes(usage), cost.Peak.Bytes(usage), cost.Total.Bytes(usage)})
	assert.Equal(t, 1, cost.Explain(m).PeakNode)
}

func TestExplainAddsUpToTheUsage(t *testing.T) {
	sum := func(groups []cost.Group) (bytes int64) {
		for _, g := range groups {
			bytes += int64(g.Count) * g.Bytes
		}
		return bytes
	}
	for _, name := range onnxtest.Small {
		m := stored(t, name)
		usage, breakdown := cost.Of(m), cost.Explain(m)
		assert.Equal(t, []int64{usage.Weights, usage.Peak, usage.Total},
			[]int64{sum(breakdown.Weights), sum(breakdown.AtPeak), sum(breakdown.Activations)}, name)
	}
}

func TestExplainFoldsTheScoresOfBERT(t *testing.T) {
	groups := cost.Explain(stored(t, "bert_base")).Activations
	assert.Equal(t, []any{48, []int64{16, 12, 512, 512}, 192 * cost.MiB}, []any{groups[1].Count, groups[1].Shape, groups[1].Bytes})
	assert.Equal(t, []string{"MatMul", "Mul", "Add", "Softmax"}, groups[1].Ops)
	assert.Equal(t, []any{84, []int64{16, 512, 3072}, 96 * cost.MiB}, []any{groups[2].Count, groups[2].Shape, groups[2].Bytes})
}

func TestAnUnknownSizeIsNeverZero(t *testing.T) {
	b := onnxtest.New(17)
	found := b.Op("Cast", b.Op("Unique", b.Input("x", dtype.Float32, "n", 4)), onnxtest.Attr("to", dtype.Float32))
	b.Output(b.Op("MatMul", b.Weight(3, 2), found))
	m := open(t, b.Save(t), map[string]int64{"n": 2})

	usage, breakdown, training := cost.Of(m), cost.Explain(m), cost.Training(m, cost.Adam)
	assert.Equal(t, []int64{24, cost.Unknown, cost.Unknown}, []int64{usage.Weights, usage.Peak, usage.Total})
	assert.Equal(t, -1, breakdown.PeakNode)
	assert.Len(t, breakdown.Activations, 1)
	assert.Equal(t, []int64{24, cost.Unknown, cost.Unknown}, []int64{training.Gradients, training.Saved, training.Total})
	_, err := cost.Fit(t.Context(), m, cost.FitOptions{Dim: "n", MaxMemory: cost.GiB})
	assert.ErrorAs(t, err, new(*onnxio.UnknownSizeError))
}
