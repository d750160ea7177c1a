package partition

import (
	"cmp"
	"slices"
	"sort"

	"github.com/onnxcut/onnxcut/internal/analysis/tile"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// tiledSearch looks for the fewest segments when some may be tiled. It goes from the end of the line to the start,
// because what can be sliced is decided by a segment's outputs.
type tiledSearch struct {
	*ordering
	caps          limits
	feedConstants bool
	cuts          []int
	forcedCuts    []int // indexes into cuts
}

// chooseTiled finds the best choice with tiled segments over all orderings, or returns nil.
func (p *planner) chooseTiled(r request) *choice {
	return p.bestOf(func(o *ordering) *choice { return o.solveTiled(r) })
}

// isFeasibleTiled is chooseTiled(r) != nil, but quicker.
func (p *planner) isFeasibleTiled(r request) bool {
	return slices.ContainsFunc(p.orderings, func(o *ordering) bool { return o.solveTiled(r) != nil })
}

// solveTiled finds a choice in which segments are tiled where they must be, or returns nil.
// Constants cross cuts only if there is no other way.
func (o *ordering) solveTiled(r request) *choice {
	s := &tiledSearch{ordering: o, caps: limits{slices.Min(append(r.segmentCaps(), r.memory)), r.device}}
	s.cuts = o.cutsAt(min(r.finest(), levels[Safe])) // tiling never cuts inside a fused unit
	finest := s.cuts
	if r.level == Auto {
		s.cuts = o.openOversized(levels[Block], s.caps)
	}
	for i, cut := range s.cuts {
		if o.forced[cut] {
			s.forcedCuts = append(s.forcedCuts, i)
		}
	}
	most := cmp.Or(r.count, len(r.caps), r.most)
	for _, s.feedConstants = range []bool{false, true} {
		if !s.everyStretchCanFit() {
			continue
		}
		spans := s.supplyConstants(s.fewestSpans(), s.caps)
		for spans != nil && len(spans) < r.count {
			spans = s.divideOne(spans, finest)
		}
		if spans != nil && (most == 0 || len(spans) <= most) {
			return s.choiceOf(spans)
		}
	}
	return nil
}

func (s *tiledSearch) choiceOf(spans []timeline.Span) *choice {
	c := &choice{ordering: s.ordering, spans: spans}
	for _, span := range spans {
		c.penalty = c.penalty.Plus(s.penalty(span.From))
		if !s.isExempt(span) {
			c.largest = max(c.largest, s.memoryBytes(s.memory.Part(s.Part(span))))
		}
	}
	return c
}

func (o *ordering) prove(to int, feedConstants bool) *tile.Prover {
	if o.tiler == nil {
		o.tiler = tile.New(o.Timeline)
	}
	return o.tiler.Prove(to, feedConstants)
}

// finestTilings gives the span in as many runs as it can have, for each way to slice it.
func (o *ordering) finestTilings(span timeline.Span, feedConstants bool) []timeline.Span {
	prover := o.prove(span.To, feedConstants)
	prover.BackTo(span.From)
	var spans []timeline.Span
	for _, proof := range prover.Open() {
		spans = append(spans, proof.Span(span.From, proof.MostRuns(span.From)))
	}
	return spans
}

func (s *tiledSearch) fits(span timeline.Span) bool { return s.ordering.fits(span, s.caps) }

// everyStretchCanFit rules out most hopeless caps without a search.
func (s *tiledSearch) everyStretchCanFit() bool {
	for i := 1; i < len(s.cuts) && s.ctx.Err() == nil; i++ {
		span := timeline.Span{From: s.cuts[i-1], To: s.cuts[i]}
		if !s.fits(span) && !slices.ContainsFunc(s.finestTilings(span, s.feedConstants), s.fits) {
			return false
		}
	}
	return true
}

// settle gives the steps from one cut to another untiled if they fit, and else in the fewest runs that do.
func (s *tiledSearch) settle(from, to int) (best timeline.Span, ok bool) {
	if span := (timeline.Span{From: from, To: to}); s.fits(span) {
		return span, true
	}
	prover := s.prove(to, s.feedConstants)
	prover.BackTo(from)
	var leastRepeated int64
	for _, proof := range prover.Open() {
		runs := tile.Divisors(proof.MostRuns(from))
		fewest := sort.Search(len(runs), func(i int) bool { return s.fits(proof.Span(from, runs[i])) })
		if fewest == len(runs) {
			continue
		}
		span := proof.Span(from, runs[fewest])
		if s.hasSlicedInput(span) && (!ok || cmp.Or(cmp.Compare(len(span.Fed), len(best.Fed)),
			cmp.Compare(span.Tiling.Runs, best.Tiling.Runs), cmp.Compare(proof.Repeated(from), leastRepeated)) < 0) {
			best, leastRepeated, ok = span, proof.Repeated(from), true
		}
	}
	return best, ok
}

func (s *tiledSearch) hasSlicedInput(span timeline.Span) bool {
	return slices.ContainsFunc(s.Part(span).Inputs, func(v ir.ValueID) bool {
		_, sliced := span.Tiling.SlicedAlong(v)
		return sliced
	})
}

// divideOne makes two segments of the longest one that allows it, or returns nil.
func (s *tiledSearch) divideOne(spans []timeline.Span, cuts []int) []timeline.Span {
	longestFirst := slices.SortedStableFunc(slices.Values(spans), func(a, b timeline.Span) int { return (b.To - b.From) - (a.To - a.From) })
	for _, span := range longestFirst {
		if len(span.Fed)+len(span.Exports) > 0 || span.From == span.To {
			continue
		}
		inside := slices.Clone(cuts[sort.SearchInts(cuts, span.From+1):sort.SearchInts(cuts, span.To)])
		slices.SortStableFunc(inside, func(a, b int) int { return s.penalty(a).Compare(s.penalty(b)) })
		for _, cut := range inside {
			before, fitsBefore := s.settle(span.From, cut)
			after, fitsAfter := s.settle(cut, span.To)
			if fitsBefore && fitsAfter && len(before.Fed)+len(after.Fed) == 0 {
				at := slices.IndexFunc(spans, func(other timeline.Span) bool { return other.From == span.From && other.To == span.To })
				return slices.Replace(spans, at, at+1, before, after)
			}
		}
	}
	return nil
}
