package cost_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// The figures are those of the tensors that PyTorch's autograd saves; docs/measurements.md gives the method.
func TestTrainingIsCloseToPyTorch(t *testing.T) {
	const gib = float64(cost.GiB)
	for name, measured := range map[string]float64{"unet_b8": 10.50 * gib, "bert_base": 6.87 * gib, "vit_l16": 391_123_880} {
		assert.InEpsilon(t, measured, cost.Training(stored(t, name), cost.SGD).Saved, 0.05, name)
	}
}

func TestTrainingSavesWhatEachGradientNeeds(t *testing.T) {
	const size = 4 * 8 * 4 // of h, a float32[4,8] that has a gradient and that nothing has saved
	type builder = onnxtest.Builder
	gelu := func(b *builder, h string) string {
		return b.Op("Mul", b.Op("Mul", h, b.Op("Add", b.Op("Erf", b.Op("Div", h, b.Float(1.41))), b.Float(1))), b.Float(0.5))
	}
	rmsNorm := func(b *builder, h string) string {
		mean := b.Op("ReduceMean", b.Op("Pow", h, b.Float(2)), onnxtest.Attr("axes", []int64{-1}))
		return b.Op("Mul", b.Op("Div", h, b.Op("Sqrt", b.Op("Add", mean, b.Float(1e-5)))), b.Weight(8))
	}
	attention := func(b *builder, h string) string {
		scores := b.Op("Mul", b.Op("MatMul", h, b.Op("Transpose", h)), b.Float(0.3))
		return b.Op("MatMul", b.Op("Mul", b.Op("Softmax", scores), b.Float(1)), h)
	}
	image := func(b *builder, h string) string { return b.Op("Reshape", h, b.Ints(1, 1, 4, 8)) }
	for name, c := range map[string]struct {
		build func(b *builder, h string) string
		saved int64
	}{
		"a sum saves nothing":       {func(b *builder, h string) string { return b.Op("Add", h, h) }, 0},
		"nor does a constant scale": {func(b *builder, h string) string { return b.Op("Mul", h, b.Float(2)) }, 0},
		"nor a constant divisor":    {func(b *builder, h string) string { return b.Op("Div", h, b.Float(2)) }, 0},
		"a quotient saves both":     {func(b *builder, h string) string { return b.Op("Div", h, b.Op("Neg", h)) }, 2 * size},
		"no gradient, nothing":      {func(b *builder, h string) string { return b.Op("Add", h, b.Op("Tanh", "x")) }, 0},
		"one tensor counts once":    {func(b *builder, h string) string { return b.Op("MatMul", b.Op("Relu", h), b.Weight(8, 2)) }, size},
		"so do its views":           {func(b *builder, h string) string { return b.Op("Sin", image(b, b.Op("Relu", h))) }, size},
		"reshaping a transpose copies": {func(b *builder, h string) string {
			return b.Op("Sin", image(b, b.Op("Transpose", b.Op("Relu", h))))
		}, 2 * size},
		"a transposed weight is no activation": {func(b *builder, h string) string {
			return b.Op("MatMul", h, b.Op("Transpose", b.Weight(2, 8)))
		}, size},
		"pooling saves indices": {func(b *builder, h string) string {
			return b.Op("MaxPool", image(b, h), onnxtest.Attr("kernel_shape", []int64{4, 4}))
		}, size + 5*8},
		"an LSTM saves its gates": {func(b *builder, h string) string {
			return b.Op("LSTM", b.Op("Reshape", h, b.Ints(4, 1, 8)), b.Weight(1, 32, 8), b.Weight(1, 32, 8), onnxtest.Attr("hidden_size", 8))
		}, 7 * size},
		"GELU is one operator":    {gelu, size},
		"RMSNorm is one operator": {rmsNorm, size + 4*4},
		"attention, one matrix":   {attention, size + 4*4*4},
	} {
		b := onnxtest.New(17)
		b.Output(c.build(b, b.Op("Add", b.Input("x", dtype.Float32, 4, 8), b.Weight(8))))
		assert.Equal(t, c.saved, cost.Training(open(t, b.Save(t), nil), cost.SGD).Saved, name)
	}
}

func TestTrainingCountsOnlyWeightsThatLearn(t *testing.T) {
	b := onnxtest.New(17)
	kernel := b.Op("Constant", onnxtest.Attr("value", onnxtest.FloatTensor([]int64{2, 1, 1, 1}, 1, 2)))
	conv := b.Op("Conv", b.Input("x", dtype.Float32, 1, 1, 4, 4), kernel)
	norm := b.Op("BatchNormalization", conv, b.Weight(2), b.Weight(2), b.Weight(2), b.Weight(2))
	b.Output(b.Op("Reshape", b.Op("Mul", norm, b.Float(2)), b.Ints(-1)))
	m := open(t, b.Save(t), nil)

	assert.Equal(t, cost.TrainingUsage{Weights: 52, Gradients: 24, State: 48, Saved: 64 + 128, Total: 316}, cost.Training(m, cost.Adam))
	assert.Zero(t, cost.Training(m, cost.SGD).State)
}

func TestParseOptimizer(t *testing.T) {
	optimizer, err := cost.ParseOptimizer(" Adam")
	require.NoError(t, err)
	assert.Equal(t, cost.Adam, optimizer)
	_, err = cost.ParseOptimizer("lion")
	assert.EqualError(t, err, `there is no optimizer "lion"; use sgd or adam`)
}
