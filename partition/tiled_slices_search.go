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

// In this file, from, to and the like are indexes into the search's cuts.

// remainder is the best known way to cut what lies between a cut and the end of the model.
type remainder struct {
	from  int
	rest  *remainder // what follows its first segment; nil at the end of the model
	score sliceScore
}

// sliceScore ranks remainders with equally many segments. The lower, the better.
type sliceScore struct {
	repeated   float64 // bytes that every run computes again
	penalty    search.Penalty
	tiledSteps int
}

func (a sliceScore) plus(b sliceScore) sliceScore {
	return sliceScore{a.repeated + b.repeated, a.penalty.Plus(b.penalty), a.tiledSteps + b.tiledSteps}
}

func (a sliceScore) isBetterThan(b sliceScore) bool {
	return cmp.Or(cmp.Compare(a.repeated, b.repeated), a.penalty.Compare(b.penalty), cmp.Compare(a.tiledSteps, b.tiledSteps)) < 0
}

// fewestSpans searches breadth first, from the end: each round puts one more segment before the remainders so far.
// It returns nil if no round gets to the start.
func (s *sliceSearch) fewestSpans() []timeline.Span {
	remainders := []*remainder{{from: len(s.cuts) - 1}}
	for len(remainders) > 0 && remainders[0].from > 0 && s.ctx.Err() == nil {
		remainders = s.oneSegmentLonger(remainders)
	}
	if len(remainders) == 0 || remainders[0].from > 0 {
		return nil
	}
	var spans []timeline.Span
	for r := remainders[0]; r.rest != nil; r = r.rest {
		span, ok := s.inFewestRuns(s.between(r.from, r.rest.from))
		if !ok {
			return nil
		}
		spans = append(spans, span)
	}
	return spans
}

// oneSegmentLonger takes remainders in the order of their starts, and returns those that start earlier than any of
// them with one more segment. It keeps the longest few: as many as a transformer block has cuts, and fewer in a huge graph.
func (s *sliceSearch) oneSegmentLonger(remainders []*remainder) []*remainder {
	best := map[int]*remainder{}
	latest := remainders[0].from - 1
	for _, rest := range remainders {
		for _, first := range s.startsFor(rest.from, latest) {
			longer := &remainder{from: first.from, rest: rest, score: first.score.plus(rest.score)}
			if best[first.from] == nil || longer.score.isBetterThan(best[first.from].score) {
				best[first.from] = longer
			}
		}
	}
	breadth := min(max((1<<19)/s.Len(), 2), 64)
	var kept []*remainder
	for _, from := range slices.Sorted(maps.Keys(best)) {
		if len(kept) < breadth && s.canFit(s.between(from, best[from].rest.from)) {
			kept = append(kept, best[from])
		}
	}
	return kept
}

// canFit checks a span that startsFor gave only because a longer one fits.
func (s *sliceSearch) canFit(span timeline.Span) bool {
	return s.fits(span) || slices.ContainsFunc(s.finestSlices(span, s.feedConstants), func(sliced timeline.Span) bool {
		return s.fits(sliced) && hasSlicedInput(s.Part(sliced))
	})
}

// scoredStart is a cut at which a segment may start, with the segment's score.
type scoredStart struct {
	from  int
	score sliceScore
}

// startsFor lists the cuts, up to latest, from which a segment that ends at the cut to should fit.
func (s *sliceSearch) startsFor(to, latest int) []scoredStart {
	earliest := s.forcedCuts[sort.SearchInts(s.forcedCuts, to)-1] // no segment spans a forced cut
	if latest < earliest {
		return nil
	}
	fitting := search.Gallop(latest+1-earliest, func(back int) bool { return s.fits(s.between(latest+1-back, to)) })
	firstUntiled := latest + 1 - fitting
	var starts []scoredStart
	for from := firstUntiled; from <= latest; from++ {
		starts = append(starts, scoredStart{from, sliceScore{penalty: s.penalty(s.cuts[from])}})
	}
	if firstUntiled == earliest {
		return starts
	}
	for _, proof := range s.proofsBack(to, firstUntiled-1, earliest) {
		proved := max(firstUntiled-sort.SearchInts(s.cuts, proof.From()), 0)
		fitting := search.Gallop(proved, func(back int) bool { return s.finestFits(proof, firstUntiled-back) })
		for from := firstUntiled - fitting; from < firstUntiled; from++ {
			cut := s.cuts[from]
			score := sliceScore{repeated: float64(proof.Repeated(cut)), penalty: s.penalty(cut), tiledSteps: s.cuts[to] - cut}
			starts = append(starts, scoredStart{from, score})
		}
	}
	return starts
}

// proofsBack proves slices from the cut to back to the cut from, and then twice as far each time, until the cut
// earliest or until even the thinnest slices no longer fit.
func (s *sliceSearch) proofsBack(to, from, earliest int) []*tile.Proof {
	prover := s.tilerFor(false).Prove(s.cuts[to], s.feedConstants)
	for {
		prover.BackTo(s.cuts[from])
		if from == earliest {
			break
		}
		prover.Close(func(proof *tile.Proof) bool { return !s.finestFits(proof, from) })
		if len(prover.Open()) == 0 {
			break
		}
		from = max(earliest, from-(to-from))
	}
	return prover.All()
}

func (s *sliceSearch) finestFits(proof *tile.Proof, from int) bool {
	cut := s.cuts[from]
	return s.fits(proof.Span(cut, proof.MostRuns(cut)))
}
