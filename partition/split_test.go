package partition

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
)

// The references come from an exhaustive search over block borders that folds nothing, hence the slack.
func TestReferencePlansAreMatched(t *testing.T) {
	for _, want := range []struct {
		model    string
		measure  cost.Measure
		limit    int64
		segments int
		largest  int64
	}{
		{"vjepa2_vitl", cost.Total, 16 * cost.GiB, 24, 11_728_711_884},
		{"vjepa2_vitl", cost.Total, 64 * cost.GiB, 5, 57_555_255_636},
		{"vjepa2_vitl", cost.Peak, 8400 * cost.MiB, 12, 8_764_505_496},
		{"vit_l16", cost.Weights, 128 * cost.MiB, 12, 104_878_280},
		{"vit_l16", cost.Peak, 256 * cost.MiB, 5, 266_375_960},
		{"bert_base", cost.Total, 6 * cost.GiB, 7, 4_742_567_580},
		{"llama3_8b", cost.Weights, 2 * cost.GiB, 9, 1_923_130_252},
		{"llama3_8b", cost.Peak, 3 * cost.GiB, 6, 3_200_445_344},
	} {
		t.Run(fmt.Sprint(want.model, "/", want.measure, "/", want.limit), func(t *testing.T) {
			plan := mustSplit(t, openStored(t, want.model), Options{MaxMemory: want.limit, Measure: want.measure})
			require.Len(t, plan.Segments, want.segments)
			assert.InDelta(t, want.largest, largest(plan), 16384)
			for _, s := range plan.Segments[:want.segments-1] {
				assert.Equal(t, Block, s.Cut.Level)
			}
		})
	}
}

func TestVideoViTIsCutIntoItsBlocks(t *testing.T) {
	plan := mustSplit(t, openStored(t, "vjepa2_vitl"), Options{MaxMemory: 16 * cost.GiB, Measure: cost.Total})
	for i, s := range plan.Segments {
		assert.Len(t, s.Inputs, 1)
		assert.Len(t, s.Outputs, 1)
		assert.Equal(t, []int{i}, s.Blocks)
	}
	assert.Equal(t, []string{"/layer.3/Add_1"}, plan.Segments[3].EndNodes)
	assert.Equal(t, &Cut{Block, 32 * cost.MiB}, plan.Segments[3].Cut)
}

func TestSmallModelsAreWrittenAsPlanned(t *testing.T) {
	for _, name := range onnxtest.Small {
		t.Run(name, func(t *testing.T) {
			m := open(t, onnxtest.Runnable(t, name), &onnxio.Options{Dims: onnxtest.TrueShapes(t, name).Dims})
			plan := mustSplit(t, m, Options{Segments: 3})
			require.Len(t, plan.Segments, 3)
			assert.Equal(t, snapshot(t, writeAndCheck(t, plan))[name+"_01.onnx"],
				snapshot(t, writeAndCheck(t, mustSplit(t, m, Options{Segments: 3})))[name+"_01.onnx"], "the same bytes each time")
		})
	}
}

func TestKVCachesEnterAndLeaveAtTheirOwnLayer(t *testing.T) {
	plan := mustSplit(t, openStored(t, "llama_small"), Options{Segments: 6, Cuts: Block})
	for _, s := range plan.Segments[1:5] {
		assert.Len(t, s.Outputs, 3, "the hidden state, K and V")
		assert.Equal(t, plan.Segments[0].Cut.Bytes, s.Cut.Bytes)
	}
}

func TestAutoOpensOnlyTheStretchThatIsTooLarge(t *testing.T) {
	m := openStored(t, "vit_l16")
	plan := mustSplit(t, m, Options{MaxMemory: 40 * cost.MiB, Measure: cost.Weights})
	require.Len(t, plan.Segments, 48)
	for i, s := range plan.Segments[:47] {
		assert.Equal(t, []Level{Sublayer, Block}[i%2], s.Cut.Level)
	}
	refusal := mustRefuse(t, m, Options{MaxMemory: 40 * cost.MiB, Measure: cost.Weights, Cuts: Block})
	assert.ErrorContains(t, refusal, "Options.Cuts safe reaches")
}

func TestAutoTakesTheCoarsestLevelThatIsNearlyAsEven(t *testing.T) {
	taken := map[Level]bool{}
	for _, name := range []string{"vit_small", "yolo_small"} {
		m := openStored(t, name)
		for _, count := range []int{2, 3, 4, 9, 17} {
			opts := Options{Segments: count, Measure: cost.Total}
			auto := mustSplit(t, m, opts)
			var plans []*Plan
			for _, level := range []Level{Block, Sublayer, Safe, Any} {
				opts.Cuts = level
				if plan, err := Split(t.Context(), m, opts); err == nil {
					plans = append(plans, plan)
				}
			}
			assert.True(t, slices.IsSortedFunc(plans, func(a, b *Plan) int { return int(largest(b) - largest(a)) }), "a finer level is never worse")
			safe := plans[len(plans)-2]
			want := plans[slices.IndexFunc(plans, func(plan *Plan) bool { return 10*largest(plan) <= 12*largest(safe) })]
			assert.Equal(t, want.Segments, auto.Segments, "%s in %d", name, count)
			taken[want.Options.Cuts] = true
		}
	}
	assert.True(t, taken[Block] && taken[Safe], "the cases must cover both ends of the rule")
}

func TestTooManySegments(t *testing.T) {
	refusal := mustRefuse(t, open(t, chain("MatMul", "Add").Save(t), nil), Options{Segments: 2})
	assert.Equal(t, []string{"A", "B"}, refusal.Nodes)
	assert.ErrorContains(t, refusal, "Options.Cuts any gives 2")
}

func TestDeviceCap(t *testing.T) {
	m, opts := openStored(t, "vit_l16"), Options{Measure: cost.Total, MaxDeviceMemory: 32 * cost.MiB, DeviceBits: 8}
	plan := mustSplit(t, m, opts)
	require.Len(t, plan.Segments, 12)
	for _, s := range plan.Segments {
		assert.InEpsilon(t, (s.WeightBytes+s.PeakActivationBytes)/4, s.DeviceBytes, 0.001)
		assert.LessOrEqual(t, s.DeviceBytes, opts.MaxDeviceMemory)
	}

	opts.MaxDeviceMemory = cost.MiB
	refusal := mustRefuse(t, m, opts)
	assert.True(t, refusal.Device)
	opts.MaxDeviceMemory = refusal.SmallestCap
	mustSplit(t, m, opts)
	opts.MaxDeviceMemory--
	assert.Equal(t, refusal.SmallestCap, mustRefuse(t, m, opts).SmallestCap)
}

func TestSegmentCaps(t *testing.T) {
	m, caps := openStored(t, "llama3_8b"), []int64{8 * cost.GiB, 4 * cost.GiB, 4 * cost.GiB, 4 * cost.GiB}
	plan := mustSplit(t, m, Options{Measure: cost.Weights, SegmentCaps: caps})
	require.Len(t, plan.Segments, 3)
	for i, s := range plan.Segments {
		assert.LessOrEqual(t, s.MemoryBytes, caps[i])
		assert.Equal(t, caps[i], s.MaxMemory)
	}
	assert.Greater(t, plan.Segments[0].MemoryBytes, 6*cost.GiB)
	assert.ErrorContains(t, mustRefuse(t, m, Options{Measure: cost.Weights, SegmentCaps: caps[:2]}), "allow more segments")
}

func TestInterleavedBranchesAreKeptTogether(t *testing.T) {
	b := onnxtest.New(17)
	left, right := b.Input("left", dtype.Float32, 64, 8), b.Input("right", dtype.Float32, 64, 8)
	tiedLeft, tiedRight := b.Weight(8, 8), b.Weight(8, 8)
	for range 3 {
		left, right = b.Op("MatMul", left, tiedLeft), b.Op("MatMul", right, tiedRight)
	}
	b.Output(b.Op("Add", left, right))
	plan := mustSplit(t, open(t, b.Save(t), nil), Options{MaxMemory: 256, Measure: cost.Weights, Cuts: Safe})
	require.Len(t, plan.Segments, 2)
	assert.Equal(t, "branches", plan.Segments[0].Span.Order)
	writeAndCheck(t, plan)

	assert.Len(t, mustSplit(t, openStored(t, "gru_encoders"), Options{MaxMemory: 700 * cost.MiB}).Segments, 2)
}

func TestCutAtAndKeepTogether(t *testing.T) {
	m := open(t, chain("Sin", "Cos", "Tan", "Exp", "Neg").Save(t), nil)
	plan := mustSplit(t, m, Options{CutAt: []string{"d", "a"}})
	require.Len(t, plan.Segments, 3)
	assert.Equal(t, []string{"a"}, names(plan.Segments[1].Inputs))
	assert.Equal(t, []string{"d"}, names(plan.Segments[1].Outputs))

	plan = mustSplit(t, m, Options{Segments: 2, KeepTogether: []string{"^[AD]$"}})
	assert.Equal(t, []string{"D"}, plan.Segments[0].EndNodes)

	assert.ErrorContains(t, mustRefuse(t, m, Options{CutAt: []string{"b"}, KeepTogether: []string{"[BC]"}}), "Options.KeepTogether")
	assert.ErrorContains(t, mustRefuse(t, m, Options{CutAt: []string{"a", "b"}, Segments: 2}), "already make 3 segments")
	for message, opts := range map[string]Options{
		"no tensor, node, module or block": {CutAt: []string{"nothing"}},
		"is an input of the model":         {CutAt: []string{"x"}},
		"is made by the last node":         {CutAt: []string{"e"}},
		"matches no node":                  {Segments: 2, KeepTogether: []string{"attention"}},
	} {
		_, err := Split(t.Context(), m, opts)
		assert.ErrorContains(t, err, message)
	}
}

func TestHostOpsGiveHostChipHost(t *testing.T) {
	b := onnxtest.New(17)
	words := b.Op("Gather", b.Weight(10, 4), b.Input("ids", dtype.Int64, 3))
	hidden := b.Op("MatMul", words, b.Weight(4, 4))
	b.Output(b.Op("Softmax", hidden))
	hidden = b.Op("Add", hidden, b.Op("Gather", b.Weight(2, 4), b.Input("types", dtype.Int64, 3)))
	b.Output(b.Op("Softmax", b.Op("Relu", hidden)))
	plan := mustSplit(t, open(t, b.Save(t), nil), Options{HostOps: []string{"Gather", "Softmax", "Gathr"}})
	require.Len(t, plan.Segments, 3)
	for i, s := range plan.Segments {
		assert.Equal(t, i != 1, s.Host)
	}
	assert.Contains(t, plan.Warnings[0], `the model has "Gather"`)
	writeAndCheck(t, plan)
}

func TestNothingFits(t *testing.T) {
	refusal := mustRefuse(t, openStored(t, "vjepa2_vitl"), Options{MaxMemory: 4 * cost.GiB})
	assert.Contains(t, refusal.Nodes, "/layer.0/attention/Softmax")
	assert.Equal(t, 8*cost.GiB+32*cost.MiB, refusal.SmallestCap)
	for _, matrix := range refusal.Tensors[:2] {
		assert.Equal(t, []int64{1, 16, 8192, 8192}, matrix.Shape)
	}
	assert.ErrorContains(t, refusal, "inside attention")
	assert.ErrorContains(t, refusal, "Options.Tile reaches 64.51 MiB")
}

func TestInvalidOptions(t *testing.T) {
	m := open(t, chain("Sin").Save(t), nil)
	for _, opts := range []Options{
		{}, {Tile: true}, {MaxMemory: -1}, {Segments: 1, Cuts: "fine"}, {Segments: 1, Measure: "most"},
		{Segments: 1, KeepTogether: []string{"("}}, {Segments: 3, SegmentCaps: []int64{1, 2}}, {Segments: 1, DeviceBits: 65},
	} {
		_, err := Split(t.Context(), m, opts)
		assert.ErrorIs(t, err, ErrOptions, "%+v", opts)
	}
}

func TestCancelledSplit(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, opts := range []Options{{Segments: 2}, {MaxMemory: 1, Tile: true}, {MaxMemory: cost.GiB}} {
		_, err := Split(ctx, openStored(t, "vit_small"), opts)
		assert.ErrorIs(t, err, context.Canceled)
	}
}

func TestLongChain(t *testing.T) {
	plan := mustSplit(t, open(t, onnxtest.Deep(20_000).Save(t), nil), Options{Segments: 4})
	for _, s := range plan.Segments {
		assert.Len(t, s.Blocks, 1000)
	}
}
