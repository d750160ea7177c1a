package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/host/supervise"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// attempt is how far the unfinished commands of a task got.
type attempt struct {
	task    *task
	outcome outcome
	peak    int64   // of the last command that ran
	seconds float64 // likewise
	err     error   // set if the outcome is failed or interrupted
}

// runTask runs a task's unfinished commands. Several tasks may run at once. allow is asked about the tool's memory.
func (c *conversion) runTask(ctx context.Context, t *task, allow func(bytes int64) bool) attempt {
	a := attempt{task: t, outcome: done}
	for a.outcome == done && !t.finished() {
		a = c.runNextCommand(ctx, t, allow)
	}
	return a
}

func (c *conversion) runNextCommand(ctx context.Context, t *task, allow func(int64) bool) attempt {
	cmd := &t.commands[t.done]
	fail := func(err error) attempt { return attempt{task: t, outcome: failed, err: err} }
	if err := c.forgetUnfinished(t); err != nil {
		return fail(err)
	}
	if err := ctx.Err(); err != nil {
		return fail(err)
	}
	logStart := c.logSize(t)
	timed, cancel := context.WithTimeout(ctx, cmp.Or(c.ToolTime, math.MaxInt64))
	defer cancel()
	result, err := c.launch(timed, c, t, cmd, allow)
	if err != nil {
		return fail(err)
	}
	a := attempt{task: t, outcome: c.judge(ctx, result), peak: result.Peak, seconds: result.Elapsed.Round(time.Millisecond).Seconds()}
	if a.outcome == stalled {
		a.seconds = c.ToolTime.Seconds() // without the time that it took to stop
	}
	r := execution{Command: cmd.Command, Outcome: a.outcome, Seconds: a.seconds, Peak: a.peak, Inputs: cmd.inputDigest, Sizes: c.sizes(cmd.Results)}
	r.Results = slices.Sorted(maps.Keys(r.Sizes))
	lastLines := c.readLog(t, cmd, logStart, &r)
	t.record.Runs = append(t.record.Runs, r)
	if err := c.saveRecord(t); err != nil {
		return fail(err)
	}
	switch a.outcome {
	case done:
		t.done++
	case interrupted:
		a.err = ctx.Err()
	case failed:
		message := text.Messagef("%s failed on %s: %w. The end of %s:\n  %s",
			text.Safe(cmd.Command[0]), t.segment.Name, result.Err, c.shown(t.log()), strings.Join(lastLines, "\n  "))
		a.err = &ToolError{Segment: t.segment.Name, task: t, exit: result.Err.Error(), message: message}
	}
	return a
}

// forgetUnfinished drops the records of the next command and those after it, whose results are about to be out of date.
func (c *conversion) forgetUnfinished(t *task) error {
	before := len(t.record.Runs)
	t.record.Runs = slices.DeleteFunc(t.record.Runs, func(r execution) bool {
		return slices.ContainsFunc(t.commands[t.done:], func(cmd command) bool { return slices.Equal(cmd.Command, r.Command) })
	})
	if len(t.record.Runs) == before {
		return nil
	}
	return c.saveRecord(t)
}

func (c *conversion) judge(ctx context.Context, result supervise.Result) outcome {
	switch {
	case result.Peak > c.ToolMemory: // also if the tool finished between two samples of its memory
		return overLimit
	case result.Stopped:
		return crowdedOut
	case result.Err == nil:
		return done
	case ctx.Err() != nil:
		return interrupted
	case errors.Is(result.Err, context.DeadlineExceeded):
		return stalled
	case result.Killed:
		return killed
	}
	return failed
}

func launchTool(ctx context.Context, c *conversion, t *task, cmd *command, allow func(int64) bool) (supervise.Result, error) {
	program, err := findProgram(cmd.argv[0])
	if err != nil {
		return supervise.Result{}, err
	}
	if err := c.prepareFolder(t, cmd); err != nil {
		return supervise.Result{}, err
	}
	log, err := c.startLog(t, cmd)
	if err != nil {
		return supervise.Result{}, err
	}
	defer log.Close()
	process := &exec.Cmd{Path: program, Args: cmd.argv, Dir: cmd.workDir, Stdout: log, Stderr: log}
	if len(cmd.Answers) > 0 {
		process.Stdin = strings.NewReader(strings.Join(cmd.Answers, "\n") + "\n")
	}
	result, err := supervise.Run(ctx, process, allow)
	if err != nil {
		return result, fmt.Errorf("cannot start %s on %s: %w; check that it is a program for this machine, or a script with a #! line",
			text.Quote(cmd.argv[0]), t.segment.Name, err)
	}
	return result, nil
}

func findProgram(name string) (string, error) {
	program, err := exec.LookPath(name)
	if errors.Is(err, fs.ErrPermission) {
		return "", fmt.Errorf("%s is not executable; run chmod +x on it, or name its interpreter first", text.Quote(name))
	}
	if err != nil {
		return "", fmt.Errorf("cannot find the program %s; install it or activate its environment, so that it is on PATH", text.Quote(name))
	}
	return filepath.Abs(program)
}

func (c *conversion) prepareFolder(t *task, cmd *command) error {
	if _, err := os.Stat(c.path(t.segment.File)); err != nil {
		return text.Messagef("%s is missing; split the model again, with %s", c.shown(t.segment.File), option.Force)
	}
	for _, name := range cmd.Results {
		c.makeWay(name)
	}
	return stage.WriteError(c.shown(cmd.Dir), c.root.MkdirAll(cmp.Or(cmd.Dir, "."), 0o777))
}
