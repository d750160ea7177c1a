package convert

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/host/supervise"
	"github.com/onnxcut/onnxcut/internal/text"
)

// attempt is how far the unfinished steps of a task got.
type attempt struct {
	task    *task
	outcome outcome
	peak    int64 // of the last step that ran
	err     error // set unless the outcome is done, or a matter of memory
}

// runTask touches nothing of c that another task does. allow is asked about the tool's memory.
func (c *conversion) runTask(ctx context.Context, t *task, allow func(bytes int64) bool) attempt {
	a := attempt{task: t, outcome: done}
	for ; !t.finished(); t.done++ {
		if a = c.runStep(ctx, t, allow); a.outcome != done {
			break
		}
	}
	return a
}

func (c *conversion) runStep(ctx context.Context, t *task, allow func(int64) bool) attempt {
	s := &t.steps[t.done]
	fail := func(err error) attempt { return attempt{task: t, outcome: failed, err: err} }
	// What later steps made of this one's results is about to be out of date.
	before := len(t.record.Runs)
	if t.record.forget(t.steps[t.done:]); len(t.record.Runs) < before {
		if err := c.saveRecord(t); err != nil {
			return fail(err)
		}
	}
	if err := ctx.Err(); err != nil {
		return fail(err)
	}
	result, err := c.launch(ctx, t, s, allow)
	if err != nil {
		return fail(err)
	}
	a := attempt{task: t, outcome: c.judge(ctx, result), peak: result.Peak}
	t.record.Runs = append(t.record.Runs, run{
		Command: s.Command, Outcome: a.outcome, Seconds: result.Elapsed.Round(time.Millisecond).Seconds(), Peak: result.Peak,
		Stamp: s.stamp, Results: c.existing(s.Results),
	})
	if err := c.saveRecord(t); err != nil {
		return fail(err)
	}
	switch a.outcome {
	case interrupted:
		a.err = ctx.Err()
	case failed:
		a.err = fmt.Errorf("%s failed on %s: %w. %s", text.Safe(s.Command[0]), t.segment.Name, result.Err, c.logEnd(t))
	}
	return a
}

func (c *conversion) judge(ctx context.Context, result supervise.Result) outcome {
	switch {
	case result.Peak > c.Limit: // also if it got to its end between two samples: the limit is the promise
		return overLimit
	case result.Stopped:
		return crowdedOut
	case result.Err == nil:
		return done
	case ctx.Err() != nil:
		return interrupted
	case result.Killed:
		return killed
	}
	return failed
}

// logHeading starts the line that precedes each command's output.
const logHeading = "\n$ "

func (c *conversion) launchTool(ctx context.Context, t *task, s *step, allow func(int64) bool) (supervise.Result, error) {
	program, err := c.prepare(t, s)
	if err != nil {
		return supervise.Result{}, err
	}
	log, err := c.create(t.log(), os.O_APPEND)
	if err != nil {
		return supervise.Result{}, err
	}
	defer log.Close()
	if _, err := log.WriteString(logHeading + text.Safe(text.ShellLine(s.argv)) + "\n"); err != nil {
		return supervise.Result{}, stage.WriteError(c.shown(t.log()), err)
	}
	cmd := &exec.Cmd{Path: program, Args: s.argv, Dir: s.workDir, Stdout: log, Stderr: log}
	result, err := supervise.Run(ctx, cmd, allow)
	if err != nil {
		return result, fmt.Errorf("cannot start %s on %s: %w; check that it is a program for this machine, or a script with a #! line",
			text.Quote(s.argv[0]), t.segment.Name, err)
	}
	return result, nil
}

// prepare finds the program, and readies the folder for it.
func (c *conversion) prepare(t *task, s *step) (program string, err error) {
	if program, err = exec.LookPath(s.argv[0]); err != nil {
		if errors.Is(err, fs.ErrPermission) {
			return "", fmt.Errorf("%s is not executable; run chmod +x on it, or name its interpreter first", text.Quote(s.argv[0]))
		}
		return "", fmt.Errorf("cannot find the program %s; install it or activate its environment, so that it is on PATH",
			text.Quote(s.argv[0]))
	}
	if _, err := os.Stat(filepath.Join(c.dir, t.segment.File)); err != nil {
		return "", fmt.Errorf("%s is missing; split the model again, with --force", c.shown(t.segment.File))
	}
	for _, name := range s.Results {
		c.removeSpecial(name) // a link would lead the tool's output out of the folder
	}
	if s.Dir != "" {
		if err := c.root.MkdirAll(s.Dir, 0o777); err != nil {
			return "", stage.WriteError(c.shown(s.Dir), err)
		}
	}
	return filepath.Abs(program)
}

// logEnd quotes the last lines that the latest command printed.
func (c *conversion) logEnd(t *task) string {
	const mostBytes, mostLines = 4096, 20
	var end []byte
	if file, err := c.root.Open(t.log()); err == nil {
		defer file.Close()
		if stat, err := file.Stat(); err == nil {
			end = make([]byte, min(stat.Size(), mostBytes))
			n, _ := file.ReadAt(end, stat.Size()-int64(len(end))) // what could be read will do
			end = end[:n]
		}
	}
	latest := string(end)
	latest = latest[strings.LastIndex(latest, logHeading)+1:]
	lines := strings.FieldsFunc(latest, func(r rune) bool { return r == '\n' || r == '\r' })
	return fmt.Sprintf("The end of %s:\n  %s", c.shown(t.log()), strings.Join(lines[max(len(lines)-mostLines, 0):], "\n  "))
}
