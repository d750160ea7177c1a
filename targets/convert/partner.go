package convert

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/host/supervise"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/partition"
)

// This file shares weights. A segment's last command compiles its partner too, whose own then only takes the result.
// Both are recorded as ever, so each folder stands alone afterwards. Partners share if their binaries are the same.

// runWithPartners never cuts again, which would part the partners.
func (c *conversion) runWithPartners(ctx context.Context) (*Summary, error) {
	if !strings.HasPrefix(c.plan.Target, "qnn-htp") || stage.IsAmong(c.ShareWeights, []string{c.folder.Dir()}) {
		return nil, mistakef("%s needs two different folders, both for a qnn-htp target", option.ShareWeights)
	}
	if len(c.Command)+len(c.Precision) > 0 || c.Bisect {
		return nil, mistakef("%s takes no command, %s or %s; use those on each folder first", option.ShareWeights, option.Precision, option.Bisect)
	}
	folder, err := partition.OpenFolder(c.ShareWeights)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	other := newConversion(folder, &Options{Notice: c.Notice})
	defer other.close()
	if err := c.openPartners(ctx, other); err != nil {
		return nil, err
	}
	if err := c.pairUp(ctx, other); err != nil {
		return nil, err
	}
	c.launch = func(ctx context.Context, c *conversion, t *task, cmd *command, allow func(int64) bool) (supervise.Result, error) {
		if cmd != t.compile() {
			return launchTool(ctx, c, t, cmd, allow)
		}
		return c.launchPair(ctx, t, other, other.tasks[slices.Index(c.tasks, t)], allow)
	}
	for len(c.pending()) > 0 {
		stopped, err := c.runPending(ctx)
		if err != nil {
			return nil, err
		}
		if len(stopped) > 0 {
			a := stopped[0]
			return nil, &LimitError{Segment: a.task.segment.Name, Peak: a.peak, Stalled: a.outcome == stalled, message: text.Messagef(
				"together with %s, %s. Raise the limit, or split both into more segments.", text.Safe(c.ShareWeights), c.describe(a))}
		}
	}
	return c.summary(ctx), nil
}

func (t *task) compile() *command { return &t.commands[len(t.commands)-1] }

// openPartners opens both folders under one limit, and fails unless each segment has its like in the other.
func (c *conversion) openPartners(ctx context.Context, other *conversion) error {
	shown := text.Safe(c.ShareWeights)
	if other.plan.Target != c.plan.Target {
		return text.Messagef("%s is for another target; split it with %s %s", shown, option.Target, text.Safe(c.plan.Target))
	}
	if err := c.open(ctx); err != nil {
		return err
	}
	other.ToolMemory = c.ToolMemory
	if err := other.open(ctx); err != nil {
		return text.Messagef("%s: %w", shown, err)
	}
	if len(c.tasks) != len(other.tasks) {
		return text.Messagef("%s has other cuts; split it with %s", shown, option.CutsFrom)
	}
	for i, t := range c.tasks {
		partner := other.tasks[i]
		if len(t.commands) == 0 || len(t.commands) != len(partner.commands) || t.build().precision != partner.build().precision {
			return text.Messagef("%s and its partner in %s differ in precision; first give both folders the same %s", t.segment.Name, shown, option.Precision)
		}
		// Tables that depend on the sizes may differ, but those are small.
		if mine, theirs := t.segment.WeightBytes, partner.segment.WeightBytes; min(mine, theirs) < max(mine, theirs)*9/10 {
			c.notice("%s has %s of weights, and its partner in %s has %s; only weights at the same cuts are shared",
				t.segment.Name, text.Bytes(mine), shown, text.Bytes(theirs))
		}
	}
	return nil
}

// pairUp has the partners that do not yet share compiled again.
func (c *conversion) pairUp(ctx context.Context, other *conversion) error {
	for i, t := range c.tasks {
		partner, last := other.tasks[i], len(t.commands)-1
		mine, theirs := t.compile(), partner.compile() // the Results of each are its context and its binary
		binary, err := c.digest(ctx, mine.Results[1])
		partners, otherErr := other.digest(ctx, theirs.Results[1])
		if err := cmp.Or(err, otherErr); err != nil {
			return err
		}
		if !t.finished() || !partner.finished() || binary != partners {
			t.done, partner.done = min(t.done, last), min(partner.done, last)
		}
		handover := filepath.Join(c.scripts, t.segment.Name)
		mine.argv = append(mine.argv, "share", other.path(theirs.Command[2]), handover)
		theirs.argv = append(theirs.argv, "take", c.path(mine.Results[0]), handover)
	}
	return nil
}

// launchPair runs the partner's commands, and before its last the one that compiles both. They count as one run.
func (c *conversion) launchPair(ctx context.Context, t *task, other *conversion, partner *task, allow func(int64) bool) (supervise.Result, error) {
	var result supervise.Result
	for !partner.finished() {
		if &partner.commands[partner.done] == partner.compile() {
			var err error
			if result, err = launchTool(ctx, c, t, t.compile(), allow); err != nil || c.judge(ctx, result) != done {
				return result, err
			}
		}
		a := other.runNextCommand(ctx, partner, allow)
		result.Peak = max(result.Peak, a.peak)
		if a.outcome == failed {
			return result, a.err
		}
		if a.outcome != done {
			result.Stopped, result.Killed = a.outcome == crowdedOut, true
			result.Err = cmp.Or(ctx.Err(), errors.New(string(a.outcome)))
			return result, nil
		}
	}
	partner.record.find(partner.compile().Command).Peak = result.Peak // what it took to make its context
	return result, other.saveRecord(partner)
}
