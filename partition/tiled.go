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
	*line
	memoryCap, deviceCap int64
	feedConstants        bool
	stops                []int
	forcedStops          []int // indexes into stops
}

// solveTiled finds a choice in which segments are tiled where they must be, or returns nil.
// Constants cross cuts only if there is no other way.
func (l *line) solveTiled(r request) *choice {
	s := &tiledSearch{line: l, memoryCap: slices.Min(append(r.segmentCaps(), r.memory)), deviceCap: r.device}
	s.stops = l.stopsAt(min(r.finest(), levels[Safe])) // tiling never cuts inside a fused unit
	finest := s.stops
	if r.cuts == Auto {
		s.stops = l.openOversized(levels[Block], s.memoryCap, s.deviceCap)
	}
	for i, cut := range s.stops {
		if l.forced[cut] {
			s.forcedStops = append(s.forcedStops, i)
		}
	}
	most := cmp.Or(r.count, len(r.caps), r.most)
	for _, s.feedConstants = range []bool{false, true} {
		if !s.everyStretchCanFit() {
			continue
		}
		spans := s.supplyConstants(s.fewestSpans())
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
	c := &choice{line: s.line, spans: spans}
	for _, span := range spans {
		c.penalty = c.penalty.Plus(s.penalty(span.From))
		if s.kept[span.From] == nil {
			c.largest = max(c.largest, s.memoryBytes(s.memory.Part(s.Part(span))))
		}
	}
	return c
}

func (l *line) prove(to int, feedConstants bool) *tile.Prover {
	if l.tiler == nil {
		l.tiler = tile.New(l.Timeline)
	}
	return l.tiler.Prove(to, feedConstants)
}

// finestTilings gives the span in as many runs as it can have, for each way to slice it.
func (l *line) finestTilings(span timeline.Span, feedConstants bool) []timeline.Span {
	prover := l.prove(span.To, feedConstants)
	prover.BackTo(span.From)
	var spans []timeline.Span
	for _, proof := range prover.Open() {
		spans = append(spans, proof.Span(span.From, proof.MostRuns(span.From)))
	}
	return spans
}

func (s *tiledSearch) fits(span timeline.Span) bool {
	if s.kept[span.From] != nil && span.From < span.To {
		return true
	}
	part := s.Part(span)
	return s.memoryBytes(s.memory.Part(part)) <= s.memoryCap &&
		(span.From == span.To || !s.isOnDevice(span.From, s.deviceCap) || deviceBytes(s.device.Part(part)) <= s.deviceCap)
}

// everyStretchCanFit rules out most hopeless caps without a search.
func (s *tiledSearch) everyStretchCanFit() bool {
	for i := 1; i < len(s.stops) && s.ctx.Err() == nil; i++ {
		span := timeline.Span{From: s.stops[i-1], To: s.stops[i]}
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
func (s *tiledSearch) divideOne(spans []timeline.Span, stops []int) []timeline.Span {
	longestFirst := slices.SortedStableFunc(slices.Values(spans), func(a, b timeline.Span) int { return (b.To - b.From) - (a.To - a.From) })
	for _, span := range longestFirst {
		if len(span.Fed)+len(span.Exports) > 0 || span.From == span.To {
			continue
		}
		cuts := slices.Clone(stops[sort.SearchInts(stops, span.From+1):sort.SearchInts(stops, span.To)])
		slices.SortStableFunc(cuts, func(a, b int) int { return s.penalty(a).Compare(s.penalty(b)) })
		for _, cut := range cuts {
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
