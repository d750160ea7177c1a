package partition

import (
	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
)

const noCap = search.NoCap

// finest is the finest level that the request can come to.
func (r request) finest() structure.Level {
	if r.level == Auto {
		return structure.SafeLevel
	}
	return levels[r.level]
}

// smallestCap finds the memory cap with which r is feasible and with a byte less is not, if any cap will do.
func (p *planner) smallestCap(r request) (int64, bool) {
	guess := p.worstStretch(r, false).need
	if count := max(r.count, r.most); count > 0 && !r.tile {
		for i, o := range p.orderings {
			cuts := o.cutsAt(r.finest())
			best := o.problem(cuts, r.device).Exactly(min(count, len(cuts)-1), noCap)
			if best != nil && (i == 0 || best.Largest < guess) {
				guess = best.Largest
			}
		}
	}
	return threshold(guess, func(trial int64) bool {
		r.memory = trial
		return p.isFeasible(r)
	})
}

// smallestDeviceCap is smallestCap for the device cap, if there is one.
func (p *planner) smallestDeviceCap(r request) (int64, bool) {
	if p.device == nil {
		return 0, false
	}
	return threshold(p.worstStretch(r, true).need, func(trial int64) bool {
		r.device = trial
		return p.isFeasible(r)
	})
}

// threshold finds a positive cap that fits while the one below does not. A right guess takes two trials.
func threshold(guess int64, fits func(int64) bool) (int64, bool) {
	low := int64(0) // it never fits
	high := max(guess, 1)
	switch {
	case !fits(high):
		if !fits(noCap) {
			return 0, false
		}
		low, high = doubleUntil(high, fits)
	case high == 1 || !fits(high-1):
		return high, true
	default:
		high--
	}
	for high-low > 1 {
		middle := low + (high-low)/2
		if fits(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return high, true
}

// doubleUntil doubles a cap that does not fit until it does, and returns the last two. noCap must fit.
func doubleUntil(tooSmall int64, fits func(int64) bool) (low, high int64) {
	for {
		doubled := tooSmall + min(tooSmall, noCap-tooSmall)
		if doubled == noCap || fits(doubled) {
			return tooSmall, doubled
		}
		tooSmall = doubled
	}
}

// worstStretch finds the costliest stretch that r cannot divide, in the ordering where that is least costly.
func (p *planner) worstStretch(r request, onDevice bool) stretch {
	var best stretch
	for _, o := range p.orderings {
		worst := o.worstStretch(r, onDevice)
		if best.ordering == nil || worst.need < best.need {
			best = worst
		}
	}
	return best
}

func (o *ordering) worstStretch(r request, onDevice bool) stretch {
	level := r.finest()
	if r.tile {
		level = r.finestTiled()
	}
	cuts := o.cutsAt(level)
	worst := stretch{ordering: o, span: timeline.Span{From: 0, To: cuts[1]}}
	for i := range len(cuts) - 1 {
		span := timeline.Span{From: cuts[i], To: cuts[i+1]}
		if o.isExempt(span) || onDevice && o.isOnHost(span) {
			continue
		}
		need := o.need(span, onDevice)
		if r.tile && need > worst.need {
			need = o.thinnestOf(span, r, onDevice).need
		}
		if need > worst.need {
			worst.span = span
			worst.need = need
		}
	}
	return worst
}

// need is what the device cap, or else the memory cap, counts of a span.
func (o *ordering) need(span timeline.Span, onDevice bool) int64 {
	if onDevice {
		return deviceBytes(o.Measure(span, o.device))
	}
	return o.memoryBytes(o.Measure(span, o.memory))
}
