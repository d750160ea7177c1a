package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// LimitError says that the tool needs too much for a segment that cannot be divided.
type LimitError struct {
	Segment string
	// Peak is what the tool held when it was stopped, so it needs at least this.
	Peak int64
	// Nodes names a run of nodes that cannot be divided.
	Nodes []string

	message string
}

func (e *LimitError) Error() string { return e.message }

// narrow cuts again after overflows.
func (c *conversion) narrow(ctx context.Context, attempts []attempt) error {
	for _, a := range attempts {
		c.history.Overflows = append(c.history.Overflows, overflow{
			Segment: a.task.segment.Name, Step: a.task.done, Estimate: a.task.segment.MemoryBytes, Peak: a.peak, Outcome: a.outcome,
		})
	}
	worst := slices.MinFunc(attempts, func(a, b attempt) int { return cmp.Compare(a.task.segment.MemoryBytes, b.task.segment.MemoryBytes) })
	wanted, below := c.narrowerCap(c.fits()), worst.task.segment.MemoryBytes
	if err := c.openOriginal(ctx); err != nil {
		return fmt.Errorf("%s, but the folder cannot be cut again: %w", c.describe(worst), err)
	}
	plan, err := c.finerPlan(ctx, c.pending(), wanted, below)
	if isInfeasible(err) { // another segment, which cannot be divided, may yet fit
		plan, err = c.finerPlan(ctx, []*task{worst.task}, wanted, below)
	}
	if infeasible, ok := errors.AsType[*partition.InfeasibleError](err); ok {
		return c.limitError(worst, infeasible)
	} else if err != nil {
		return fmt.Errorf("%s, but the folder cannot be cut again: %w", c.describe(worst), err)
	}
	if !worst.task.record.hasResults() { // the history has its figures, and removing its log is not worth a notice
		_, _ = c.root.Remove(worst.task.log()), c.root.Remove(stage.Record(worst.task.segment.Name))
	}
	if err := c.adopt(ctx, plan); err != nil {
		return err
	}
	c.triedCap = c.widerCap(c.fits()) // nothing has fitted since, so there is no new cause for hope
	return nil
}

// finerPlan cuts tasks to the wanted cap or, if that is out of reach, as finely as it can, provided that this is
// below what overflowed.
func (c *conversion) finerPlan(ctx context.Context, tasks []*task, wanted, below int64) (*partition.Plan, error) {
	plan, err := c.replan(ctx, tasks, min(wanted, max(below-1, 1)))
	if e, ok := errors.AsType[*partition.InfeasibleError](err); ok && !e.Device && e.SmallestCap > wanted && e.SmallestCap < below {
		return c.replan(ctx, tasks, e.SmallestCap)
	}
	return plan, err
}

// widen joins unfinished segments that an earlier cut made smaller than the tool now proves to need.
func (c *conversion) widen(ctx context.Context) error {
	wider, pending := c.widerCap(c.fits()), c.pending()
	if !c.history.isRecut() || wider == c.triedCap {
		return nil
	}
	c.triedCap = wider
	hasWork := func(t *task) bool { return t.segment.Calibration != "" || t.record.hasResults() }
	if wider <= 0 || len(pending) < 2 || slices.ContainsFunc(pending, hasWork) || c.openOriginal(ctx) != nil {
		return ctx.Err() // the plan in hand will do
	}
	if plan, err := c.replan(ctx, pending, wider); err == nil && len(plan.Segments) < len(c.plan.Segments) {
		return c.adopt(ctx, plan)
	}
	return ctx.Err()
}

// replan cuts the stretches of tasks to a tighter cap, and keeps the other segments. The new plan still states the
// user's options, which it meets, and estimates that mean what they did.
func (c *conversion) replan(ctx context.Context, tasks []*task, tighter int64) (*partition.Plan, error) {
	asked := c.plan.Options
	if c.target != nil {
		asked.Target = c.target.Options(asked).Target
		if c.plan.Estimated {
			asked.Estimate = c.target.Estimate
		}
	}
	asked.Keep = c.segmentsToKeep(tasks)
	opts := asked
	opts.MaxMemory, opts.Segments = min(tighter, cmp.Or(c.plan.MaxMemory, noCap)), 0
	plan, err := partition.Split(ctx, c.original, opts)
	if err != nil {
		return nil, err
	}
	if opts.Segments = asked.Segments; len(plan.Segments) < asked.Segments {
		if counted, err := partition.Split(ctx, c.original, opts); err == nil {
			plan = counted
		}
	}
	plan.Options, plan.MaxMemory = asked, c.plan.MaxMemory
	for i := range min(len(plan.Segments), len(asked.SegmentCaps)) {
		s := &plan.Segments[i]
		if s.MaxMemory = min(asked.SegmentCaps[i], cmp.Or(asked.MaxMemory, noCap)); s.MemoryBytes > s.MaxMemory {
			return nil, &partition.InfeasibleError{} // a kept segment has moved on to a smaller device
		}
	}
	return plan, nil
}

// segmentsToKeep includes those for the host, which the tool never sees. One that only makes constants stays for as
// long as a reader does.
func (c *conversion) segmentsToKeep(changing []*task) []partition.Segment {
	var keep []partition.Segment
	read := map[string]bool{}
	for _, s := range slices.Backward(c.plan.Segments) {
		if slices.ContainsFunc(changing, func(t *task) bool { return t.segment.Name == s.Name }) ||
			s.Span == nil && !slices.ContainsFunc(s.Outputs, func(t partition.Tensor) bool { return read[t.Name] }) {
			continue
		}
		keep = append(keep, s)
		for _, t := range s.Inputs {
			read[t.Name] = true
		}
	}
	slices.Reverse(keep)
	return keep
}

// adopt writes a new plan into the folder, together with the history that explains it.
func (c *conversion) adopt(ctx context.Context, plan *partition.Plan) error {
	c.history.Command, c.history.Limit = c.Command, c.Limit
	history, err := text.JSON(c.history)
	if err != nil {
		return err
	}
	var written *partition.Plan
	err = plan.Write(ctx, c.given, &partition.WriteOptions{
		Force: true, Notice: c.Notice,
		Files: func(final *partition.Plan) (pages []partition.File, err error) {
			if written = final; c.Pages != nil {
				pages, err = c.Pages(c.original, final)
			}
			return append(pages, partition.File{Name: historyFile, Content: history}), err
		},
	})
	if err != nil {
		return err
	}
	before := len(c.plan.Segments)
	c.plan = written
	c.recuts++
	if err := c.loadTasks(); err != nil {
		return err
	}
	var largest int64
	for _, t := range c.pending() {
		largest = max(largest, t.segment.MemoryBytes)
	}
	c.progress("cut again, from %s to %d; the largest estimate still to run is %s",
		text.Count(before, "segment"), len(written.Segments), text.Bytes(largest))
	return nil
}

func isInfeasible(err error) bool {
	_, ok := errors.AsType[*partition.InfeasibleError](err)
	return ok
}

func (c *conversion) describe(a attempt) string {
	if a.outcome == killed {
		return fmt.Sprintf("the tool was killed on %s when it held %s (%d bytes), presumably for memory",
			a.task.segment.Name, text.Bytes(a.peak), a.peak)
	}
	return fmt.Sprintf("the tool needs at least %s (%d bytes) for %s, over the limit of %s",
		text.Bytes(a.peak), a.peak, a.task.segment.Name, text.Bytes(c.Limit))
}

func (c *conversion) limitError(a attempt, infeasible *partition.InfeasibleError) error {
	remedy, opts := "Raise --tool-memory", c.plan.Options
	if a.outcome == killed {
		remedy = "See " + c.shown(a.task.log()) + ", free some memory"
	}
	switch {
	case len(opts.SegmentCaps) > 0:
		remedy += ", or split again with more --segment-caps"
	case opts.Cuts == partition.Block || opts.Cuts == partition.Sublayer:
		remedy += ", or split again with --cuts auto"
	case !opts.Tile:
		remedy += ", or split again with --tile"
	default:
		remedy += ", or use smaller inputs"
	}
	return &LimitError{
		Segment: a.task.segment.Name, Peak: a.peak, Nodes: infeasible.Nodes,
		message: fmt.Sprintf("%s, and no finer plan exists. %s.", c.describe(a), remedy),
	}
}
