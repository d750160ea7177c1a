// Package supervise runs a program, watches the resident memory of its whole process tree, and can stop that tree.
package supervise

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
)

const (
	pollEvery   = 10 * time.Millisecond
	longestRest = 50 * time.Millisecond
	// grace is how long an interrupted program has to clean up.
	grace = 2 * time.Second
)

// toolSettings turn the vendors' telemetry off, and have Python write UTF-8 on every system.
var toolSettings = []string{"PYTHONUTF8=1", "ORT_DISABLE_TELEMETRY=1", "OPENVINO_TELEMETRY_OPTOUT=1"}

var batchFile = regexp.MustCompile(`(?i)\.(bat|cmd)$`)

// Result says how a run went.
type Result struct {
	Peak    int64 // the most resident bytes of the whole tree
	Elapsed time.Duration
	// Stopped means that the tree was killed because allow said so.
	Stopped bool
	// Killed means that something else killed the program outright, as the kernel does when memory runs out.
	Killed bool
	// Err is nil if the program ran to its end and reported success.
	Err error
}

// Run starts cmd and waits for it. It asks allow about the tree's memory many times a second, and kills the tree if
// the answer is no, or if ctx ends. Nothing of the tree outlives the call. The error is for a program that did not start.
//
// The command's output must go to files: a pipe would keep Run waiting for whoever inherits it.
func Run(ctx context.Context, cmd *exec.Cmd, allow func(bytes int64) bool) (Result, error) {
	if runtime.GOOS == "windows" && batchFile.MatchString(cmd.Path) && strings.ContainsAny(strings.Join(cmd.Args, ""), "\"%!^&|<>\r\n") {
		return Result{}, errors.New("it is a batch file, which would take part of its arguments for code")
	}
	// Of two values the later one counts, so the user's own setting wins.
	cmd.Env = slices.Concat(toolSettings, cmd.Environ())
	runtime.LockOSThread() // on Linux the program dies with the thread that started it
	defer runtime.UnlockOSThread()
	tree := newTree()
	defer tree.close()
	start := time.Now()
	detach(cmd)
	if err := cmd.Start(); err != nil {
		return Result{}, err
	}
	if err := tree.adopt(cmd.Process); err != nil {
		return Result{}, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()

	var result Result
	result.Stopped, result.Err = watch(ctx, tree, exited, allow)
	tree.kill()
	result.Elapsed = time.Since(start)
	result.Peak = max(tree.peak, reportedPeak(cmd.ProcessState))
	result.Killed = !result.Stopped && ctx.Err() == nil && wasKilled(cmd.ProcessState)
	return result, nil
}

func watch(ctx context.Context, tree *tree, exited <-chan error, allow func(int64) bool) (stopped bool, err error) {
	for pause := time.Millisecond; ; pause = min(2*pause, pollEvery) {
		select {
		case err := <-exited:
			return false, err
		case <-ctx.Done():
			tree.terminate()
			select {
			case err = <-exited:
			case <-time.After(grace):
				tree.kill()
				err = <-exited
			}
			return false, cmp.Or(ctx.Err(), err) // a program may report success after it was cut short
		case <-time.After(pause):
		}
		start := time.Now()
		if !allow(tree.sample()) {
			tree.kill()
			return true, <-exited
		}
		// Where sampling is slow it takes a quarter of a core, not a whole one.
		time.Sleep(min(3*time.Since(start), longestRest))
	}
}
