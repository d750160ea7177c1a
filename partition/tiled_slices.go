package partition

import (
	"cmp"
	"slices"
	"sort"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// sliceSearch looks for the fewest segments when some may run on equal slices of one axis.
type sliceSearch struct {
	tiledProblem
	forcedCuts []int // indexes into cuts
}

func (o *ordering) newSliceSearch(r request) *sliceSearch {
	s := &sliceSearch{tiledProblem: o.tiledProblem(r, false)}
	for i, cut := range s.cuts {
		if o.forced[cut] {
			s.forcedCuts = append(s.forcedCuts, i)
		}
	}
	return s
}

// solveSliced finds a choice in which segments run on equal slices where they must, or returns nil.
// Constants cross cuts only if there is no other way.
func (o *ordering) solveSliced(r request) *choice {
	s := o.newSliceSearch(r)
	if c := s.solve(); c != nil {
		return c
	}
	s.feedConstants = true
	return s.solve()
}

// isFeasibleOnSlices reports whether solveSliced would find a choice.
func (o *ordering) isFeasibleOnSlices(r request) bool {
	s := o.newSliceSearch(r)
	s.feedConstants = true
	if s.mostSegments == 0 && !s.isCuttingAgain() && s.everyStretchCanFit() && s.segmentPerStretch() != nil {
		return true
	}
	return o.solveSliced(r) != nil
}

func (s *sliceSearch) solve() *choice {
	if !s.everyStretchCanFit() {
		return nil
	}
	spans := s.supplyConstants(s.fewestSpans(), s.caps)
	if spans == nil && s.feedConstants {
		spans = s.supplyConstants(s.segmentPerStretch(), s.caps)
	}
	for spans != nil && len(spans) < s.exactCount {
		spans = s.divideOne(spans)
	}
	if spans == nil || !s.allows(len(spans)) {
		return nil
	}
	return s.choiceOf(spans)
}

// everyStretchCanFit rules out most hopeless caps without a search.
func (s *sliceSearch) everyStretchCanFit() bool {
	for i := 1; i < len(s.cuts) && s.ctx.Err() == nil; i++ {
		span := s.between(i-1, i)
		if !s.fits(span) && !slices.ContainsFunc(s.finestSlices(span, s.feedConstants), s.fitsAndIsFed) {
			return false
		}
	}
	return true
}

// fitsAndIsFed reports whether a sliced span fits, and its constants can be supplied.
func (s *sliceSearch) fitsAndIsFed(span timeline.Span) bool {
	return s.fits(span) && !slices.ContainsFunc(span.Fed, func(v ir.ValueID) bool { return !s.canFeed(v) })
}

// segmentPerStretch is the plan of last resort, which takes every cut. It is nil if a stretch does not fit alone.
func (s *sliceSearch) segmentPerStretch() []timeline.Span {
	var spans []timeline.Span
	for i := 1; i < len(s.cuts); i++ {
		span, ok := s.inFewestRuns(s.between(i-1, i))
		if !ok || s.ctx.Err() != nil {
			return nil
		}
		spans = append(spans, span)
	}
	return spans
}

// slicing is a span on equal slices, with the bytes that each of its runs computes again.
type slicing struct {
	span     timeline.Span
	repeated int64
}

func (a slicing) compare(b slicing) int {
	return cmp.Or(
		cmp.Compare(len(a.span.Fed), len(b.span.Fed)),
		cmp.Compare(a.span.Tiling.Runs(), b.span.Tiling.Runs()),
		cmp.Compare(a.repeated, b.repeated))
}

// inFewestRuns gives a span as it is if it fits, and else in the fewest runs that do.
func (s *sliceSearch) inFewestRuns(span timeline.Span) (timeline.Span, bool) {
	if s.fits(span) {
		return span, true
	}
	var fitting []slicing
	for _, proof := range s.prove(span, false, s.feedConstants).Open() {
		runs := proof.PossibleRuns(span.From)
		fewest := sort.Search(len(runs), func(i int) bool { return s.fits(proof.Span(span.From, runs[i])) })
		if fewest == len(runs) {
			continue
		}
		sliced := proof.Span(span.From, runs[fewest])
		if s.fitsAndIsFed(sliced) && hasSlicedInput(s.Part(sliced)) {
			fitting = append(fitting, slicing{sliced, proof.Repeated(span.From)})
		}
	}
	if len(fitting) == 0 {
		return span, false
	}
	return slices.MinFunc(fitting, slicing.compare).span, true
}

// divideOne makes two segments of the longest one that allows it, or returns nil.
func (s *sliceSearch) divideOne(spans []timeline.Span) []timeline.Span {
	longestFirst := slices.Clone(spans)
	slices.SortStableFunc(longestFirst, func(a, b timeline.Span) int { return cmp.Compare(b.To-b.From, a.To-a.From) })
	for _, span := range longestFirst {
		if halves := s.halve(span); halves != nil {
			at := slices.IndexFunc(spans, func(other timeline.Span) bool { return other.From == span.From && other.To == span.To })
			return slices.Replace(spans, at, at+1, halves...)
		}
	}
	return nil
}

// halve cuts a span at the best place where both parts fit and no constant must cross, or returns nil.
func (s *sliceSearch) halve(span timeline.Span) []timeline.Span {
	if len(span.Fed)+len(span.Exports) > 0 || span.From == span.To {
		return nil
	}
	first := sort.SearchInts(s.finestCuts, span.From+1)
	end := sort.SearchInts(s.finestCuts, span.To)
	inside := slices.Clone(s.finestCuts[first:end])
	slices.SortStableFunc(inside, func(a, b int) int { return s.penalty(a).Compare(s.penalty(b)) })
	for _, cut := range inside {
		before, fitsBefore := s.inFewestRuns(timeline.Span{From: span.From, To: cut})
		after, fitsAfter := s.inFewestRuns(timeline.Span{From: cut, To: span.To})
		if fitsBefore && fitsAfter && len(before.Fed)+len(after.Fed) == 0 {
			return []timeline.Span{before, after}
		}
	}
	return nil
}
