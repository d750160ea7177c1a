package convert

import (
	"cmp"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// This file turns what the tool took into a cap on the estimates.
//
// A tool that is stopped shows only that it needs more, and a tool that finishes shows its true need. So after two
// stops the cap falls far enough for one small segment to finish, and then rises to what that segment suggests.

const (
	// memoryMargin and timeMargin are how much more than was seen a stopped tool is at first taken to need.
	memoryMargin = 1.25
	timeMargin   = 2
	// trialShare is how far a trial cap lies from the smallest cap towards what proved too much. Just above the
	// smallest, a segment is still large enough to show how the tool grows.
	trialShare = 1.0 / 16
	// noCap is beyond any estimate, and still safe to add to.
	noCap = math.MaxInt64 / 4
)

// fit is a segment whose commands all finished.
type fit struct {
	estimate, peak int64
	// load is the larger of its shares of the memory limit and of the time limit.
	load     float64
	commands int
}

func (c *conversion) fitOf(t *task) fit {
	f := fit{estimate: max(t.segment.MemoryBytes, 1), peak: max(t.total().Peak, 1), commands: len(t.commands)}
	for _, cmd := range t.commands {
		if c.ToolTime > 0 {
			f.load = max(f.load, t.record.find(cmd.Command).Seconds/c.ToolTime.Seconds())
		}
	}
	f.load = max(f.load, float64(f.peak)/float64(c.ToolMemory))
	return f
}

func (c *conversion) fits() []fit { return lists.Map(lists.Filter(c.tasks, (*task).finished), c.fitOf) }

// tellingFits returns, smallest first, the finished segments that are smaller than every stopped one. It leaves out
// those that exceed today's limits, and those that lack a command at which another segment was stopped.
func (h history) tellingFits(fits []fit) []fit {
	ceiling := h.ceiling()
	usable := lists.Filter(fits, func(f fit) bool {
		stoppedLater := slices.ContainsFunc(h.Overruns, func(o overrun) bool { return o.Command >= f.commands })
		return f.estimate < ceiling && f.load <= 1 && !stoppedLater
	})
	slices.SortFunc(usable, func(a, b fit) int {
		return cmp.Or(cmp.Compare(a.estimate, b.estimate), cmp.Compare(a.load, b.load))
	})
	return usable
}

// firstCap is the cap to try when the tool has only just been stopped for the first time.
func (c *conversion) firstCap() int64 {
	lowest := int64(noCap)
	for _, o := range c.history.Overruns {
		if o.Outcome == stalled {
			lowest = min(lowest, c.shrink(o.Estimate, timeMargin))
			continue
		}
		excess := max(float64(o.Peak)/float64(c.ToolMemory), 1)
		lowest = min(lowest, c.shrink(o.Estimate, excess*memoryMargin), c.ToolMemory)
	}
	return max(lowest, 1)
}

// shrink divides that part of an estimate which a cut can reduce. The rest stands for the tool's own process.
func (c *conversion) shrink(estimate int64, divisor float64) int64 {
	var fixed int64
	if estimator := c.planOptions(nil).Estimate; estimator != nil {
		fixed = min(estimator(cost.Usage{}), estimate)
	}
	return fixed + scale(estimate-fixed, 1/divisor)
}

// cautiousCap assumes that the tool's need is in proportion to the estimate, as in the largest finished segment.
func (h history) cautiousCap(largest fit) int64 {
	inProportion := scale(largest.estimate, 1/largest.load)
	if inProportion >= h.ceiling() { // a stop has shown that it is not
		return h.halfwayToCeiling(largest.estimate)
	}
	return inProportion
}

// hopefulCap is the largest cap that is worth a try, or 0. A cap that is too high costs one run, and one that is too
// low could double the number of segments.
func (h history) hopefulCap(fits []fit) int64 {
	if len(h.Overruns) == 0 { // the limits have been raised above all that was seen
		return noCap
	}
	usable := h.tellingFits(fits)
	if len(usable) == 0 {
		return 0
	}
	smallest, largest := usable[0], usable[len(usable)-1]
	// With one size to go by, half of what the tool took is put down to fixed overhead.
	growth := largest.load / 2 / float64(largest.estimate)
	if largest.estimate >= 2*smallest.estimate && largest.load > smallest.load {
		growth = (largest.load - smallest.load) / float64(largest.estimate-smallest.estimate)
	}
	hope := largest.estimate + scale(1, (1-largest.load)/growth)
	cautious := h.cautiousCap(largest)
	if hope >= h.ceiling() {
		return max(cautious, h.halfwayToCeiling(largest.estimate))
	}
	return max(cautious, hope)
}

func (h history) halfwayToCeiling(estimate int64) int64 { return (estimate + h.ceiling()) / 2 }

func scale(bytes int64, factor float64) int64 {
	return int64(min(max(float64(bytes)*factor, 0), noCap))
}
