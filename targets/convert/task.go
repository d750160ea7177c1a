package convert

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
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

// total is what the finished commands took together, and said of the result. A later word replaces an earlier one.
func (t *task) total() (total execution) {
	for _, cmd := range t.commands[:t.done] {
		r := t.record.find(cmd.Command)
		total.Peak = max(total.Peak, r.Peak)
		total.Seconds += r.Seconds
		if r.LeftOnCPU != nil {
			total.LeftOnCPU = r.LeftOnCPU
		}
		if cmd.Read != nil {
			total.Findings = r.Findings
		}
	}
	return total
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
	if err := c.checkPrecision(segment); err != nil {
		return nil, err
	}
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
			if err := stage.Remove(c.root, name); err == nil {
				removed = append(removed, name)
			}
		}
	}
	if len(removed) > 0 {
		c.notice("removed %s: segment %s has changed", text.Safe(strings.Join(removed, ", ")), t.segment.Name)
	}
}

// isDone reports whether a command has finished on what it would read now, and none of its results is gone or cut short.
func (c *conversion) isDone(cmd *command, r record) bool {
	run := r.find(cmd.Command)
	if run == nil || run.Outcome != done {
		return false
	}
	now := c.sizes(run.Results)
	isCutShort := func(name string) bool { return now[name] < run.Sizes[name] }
	isWhole := len(now) == len(run.Results) && !slices.ContainsFunc(run.Results, isCutShort)
	return isWhole && (run.Inputs == cmd.inputDigest || c.isFirstReleaseStamp(run.Inputs, cmd))
}

// sizes leaves out the files that are missing.
func (c *conversion) sizes(names []string) map[string]int64 {
	sizes := map[string]int64{}
	for _, name := range names {
		if stat, err := os.Stat(c.path(name)); err == nil {
			sizes[name] = stat.Size()
		}
	}
	return sizes
}
