package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// cutSmaller cuts the unfinished segments again, after attempts that were stopped.
func (c *conversion) cutSmaller(ctx context.Context, stopped []attempt) error {
	isFirst := len(c.history.Overruns) == 0
	for _, a := range stopped {
		c.history.Overruns = append(c.history.Overruns, overrun{
			Segment: a.task.segment.Name, Command: a.task.done, Estimate: a.task.segment.MemoryBytes,
			Peak: a.peak, Seconds: a.seconds, Outcome: a.outcome,
		})
	}
	smallest := slices.MinFunc(stopped, func(a, b attempt) int {
		return cmp.Compare(a.task.segment.MemoryBytes, b.task.segment.MemoryBytes)
	})
	if err := c.openOriginal(ctx); err != nil {
		return fmt.Errorf("%s, but the folder cannot be cut again: %w", c.describe(smallest), err)
	}
	plan, err := c.smallerPlan(ctx, smallest.task, isFirst)
	if err != nil && !isInfeasible(err) {
		// This release may place the nodes otherwise, so that the old segments are no runs of its order.
		c.original.Outdated = segmentNames(c.plan)
		plan, err = c.smallerPlan(ctx, smallest.task, isFirst)
	}
	if infeasible, ok := errors.AsType[*partition.InfeasibleError](err); ok {
		return c.limitError(smallest, infeasible)
	}
	if err != nil {
		return fmt.Errorf("%s, but the folder cannot be cut again: %w", c.describe(smallest), err)
	}
	if len(c.original.Outdated) > 0 {
		c.notice("this release rewrites or places the model otherwise than the one that split it, so %s cannot be kept",
			text.List(c.original.Outdated, 3))
	}
	if !smallest.task.record.hasResults() {
		// The history has its figures, and the loss of its log is not worth a notice.
		_ = stage.Remove(c.root, smallest.task.log())
		_ = stage.Remove(c.root, stage.Record(smallest.task.segment.Name))
	}
	if err := c.adopt(ctx, plan); err != nil {
		return err
	}
	c.triedCap = c.history.hopefulCap(c.fits()) // nothing has fitted since, so there is no new cause for hope
	return nil
}

func segmentNames(plan *partition.Plan) []string {
	return lists.Map(plan.Segments, func(s partition.Segment) string { return s.Name })
}

// smallerPlan returns a plan in which the stopped task, and if possible every unfinished one, is in smaller pieces.
func (c *conversion) smallerPlan(ctx context.Context, stopped *task, isFirst bool) (*partition.Plan, error) {
	tooMuch := stopped.segment.MemoryBytes
	plan, err := c.planBelow(ctx, c.builtLike(stopped, c.pending()), tooMuch, isFirst)
	if isInfeasible(err) { // another segment, which cannot be divided, may yet fit
		return c.planBelow(ctx, []*task{stopped}, tooMuch, isFirst)
	}
	return plan, err
}

// planBelow cuts tasks to the next cap to try. If no plan meets that, it takes the smallest cap that one does meet,
// provided that this is below the estimate that was too much.
func (c *conversion) planBelow(ctx context.Context, tasks []*task, tooMuch int64, isFirst bool) (*partition.Plan, error) {
	wanted := min(c.nextCap(ctx, tasks, isFirst), max(tooMuch-1, 1))
	plan, err := c.replan(ctx, tasks, wanted)
	infeasible, ok := errors.AsType[*partition.InfeasibleError](err)
	if ok && !infeasible.Device && infeasible.SmallestCap > wanted && infeasible.SmallestCap < tooMuch {
		return c.replan(ctx, tasks, infeasible.SmallestCap)
	}
	return plan, err
}

// nextCap is the cap to try after a stop.
func (c *conversion) nextCap(ctx context.Context, tasks []*task, isFirst bool) int64 {
	var cautious int64
	if telling := c.history.tellingFits(c.fits()); len(telling) > 0 {
		cautious = c.history.cautiousCap(telling[len(telling)-1])
	}
	switch {
	case cautious > scale(c.history.ceiling(), trialShare): // below that, the fit was too small to tell much
		return cautious
	case isFirst:
		return c.firstCap()
	}
	return max(cautious, c.trialCap(ctx, tasks))
}

// trialCap is the cap for a segment that is very likely to fit. That segment stays in the plan, so it is cut no more
// finely than it takes to get well below what proved too much.
func (c *conversion) trialCap(ctx context.Context, tasks []*task) int64 {
	ceiling := c.history.ceiling()
	for _, opts := range coarsestFirst(withoutCount(c.planOptions(tasks))) {
		smallest, err := partition.SmallestCap(ctx, c.original.Model, opts)
		if err == nil && smallest < c.shrink(ceiling, memoryMargin) {
			return smallest + scale(ceiling-smallest, trialShare)
		}
	}
	return 1 // planning will find the smallest cap, or say why nothing smaller exists
}

// coarsestFirst returns the options held to whole blocks, then held to no tiles, and then as they are.
func coarsestFirst(opts partition.Options) []partition.Options {
	untiled := opts
	untiled.Tile = false
	untiled.TileGrid = false
	blocks := untiled
	blocks.Cuts = partition.Block
	if opts.Tile || opts.TileGrid {
		return []partition.Options{blocks, untiled, opts}
	}
	return []partition.Options{blocks, untiled}
}

// joinAgain joins unfinished segments that an earlier cut made smaller than the tool now proves to need.
func (c *conversion) joinAgain(ctx context.Context) error {
	hope := c.history.hopefulCap(c.fits())
	if !c.history.isRecut() || hope == c.triedCap {
		return nil
	}
	c.triedCap = hope
	pending := c.pending()
	hasWork := func(t *task) bool { return t.segment.Calibration != "" && !c.keepsSamples || t.record.hasResults() }
	if hope <= 0 || len(pending) == 0 || slices.ContainsFunc(pending, hasWork) {
		return nil
	}
	// The plan in hand will do, so only an interruption is an error.
	if err := c.openOriginal(ctx); err != nil || len(c.original.Outdated) > 0 {
		return ctx.Err()
	}
	plan, err := c.replan(ctx, c.builtLike(pending[0], pending), hope)
	if err != nil || !isCoarser(plan, c.plan) {
		return ctx.Err()
	}
	return c.adopt(ctx, plan)
}

// isCoarser reports whether a plan has fewer segments than another, or as many and at most half the runs.
func isCoarser(plan, other *partition.Plan) bool {
	if len(plan.Segments) != len(other.Segments) {
		return len(plan.Segments) < len(other.Segments)
	}
	return 2*totalRuns(plan) <= totalRuns(other)
}

func totalRuns(plan *partition.Plan) int {
	return lists.Sum(plan.Segments, func(s partition.Segment) int { return max(s.Runs, 1) })
}

// adopt writes a new plan into the folder, together with the history that explains it.
func (c *conversion) adopt(ctx context.Context, plan *partition.Plan) error {
	c.history.Command = c.Command
	c.history.ToolMemory = c.ToolMemory
	before := c.plan.Segments
	if err := c.folder.Replace(ctx, plan, &partition.WriteOptions{Notice: c.Notice, Files: c.filesFor}); err != nil {
		return err
	}
	c.plan = c.folder.Plan()
	c.calibrateAgain(ctx)
	c.recuts++
	if len(c.plan.Passes) > 0 || len(c.original.Outdated) > 0 { // the new plan may have divided more weights, and has no outdated segment
		c.original.Close()
		c.original = nil
	}
	c.noteLostModelScripts(before)
	if err := cmp.Or(ctx.Err(), c.loadTasks(ctx)); err != nil {
		return err
	}
	var largest int64
	for _, t := range c.pending() {
		largest = max(largest, t.segment.MemoryBytes)
	}
	c.progress("cut again, from %s to %d; the largest estimate still to run is %s",
		text.Count(len(before), "segment"), len(c.plan.Segments), text.Bytes(largest))
	return nil
}

// noteLostModelScripts tells of scripts that were written for one segment, which is now gone.
func (c *conversion) noteLostModelScripts(before []partition.Segment) {
	for _, old := range before {
		hadOwn := old.ModelScript != "" && old.ModelScript != c.plan.ModelScript
		isInUse := slices.ContainsFunc(c.plan.Segments, func(s partition.Segment) bool { return s.ModelScript == old.ModelScript })
		if hadOwn && !isInUse {
			c.notice("%s was cut again, so the model script that was given for it alone no longer applies", old.Name)
		}
	}
}

// filesFor returns the history, and the caller's files about a plan.
func (c *conversion) filesFor(plan *partition.Plan) ([]partition.File, error) {
	history, err := text.JSON(c.history)
	if err != nil {
		return nil, err
	}
	files := []partition.File{{Name: historyFile, Content: history}}
	if c.Files == nil {
		return files, nil
	}
	more, err := c.Files(c.original.Model, plan)
	return append(more, files...), err
}

func isInfeasible(err error) bool { return errors.As(err, new(*partition.InfeasibleError)) }
