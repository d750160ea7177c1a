package partition

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/tile"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
)

// leg is the first segment of the best known way from a stop to the end.
type leg struct {
	stop  int
	span  timeline.Span
	next  *leg
	score tiledScore
}

// tiledScore ranks ways with equally many segments.
type tiledScore struct {
	repeated   float64 // bytes that every run computes again
	penalty    search.Penalty
	tiledSteps int
}

func (a tiledScore) plus(b tiledScore) tiledScore {
	return tiledScore{a.repeated + b.repeated, a.penalty.Plus(b.penalty), a.tiledSteps + b.tiledSteps}
}

func (a tiledScore) isBetterThan(b tiledScore) bool {
	return cmp.Or(cmp.Compare(a.repeated, b.repeated), a.penalty.Compare(b.penalty), cmp.Compare(a.tiledSteps, b.tiledSteps)) < 0
}

// fewestSpans searches breadth first. Of the cuts that each further segment reaches, it goes on from the furthest
// few: as many as a transformer block has, and fewer in a huge graph.
func (s *tiledSearch) fewestSpans() []timeline.Span {
	breadth := min(max((1<<19)/s.Len(), 2), 64)
	frontier := []*leg{{stop: len(s.cuts) - 1}}
	for len(frontier) > 0 && frontier[0].stop > 0 && s.ctx.Err() == nil {
		reached := map[int]*leg{}
		for _, rest := range frontier {
			s.offerStarts(frontier[0].stop-1, rest.stop, func(from int, score tiledScore) {
				if score = score.plus(rest.score); reached[from] == nil || score.isBetterThan(reached[from].score) {
					reached[from] = &leg{from, timeline.Span{From: s.cuts[from], To: s.cuts[rest.stop]}, rest, score}
				}
			})
		}
		frontier = nil
		for _, from := range slices.Sorted(maps.Keys(reached)) {
			if candidate := reached[from]; len(frontier) < breadth && s.isSound(candidate) {
				frontier = append(frontier, candidate)
			}
		}
	}
	if len(frontier) == 0 || frontier[0].stop > 0 {
		return nil
	}
	var spans []timeline.Span
	for way := frontier[0]; way.next != nil; way = way.next {
		span, ok := s.settle(way.span.From, way.span.To)
		if !ok {
			return nil
		}
		spans = append(spans, span)
	}
	return spans
}

// isSound checks a leg that was offered because a longer one fits.
func (s *tiledSearch) isSound(way *leg) bool {
	return s.fits(way.span) || slices.ContainsFunc(s.finestTilings(way.span, s.feedConstants), func(span timeline.Span) bool {
		return s.fits(span) && s.hasSlicedInput(span)
	})
}

// offerStarts calls offer for the cuts up to latest from which a segment that ends at the stop to should fit.
func (s *tiledSearch) offerStarts(latest, to int, offer func(from int, score tiledScore)) {
	end, earliest := s.cuts[to], s.lastForcedBefore(to)
	if latest < earliest {
		return
	}
	untiled := latest + 1 - search.Gallop(latest+1-earliest, func(back int) bool {
		return s.fits(timeline.Span{From: s.cuts[latest+1-back], To: end})
	})
	for from := untiled; from <= latest; from++ {
		offer(from, tiledScore{penalty: s.penalty(s.cuts[from])})
	}
	if untiled == earliest {
		return
	}
	fitsFrom := func(proof *tile.Proof, from int) bool { return s.fits(proof.Span(from, proof.MostRuns(from))) }
	prover := s.prove(end, s.feedConstants)
	for from := untiled - 1; prover.BackTo(s.cuts[from]) && from > earliest &&
		prover.Close(func(proof *tile.Proof) bool { return !fitsFrom(proof, s.cuts[from]) }); {
		from = max(earliest, from-(to-from))
	}
	for _, proof := range prover.All() {
		proved := max(untiled-sort.SearchInts(s.cuts, proof.From()), 0)
		first := untiled - search.Gallop(proved, func(back int) bool { return fitsFrom(proof, s.cuts[untiled-back]) })
		for from := first; from < untiled; from++ {
			cut := s.cuts[from]
			offer(from, tiledScore{float64(proof.Repeated(cut)), s.penalty(cut), end - cut})
		}
	}
}

// lastForcedBefore is the stop before to that no segment may span.
func (s *tiledSearch) lastForcedBefore(to int) int {
	return s.forcedCuts[sort.SearchInts(s.forcedCuts, to)-1]
}
