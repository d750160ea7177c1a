package convert

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// task is the work on one segment.
type task struct {
	segment *partition.Segment
	steps   []step
	record  record
	done    int  // how many of the steps are finished
	alone   bool // it was stopped to make room for others, so it now waits for the whole limit
}

// step is a command that is ready to run.
type step struct {
	targets.Step          // as recorded: its command stays the same when the folder moves
	argv         []string // as run
	workDir      string   // "" for that of this process
	stamp        string   // tells one version of the calibration set from another, if the step reads it
}

func (t *task) finished() bool { return t.done == len(t.steps) }

func (t *task) log() string { return stage.Log(t.segment.Name) }

// took is the peak and the time of the finished steps.
func (t *task) took() (peak int64, seconds float64) {
	for _, s := range t.steps[:t.done] {
		run := t.record.find(s.Command)
		peak, seconds = max(peak, run.Peak), seconds+run.Seconds
	}
	return peak, seconds
}

func (c *conversion) pending() []*task {
	return slices.DeleteFunc(slices.Clone(c.tasks), (*task).finished)
}

// loadTasks lists the steps of the plan, and learns from the records which are finished.
func (c *conversion) loadTasks() error {
	c.tasks = nil
	for i := range c.plan.Segments {
		t := &task{segment: &c.plan.Segments[i]}
		if t.segment.Host {
			continue
		}
		var err error
		if t.steps, err = c.stepsOf(t.segment); err != nil {
			return err
		}
		t.record = c.readRecord(t.segment)
		for !t.finished() && c.isDone(&t.steps[t.done], t.record) {
			t.done++
		}
		c.tasks = append(c.tasks, t)
	}
	return nil
}

func (c *conversion) isDone(s *step, r record) bool {
	run := r.find(s.Command)
	return run != nil && run.Outcome == done && run.Stamp == s.stamp && len(c.existing(run.Results)) == len(run.Results)
}

func (c *conversion) existing(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, err := c.root.Lstat(name)
		return err != nil
	})
}

func (c *conversion) stepsOf(segment *partition.Segment) ([]step, error) {
	if len(c.Command) > 0 {
		fill := strings.NewReplacer("{file}", filepath.Join(c.dir, segment.File), "{name}", segment.Name, "{dir}", c.dir)
		own := step{Step: targets.Step{Command: c.Command}}
		for _, word := range c.Command {
			own.argv = append(own.argv, fill.Replace(word))
		}
		return []step{own}, nil
	}
	var steps []step
	for _, planned := range c.target.Steps(segment) {
		s := step{Step: planned, argv: slices.Clone(planned.Command), workDir: filepath.Join(c.dir, planned.Dir)}
		if err := refuseFlags(segment, planned.Command); err != nil {
			return nil, err
		}
		if err := c.usePrivateScript(&s); err != nil {
			return nil, err
		}
		if stat, err := c.root.Stat(segment.Calibration); err == nil && slices.Contains(s.Command, segment.Calibration) {
			s.stamp = fmt.Sprint(stat.Size(), "@", stat.ModTime().UnixNano())
		}
		steps = append(steps, s)
	}
	return steps, nil
}

var flagLike = regexp.MustCompile(`^-[^ =]*(=|$)`)

// refuseFlags keeps a plan.json from passing options to the tool in the guise of names.
func refuseFlags(segment *partition.Segment, command []string) error {
	names := slices.Clone(segment.EndNodes)
	for _, input := range segment.Inputs {
		names = append(names, input.Name)
	}
	for _, name := range names {
		if flagLike.MatchString(name) && slices.Contains(command, name) {
			return fmt.Errorf("%s would take the name %s in %s for a flag; rename it in the model, or cut elsewhere",
				command[0], text.Quote(name), segment.Name)
		}
	}
	return nil
}

// usePrivateScript has a step run a fresh copy of its script. That copy lies outside the folder, since Python would
// also import whatever modules it found beside it.
func (c *conversion) usePrivateScript(s *step) error {
	if s.Script == nil {
		return nil
	}
	private := filepath.Join(c.scripts, s.Script.Name)
	s.argv[slices.IndexFunc(s.argv, func(word string) bool { return filepath.Base(word) == s.Script.Name })] = private
	return stage.WriteError(private, os.WriteFile(private, s.Script.Content, 0o700))
}
