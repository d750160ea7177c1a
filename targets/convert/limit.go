package convert

import (
	"fmt"

	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// LimitError says that the tool needs too much memory or time for a segment that cannot be divided.
type LimitError struct {
	Segment string
	// Peak is what the tool held when it was stopped, so it needs at least this.
	Peak int64
	// Stalled means that the tool was stopped for Options.ToolTime, and not for its memory.
	Stalled bool
	// Nodes names a run of nodes that cannot be divided.
	Nodes []string

	message string
}

func (e *LimitError) Error() string { return e.message }

// describe says why an attempt was stopped.
func (c *conversion) describe(a attempt) string {
	name := a.task.segment.Name
	switch a.outcome {
	case stalled:
		return fmt.Sprintf("the tool did not finish %s within %s", name, c.ToolTime)
	case killed:
		return fmt.Sprintf("the tool was killed on %s when it held %s (%d bytes), presumably for memory", name, text.Bytes(a.peak), a.peak)
	}
	return fmt.Sprintf("the tool needs at least %s (%d bytes) for %s, over the limit of %s",
		text.Bytes(a.peak), a.peak, name, text.Bytes(c.ToolMemory))
}

func (c *conversion) limitError(a attempt, infeasible *partition.InfeasibleError) error {
	remedy := "Raise Options.ToolMemory"
	switch a.outcome {
	case stalled:
		remedy = "See " + c.shown(a.task.log()) + ", raise Options.ToolTime"
	case killed:
		remedy = "See " + c.shown(a.task.log()) + ", free some memory"
	}
	return &LimitError{
		Segment: a.task.segment.Name, Peak: a.peak, Stalled: a.outcome == stalled, Nodes: infeasible.Nodes,
		message: fmt.Sprintf("%s, and no finer plan exists. %s, or %s.", c.describe(a), remedy, c.otherRemedy(a)),
	}
}

// otherRemedy names what the plan's options leave untried.
func (c *conversion) otherRemedy(a attempt) string {
	opts := c.plan.Options
	switch {
	case len(opts.SegmentCaps) > 0:
		return "split again with more Options.SegmentCaps"
	case opts.Cuts == partition.Block || opts.Cuts == partition.Sublayer:
		return "split again with Options.Cuts auto"
	case a.outcome == stalled && !opts.Adapt:
		return "split again with Options.Adapt, which rewrites what stalls compilers"
	case !opts.Tile && !opts.TileGrid:
		return "split again with Options.Tile"
	case !opts.TileGrid:
		return "split again with Options.TileGrid"
	}
	return "use smaller inputs"
}
