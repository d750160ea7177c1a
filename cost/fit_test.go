package cost_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
)

func fit(t *testing.T, m *onnxio.Model, opts cost.FitOptions) cost.Fitted {
	t.Helper()
	fitted, err := cost.Fit(t.Context(), m, opts)
	require.NoError(t, err)
	return fitted
}

func TestFitIsExact(t *testing.T) {
	m, dims := stored(t, "bert_base"), onnxtest.TrueShapes(t, "bert_base").Dims
	need := func(opts cost.FitOptions, value int64) int64 {
		at := maps.Clone(dims)
		at[opts.Dim] = value
		bound, err := m.Bind(&onnxio.Options{Dims: at})
		require.NoError(t, err)
		if opts.Training != "" {
			return cost.Training(bound, opts.Training).Total
		}
		return opts.Measure.Bytes(cost.Of(bound))
	}
	assert.EqualValues(t, 64, fit(t, m, cost.FitOptions{Dim: "batch", MaxMemory: 8 * cost.GiB}).Value)
	for opts, degree := range map[cost.FitOptions]int{
		{Dim: "batch", MaxMemory: 8 * cost.GiB}:                         1,
		{Dim: "batch", MaxMemory: 8 * cost.GiB, Measure: cost.Total}:    1,
		{Dim: "batch", MaxMemory: 8 * cost.GiB, Training: cost.Adam}:    1,
		{Dim: "sequence", MaxMemory: cost.GiB}:                          2,
		{Dim: "sequence", MaxMemory: 8 * cost.GiB, Measure: cost.Total}: 2,
	} {
		fitted := fit(t, m, opts)
		assert.Equal(t, []int64{need(opts, fitted.Value), need(opts, fitted.Value+1)}, []int64{fitted.Bytes, fitted.NextBytes}, "%+v", opts)
		assert.True(t, fitted.Bytes <= opts.MaxMemory && opts.MaxMemory < fitted.NextBytes, "%+v", opts)
		assert.Equal(t, degree, fitted.Degree, "%+v", opts)
	}
}

func TestFitAtItsLimits(t *testing.T) {
	m := stored(t, "bert_base")

	byModel := fit(t, m, cost.FitOptions{Dim: "sequence", MaxMemory: 64 * cost.GiB})
	assert.Equal(t, []int64{512, 0}, []int64{byModel.Value, byModel.Next})
	require.ErrorContains(t, byModel.Refusal, "513")

	endless := fit(t, m, cost.FitOptions{Dim: "batch", MaxMemory: cost.GiB, Measure: cost.Weights})
	assert.Equal(t, cost.Fitted{Value: cost.Unknown, Bytes: cost.Of(m).Weights}, endless)

	_, err := cost.Fit(t.Context(), m, cost.FitOptions{Dim: "batch", MaxMemory: cost.MiB})
	var none *cost.NoFitError
	require.ErrorAs(t, err, &none)
	assert.EqualValues(t, 1, fit(t, m, cost.FitOptions{Dim: "batch", MaxMemory: none.Bytes}).Value)
	_, err = cost.Fit(t.Context(), m, cost.FitOptions{Dim: "batch", MaxMemory: none.Bytes - 1})
	require.ErrorAs(t, err, &none)

	_, err = cost.Fit(t.Context(), m, cost.FitOptions{Dim: "length", MaxMemory: cost.GiB})
	assert.ErrorContains(t, err, `its inputs have "batch", "sequence"`)
}

func TestFitPassesOverLengthsThatAReshapeRefuses(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Reshape", b.Input("x", dtype.Float32, "n"), b.Ints(-1, 32)))
	fitted := fit(t, open(t, b.Save(t), map[string]int64{"n": 4096}), cost.FitOptions{Dim: "n", MaxMemory: 16 + 8*1000})
	assert.Equal(t, []int64{992, 1024}, []int64{fitted.Value, fitted.Next})
	assert.Error(t, fitted.Refusal)
}

func TestFitStopsAtTheEndOfATableOfPositions(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, "n", 4)
	positions := b.Op("Range", b.Int(2), b.Op("Add", b.Op("Gather", b.Op("Shape", x), b.Int(0)), b.Int(2)), b.Int(1))
	b.Output(b.Op("Add", x, b.Op("Gather", b.Weight(300, 4), b.Op("Unsqueeze", positions, b.Ints(0)))))
	fitted := fit(t, open(t, b.Save(t), map[string]int64{"n": 1}), cost.FitOptions{Dim: "n", MaxMemory: cost.GiB})
	assert.EqualValues(t, 298, fitted.Value)
	assert.ErrorContains(t, fitted.Refusal, "has only 300 rows")
}

func TestFitSeesAttentionOverAFlattenedImage(t *testing.T) {
	b := onnxtest.New(17)
	tokens := b.Op("Reshape", b.Input("x", dtype.Float32, "side", "side"), b.Ints(-1, 1))
	b.Output(b.Op("MatMul", tokens, b.Op("Transpose", tokens)))
	assert.Equal(t, 4, fit(t, open(t, b.Save(t), map[string]int64{"side": 1}), cost.FitOptions{Dim: "side", MaxMemory: cost.GiB}).Degree)
}
