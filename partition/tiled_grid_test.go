package partition

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
)

func openImage(t *testing.T, path string, height, width int64) *onnxio.Model {
	return open(t, path, &onnxio.Options{Dims: map[string]int64{"height": height, "width": width}})
}

func smallUpscaler(t *testing.T) *onnxio.Model {
	return openImage(t, onnxtest.Runnable(t, "upscaler"), 135, 241)
}

func convolve(b *onnxtest.Builder, x string, from, to int64) string {
	return b.Op("Conv", x, b.Weight(to, from, 3, 3), onnxtest.Attr("pads", []int64{1, 1, 1, 1}))
}

func TestWindowsOverlapByWhatAConvolutionReaches(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Conv", b.Input("x", dtype.Float32, 1, 1, 101), b.Weight(8, 1, 5),
		onnxtest.Attr("pads", []int64{2, 2}), onnxtest.Attr("strides", []int64{2})))
	plan := mustSplit(t, open(t, b.Save(t), nil), Options{MaxMemory: 1500, TileGrid: true})
	require.Len(t, plan.Segments, 1)
	s := plan.Segments[0]
	assert.Equal(t, 2, plan.Format)
	assert.Equal(t, []int{2}, s.Grid)
	// The 51 results take 27 and 27: each window has one wrong result at its inner end.
	assert.Equal(t, []int64{1, 1, 53}, s.Inputs[0].Shape)
	assert.Equal(t, []Window{{Axis: 2, Starts: []int64{0, 48}}}, s.Inputs[0].Windows)
	assert.Equal(t, []int64{1, 8, 51}, s.Outputs[0].WholeShape)
	assert.Equal(t, []Window{{Axis: 2, Starts: []int64{0, 24}, Keep: [][2]int64{{0, 25}, {1, 27}}}}, s.Outputs[0].Windows)
	writeAndCheck(t, plan)
}

func TestResNetAt2048FitsInFewSegmentsWithLittleRepeatedWork(t *testing.T) {
	m := openImage(t, onnxtest.Weightless(t, "resnet50"), 2048, 2048)
	plan := mustSplit(t, m, Options{MaxMemory: 64 * cost.MiB, TileGrid: true})
	assert.LessOrEqual(t, len(plan.Segments), 5)
	assert.LessOrEqual(t, largest(plan), 64*cost.MiB)
	assert.LessOrEqual(t, workRatio(plan), 1.25)
	assert.Empty(t, plan.Warnings)
	require.NoError(t, plan.validate())
}

func TestVideoViTFits32MiBOnGrids(t *testing.T) {
	plan := mustSplit(t, openStored(t, "vjepa2_vitl"), Options{MaxMemory: 32 * cost.MiB, TileGrid: true})
	assert.LessOrEqual(t, len(plan.Segments), 4*24+4)
	assert.LessOrEqual(t, largest(plan), 32*cost.MiB)
	assert.Less(t, workRatio(plan), 1.02)
	require.NoError(t, plan.validate())
}

func TestALengthThatDoesNotDivideTakesOverlappingRuns(t *testing.T) {
	for rows, format := range map[int]int{197: 2, 198: 1} {
		b := onnxtest.New(17)
		b.Output(b.Op("Softmax", b.Input("x", dtype.Float32, rows, 64)))
		plan := mustSplit(t, open(t, b.Save(t), nil), Options{MaxMemory: 60_000, TileGrid: true})
		assert.Equal(t, []int{2}, runs(plan))
		assert.Equal(t, format, plan.Format, "equal slices keep the older format")
		assert.Empty(t, plan.Warnings)
		writeAndCheck(t, plan)
	}
}

func TestAttentionIsTiledByHeadsAndRows(t *testing.T) {
	b := onnxtest.New(17)
	scores := b.Op("MatMul", b.Input("q", dtype.Float32, 1, 8, 256, 32), b.Input("k", dtype.Float32, 1, 8, 32, 256))
	b.Output(b.Op("MatMul", b.Op("Softmax", scores), b.Input("v", dtype.Float32, 1, 8, 256, 32)))
	m := open(t, b.Save(t), nil)
	plan := mustSplit(t, m, Options{MaxMemory: 160 * cost.KiB, TileGrid: true})
	require.Len(t, plan.Segments, 1)
	assert.Equal(t, []int{8, 4}, plan.Segments[0].Grid)
	assert.Len(t, plan.Segments[0].Inputs[1].Windows, 1, "K is given whole along the rows")
	writeAndCheck(t, plan)

	refusal := mustRefuse(t, m, Options{MaxMemory: 160 * cost.KiB, Tile: true})
	assert.ErrorContains(t, refusal, "Options.TileGrid reaches")
}

func TestMoreSegmentsAreTakenToRepeatLessWork(t *testing.T) {
	m := smallUpscaler(t)
	one := mustSplit(t, m, Options{MaxMemory: cost.MiB, TileGrid: true, Segments: 1})
	assert.Greater(t, workRatio(one), 1.25)
	require.Len(t, one.Warnings, 1)
	assert.Contains(t, one.Warnings[0], "repeat work")

	free := mustSplit(t, m, Options{MaxMemory: cost.MiB, TileGrid: true})
	assert.LessOrEqual(t, workRatio(free), 1.25)
	assert.Empty(t, free.Warnings)
	fewer := mustSplit(t, m, Options{MaxMemory: cost.MiB, TileGrid: true, Segments: len(free.Segments) - 1})
	assert.Greater(t, workRatio(fewer), 1.25)
	writeAndCheck(t, free)
}

func TestTheLeastWorkIsTakenWhenNoPlanIsWithinTheLimit(t *testing.T) {
	m := smallUpscaler(t)
	plan := mustSplit(t, m, Options{MaxMemory: 64 * cost.KiB, TileGrid: true})
	require.Len(t, plan.Warnings, 1)
	assert.Contains(t, plan.Warnings[0], "repeat work")
	for _, count := range []int{len(plan.Segments) - 2, len(plan.Segments) + 1} {
		other := mustSplit(t, m, Options{MaxMemory: 64 * cost.KiB, TileGrid: true, Segments: count})
		assert.GreaterOrEqual(t, workRatio(other), workRatio(plan))
	}
}

func TestANormOverTheImageIsTiledByChannels(t *testing.T) {
	b := onnxtest.New(17)
	x := convolve(b, b.Input("x", dtype.Float32, 1, 3, 64, 64), 3, 16)
	x = b.Op("InstanceNormalization", x, b.Weight(16), b.Weight(16))
	b.Output(b.Op("GlobalAveragePool", convolve(b, x, 16, 16)))
	plan := mustSplit(t, open(t, b.Save(t), nil), Options{MaxMemory: 100 * cost.KiB, TileGrid: true})
	var axes [][]int
	for _, s := range plan.Segments[1:] { // the first makes the norm's scale and bias
		var sliced []int
		if s.Outputs[0].Axis != nil {
			sliced = append(sliced, *s.Outputs[0].Axis)
		}
		for _, w := range s.Outputs[0].Windows {
			sliced = append(sliced, w.Axis)
		}
		axes = append(axes, sliced)
	}
	require.Len(t, axes, 4)
	assert.GreaterOrEqual(t, slices.Min(slices.Concat(axes[0], axes[2])), 2)
	assert.Equal(t, []int{1, 1}, slices.Concat(axes[1], axes[3]))
	writeAndCheck(t, plan)
}

func TestAStretchWithoutASlicedInputJoinsTheNext(t *testing.T) {
	b := onnxtest.New(17)
	spread := b.Op("Expand", b.Input("level", dtype.Float32, 1, 1), b.Ints(65, 64))
	b.Output(b.Op("Add", spread, b.Input("x", dtype.Float32, 65, 64)))
	plan := mustSplit(t, open(t, b.Save(t), nil), Options{MaxMemory: 8 * cost.KiB, TileGrid: true})
	assert.Len(t, plan.Segments, 1)
	writeAndCheck(t, plan)
}

func TestTheSmallestCapOnGridsIsExact(t *testing.T) {
	for _, name := range []string{"unet_small", "vit_small"} {
		for _, segments := range []int{0, 12} {
			m := openStored(t, name)
			opts := Options{MaxMemory: 1, TileGrid: true, Segments: segments}
			opts.MaxMemory = mustRefuse(t, m, opts).SmallestCap
			plan := mustSplit(t, m, opts)
			assert.LessOrEqual(t, largest(plan), opts.MaxMemory)
			require.NoError(t, plan.validate())
			opts.MaxMemory--
			assert.False(t, isFeasible(t, m, opts), "%s in %d", name, segments)
		}
	}
}

// isFeasible spares a test the explanation of a refusal.
func isFeasible(t *testing.T, m *onnxio.Model, opts Options) bool {
	_, solver, err := prepare(t.Context(), m, opts)
	require.NoError(t, err)
	return solver.Choose(opts.goal()) != nil
}

func TestGridsKeepToTheOtherOptions(t *testing.T) {
	m := smallUpscaler(t)
	device := mustSplit(t, m, Options{MaxDeviceMemory: 512 * cost.KiB, DeviceBits: 8, TileGrid: true})
	for _, s := range device.Segments {
		assert.LessOrEqual(t, s.DeviceBytes, 512*cost.KiB)
	}

	doubled := func(u cost.Usage) int64 { return 2 * (u.Weights + u.Buffers) }
	assert.LessOrEqual(t, largest(mustSplit(t, m, Options{MaxMemory: 4 * cost.MiB, Estimate: doubled, TileGrid: true})), 4*cost.MiB)

	opts := Options{MaxMemory: 2 * cost.MiB, HostOps: []string{"DepthToSpace"}, TileGrid: true}
	first := mustSplit(t, m, opts)
	host := slices.IndexFunc(first.Segments, func(s Segment) bool { return s.Host })
	assert.Equal(t, 1, first.Segments[host].Nodes)
	writeAndCheck(t, first)

	opts.MaxMemory, opts.Keep = cost.MiB, first.Segments[:1]
	again := mustSplit(t, m, opts)
	assert.Equal(t, first.Segments[0], again.Segments[0])
	assert.Equal(t, 2, again.Format)
	for _, s := range again.Segments[1:] {
		assert.LessOrEqual(t, s.MemoryBytes, cost.MiB)
	}
}

func TestATiledRefusalNamesItsCause(t *testing.T) {
	causes := map[string]func(b *onnxtest.Builder) string{
		"passes through Softmax node": func(b *onnxtest.Builder) string {
			return b.Op("Softmax", b.Input("x", dtype.Float32, 1, 4096))
		},
		"varies along the sliced axis": func(b *onnxtest.Builder) string {
			return b.Op("Add", b.Input("x", dtype.Float32, 64, 64), b.Weight(64, 64))
		},
		"whole (16 KiB)": func(b *onnxtest.Builder) string {
			return b.Op("MatMul", b.Input("x", dtype.Float32, 64, 64), b.Weight(64, 64))
		},
		"one run still needs [1,4096]": func(b *onnxtest.Builder) string {
			return b.Op("Softmax", b.Input("x", dtype.Float32, 8, 4096))
		},
		"none of its inputs has the axis": func(b *onnxtest.Builder) string {
			return b.Op("Expand", b.Input("x", dtype.Float32, 1, 1), b.Ints(64, 64))
		},
	}
	for cause, build := range causes {
		b := onnxtest.New(17)
		b.Output(build(b))
		m := open(t, b.Save(t), nil)
		assert.ErrorContains(t, mustRefuse(t, m, Options{MaxMemory: 8 * cost.KiB, Tile: true}), cause)
		assert.ErrorContains(t, mustRefuse(t, m, Options{MaxMemory: 8 * cost.KiB, TileGrid: true}), cause)
	}
}
