package verify

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	pt "github.com/onnxcut/onnxcut/internal/exec/chain/chaintest"
	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
)

// overflowsOf gives the largest value of each tensor that a chip's float16 cannot hold.
func overflowsOf(t *testing.T, c *chain.Chain, inputs chain.Values) map[string]float64 {
	t.Helper()
	c.Target = "qnn-htp"
	report, err := Run(t.Context(), orttest.Open(t), c, Options{Inputs: inputs})
	require.NoError(t, err)
	for _, warning := range report.Warnings {
		require.NotContains(t, warning.Error(), "could not be searched")
	}
	found := map[string]float64{}
	for _, o := range report.Overflows {
		assert.NotEmpty(t, o.Node)
		found[o.Tensor] = o.Largest
	}
	return found
}

func TestAnOverflowInsideASegmentIsNamed(t *testing.T) {
	for _, floats := range []dtype.Type{dtype.Float32, dtype.Float16} {
		for _, opset := range []int64{7, 11, 18} {
			b := onnxtest.New(opset)
			x := b.Input("x", floats, 4)
			b.Output(b.Op("Sqrt", b.Op("Neg", b.Op("Neg", b.Op("Mul", x, x, onnxtest.Results{"square"}), onnxtest.Results{"negative"}), onnxtest.Results{"back"})))
			c := pt.Split(t, b, partition.Options{Segments: 1})
			found := overflowsOf(t, c, chain.Values{"x": orttest.Tensor(floats, []int64{4}, 1, 300)})
			assert.Equal(t, map[string]float64{"square": 9e4, "negative": 9e4, "back": 9e4}, found, "%s at %d", floats, opset)
			assert.Empty(t, overflowsOf(t, c, chain.Values{"x": orttest.Tensor(floats, []int64{4}, 255)}))
		}
	}
}

func TestOnlyATargetThatComputesInFloat16HasOverflows(t *testing.T) {
	for target, want := range map[string]bool{"rknn-rk3566": true, "qnn-htp-v73": true, "openvino-npu": true, "openvino": false, "hailo8": false, "": false} {
		assert.Equal(t, want, computesInFloat16(target), target)
	}
}

func TestAMasksFillerIsNoOverflow(t *testing.T) {
	for _, filler := range []float32{-65504, -1e6, -1e9, -math.MaxFloat32, float32(math.Inf(-1)), 1e9} {
		b := onnxtest.New(17)
		hidden := b.Input("hidden", dtype.Bool, 8)
		scores := b.Op("Mul", b.Input("x", dtype.Float32, 8), b.Float(20))
		mask := b.Op("Where", hidden, b.Float(filler), b.Float(0), onnxtest.Results{"mask"})
		masked := b.Op("Add", scores, mask, onnxtest.Results{"masked"})
		b.Output(b.Op("Mul", b.Op("Softmax", masked), b.Float(1e5), onnxtest.Results{"real"}))
		inputs := chain.Values{"hidden": orttest.Tensor(dtype.Bool, []int64{8}, 0, 1), "x": orttest.Tensor(dtype.Float32, []int64{8}, 1, -1, -1, -9, -1, -9, -1, -9)}
		for _, options := range []partition.Options{{Segments: 1}, {CutAt: []string{"masked"}}} {
			found := overflowsOf(t, pt.Split(t, b, options), inputs)
			assert.Contains(t, found, "real", filler)
			assert.Len(t, found, 2, "%g: that and its factor", filler)
		}
	}
}

func TestAHugeNegativeFactorIsAFillerOnlyForAMask(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Sin", b.Op("Mul", b.Input("x", dtype.Float32, 2), b.Float(-1e5), onnxtest.Results{"product"})))
	c := pt.Split(t, b, partition.Options{Segments: 1})
	assert.Empty(t, overflowsOf(t, c, chain.Values{"x": orttest.Tensor(dtype.Float32, []int64{2}, 0, 1)}))
	assert.Contains(t, overflowsOf(t, c, chain.Values{"x": orttest.Tensor(dtype.Float32, []int64{2}, 0, 3)}), "product")
}

func TestAnOverflowInOneTileIsFound(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 256, 64)
	b.Output(b.Op("Sqrt", b.Op("Mul", x, x, onnxtest.Results{"square"})))
	c := pt.Split(t, b, partition.Options{Tile: true, Segments: 1, MaxMemory: 64 << 10})
	require.Greater(t, c.Segments[0].Runs, 1)
	input := pt.Wave(256, 64)
	input.Set(100*64+30, 1000)
	assert.Equal(t, map[string]float64{"square": 1e6}, overflowsOf(t, c, chain.Values{"x": input}))
}
