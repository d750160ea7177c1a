package partition

import (
	"iter"
	"slices"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
)

// solve finds the best untiled choice, or returns nil.
func (l *line) solve(r request) *choice {
	for stops := range l.stopsToTry(r) {
		problem := l.problem(stops, r.device)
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
			c := &choice{line: l, largest: solution.Largest, penalty: solution.Penalty}
			for i := 1; i < len(solution.Stops); i++ {
				c.spans = append(c.spans, timeline.Span{From: stops[solution.Stops[i-1]], To: stops[solution.Stops[i]]})
			}
			if len(l.kept) == 0 {
				return c
			}
			// A kept segment may be tiled, and need a constant from a segment that is cut again.
			s := &tiledSearch{line: l, memoryCap: r.memory, deviceCap: r.device}
			if c.spans = s.supplyConstants(c.spans); c.spans != nil {
				return c
			}
		}
	}
	return nil
}

func (l *line) isFeasible(r request) bool {
	if len(r.caps) > 0 || r.count > 0 || len(l.kept) > 0 && r.most == 0 {
		return l.solve(r) != nil
	}
	for stops := range l.stopsToTry(r) {
		if count := l.problem(stops, r.device).Count(r.memory); count > 0 && (r.most == 0 || count <= r.most) {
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

// stopsToTry yields ever finer sets of allowed cuts, each with the start and the end. The first that works is used.
func (l *line) stopsToTry(r request) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		if r.cuts != Auto {
			yield(l.stopsAt(levels[r.cuts]))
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
				if !yield(l.openOversized(level, threshold, r.device)) {
					return
				}
			}
		}
	}
}

func (l *line) stopsAt(level structure.Level) []int {
	return append(l.appendStops(nil, 0, l.Len(), level), l.Len())
}

func (l *line) appendStops(stops []int, from, to int, level structure.Level) []int {
	for cut := from; cut < to; cut++ {
		if cut == from || l.forced[cut] || l.levels[cut] <= level {
			stops = append(stops, cut)
		}
	}
	return stops
}

// openOversized starts from the cuts of a level, and opens finer levels inside the stretches that alone exceed a cap.
func (l *line) openOversized(level structure.Level, memory, device int64) []int {
	stops := l.stopsAt(level)
	if memory == search.NoCap && device == search.NoCap {
		return stops
	}
	for level++; level <= structure.SafeLevel; level++ {
		problem := l.problem(stops, device)
		var opened []int
		for i := range len(stops) - 1 {
			if need := problem.Cost(i, i+1); need <= memory && need != search.NoCap {
				opened = append(opened, stops[i])
			} else {
				opened = l.appendStops(opened, stops[i], stops[i+1], level)
			}
		}
		opened = append(opened, l.Len())
		stops = opened
	}
	return stops
}

func (l *line) problem(stops []int, device int64) *search.Problem {
	problem := &search.Problem{Penalties: make([]search.Penalty, len(stops)), Costs: l.costs(stops, device, l.Sweep)}
	for i, cut := range stops[:len(stops)-1] {
		problem.Penalties[i] = l.penalty(cut)
	}
	if !l.FloorIsExact() {
		problem.Floors = l.costs(stops, device, l.SweepFloor)
	}
	return problem
}

func (l *line) penalty(cut int) search.Penalty {
	return search.Penalty{Bytes: l.crossing[cut], Fineness: int64(l.levels[cut])}
}

type sweepFunc func(from int, meters ...*meter.Meter) iter.Seq[int]

// costs yields the memory of the segments from a stop, as far as a forced cut or the device cap.
func (l *line) costs(stops []int, device int64, sweep sweepFunc) func(int) iter.Seq[int64] {
	return func(from int) iter.Seq[int64] {
		return func(yield func(int64) bool) {
			if l.ctx.Err() != nil {
				return
			}
			if l.kept[stops[from]] != nil {
				yield(0)
				return
			}
			meters, onDevice := []*meter.Meter{l.memory, l.device}, l.isOnDevice(stops[from], device)
			if !onDevice {
				meters = meters[:1]
			}
			next := from + 1
			for end := range sweep(stops[from], meters...) {
				if end < stops[next] {
					continue
				}
				if onDevice && deviceBytes(l.device.Usage()) > device ||
					!yield(l.memoryBytes(l.memory.Usage())) || l.forced[end] {
					return
				}
				next++
			}
		}
	}
}

// isOnDevice reports whether a device cap applies to the segment that starts at a position.
func (l *line) isOnDevice(from int, device int64) bool {
	return device != search.NoCap && !l.isHost(l.Steps[from])
}

func deviceBytes(usage meter.Usage) int64 { return cost.Peak.Bytes(cost.Usage(usage)) }

// memoryBytes is what the cap counts of a segment.
func (p *planner) memoryBytes(usage meter.Usage) int64 {
	return min(max(p.estimate(cost.Usage(usage)), 0), search.NoCap-1)
}
