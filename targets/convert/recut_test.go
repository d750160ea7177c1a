package convert

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// residualBlocks is a model of equal blocks, each of which could be cut further.
func residualBlocks(t *testing.T, blocks int) string {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 1, 32)
	for range blocks {
		hidden := b.Op("Relu", b.Op("MatMul", x, b.Weight(32, 32)))
		x = b.Op("Add", x, b.Op("MatMul", hidden, b.Weight(32, 32)))
	}
	b.Output(x)
	return b.Save(t)
}

func TestItWastesFewRuns(t *testing.T) {
	for _, c := range []struct {
		blocks   int
		factor   int64
		overhead float64 // as a share of what the rest takes
		most     int
	}{
		{32, 8, 0, 32}, {32, 8, 1, 32}, {32, 100, 0, 32}, {32, 8, 20, 32},
		{128, 8, 0, 33}, {128, 8, 1, 33}, {128, 2, 0, 33}, {128, 100, 0, 33}, {128, 8, 20, 34},
	} {
		label := fmt.Sprintf("%+v", c)
		f := fixtureOf(t, residualBlocks(t, c.blocks), nil, partition.Options{Segments: 32})
		fitting := c.factor * f.largest() * 21 / 20
		fixed := int64(c.overhead * float64(fitting))
		f.need = linear(fixed, c.factor)
		f.split(partition.Options{Segments: 1})
		f.mustConvert(Options{ToolMemory: fixed + fitting})
		assert.Equal(t, f.names(), f.finished, label)
		assert.GreaterOrEqual(t, len(f.names()), 32, label)
		assert.LessOrEqual(t, len(f.names()), c.most, label)
		assert.LessOrEqual(t, f.wasted, 4, label)
	}
}

func TestAfterOneOverrunItGoesToEstimatesWithinTheLimitAndTiles(t *testing.T) {
	for _, opts := range []partition.Options{{Tile: true}, {TileGrid: true}} {
		opts.Measure = cost.Total
		opts.Segments = 1
		f := newFixture(t, "vjepa2_long", opts)
		f.need = linear(0, 1)
		f.mustConvert(Options{ToolMemory: 64 * cost.MiB})
		assert.Equal(t, 1, f.wasted)
		assert.True(t, slices.ContainsFunc(f.plan().Segments, func(s partition.Segment) bool { return s.Runs > 1 }))
	}
}

func TestAStallIsAnOverrun(t *testing.T) {
	f := newFixture(t, "vit_small", partition.Options{Segments: 1})
	quickEnough := f.largest() / 3
	f.need = linear(0, 1)
	f.before = func(t *task) error {
		if t.segment.MemoryBytes > quickEnough {
			return context.DeadlineExceeded
		}
		return nil
	}
	summary := f.mustConvert(Options{ToolMemory: cost.GiB, ToolTime: time.Minute})
	assert.Positive(t, summary.Recuts)
	assert.Equal(t, f.names(), f.finished)
	best, err := partition.Split(t.Context(), f.model, partition.Options{MaxMemory: quickEnough})
	require.NoError(t, err)
	assert.LessOrEqual(t, len(f.names()), len(best.Segments)+1)
}

func TestAStallThatCannotBeDividedIsNamed(t *testing.T) {
	f := newFixture(t, "vit_small", partition.Options{Segments: 2})
	f.before = func(*task) error { return context.DeadlineExceeded }
	_, err := f.convert(Options{ToolMemory: cost.GiB, ToolTime: time.Minute})
	limitError, ok := errors.AsType[*LimitError](err)
	require.True(t, ok, "%v", err)
	assert.True(t, limitError.Stalled)
	assert.Contains(t, f.names(), limitError.Segment)
	assert.Contains(t, err.Error(), "did not finish "+limitError.Segment+" within 1m0s")

	f.before = nil
	f.mustConvert(Options{ToolMemory: cost.GiB, ToolTime: time.Hour})
	assert.Len(t, f.names(), 2, "with more time, the plan is as it was")
}

func TestAProgramsOwnTargetIsCutAgain(t *testing.T) {
	acme := targets.Target{
		Name:     "acme",
		Estimate: func(u cost.Usage) int64 { return 2 * u.Weights },
		Steps:    func(s *partition.Segment) []targets.Step { return []targets.Step{{Command: []string{"acmec", s.File}}} },
	}
	f := newFixture(t, "vit_small", acme.Options(partition.Options{Segments: 1}))
	limit := f.largest()
	_, err := f.convert(Options{ToolMemory: limit})
	require.ErrorIs(t, err, ErrNoCommand)
	_, err = f.convert(Options{ToolMemory: limit, Command: []string{"acmec"}})
	require.ErrorContains(t, err, "Options.Target")
	_, err = f.convert(Options{ToolMemory: limit, Target: &targets.Target{Name: "other"}})
	require.ErrorContains(t, err, `split for the target "acme"`)

	f.mustConvert(Options{ToolMemory: limit, Target: &acme})
	assert.Greater(t, len(f.names()), 2)
	for _, s := range f.plan().Segments {
		assert.Equal(t, 2*s.WeightBytes, s.MemoryBytes)
		assert.Equal(t, [][]string{{"acmec", s.File}}, s.Commands)
	}
}

func TestAnEstimatesFixedPartDoesNotForceTheFinestPlan(t *testing.T) {
	rknn, err := targets.Lookup("rknn")
	require.NoError(t, err)
	f := newFixture(t, "vit_small", rknn.Options(partition.Options{Tile: true}))
	whole := f.plan().Segments[0].WeightBytes
	f.need = func(t *task, _ *command) int64 { return cost.GiB / whole * t.segment.WeightBytes * 11 / 10 }
	summary := f.mustConvert(Options{ToolMemory: cost.GiB})
	assert.Equal(t, 1, summary.Recuts)
	assert.Len(t, summary.Segments, 2)
}

func TestFinishedSegmentsOutliveAPassThatTheTargetGains(t *testing.T) {
	acme := targets.Target{
		Name: "acme", Passes: []onnxio.Pass{passes.RemoveIdentity()},
		Steps: func(s *partition.Segment) []targets.Step { return []targets.Step{{Command: []string{"acmec", s.File}}} },
	}
	f := fixtureOf(t, residualBlocks(t, 6), nil, acme.Options(partition.Options{Segments: 2, Adapt: true}))
	before := f.plan()
	acme.Passes = append(acme.Passes, onnxio.Pass{Name: "gained", Run: func(e *onnxio.Editor) error {
		for _, n := range e.Model().Nodes() {
			e.Replace(n, n.Op, append([]string{e.Insert(n, "Identity", n.Inputs[:1], nil)}, n.Inputs[1:]...), nil)
		}
		return nil
	}})
	f.need = func(t *task, _ *command) int64 {
		if t.segment.Span.FirstNode == before.Segments[0].Span.FirstNode {
			return 1
		}
		return t.segment.MemoryBytes
	}
	summary := f.mustConvert(Options{ToolMemory: f.largest() * 3 / 4, Target: &acme, Jobs: 1})
	assert.Positive(t, summary.Recuts)
	assert.Equal(t, f.names(), f.finished, "none ran twice")
	assert.Equal(t, before.Segments[0], f.plan().Segments[0])
	assert.Equal(t, before.Passes, f.plan().Passes)
}

func TestAFolderWhoseSegmentsNoLongerLieInTheOrderIsCutAfresh(t *testing.T) {
	for _, adapt := range []bool{false, true} {
		f := fixtureOf(t, residualBlocks(t, 6), nil, partition.Options{Segments: 2, Adapt: adapt})
		plan := f.plan()
		plan.Segments[0].Span.LastNode = "named otherwise now"
		require.NoError(t, plan.Update(f.dir, nil))
		f.need = func(t *task, _ *command) int64 {
			if t.segment.Span.LastNode == plan.Segments[0].Span.LastNode {
				return 1
			}
			return t.segment.MemoryBytes
		}
		f.mustConvert(Options{ToolMemory: f.largest() * 3 / 4, Jobs: 1})
		assert.Greater(t, len(f.names()), 2)
		assert.Contains(t, strings.Join(f.notices, "\n"), "cannot be kept")
	}
}
