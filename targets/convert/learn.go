package convert

import (
	"cmp"
	"math"
	"slices"
)

// This file turns what the tool took into a cap on the estimates.
//
// A tool that is stopped shows only that it needs more, so the cap comes down by the margin until a segment fits.
// A tool that finishes shows its true need, and the cap goes back up as far as that allows. So the steps down cost
// one small segment, not a whole plan of them.

const (
	// margin is how much more than was seen a stopped tool is taken to need.
	margin = 1.25
	// noCap is beyond any estimate, and still safe to add to.
	noCap = math.MaxInt64 / 4
)

// historyFile arrives in the folder with each new cut, and leaves with the next split.
const historyFile = "convert-history.json"

// history says why a folder was cut again.
type history struct {
	Command   []string   `json:"command,omitempty"` // none for the target's
	Limit     int64      `json:"tool_memory_bytes"`
	Overflows []overflow `json:"overflows"`
}

// overflow is a run that took too much.
type overflow struct {
	Segment  string  `json:"segment"`
	Step     int     `json:"step"`
	Estimate int64   `json:"memory_bytes"`
	Peak     int64   `json:"peak_bytes"`
	Outcome  outcome `json:"outcome"`
}

// fit is a segment whose steps all stayed under the limit.
type fit struct {
	estimate, peak int64
	steps          int
}

func (h history) isRecut() bool { return h.Limit > 0 }

// readHistory keeps what still holds for this command and this limit.
func (c *conversion) readHistory() {
	var h history
	if !slices.Contains(c.plan.Files, historyFile) || !c.readJSON(historyFile, &h) || !slices.Equal(h.Command, c.Command) {
		return
	}
	h.Overflows = slices.DeleteFunc(h.Overflows, func(o overflow) bool { return o.Outcome == overLimit && o.Peak <= c.Limit })
	c.history = h
}

func fitOf(t *task) fit {
	peak, _ := t.took()
	return fit{estimate: max(t.segment.MemoryBytes, 1), peak: max(peak, 1), steps: len(t.steps)}
}

func (c *conversion) fits() []fit {
	var fits []fit
	for _, t := range c.tasks {
		if t.finished() {
			fits = append(fits, fitOf(t))
		}
	}
	return fits
}

// ceiling is the smallest estimate that proved too much.
func (h history) ceiling() int64 {
	ceiling := int64(noCap)
	for _, o := range h.Overflows {
		ceiling = min(ceiling, o.Estimate)
	}
	return ceiling
}

// bestFit is the largest segment below the ceiling that got through every step at which another was stopped.
func (h history) bestFit(fits []fit) (fit, bool) {
	fits = slices.DeleteFunc(slices.Clone(fits), func(f fit) bool {
		return f.estimate >= h.ceiling() || slices.ContainsFunc(h.Overflows, func(o overflow) bool { return o.Step >= f.steps })
	})
	if len(fits) == 0 {
		return fit{}, false
	}
	return slices.MaxFunc(fits, func(a, b fit) int { return cmp.Or(cmp.Compare(a.estimate, b.estimate), cmp.Compare(a.peak, b.peak)) }), true
}

// narrowerCap is the cap to try after an overflow. It lies below the ceiling.
func (c *conversion) narrowerCap(fits []fit) int64 {
	limit, narrower := float64(c.Limit), int64(noCap)
	for _, o := range c.history.Overflows {
		narrower = min(narrower, scale(o.Estimate, limit/max(float64(o.Peak), limit)/margin))
	}
	// What is known to fit needs no margin, and neither does what is in proportion to it.
	if f, ok := c.history.bestFit(fits); ok && f.peak <= c.Limit {
		narrower = max(narrower, f.estimate)
		if inProportion := scale(f.estimate, limit/float64(f.peak)); inProportion < c.history.ceiling() {
			narrower = max(narrower, inProportion)
		}
	}
	return max(narrower, 1)
}

// widerCap is the largest cap that is worth a try, or 0. It is hopeful: it takes half of what the tool held to be
// fixed overhead. Too much hope costs one run; too little could double the number of segments.
func (c *conversion) widerCap(fits []fit) int64 {
	f, ok := c.history.bestFit(fits)
	switch {
	case ok:
		return min(scale(f.estimate, 2*float64(c.Limit)/float64(f.peak)-1), c.history.ceiling()-1)
	case len(c.history.Overflows) == 0: // the limit has been raised above all that was seen
		return noCap
	}
	return 0
}

func scale(bytes int64, factor float64) int64 {
	return int64(min(max(float64(bytes)*factor, 0), noCap))
}
