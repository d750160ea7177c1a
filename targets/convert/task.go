package convert

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// task is the work on one segment.
type task struct {
	segment  *partition.Segment
	commands []command
	record   record
	done     int  // how many of the commands are finished
	alone    bool // it was stopped to make room for others, so it now waits for the whole limit
}

func (t *task) finished() bool { return t.done == len(t.commands) }

func (t *task) log() string { return stage.Log(t.segment.Name) }

// finishedRuns are the records of the finished commands, in order.
func (t *task) finishedRuns() []*execution {
	runs := make([]*execution, t.done)
	for i := range runs {
		runs[i] = t.record.find(t.commands[i].Command)
	}
	return runs
}

// said is what the finished commands said of the result. A later command's word replaces an earlier one's.
func (t *task) said() (leftOnCPU map[string]int, findings targets.Findings) {
	for _, run := range t.finishedRuns() {
		if run.LeftOnCPU != nil {
			leftOnCPU = run.LeftOnCPU
			findings.OnCPU = run.Findings.OnCPU
		}
		findings.ModelBytes = cmp.Or(run.Findings.ModelBytes, findings.ModelBytes)
		findings.ScratchBytes = cmp.Or(run.Findings.ScratchBytes, findings.ScratchBytes)
	}
	return leftOnCPU, findings
}

func (c *conversion) pending() []*task {
	return slices.DeleteFunc(slices.Clone(c.tasks), (*task).finished)
}

// loadTasks lists the commands of the plan, and learns from the records which are finished.
func (c *conversion) loadTasks(ctx context.Context) error {
	c.tasks = nil
	for i := range c.plan.Segments {
		if c.plan.Segments[i].Host {
			continue
		}
		t, err := c.loadTask(ctx, &c.plan.Segments[i])
		if err != nil {
			return err
		}
		c.tasks = append(c.tasks, t)
	}
	return nil
}

func (c *conversion) loadTask(ctx context.Context, segment *partition.Segment) (*task, error) {
	commands, err := c.commandsOf(ctx, segment)
	if err != nil {
		return nil, err
	}
	digest, err := c.digest(ctx, segment.File, segment.DataFile)
	if err != nil {
		return nil, err
	}
	t := &task{segment: segment, commands: commands, record: record{Segment: digest}}
	var earlier record
	if !c.readJSON(stage.Record(segment.Name), &earlier) {
		return t, nil // with a missing or damaged record, the work is redone
	}
	if earlier.Segment != digest && !c.isFirstReleaseRecord(earlier, segment) {
		c.removeResults(t)
		return t, nil
	}
	t.record.Runs = earlier.Runs
	for !t.finished() && c.isDone(&t.commands[t.done], t.record) {
		t.done++
	}
	return t, nil
}

// removeResults removes the results of an earlier version of the segment, which could be taken for current ones.
func (c *conversion) removeResults(t *task) {
	var removed []string
	for _, cmd := range t.commands {
		for _, name := range cmd.Results {
			if err := c.root.Remove(name); err == nil {
				removed = append(removed, name)
			}
		}
	}
	if len(removed) > 0 {
		c.notice("removed %s: segment %s has changed", text.Safe(strings.Join(removed, ", ")), t.segment.Name)
	}
}

func (c *conversion) isDone(cmd *command, r record) bool {
	run := r.find(cmd.Command)
	if run == nil || run.Outcome != done || len(c.existing(run.Results)) < len(run.Results) {
		return false
	}
	return run.Inputs == cmd.inputDigest || c.isFirstReleaseStamp(run.Inputs, cmd)
}

func (c *conversion) existing(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, err := c.root.Lstat(name)
		return err != nil
	})
}
