package partition

import (
	"iter"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
)

// solve finds the best untiled choice, or returns nil.
func (o *ordering) solve(r request) *choice {
	for cuts := range o.cutsToTry(r) {
		problem := o.problem(cuts, r.device)
		var solution *search.Solution
		switch {
		case len(r.caps) > 0 && r.count > 0:
			solution = problem.Each(r.segmentCaps()[:r.count])
		case len(r.caps) > 0:
			solution = problem.Within(r.segmentCaps())
		case r.count > 0:
			solution = problem.Exactly(r.count, r.memory)
		default:
			solution = problem.Fewest(r.memory)
		}
		if solution != nil {
			c := &choice{ordering: o, largest: solution.Largest, penalty: solution.Penalty}
			for i := 1; i < len(solution.Cuts); i++ {
				c.spans = append(c.spans, timeline.Span{From: cuts[solution.Cuts[i-1]], To: cuts[solution.Cuts[i]]})
			}
			c.spans = o.supplyConstants(c.spans, r.limits())
			if c.spans != nil {
				return c
			}
		}
	}
	return nil
}

func (o *ordering) isFeasible(r request) bool {
	if len(r.caps) > 0 || r.count > 0 || len(o.kept) > 0 && r.most == 0 {
		return o.solve(r) != nil
	}
	for cuts := range o.cutsToTry(r) {
		if count := o.problem(cuts, r.device).Count(r.memory); count > 0 && (r.most == 0 || count <= r.most) {
			return true
		}
	}
	return false
}

// segmentCaps are the caps of the segments, none above the common one.
func (r request) segmentCaps() []int64 {
	caps := slices.Clone(r.caps)
	for i := range caps {
		caps[i] = min(caps[i], r.memory)
	}
	return caps
}

// cutsToTry yields ever finer sets of allowed cuts, each with the start and the end. The first that works is used.
func (o *ordering) cutsToTry(r request) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		if r.level != Auto {
			yield(o.cutsAt(levels[r.level]))
			return
		}
		thresholds := []int64{r.memory}
		if len(r.caps) > 0 { // a stretch need not fit the smallest device, unless nothing else works
			thresholds = slices.Compact(slices.Sorted(slices.Values(r.segmentCaps())))
		}
		finest := structure.BlockLevel
		if r.count > 0 || len(r.caps) > 0 || r.most > 0 {
			finest = structure.SafeLevel
		}
		for level := structure.BlockLevel; level <= finest; level++ {
			for _, threshold := range slices.Backward(thresholds) {
				if !yield(o.openOversized(level, limits{threshold, r.device})) {
					return
				}
			}
		}
	}
}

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
	memory, device := caps.memory, caps.device
	cuts := o.cutsAt(level)
	if memory == search.NoCap && device == search.NoCap {
		return cuts
	}
	for level++; level <= structure.SafeLevel; level++ {
		problem := o.problem(cuts, device)
		var opened []int
		for i := range len(cuts) - 1 {
			if need := problem.Cost(i, i+1); need <= memory && need != search.NoCap {
				opened = append(opened, cuts[i])
			} else {
				opened = o.appendCuts(opened, cuts[i], cuts[i+1], level)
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

func (o *ordering) penalty(cut int) search.Penalty {
	return search.Penalty{Bytes: o.crossing[cut], Fineness: int64(o.levels[cut])}
}

type sweepFunc func(from int, meters ...*meter.Meter) iter.Seq[int]

// costs yields the memory of the segments from a stop, as far as a forced cut or the device cap.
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
			meters, onDevice := []*meter.Meter{o.memory, o.device}, device != search.NoCap && !o.isOnHost(first)
			if !onDevice {
				meters = meters[:1]
			}
			next := from + 1
			for end := range sweep(cuts[from], meters...) {
				if end < cuts[next] {
					continue
				}
				if onDevice && deviceBytes(o.device.Usage()) > device ||
					!yield(o.memoryBytes(o.memory.Usage())) || o.forced[end] {
					return
				}
				next++
			}
		}
	}
}
