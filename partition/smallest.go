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
			if best := o.problem(cuts, r.device).Exactly(min(count, len(cuts)-1), noCap); best != nil && (i == 0 || best.Largest < guess) {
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
	low, high := int64(0), max(guess, 1) // low never fits
	switch {
	case !fits(high):
		if !fits(noCap) {
			return 0, false
		}
		for ok := false; !ok; ok = high == noCap || fits(high) {
			low, high = high, high+min(high, noCap-high)
		}
	case high == 1 || !fits(high-1):
		return high, true
	default:
		high--
	}
	for high-low > 1 {
		if middle := low + (high-low)/2; fits(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return high, true
}

// worstStretch finds the costliest stretch that r cannot divide, in the line where that is least costly.
func (p *planner) worstStretch(r request, onDevice bool) stretch {
	var best stretch
	for _, o := range p.orderings {
		if worst := o.worstStretch(r, onDevice); best.ordering == nil || worst.need < best.need {
			best = worst
		}
	}
	return best
}

func (o *ordering) worstStretch(r request, onDevice bool) stretch {
	level := r.finest()
	if r.tile {
		level = min(level, structure.SafeLevel)
	}
	cuts := o.cutsAt(level)
	worst := stretch{ordering: o, span: timeline.Span{From: 0, To: cuts[1]}}
	measure := func(span timeline.Span) int64 {
		if onDevice {
			return deviceBytes(o.device.Part(o.Part(span)))
		}
		return o.memoryBytes(o.memory.Part(o.Part(span)))
	}
	for i := range len(cuts) - 1 {
		span := timeline.Span{From: cuts[i], To: cuts[i+1]}
		if o.isExempt(span) || onDevice && o.isOnHost(span) {
			continue
		}
		need := measure(span)
		if r.tile && need > worst.need {
			for _, finest := range o.finestTilings(span, true) {
				need = min(need, measure(finest))
			}
		}
		if need > worst.need {
			worst.span, worst.need = span, need
		}
	}
	return worst
}
