package convert

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/calib"
	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/emulator"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/verify"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/partition"
)

// This file chooses precisions. Every segment starts at the narrowest, and is measured in the vendor's emulator with
// all others in float. The costliest get more bits, until the whole chain holds there. So a segment is measured at
// most once in each precision, and the chain at most once after each change.

// build is a segment in one precision. The segment goes by its digest, since a new cut may reuse its name.
type build struct{ digest, precision string }

func (t *task) build() build { return build{t.record.Segment, cmp.Or(t.segment.Precision, "float16")} }

// choosePrecisions converts the folder until it keeps the cosine.
func (c *conversion) choosePrecisions(ctx context.Context) error {
	for c.cosine == nil {
		err := c.convertPending(ctx)
		changes := map[string]string{}
		if failure, ok := errors.AsType[*ToolError](err); ok && c.widen(failure.task, changes) {
			c.notice("the tool failed on %s in %s; see %s", failure.Segment, failure.task.segment.Precision, c.shown(failure.task.log()))
			err = nil
		} else if err == nil {
			err = c.judgePrecisions(ctx, changes)
		}
		if err == nil {
			err = c.setPrecisions(ctx, changes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// judgePrecisions measures the folder as it is built. It sets c.cosine if that holds, and else adds to changes.
func (c *conversion) judgePrecisions(ctx context.Context, changes map[string]string) (err error) {
	loss := func(t *task) float64 { return c.trials[t.build()].Loss() }
	var sum float64
	for _, t := range c.tasks {
		if _, isMeasured := c.trials[t.build()]; !isMeasured {
			trial, err := c.measure(ctx, c, t.segment.Name)
			if cannotRun(err) && c.widen(t, changes) {
				c.notice("the trial of %s in %s failed: %v", t.segment.Name, t.segment.Precision, err)
				return nil
			}
			if err != nil {
				return err
			}
			c.trials[t.build()] = trial
			c.progress("%s: in %s, it leaves the outputs a cosine of %.5f", t.segment.Name, t.build().precision, trial.Cosine)
		}
		sum += loss(t)
	}
	costliestFirst := slices.SortedStableFunc(slices.Values(c.tasks), func(a, b *task) int { return cmp.Compare(loss(b), loss(a)) })
	worst := costliestFirst[0]
	whole, excess := c.trials[worst.build()], -1.0
	if whole.Keeps(c.MinCosine) && len(c.tasks) > 1 {
		if whole, err = c.measure(ctx, c, ""); err != nil {
			return err
		}
		c.progress("all segments together leave the outputs a cosine of %.5f", whole.Cosine)
		excess = sum * (1 - (1-c.MinCosine)/whole.Loss()) // how much of the segments' losses has to go
	}
	if whole.Keeps(c.MinCosine) {
		c.cosine = &whole.Cosine
		return nil
	}
	for _, t := range costliestFirst {
		if (excess >= 0 || !c.trials[t.build()].Keeps(c.MinCosine)) && c.widen(t, changes) {
			excess -= loss(t)
		}
	}
	if len(changes) > 0 {
		return nil
	}
	return &chain.SegmentError{Segment: worst.segment.Name, Err: text.Messagef(
		"no mixture of precisions keeps a cosine of %g, and it is most in the way: alone, it leaves the outputs %.5f in %s; "+
			"lower %s, or split again and keep some of its nodes on the host with %s",
		c.MinCosine, c.trials[worst.build()].Cosine, worst.build().precision, option.ConvertMinCosine, option.HostNodes)}
}

// cannotRun reports whether a trial has failed in a segment, and not for want of an emulator.
func cannotRun(err error) bool {
	return errors.As(err, new(*chain.SegmentError)) && !errors.Is(err, partition.ErrOptions)
}

// widen adds to changes the next precision of a segment, or after the widest the best that was measured, since
// float16 can overflow where integers do not. It reports whether there is a change to make.
func (c *conversion) widen(t *task, changes map[string]string) bool {
	now, all := t.build(), c.Target.Precisions
	best, leastLoss := now.precision, 2.0
	for i, precision := range all {
		trial, isMeasured := c.trials[build{now.digest, precision}]
		if !c.tried[build{now.digest, precision}] && i > slices.Index(all, now.precision) {
			best = precision
			break
		}
		if isMeasured && trial.Loss() <= leastLoss {
			best, leastLoss = precision, trial.Loss()
		}
	}
	c.tried[now] = true
	if !c.isAuto[t.segment.Name] || best == now.precision {
		return false
	}
	changes[t.segment.Name] = best
	return true
}

// measureInEmulator runs the samples through the chain with only one segment converted or, given "", with all.
func measureInEmulator(ctx context.Context, c *conversion, only string) (none verify.Distance, err error) {
	opened, err := chain.Open(c.folder)
	if err != nil {
		return none, err
	}
	tool, err := emulator.New(opened, c.ToolMemory)
	if err != nil {
		return none, err
	}
	tool.MemoryOption = option.ToolMemory
	inputs, err := opened.OpenInputs(nil, []string{c.path(calib.InputsFile)})
	if err != nil {
		return none, err
	}
	defer inputs.Close()
	runtime, err := ort.Open(ctx)
	if err != nil {
		return none, err
	}
	defer runtime.Close()
	judge := verify.Converted{Chain: opened, Runtime: runtime, Load: tool.Load, Only: only, MinCosine: c.MinCosine}
	if judge.Samples, err = verify.SamplesOf(opened, inputs, 0); err != nil {
		return none, err
	}
	if _, err := judge.Judge(ctx); err != nil && !errors.Is(err, verify.ErrDrift) {
		return none, err
	}
	return judge.Worst, nil
}
