package convert

import (
	"fmt"

	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/partition"
)

// ToolError says that the tool failed on a segment, for another reason than a limit.
type ToolError struct {
	Segment string
	// Nodes is the shortest run of the segment's nodes on which the tool was seen to fail. Only Options.Bisect sets it,
	// and not if the fault seems to lie elsewhere.
	Nodes []string

	task    *task
	exit    string // how the tool ended, such as "exit status 1"
	message *text.Message
}

func (e *ToolError) Error() string { return e.message.Error() }

// Unwrap returns the message, which the command words with its flags.
func (e *ToolError) Unwrap() error { return e.message }

// add puts a line below the message.
func (e *ToolError) add(line *text.Message) { e.message = text.Messagef("%w\n%w", e.message, line) }

// LimitError says that the tool needs too much memory or time for a segment that cannot be divided.
type LimitError struct {
	Segment string
	// Peak is what the tool held when it was stopped, so it needs at least this.
	Peak int64
	// Stalled means that the tool was stopped for Options.ToolTime, and not for its memory.
	Stalled bool
	// Nodes names a run of nodes that cannot be divided.
	Nodes []string

	message *text.Message
}

func (e *LimitError) Error() string { return e.message.Error() }

// Unwrap returns the message, which the command words with its flags.
func (e *LimitError) Unwrap() error { return e.message }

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
	remedy := text.Messagef("Raise %s", option.ToolMemory)
	switch a.outcome {
	case stalled:
		remedy = text.Messagef("See %s, raise %s", c.shown(a.task.log()), option.ToolTime)
	case killed:
		remedy = text.Messagef("See %s, free some memory", c.shown(a.task.log()))
	}
	return &LimitError{
		Segment: a.task.segment.Name, Peak: a.peak, Stalled: a.outcome == stalled, Nodes: infeasible.Nodes,
		message: text.Messagef("%s, and no finer plan exists. %s, or %s.", c.describe(a), remedy, c.otherRemedy(a)),
	}
}

// otherRemedy names what the plan's options leave untried.
func (c *conversion) otherRemedy(a attempt) *text.Message {
	opts := c.plan.Options
	switch {
	case len(opts.SegmentCaps) > 0:
		return text.Messagef("split again with more %s", option.SegmentCaps)
	case opts.Cuts == partition.Block || opts.Cuts == partition.Sublayer:
		return text.Messagef("split again with %s auto", option.Cuts)
	case a.outcome == stalled && !opts.Adapt:
		return text.Messagef("split again with %s, which rewrites what stalls compilers", option.Adapt)
	case !opts.Tile && !opts.TileGrid:
		return text.Messagef("split again with %s", option.Tile)
	case !opts.TileGrid:
		return text.Messagef("split again with %s", option.TileGrid)
	}
	return text.Messagef("use smaller inputs")
}
