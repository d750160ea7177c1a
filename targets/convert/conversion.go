package convert

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/calib"
	"github.com/onnxcut/onnxcut/internal/exec/original"
	"github.com/onnxcut/onnxcut/internal/exec/verify"
	"github.com/onnxcut/onnxcut/internal/host/machine"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/host/supervise"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// conversion is one call to Run. Its Target is nil if the plan names none that is known.
type conversion struct {
	Options
	folder  *partition.Folder
	dir     string // absolute
	root    *os.Root
	plan    *partition.Plan
	scripts string // a private folder for the target's scripts
	// launch runs a command, and asks allow about its memory. Tests put a stand-in here.
	launch func(ctx context.Context, c *conversion, t *task, cmd *command, allow func(bytes int64) bool) (supervise.Result, error)

	tasks        []*task // one for each segment that is not for the host
	converted    map[string]bool
	history      history
	original     *original.Original // opened when first needed
	triedCap     int64              // the last cap with which joinAgain looked for a plan
	recuts       int
	keepsSamples bool // the folder has the samples that its calibration sets were made from

	// These are for choosing precisions. Tests put a stand-in for measure too.
	measure func(ctx context.Context, c *conversion, only string) (verify.Distance, error)
	isAuto  map[string]bool           // by segment name
	trials  map[build]verify.Distance // of the model's outputs, with all other segments in float
	tried   map[build]bool            // and found wanting, by the tool or the emulator
	cosine  *float64                  // of the mixture that holds
}

func newConversion(folder *partition.Folder, opts *Options) *conversion {
	c := &conversion{
		folder: folder, plan: folder.Plan(), converted: map[string]bool{}, launch: launchTool,
		measure: measureInEmulator, isAuto: map[string]bool{}, trials: map[build]verify.Distance{}, tried: map[build]bool{},
	}
	if opts != nil {
		c.Options = *opts
	}
	return c
}

func (c *conversion) run(ctx context.Context) (*Summary, error) {
	if c.ToolMemory < 0 || c.ToolTime < 0 || c.Jobs < 0 {
		return nil, text.Messagef("none of %s, %s and %s can be negative", option.ToolMemory, option.ToolTime, option.Jobs)
	}
	defer c.close()
	if c.ShareWeights != "" {
		return c.runWithPartners(ctx)
	}
	if err := c.open(ctx); err != nil {
		return nil, err
	}
	convert := c.convertPending
	if c.choosesAny() {
		convert = c.choosePrecisions
	}
	if err := convert(ctx); err != nil {
		return nil, c.explain(ctx, err)
	}
	return c.summary(ctx), nil
}

func (c *conversion) convertPending(ctx context.Context) error {
	for len(c.pending()) > 0 {
		if err := c.joinAgain(ctx); err != nil {
			return err
		}
		stopped, err := c.runPending(ctx)
		if err == nil && len(stopped) > 0 {
			err = c.cutSmaller(ctx, stopped)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *conversion) open(ctx context.Context) error {
	if err := c.chooseTarget(); err != nil {
		return err
	}
	if err := c.chooseMemoryLimit(); err != nil {
		return err
	}
	var err error
	if c.dir, err = filepath.Abs(c.folder.Dir()); err != nil {
		return err
	}
	if c.root, err = os.OpenRoot(c.dir); err != nil {
		return err
	}
	if c.scripts, err = os.MkdirTemp("", "onnxcut-"); err != nil {
		return err
	}
	c.readHistory()
	hasSet := func(s partition.Segment) bool { return s.Calibration != "" }
	c.history.WasCalibrated = c.history.WasCalibrated || slices.ContainsFunc(c.plan.Segments, hasSet)
	c.keepsSamples = c.history.WasCalibrated && !c.plan.ChannelsLast && c.requireSamples(calib.InputsFile, "") == nil
	precisions, err := c.askedPrecisions()
	if err != nil {
		return err
	}
	if err := cmp.Or(c.checkCalibration(ctx), c.checkAuto()); err != nil {
		return err
	}
	c.calibrateAgain(ctx) // an earlier call may have ended there
	return c.setPrecisions(ctx, precisions)
}

func (c *conversion) close() {
	c.original.Close()
	if c.root != nil {
		_ = c.root.Close()
	}
	_ = stage.RemoveAll(c.scripts)
}

func (c *conversion) chooseTarget() error {
	named := c.plan.Target
	if c.Target != nil && named != "" && c.Target.Name != named {
		return text.Messagef("the folder was split for the target %s, but %s is %s; give that one, or split again",
			text.Quote(named), option.Target, text.Quote(c.Target.Name))
	}
	if builtIn, err := targets.Lookup(named); err == nil && c.Target == nil {
		c.Target = &builtIn
	}
	switch {
	case len(c.Command) > 0:
		return nil
	case c.Target == nil && named == "":
		return text.Messagef("%w: the folder was split without a target; give %s", ErrNoCommand, option.Command)
	case c.Target == nil:
		return text.Messagef("%w: the target %s is not built in, and the commands in a plan.json are never run; give %s",
			ErrNoCommand, text.Quote(named), option.TargetOrCommand)
	case c.Target.Steps == nil:
		return text.Messagef("%w: the target %s has no Steps; give %s", ErrNoCommand, text.Quote(c.Target.Name), option.Command)
	}
	return nil
}

func (c *conversion) chooseMemoryLimit() error {
	available, known := machine.AvailableMemory()
	c.ToolMemory = cmp.Or(c.ToolMemory, max(c.plan.MaxMemory, 0), available)
	if c.ToolMemory <= 0 {
		return text.Messagef("the plan has no cap, and the system does not tell how much memory is free; give %s", option.ToolMemory)
	}
	if known && c.ToolMemory > available {
		c.notice("the limit on the tool's memory is %s, but only %s is available, so the system may step in first",
			text.Bytes(c.ToolMemory), text.Bytes(available))
	}
	return nil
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

// path is the absolute path of a file in the folder.
func (c *conversion) path(name string) string { return filepath.Join(c.dir, name) }

// shown is a path in the folder as the user would type it.
func (c *conversion) shown(name string) string { return text.Safe(filepath.Join(c.folder.Dir(), name)) }
