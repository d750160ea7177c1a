package partition

import (
	"iter"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
)

// solve finds the best untiled choice among the coarsest cuts that have one, or returns nil.
func (o *ordering) solve(r request) *choice {
	if r.level != Auto {
		return o.solveAmong(o.cutsAt(levels[r.level]), r)
	}
	for level := structure.BlockLevel; level <= r.lastStartingLevel(); level++ {
		if c := o.solveFrom(level, r); c != nil {
			return c
		}
	}
	return nil
}

// lastStartingLevel is the finest level that Auto tries throughout. Finer cuts between stretches that fit can only
// help to meet a number of segments.
func (r request) lastStartingLevel() structure.Level {
	if r.count > 0 || len(r.caps) > 0 || r.most > 0 {
		return structure.SafeLevel
	}
	return structure.BlockLevel
}

// solveFrom is solve for the cuts of one level, with finer ones inside the stretches that alone exceed a cap.
func (o *ordering) solveFrom(level structure.Level, r request) *choice {
	thresholds := []int64{r.memory}
	if len(r.caps) > 0 { // a stretch need not fit the smallest device, unless nothing else works
		thresholds = someOf(slices.Compact(slices.Sorted(slices.Values(r.segmentCaps()))))
	}
	var tried []int
	for _, threshold := range slices.Backward(thresholds) {
		cuts := o.openOversized(level, limits{threshold, r.device})
		if slices.Equal(cuts, tried) {
			continue
		}
		tried = cuts
		if c := o.solveAmong(cuts, r); c != nil {
			return c
		}
	}
	return nil
}

// someOf picks a few evenly spaced sizes, the first and the last among them. Each costs a pass over the model.
func someOf(sizes []int64) []int64 {
	const few = 8
	if len(sizes) <= few {
		return sizes
	}
	picked := make([]int64, few)
	for i := range picked {
		picked[i] = sizes[i*(len(sizes)-1)/(few-1)]
	}
	return picked
}

// solveAmong finds the best untiled choice among some cuts, which include the start and the end, or returns nil.
func (o *ordering) solveAmong(cuts []int, r request) *choice {
	problem := o.problem(cuts, r.device)
	solution := r.solve(problem)
	if solution != nil && o.opts.Balance == BalanceCompute && !r.isTrial && !o.isCuttingAgain() {
		solution = balanceCompute(o.Timeline, o.opts, o.isHost, cuts, problem, r.capsOf(len(solution.Cuts)-1))
	}
	if solution == nil {
		return nil
	}
	var spans []timeline.Span
	for i := 1; i < len(solution.Cuts); i++ {
		spans = append(spans, timeline.Span{From: cuts[solution.Cuts[i-1]], To: cuts[solution.Cuts[i]]})
	}
	spans = o.supplyConstants(spans, r.limits()) // a kept segment may be tiled, and need some
	if spans == nil {
		return nil
	}
	return &choice{ordering: o, spans: spans, largest: solution.Largest, penalty: solution.Penalty}
}

func (r request) solve(problem *search.Problem) *search.Solution {
	switch {
	case len(r.caps) > 0 && r.count > 0:
		return problem.Each(r.capsOf(r.count))
	case len(r.caps) > 0:
		return problem.Within(r.segmentCaps())
	case r.count > 0:
		return problem.Exactly(r.count, r.memory)
	}
	return problem.Fewest(r.memory)
}

// isFeasible is solve(r) != nil, but quicker.
func (o *ordering) isFeasible(r request) bool {
	r.isTrial = true
	if len(r.caps) > 0 || r.count > 0 || o.isCuttingAgain() && r.most == 0 {
		return o.solve(r) != nil
	}
	cuts := o.cutsAt(r.finest())
	if r.level == Auto && r.most == 0 {
		cuts = o.openOversized(structure.BlockLevel, r.limits())
	}
	count := o.problem(cuts, r.device).Count(r.memory)
	return count > 0 && (r.most == 0 || count <= r.most)
}

// capsOf gives the memory cap of each of so many segments.
func (r request) capsOf(count int) []int64 {
	if len(r.caps) > 0 {
		return r.segmentCaps()[:count]
	}
	return slices.Repeat([]int64{r.memory}, count)
}

// segmentCaps are the caps of the segments, none above the common one.
func (r request) segmentCaps() []int64 {
	caps := slices.Clone(r.caps)
	for i := range caps {
		caps[i] = min(caps[i], r.memory)
	}
	return caps
}

// cutsAt lists the cuts that a level allows and the forced ones, with the start and the end.
func (o *ordering) cutsAt(level structure.Level) []int {
	return append(o.appendCuts(nil, 0, o.Len(), level), o.Len())
}

func (o *ordering) appendCuts(cuts []int, from, to int, level structure.Level) []int {
	for cut := from; cut < to; cut++ {
		if cut == from || o.forced[cut] || o.levels[cut] <= level {
			cuts = append(cuts, cut)
		}
	}
	return cuts
}

// openOversized starts from the cuts of a level, and opens finer levels inside the stretches that alone exceed a cap.
func (o *ordering) openOversized(level structure.Level, caps limits) []int {
	cuts := o.cutsAt(level)
	if caps.memory == search.NoCap && caps.device == search.NoCap {
		return cuts
	}
	for finer := level + 1; finer <= structure.SafeLevel; finer++ {
		problem := o.problem(cuts, caps.device)
		var opened []int
		for i := range len(cuts) - 1 {
			if need := problem.Cost(i, i+1); need <= caps.memory && need != search.NoCap {
				opened = append(opened, cuts[i])
			} else {
				opened = o.appendCuts(opened, cuts[i], cuts[i+1], finer)
			}
		}
		opened = append(opened, o.Len())
		cuts = opened
	}
	return cuts
}

func (o *ordering) problem(cuts []int, device int64) *search.Problem {
	problem := &search.Problem{Penalties: make([]search.Penalty, len(cuts)), Costs: o.costs(cuts, device, o.Sweep)}
	for i, cut := range cuts[:len(cuts)-1] {
		problem.Penalties[i] = o.penalty(cut)
	}
	if !o.FloorIsExact() {
		problem.Floors = o.costs(cuts, device, o.SweepFloor)
	}
	return problem
}

type sweepFunc func(from int, meters ...*meter.Meter) iter.Seq[int]

// costs yields the memory of the segments from a cut, as far as a forced cut or the device cap.
func (o *ordering) costs(cuts []int, device int64, sweep sweepFunc) func(int) iter.Seq[int64] {
	return func(from int) iter.Seq[int64] {
		return func(yield func(int64) bool) {
			if o.ctx.Err() != nil {
				return
			}
			first := timeline.Span{From: cuts[from], To: cuts[from+1]}
			if o.isExempt(first) {
				yield(0)
				return
			}
			meters := []*meter.Meter{o.memory}
			onDevice := device != search.NoCap && !o.isOnHost(first)
			if onDevice {
				meters = append(meters, o.device)
			}
			next := from + 1
			for end := range sweep(cuts[from], meters...) {
				if end < cuts[next] {
					continue
				}
				if onDevice && deviceBytes(o.device.Usage()) > device {
					return
				}
				wantsMore := yield(o.memoryBytes(o.memory.Usage()))
				if !wantsMore || o.forced[end] {
					return
				}
				next++
			}
		}
	}
}
