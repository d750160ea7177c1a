package partition

import (
	"context"
	"slices"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/divide"
	"github.com/onnxcut/onnxcut/internal/plan/demand"
	"github.com/onnxcut/onnxcut/internal/plan/solve"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

// Weights are divided only if no plan fits without that, and then ever more finely until one does. The sizes that are
// tried do not depend on MaxMemory, so that the smallest cap in a refusal stays exact.
const (
	maxDivisions = 12
	// Each division has parts of at most this share of the largest part of the one before.
	finerShare = 0.7
	// A weight stands in the way if it takes at least one part in this many of a segment's memory.
	blockingShare = 4
)

// adapt is the first step of Split. It rewrites the model, and divides the weights that keep it from fitting.
func adapt(ctx context.Context, m *onnxio.Model, opts Options) (*onnxio.Model, error) {
	m, err := rewriteForCuts(ctx, m, opts)
	if err != nil || !opts.mayDivide() {
		return m, err
	}
	memory := opts.MaxMemory
	if len(opts.SegmentCaps) > 0 {
		memory = slices.Min(opts.SegmentCaps)
	}
	if weight := largestLayer(m); !opts.blocksDevice(weight) && (memory == 0 || !opts.blocksMemory(weight, memory)) {
		return m, nil
	}
	return divideUntil(ctx, m, opts, func(s *solve.Solver) bool { return s.IsFeasible(opts.goal()) })
}

// rewriteForCuts is Rewrite. If Options.CutsFrom names tensors that are missing after it, it also divides the weights as
// the other plan did, since those cuts may lie among the parts.
func rewriteForCuts(ctx context.Context, m *onnxio.Model, opts Options) (*onnxio.Model, error) {
	m, err := Rewrite(ctx, m, opts)
	if err != nil || !opts.mayDivide() {
		return m, err
	}
	for _, outline := range opts.CutsFrom {
		if _, missing := demand.Lookup(model.Of(m), outline.Outputs); len(missing) > 0 {
			return passes.Replay(m, slices.DeleteFunc(slices.Clone(outline.passes), func(done AppliedPass) bool {
				return done.Name != passes.DivideWeights(0).Name || hasRun(m, done.Name, done.Arguments)
			}))
		}
	}
	return m, nil
}

// mayDivide spares the model that kept segments were cut from.
func (o Options) mayDivide() bool { return o.Adapt && len(o.Keep) == 0 }

// divideUntil returns the coarsest division of whole that fits, or else the one with the smallest cap.
func divideUntil(ctx context.Context, whole *onnxio.Model, opts Options, fits func(*solve.Solver) bool) (*onnxio.Model, error) {
	best, bestCap := whole, int64(search.NoCap)
	m, weight := whole, largestLayer(whole)
	uncapped := opts.goal()
	uncapped.Caps[solve.Memory] = search.NoCap
	uncapped.SegmentCaps = nil
	for range maxDivisions {
		smallest := int64(search.NoCap)
		if _, solver, err := prepare(ctx, m, opts); err == nil { // else Split reports it
			if fits(solver) {
				return m, nil
			}
			if found, ok := solver.SmallestCap(uncapped, solve.Memory); ok {
				smallest = found
			}
		}
		if smallest < bestCap {
			best, bestCap = m, smallest
		}
		// The cuts of another plan may lie among the parts of a weight, and are not found until it is divided alike.
		mayHelp := opts.blocksMemory(weight, smallest) || opts.blocksDevice(weight) || smallest == search.NoCap && len(opts.CutsFrom) > 0
		part := int64(finerShare * float64(weight))
		if !mayHelp || part == 0 || ctx.Err() != nil {
			break
		}
		var err error
		if m, err = whole.Apply(passes.DivideWeights(part)); err != nil {
			return nil, err
		}
		before := weight
		weight = largestLayer(m)
		if weight >= before {
			break
		}
	}
	return best, ctx.Err()
}

// largestLayer is the size of the largest weight that can be divided, or 0.
func largestLayer(m *onnxio.Model) (largest int64) {
	divide.Count(rewrite.Reader(model.Of(m)), func(layer divide.Size) int64 {
		largest = max(largest, layer.Bytes)
		return layer.Columns
	})
	return largest
}

// blocksMemory reports whether a weight counts for much in a segment of the given memory, beyond a tool's own overhead.
func (o Options) blocksMemory(weight, memory int64) bool {
	estimate := o.estimate()
	overhead := estimate(cost.Usage{})
	return estimate(cost.Usage{Weights: weight, LargestWeight: weight})-overhead >= (memory-overhead)/blockingShare
}

func (o Options) blocksDevice(weight int64) bool {
	return o.MaxDeviceMemory > 0 && weight >= o.MaxDeviceMemory/blockingShare
}
