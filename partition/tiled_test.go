package partition

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func runs(plan *Plan) (runs []int) {
	for _, s := range plan.Segments {
		runs = append(runs, s.Runs)
	}
	return runs
}

func TestAttentionIsTiledInTheFewestRunsThatFit(t *testing.T) {
	m := open(t, onnxtest.Runnable(t, "vjepa2_long"), nil)
	plan := mustSplit(t, m, Options{MaxMemory: 32 * cost.MiB, Tile: true})
	assert.Equal(t, []int{0, 8, 0, 8, 0, 8}, runs(plan))
	var whole int
	for _, input := range plan.Segments[1].Inputs {
		if input.Axis == nil {
			whole++
		}
	}
	assert.Equal(t, 2, whole, "K and V")
	writeAndCheck(t, plan)

	assert.Equal(t, []int{0}, runs(mustSplit(t, m, Options{MaxMemory: 256 * cost.MiB, Tile: true})), "no tiles where none are needed")
	assert.Len(t, mustSplit(t, m, Options{MaxMemory: 32 * cost.MiB, Tile: true, Segments: 8}).Segments, 8)
}

func TestVideoViTGoesBelowItsFloor(t *testing.T) {
	m := openStored(t, "vjepa2_vitl")
	for _, opts := range []Options{{MaxMemory: 512 * cost.MiB}, {MaxMemory: 128 * cost.MiB}, {MaxMemory: 2 * cost.GiB, Measure: cost.Total}} {
		opts.Tile = true
		plan := mustSplit(t, m, opts)
		assert.LessOrEqual(t, len(plan.Segments), 2*24+1)
		assert.LessOrEqual(t, largest(plan), opts.MaxMemory)
		require.NoError(t, plan.validate())
	}
}

func TestABatchIsTiled(t *testing.T) {
	plan := mustSplit(t, open(t, onnxtest.Runnable(t, "unet_small"), nil), Options{MaxMemory: 640 * cost.KiB, Tile: true})
	assert.Equal(t, []int{2, 2}, runs(plan))
	writeAndCheck(t, plan)
}

func TestAConstantMaskIsMadeEarlierAndSliced(t *testing.T) {
	for name, maskOf := range map[string]func(*onnxtest.Builder) string{
		"stored":   func(b *onnxtest.Builder) string { return b.Weight(64, 64) },
		"computed": func(b *onnxtest.Builder) string { return b.Op("Add", b.Weight(64, 1), b.Weight(1, 64)) },
	} {
		t.Run(name, func(t *testing.T) {
			b := onnxtest.New(17)
			mask := maskOf(b)
			scores := b.Op("MatMul", b.Input("q", dtype.Float32, 64, 4), b.Input("k", dtype.Float32, 4, 64))
			b.Output(b.Op("MatMul", b.Op("Softmax", b.Op("Add", scores, mask)), b.Input("v", dtype.Float32, 64, 4)))
			plan := mustSplit(t, open(t, b.Save(t), nil), Options{MaxMemory: 18_000, Tile: true})
			require.Equal(t, []int{0, 4}, runs(plan))
			assert.Equal(t, []string{mask}, names(plan.Segments[0].Outputs))
			assert.Len(t, plan.Segments[0].EndNodes, 1)
			writeAndCheck(t, plan)
		})
	}
}

func TestWhatMixesAlongEveryAxisIsNotTiled(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Softmax", b.Input("x", dtype.Float32, 1, 1024)))
	refusal := mustRefuse(t, open(t, b.Save(t), nil), Options{MaxMemory: 4096, Tile: true})
	assert.EqualValues(t, 8192, refusal.SmallestCap)
	assert.ErrorContains(t, refusal, "No axis")
}

func TestAPrimeLengthRunsOneRowAtATime(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Softmax", b.Input("x", dtype.Float32, 197, 64)))
	plan := mustSplit(t, open(t, b.Save(t), nil), Options{MaxMemory: 60_000, Tile: true})
	assert.Equal(t, []int{197}, runs(plan))
	assert.Contains(t, plan.Warnings[0], "no useful divisor")
}

func TestAnUnusedCapBindsNoTiledSegment(t *testing.T) {
	m := openStored(t, "unet_small")
	caps := []int64{500 * cost.KiB, 500 * cost.KiB, 500 * cost.KiB}
	want := mustSplit(t, m, Options{Tile: true, SegmentCaps: caps})
	got := mustSplit(t, m, Options{Tile: true, SegmentCaps: append(caps, 10*cost.KiB)})
	assert.Equal(t, want.Segments, got.Segments)
}

func TestAGivenNumberOfTiledSegmentsIsEven(t *testing.T) {
	plan := mustSplit(t, openStored(t, "vit_small"), Options{Tile: true, MaxMemory: 150 * cost.KiB, Segments: 24})
	require.Len(t, plan.Segments, 24)
	assert.Equal(t, 1, plan.Format)
	for _, s := range plan.Segments {
		assert.GreaterOrEqual(t, 2*s.MemoryBytes, largest(plan), s.Name)
	}
}

func TestASegmentWithASlicedConstantCanBeDivided(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 2, 24, 4)
	for range 4 {
		x = b.Op("Tanh", x)
	}
	b.Output(b.Op("Add", b.Op("MatMul", x, b.Weight(4, 6)), b.Weight(2, 24, 6)))
	m := open(t, b.Save(t), nil)
	require.Len(t, mustSplit(t, m, Options{Tile: true, MaxMemory: 1300}).Segments, 2)
	plan := mustSplit(t, m, Options{Tile: true, MaxMemory: 1300, Segments: 4})
	assert.Len(t, plan.Segments, 4)
	writeAndCheck(t, plan)
}
