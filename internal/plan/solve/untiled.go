package solve

import (
	"iter"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/plan/row"
)

// solveRow finds the best untiled choice among the coarsest cuts that have one, or returns nil.
func (s *Solver) solveRow(r *row.Row, g Goal) *Choice {
	if !g.Auto {
		return s.solveAmong(r, r.CutsAt(g.Level), g)
	}
	// Finer cuts between stretches that fit can only help to meet a number of segments.
	isCounted := g.Count > 0 || g.Most > 0 || len(g.SegmentCaps) > 0
	c := s.solveFrom(r, structure.BlockLevel, g)
	for level := structure.SublayerLevel; c == nil && isCounted && level <= g.Level; level++ {
		c = s.solveFrom(r, level, g)
	}
	return c
}

// solveFrom takes the cuts of one level, with finer ones inside the stretches that alone exceed a cap.
func (s *Solver) solveFrom(r *row.Row, level structure.Level, g Goal) *Choice {
	thresholds := []int64{g.Caps[Memory]}
	if len(g.SegmentCaps) > 0 { // a stretch need not fit the smallest device, unless nothing else works
		thresholds = someOf(slices.Compact(slices.Sorted(slices.Values(g.EachCap()))))
	}
	var tried []int
	for _, threshold := range slices.Backward(thresholds) {
		cuts := s.openOversized(r, level, Limits{threshold, g.Caps[Device]})
		if slices.Equal(cuts, tried) {
			continue
		}
		tried = cuts
		if c := s.solveAmong(r, cuts, g); c != nil {
			return c
		}
	}
	return nil
}

// someOf picks a few evenly spaced sizes, the first and the last among them. Each costs a pass over the model.
func someOf(sizes []int64) []int64 {
	picked := make([]int64, min(len(sizes), 8))
	for i := range picked {
		picked[i] = sizes[i*(len(sizes)-1)/max(len(picked)-1, 1)]
	}
	return picked
}

// solveAmong finds the best untiled choice among some cuts, which include the start and the end, or returns nil.
func (s *Solver) solveAmong(r *row.Row, cuts []int, g Goal) *Choice {
	problem := s.problem(r, cuts, g.Caps[Device])
	if g.Chips != nil && g.Caps == (Limits{search.NoCap, search.NoCap}) && len(g.SegmentCaps) == 0 {
		problem.Costs, problem.Floors = s.noCosts(r, cuts), nil
	}
	var solution *search.Solution
	switch caps := g.EachCap(); {
	case len(caps) > 0 && g.Count > 0:
		solution = problem.Each(caps[:g.Count])
	case len(caps) > 0:
		solution = problem.Within(caps)
	case g.Count > 0:
		solution = problem.Exactly(g.Count, g.Caps[Memory])
	default:
		solution = problem.Fewest(g.Caps[Memory])
	}
	if solution != nil && g.Chips != nil {
		caps := slices.Repeat([]int64{g.Caps[Memory]}, len(solution.Cuts)-1)
		copy(caps, g.EachCap())
		solution = problem.Quickest(caps, g.Chips.timing(r, cuts))
	}
	if solution == nil {
		return nil
	}
	var spans []timeline.Span
	for i := 1; i < len(solution.Cuts); i++ {
		spans = append(spans, timeline.Span{From: cuts[solution.Cuts[i-1]], To: cuts[solution.Cuts[i]]})
	}
	spans = s.supplyConstants(r, spans, g.Caps) // a kept segment may be tiled, and need some
	if spans == nil {
		return nil
	}
	return &Choice{Row: r, Spans: spans, Largest: solution.Largest, Penalty: solution.Penalty}
}

// isFeasibleUntiled is solveRow(r, g) != nil, but quicker.
func (s *Solver) isFeasibleUntiled(r *row.Row, g Goal) bool {
	if len(g.SegmentCaps) > 0 || g.Count > 0 || len(r.Rules.Keep) > 0 && g.Most == 0 {
		return s.solveRow(r, g) != nil
	}
	cuts := r.CutsAt(g.Level)
	if g.Auto && g.Most == 0 {
		cuts = s.openOversized(r, structure.BlockLevel, g.Caps)
	}
	count := s.problem(r, cuts, g.Caps[Device]).Count(g.Caps[Memory])
	return count > 0 && (g.Most == 0 || count <= g.Most)
}

// openOversized starts from the cuts of a level, and opens finer levels inside the stretches that alone exceed a cap.
func (s *Solver) openOversized(r *row.Row, level structure.Level, caps Limits) []int {
	cuts := r.CutsAt(level)
	if caps == (Limits{search.NoCap, search.NoCap}) {
		return cuts
	}
	for finer := level + 1; finer <= structure.SafeLevel; finer++ {
		problem := s.problem(r, cuts, caps[Device])
		var opened []int
		for i := range len(cuts) - 1 {
			if need := problem.Cost(i, i+1); need <= caps[Memory] && need != search.NoCap {
				opened = append(opened, cuts[i])
			} else {
				opened = r.AppendCuts(opened, cuts[i], cuts[i+1], finer)
			}
		}
		opened = append(opened, r.Len())
		cuts = opened
	}
	return cuts
}

// problem puts some cuts of a row in the terms of package search.
func (s *Solver) problem(r *row.Row, cuts []int, device int64) *search.Problem {
	problem := &search.Problem{Penalties: make([]search.Penalty, len(cuts)), Costs: s.costs(r, cuts, device, r.Timeline.Sweep)}
	for i, cut := range cuts[:len(cuts)-1] {
		problem.Penalties[i] = r.Penalty(cut)
	}
	if !r.Timeline.FloorIsExact() {
		problem.Floors = s.costs(r, cuts, device, r.Timeline.SweepFloor)
	}
	return problem
}

// noCosts is costs where memory decides nothing, and so need not be measured.
func (s *Solver) noCosts(r *row.Row, cuts []int) func(int) iter.Seq[int64] {
	return func(from int) iter.Seq[int64] {
		return func(yield func(int64) bool) {
			for _, cut := range cuts[from+1:] {
				if s.stopped() || !yield(0) || r.Cuts[cut].Forced {
					return
				}
			}
		}
	}
}

// costs yields the memory of the segments from a cut, as far as a forced cut or the device cap.
func (s *Solver) costs(r *row.Row, cuts []int, device int64, sweep func(int, ...*meter.Meter) iter.Seq[int]) func(int) iter.Seq[int64] {
	return func(from int) iter.Seq[int64] {
		return func(yield func(int64) bool) {
			if s.stopped() {
				return
			}
			first := timeline.Span{From: cuts[from], To: cuts[from+1]}
			if r.IsExempt(first) {
				yield(0)
				return
			}
			meters := s.Meters.ByCap[:1]
			onDevice := device != search.NoCap && !r.IsHostWork(first)
			if onDevice {
				meters = s.Meters.ByCap[:]
			}
			next := from + 1
			for end := range sweep(cuts[from], meters...) {
				if end < cuts[next] {
					continue
				}
				if onDevice && s.Meters.Count(Device, meters[Device].Usage()) > device {
					return
				}
				wantsMore := yield(s.Meters.Count(Memory, meters[Memory].Usage()))
				if !wantsMore || r.Cuts[end].Forced {
					return
				}
				next++
			}
		}
	}
}
