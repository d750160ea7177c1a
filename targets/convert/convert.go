// Package convert runs a tool on each segment of a folder, and holds it to a memory limit. When a segment proves too
// large for the tool, the unfinished ones are cut again.
//
// A folder may come from anyone, so nothing stored in it is run: commands and scripts are rebuilt from the target.
package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/onnxcut/onnxcut/internal/host/machine"
	"github.com/onnxcut/onnxcut/internal/host/supervise"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// Options adjust Run. The functions may be nil; calls to them do not overlap.
type Options struct {
	// Command replaces the target's commands. {file}, {name} and {dir} in it are filled in.
	Command []string
	// Limit is the memory that the tools may hold together. 0 means the plan's cap, or else what is available.
	Limit int64
	// Jobs is the most segments that are converted at once. 0 means 1.
	Jobs int
	// Model is the original, if it is no longer where plan.json says.
	Model string

	// Progress is told when a segment starts and ends, and when the folder is cut again.
	Progress func(message string)
	// Notice is told what was removed or assumed.
	Notice func(message string)
	// Pages returns the files that describe a new plan.
	Pages func(*onnxio.Model, *partition.Plan) ([]partition.File, error)

	// launch stands in for the tool in tests.
	launch func(context.Context, *task, *step, func(bytes int64) bool) (supervise.Result, error)
}

// Summary is the state of a converted folder.
type Summary struct {
	Limit    int64     `json:"tool_memory_bytes"`
	Segments []Segment `json:"segments"`
	// Recuts is how often this call changed the plan.
	Recuts int `json:"recuts"`
	// Uncalibrated names the segments that lack a calibration set because this call cut them anew.
	Uncalibrated []string `json:"uncalibrated,omitempty"`
}

// Segment is what a segment's commands took together.
type Segment struct {
	Name string `json:"name"`
	// Status is "converted", "earlier" if another call had done that, or "host".
	Status   string  `json:"status"`
	Estimate int64   `json:"memory_bytes"`
	Peak     int64   `json:"peak_bytes,omitempty"`
	Seconds  float64 `json:"seconds,omitempty"`
	Log      string  `json:"log,omitempty"`
}

// ErrNoCommand means that neither the plan nor the caller says what to run.
var ErrNoCommand = errors.New("give the command after --, as in `-- mytool {file}`")

// conversion is one call to Run.
type conversion struct {
	Options
	dir     string // absolute
	given   string // dir as the user wrote it
	root    *os.Root
	plan    *partition.Plan
	target  *targets.Target // nil if the plan has none that is built in
	scripts string          // a private folder for the target's scripts

	tasks      []*task // one for each segment that is not for the host
	converted  map[string]bool
	history    history
	original   *onnxio.Model // opened when first needed
	triedCap   int64         // the last cap with which widen looked for a plan
	recuts     int
	calibrated bool // the folder had calibration sets at the start
}

// Run converts the segments of dir that are not yet finished. It fails with a *LimitError if the tool needs too much
// memory for a segment that cannot be divided.
func Run(ctx context.Context, dir string, opts Options) (*Summary, error) {
	c := &conversion{Options: opts, given: dir, converted: map[string]bool{}}
	unlock, err := lock(dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	defer c.close()
	if err := c.open(); err != nil {
		return nil, err
	}
	for len(c.pending()) > 0 {
		if err := c.widen(ctx); err != nil {
			return nil, err
		}
		overflows, err := c.runPending(ctx)
		if err == nil && len(overflows) > 0 {
			err = c.narrow(ctx, overflows)
		}
		if err != nil {
			return nil, err
		}
	}
	return c.summary(), nil
}

func (c *conversion) open() (err error) {
	if c.plan, err = partition.ReadPlan(c.given); err != nil {
		return err
	}
	if target, err := targets.Lookup(c.plan.Target); err == nil {
		c.target = &target
	} else if len(c.Command) == 0 && c.plan.Target == "" {
		return fmt.Errorf("the folder was split without a --target, so %w", ErrNoCommand)
	} else if len(c.Command) == 0 {
		return fmt.Errorf("the target %s is not built in, and the commands in a plan.json are never run, so %w",
			text.Quote(c.plan.Target), ErrNoCommand)
	}
	if c.dir, err = filepath.Abs(c.given); err != nil {
		return err
	}
	if c.root, err = os.OpenRoot(c.dir); err != nil {
		return err
	}
	if c.scripts, err = os.MkdirTemp("", "onnxcut-"); err != nil {
		return err
	}
	if err := c.chooseLimit(); err != nil {
		return err
	}
	if c.launch == nil {
		c.launch = c.launchTool
	}
	for _, s := range c.plan.Segments {
		c.calibrated = c.calibrated || s.Calibration != ""
	}
	c.readHistory()
	return c.loadTasks()
}

func (c *conversion) close() {
	_ = c.original.Close()
	if c.root != nil {
		_ = c.root.Close()
	}
	_ = os.RemoveAll(c.scripts)
}

func (c *conversion) chooseLimit() error {
	available, known := machine.AvailableMemory()
	c.Limit = cmp.Or(c.Limit, max(c.plan.MaxMemory, 0), available)
	if c.Limit <= 0 {
		return errors.New("the plan has no cap, and the system does not tell how much memory is free; give --tool-memory")
	}
	if known && c.Limit > available {
		c.notice("the limit is %s, but only %s is available, so the system may step in first; see --tool-memory",
			text.Bytes(c.Limit), text.Bytes(available))
	}
	return nil
}

func (c *conversion) summary() *Summary {
	summary := &Summary{Limit: c.Limit, Recuts: c.recuts}
	tasks := c.tasks
	for _, s := range c.plan.Segments {
		row := Segment{Name: s.Name, Status: "host", Estimate: s.MemoryBytes}
		if !s.Host {
			row.Status, row.Log = "earlier", tasks[0].log()
			if c.converted[s.Name] {
				row.Status = "converted"
			}
			row.Peak, row.Seconds = tasks[0].took()
			tasks = tasks[1:]
			if c.calibrated && c.recuts > 0 && s.Calibration == "" {
				summary.Uncalibrated = append(summary.Uncalibrated, s.Name)
			}
		}
		summary.Segments = append(summary.Segments, row)
	}
	return summary
}

func (c *conversion) progress(format string, args ...any) {
	if c.Progress != nil {
		c.Progress(fmt.Sprintf(format, args...))
	}
}

func (c *conversion) notice(format string, args ...any) {
	if c.Notice != nil {
		c.Notice(fmt.Sprintf(format, args...))
	}
}

// shown is a path in the folder as the user would type it.
func (c *conversion) shown(name string) string { return text.Safe(filepath.Join(c.given, name)) }
