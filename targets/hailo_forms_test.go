package targets_test

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

func hailoWarnings(t *testing.T, path string, opts partition.Options) string {
	return strings.Join(split(t, path, "hailo8", opts).Warnings, "\n")
}

func TestEachFormIsWarnedOfAndThenRewrittenOrLeftToTheHost(t *testing.T) {
	type builder = onnxtest.Builder
	attr := onnxtest.Attr
	for _, c := range []struct {
		warning, placement string
		rest               func(b *builder, x string) string
	}{
		{"edge padding", "C", func(b *builder, x string) string {
			return b.Op("Pad", x, b.Ints(0, 0, 1, 1, 0, 0, 1, 1), attr("mode", "edge"))
		}},
		{"output_padding", "C", func(b *builder, x string) string {
			return b.Op("ConvTranspose", x, b.Weight(4, 4, 3, 3), attr("strides", []int64{2, 2}), attr("output_padding", []int64{1, 1}))
		}},
		{"Pow other", "C", func(b *builder, x string) string { return b.Op("Pow", x, b.Float(-0.5)) }},
		{"Pow other", "CH", func(b *builder, x string) string { return b.Op("Pow", x, b.Float(0.3)) }},
		{"Max of two", "C", func(b *builder, x string) string { return b.Op("Max", x, b.Op("Tanh", x)) }},
		{"Floor", "CH", func(b *builder, x string) string { return b.Op("Floor", x) }},
		{"Expand", "C", func(b *builder, x string) string {
			return b.Op("Expand", b.Op("GlobalAveragePool", x), b.Ints(1, 4, 6, 6))
		}},
		{"PyTorch's order", "C", func(b *builder, x string) string {
			return b.Op("Mul", b.Op("Mul", x, b.Float(0.5)), b.Op("Add", b.Op("Erf", b.Op("Div", x, b.Float(math.Sqrt2))), b.Float(1)))
		}},
		{"epsilon", "C", func(b *builder, x string) string {
			return b.Op("BatchNormalization", x, b.Weight(4), b.Weight(4), b.Weight(4), b.Weight(4))
		}},
		{"Where", "CH", func(b *builder, x string) string { return b.Op("Where", b.Op("Less", x, b.Float(1)), x, b.Float(0)) }},
		{"a flip", "CH", func(b *builder, x string) string {
			return b.Op("Slice", x, b.Ints(-1), b.Ints(-9), b.Ints(3), b.Ints(-1))
		}},
		{"an image's width", "CH", func(b *builder, x string) string { return b.Op("MatMul", x, b.Weight(6, 6)) }},
		{"16 steps", "CH", func(b *builder, x string) string {
			return b.Op("LSTM", b.Op("Reshape", x, b.Ints(9, 1, 16)), b.Weight(2, 8, 16), b.Weight(2, 8, 2),
				attr("hidden_size", 2), attr("direction", "bidirectional"))
		}},
		{"a flatten", "CH", func(b *builder, x string) string { return b.Op("Flatten", x) }},
		{"a flatten", "CH", func(b *builder, x string) string { return b.Op("Softmax", b.Op("Relu", b.Op("Flatten", x))) }},
		{"ReduceMax", "CH", func(b *builder, x string) string { return b.Op("ReduceMax", x, attr("axes", []int64{3})) }},
		{"", "C", func(b *builder, x string) string { return b.Op("ReduceMax", x, attr("axes", []int64{1})) }},
		{"", "C", func(b *builder, x string) string { return b.Op("Flatten", b.Op("GlobalAveragePool", x)) }},
		{"", "C", func(b *builder, x string) string { return b.Op("Max", b.Op("Pow", x, b.Float(2)), b.Float(1)) }},
	} {
		b := onnxtest.New(17)
		b.Output(c.rest(b, b.Op("Conv", b.Input("x", dtype.Float32, 1, 3, 6, 6), b.Weight(4, 3, 1, 1))))
		path := b.Save(t)
		warnings := hailoWarnings(t, path, partition.Options{})
		assert.Contains(t, warnings, c.warning)
		assert.Equal(t, c.warning == "", warnings == "", warnings)
		assert.Equal(t, c.placement, placement(split(t, path, "hailo8", partition.Options{Adapt: true})), c.warning)
	}
}

func TestHailosLimitsAreInThePlan(t *testing.T) {
	for width, isTooWide := range map[int64]bool{2048: false, 2049: true} {
		b := onnxtest.New(17)
		b.Output(b.Op("Conv", b.Input("x", dtype.Float32, 1, 3, 2, width), b.Weight(64, 3, 1, 1)))
		assert.Equal(t, isTooWide, strings.Contains(hailoWarnings(t, b.Save(t), partition.Options{}), "128 KiB"))
	}
	path := chain(17, strings.Split("abcdefghijklmnopqrstuvwxyzABCDEFGH", "")...).Save(t)
	assert.Empty(t, hailoWarnings(t, path, partition.Options{Segments: 32}))
	assert.Contains(t, hailoWarnings(t, path, partition.Options{Segments: 33}), "holds 32 networks")
	assert.Contains(t, split(t, path, "hailo10h", partition.Options{Segments: 27}).Warnings[0], "holds 26 networks")
}

func TestNoChipSegmentEndsAtAFlatten(t *testing.T) {
	b := onnxtest.New(17)
	image := b.Op("Conv", b.Input("x", dtype.Float32, 1, 64, 8, 8), b.Weight(8, 64, 1, 1), onnxtest.Results{"image"})
	flat := b.Op("Flatten", image, onnxtest.Results{"flat"})
	b.Output(b.Op("Gemm", b.Op("Relu", flat, onnxtest.Results{"still flat"}), b.Weight(512, 10)))
	path := b.Save(t)
	for _, opts := range []partition.Options{{Segments: 2}, {HostOps: []string{"Gemm"}}, {CutAt: []string{"image"}}} {
		plan := split(t, path, "hailo8", opts)
		assert.Equal(t, "NCHW", plan.Segments[0].Outputs[0].Layout)
		assert.Empty(t, plan.Warnings)
	}
	for _, name := range []string{"flat", "still flat"} {
		assert.Contains(t, hailoWarnings(t, path, partition.Options{CutAt: []string{name}}), "cut before the flatten")
	}
}

func TestAnOutputIsLaidOutByItsMaker(t *testing.T) {
	b := onnxtest.New(17)
	sound := b.Op("Conv", b.Input("x", dtype.Float32, 1, 8, 8), b.Weight(8, 8, 1), onnxtest.Results{"sound"})
	b.Output(b.Op("MatMul", sound, b.Weight(8, 8)))
	plan := split(t, b.Save(t), "hailo8", partition.Options{CutAt: []string{"sound"}})
	assert.Equal(t, "NCW", plan.Segments[0].Outputs[0].Layout)
	assert.Equal(t, "NWC", plan.Segments[1].Inputs[0].Layout)
}

func TestLongAttentionIsFedFromAnInputOnlyIfNothingElseFits(t *testing.T) {
	attention := func(tokens int) string {
		b := onnxtest.New(17)
		x := b.Op("MatMul", b.Input("x", dtype.Float32, 1, tokens, 8), b.Weight(8, 8))
		project := func() string { return b.Op("MatMul", x, b.Weight(8, 8)) }
		queries, keys, values := project(), b.Op("Transpose", project(), onnxtest.Attr("perm", []int64{0, 2, 1})), project()
		b.Output(b.Op("MatMul", b.Op("Softmax", b.Op("MatMul", queries, keys)), values))
		return b.Save(t)
	}
	halves := partition.Options{Segments: 2, Cuts: partition.Safe}
	assert.Greater(t, len(split(t, attention(783), "hailo8", halves).Segments[1].Inputs), 1)

	path := attention(784)
	plan := split(t, path, "hailo8", halves)
	assert.Len(t, plan.Segments[1].Inputs, 1)
	assert.Empty(t, plan.Warnings)
	assert.Contains(t, hailoWarnings(t, path, partition.Options{MaxMemory: plan.Segments[1].MemoryBytes - 1}), "straight from an input")
	assert.Contains(t, hailoWarnings(t, attention(1601), partition.Options{}), "1.01 times smaller")

	// Sparing the attention is only a preference, so it does not move the smallest cap.
	m, err := onnxio.Open(path, nil)
	require.NoError(t, err)
	defer m.Close()
	opts := lookup(t, "hailo8").Options(partition.Options{})
	smallest, err := partition.SmallestCap(t.Context(), m, opts)
	require.NoError(t, err)
	split(t, path, "hailo8", partition.Options{MaxMemory: smallest})
	opts.MaxMemory = smallest - 1
	_, err = partition.Split(t.Context(), m, opts)
	var refusal *partition.InfeasibleError
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, smallest, refusal.SmallestCap)
}
