package partition

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func slowestSeconds(p *Pipeline) float64 {
	return p.ComputeSeconds[p.Bottleneck] + p.LinkSeconds[p.Bottleneck]
}

func TestResNetIsBalancedByCompute(t *testing.T) {
	m := openStored(t, "resnet50")
	for count, speedup := range map[int]float64{2: 1.87, 4: 3.53, 8: 6.92} {
		plan := mustSplit(t, m, Options{Segments: count, Balance: BalanceCompute, Cuts: Block})
		assert.InDelta(t, speedup, plan.Pipeline.Speedup, 0.005)
		assert.InDelta(t, float64(plan.MACs)/speedup, plan.Segments[plan.Pipeline.Bottleneck].MACs, 0.005*float64(plan.MACs))
		assert.Zero(t, plan.Pipeline.SamplesPerSecond, "no speed was given")
	}
	capped := mustSplit(t, m, Options{Segments: 4, Balance: BalanceCompute, Measure: cost.Weights, MaxMemory: 40 * cost.MiB})
	assert.LessOrEqual(t, largest(capped), 40*cost.MiB)
}

// Every pair of cuts in a network with skips and unequal widths is timed from its finished plan.
func TestNoOtherCutsMakeAQuickerPipeline(t *testing.T) {
	b := onnxtest.New(17)
	x, width := b.Input("x", dtype.Float32, 4, 16), int64(16)
	made := map[int64]string{width: x}
	var results []string
	for _, next := range []int64{64, 8, 32, 8, 64, 16, 4, 32} {
		x, width = b.Op("MatMul", x, b.Weight(width, next)), next
		results = append(results, x)
		if earlier, ok := made[width]; ok {
			x = b.Op("Add", x, earlier)
			results = append(results, x)
		}
		made[width] = x
	}
	b.Output(x)
	m := open(t, b.Save(t), nil)
	results = results[:len(results)-1]

	for _, link := range []int64{0, 1e10, 1e11, 1e12} {
		opts := Options{Segments: 3, Cuts: Any, Balance: BalanceCompute, DeviceTOPS: []float64{1, 3, 2}, LinkSpeed: link, DeviceBits: 8}
		quickest := math.Inf(1)
		for i, first := range results {
			for _, second := range results[i+1:] {
				forced := opts
				forced.CutAt = []string{first, second}
				quickest = min(quickest, slowestSeconds(mustSplit(t, m, forced).Pipeline))
			}
		}
		pipeline := mustSplit(t, m, opts).Pipeline
		assert.InEpsilon(t, quickest, slowestSeconds(pipeline), 1e-3, "link %d", link)
		assert.InEpsilon(t, 1/quickest, pipeline.SamplesPerSecond, 1e-3)
	}
}

func TestTheHostTakesNoChip(t *testing.T) {
	m := openStored(t, "llm_small")
	opts := Options{Segments: 3, HostOps: []string{"Gather"}, Balance: BalanceCompute, DeviceTOPS: []float64{1, 3}}
	plan := mustSplit(t, m, opts)
	require.True(t, plan.Segments[0].Host)
	assert.Zero(t, plan.Pipeline.ComputeSeconds[0])
	assert.InDelta(t, 3, float64(plan.Segments[2].MACs)/float64(plan.Segments[1].MACs), 1)

	opts.DeviceTOPS = slices.Repeat([]float64{1}, 3)
	_, err := Split(t.Context(), m, opts)
	assert.ErrorIs(t, err, ErrOptions)
	assert.ErrorContains(t, err, "3 speeds, but the plan has 2 segments for chips")
}

func TestAnySpeedGivesAPlanOrIsRefused(t *testing.T) {
	m := openStored(t, "vit_small")
	for _, tops := range [][]float64{{26e12}, {1e100}, {1e-100}, {1e100, 1e-100, 1}} {
		for _, link := range []int64{0, 1, 1 << 20} {
			plan := mustSplit(t, m, Options{Segments: 3, Balance: BalanceCompute, DeviceTOPS: tops, LinkSpeed: link})
			assert.Len(t, plan.Segments, 3)
			_, err := json.Marshal(plan)
			assert.NoError(t, err, "%v TOPS, link %d", tops, link)
		}
	}
	for _, tops := range []float64{1e300, 1e-320} {
		err := Options{Segments: 3, Balance: BalanceCompute, DeviceTOPS: []float64{tops}}.Check()
		assert.ErrorIs(t, err, ErrOptions)
		assert.ErrorContains(t, err, "out of range")
	}
}
