package partition

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
)

// choice is a way to cut one ordering into segments.
type choice struct {
	ordering *ordering
	spans    []timeline.Span
	// largest is the memory of the largest segment or, with BalanceCompute, the time of the slowest.
	largest int64
	penalty search.Penalty
}

// autoTolerance is how much larger a largest segment Auto accepts for the sake of coarser cuts.
const autoTolerance = 1.2

// choose finds the best choice over all orderings, or returns nil. It tiles only if nothing else fits.
func (p *planner) choose(r request) *choice {
	best := p.chooseUntiled(r)
	if best == nil && r.tile {
		return p.chooseTiled(r)
	}
	return best
}

func (p *planner) chooseUntiled(r request) *choice {
	switch {
	case r.level != Auto:
		return p.bestAtLevel(levels[r.level], r)
	case r.count == 0:
		return p.bestOf(func(o *ordering) *choice { return o.solve(r) })
	}
	finest := p.bestAtLevel(structure.SafeLevel, r)
	if finest == nil {
		return nil
	}
	for _, level := range []structure.Level{structure.BlockLevel, structure.SublayerLevel} {
		coarser := p.best(func(o *ordering) *choice { return o.solveFrom(level, r) }, (*choice).isBetterThan)
		if coarser != nil && float64(coarser.largest) <= autoTolerance*float64(finest.largest) {
			return coarser
		}
	}
	return finest
}

// bestAtLevel is exact over all orderings, so a finer level never gives a worse plan.
func (p *planner) bestAtLevel(level structure.Level, r request) *choice {
	return p.best(func(o *ordering) *choice { return o.solveAmong(o.cutsAt(level), r) }, (*choice).isBetterThan)
}

// bestOf is for orderings that open finer cuts only where they must: none may win by having had to.
func (p *planner) bestOf(solve func(*ordering) *choice) *choice {
	return p.best(solve, func(c, other *choice) bool { return c.finest() <= other.finest() && c.isBetterThan(other) })
}

// best leaves the first ordering for a later one only if that beats it.
func (p *planner) best(solve func(*ordering) *choice, beats func(c, other *choice) bool) *choice {
	var best *choice
	for _, o := range p.orderings {
		c := solve(o)
		if c != nil && (best == nil || beats(c, best)) {
			best = c
		}
	}
	return best
}

func (c *choice) isBetterThan(other *choice) bool {
	return cmp.Or(
		cmp.Compare(len(c.spans), len(other.spans)),
		cmp.Compare(c.largest, other.largest),
		cmp.Compare(c.penalty.Bytes, other.penalty.Bytes),
		cmp.Compare(c.penalty.Formats, other.penalty.Formats),
	) < 0
}

// finest is the finest level among the cuts that were free to choose.
func (c *choice) finest() structure.Level {
	finest := structure.BlockLevel
	for _, s := range c.spans {
		if !c.ordering.forced[s.From] {
			finest = max(finest, c.ordering.levels[s.From])
		}
	}
	return finest
}

// isFeasible is choose(r) != nil, but quicker.
func (p *planner) isFeasible(r request) bool {
	return slices.ContainsFunc(p.orderings, func(o *ordering) bool { return o.isFeasible(r) }) || r.tile && p.isFeasibleTiled(r)
}
