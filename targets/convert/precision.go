package convert

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/exec/calib"
	running "github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/emulator"
	"github.com/onnxcut/onnxcut/internal/exec/verify"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/partition/chain"
)

// This file gives the segments the precisions that the options ask for, and keeps their calibration sets in step.

const auto = "auto"

func mistakef(format string, args ...any) error {
	return text.Messagef(format, args...).Matching(partition.ErrOptions)
}

// askedPrecisions is Options.Precision by segment name. Those left to auto are noted, and start at the narrowest.
func (c *conversion) askedPrecisions() (map[string]string, error) {
	if len(c.Precision) > 0 && (len(c.Command) > 0 || len(c.Target.Precisions) == 0) {
		return nil, mistakef("%s is only for the commands of a target such as qnn-htp or rknn; leave it out", option.Precision)
	}
	asked := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(c.Precision)) { // "" comes first
		precision := c.Precision[key]
		if precision != auto && !slices.Contains(c.Target.Precisions, precision) {
			return nil, mistakef("the target %s has no precision %s; give %s or auto",
				c.Target.Name, text.Quote(precision), strings.Join(c.Target.Precisions, ", "))
		}
		segments := c.plan.Segments
		if key != "" {
			i, err := (&running.Chain{Plan: c.plan}).Find(key)
			if err != nil {
				return nil, mistakef("%s: %w", option.Precision, err)
			}
			if segments = segments[i : i+1]; segments[0].Host {
				return nil, mistakef("segment %s runs on the host, and takes no precision; give another", segments[0].Name)
			}
		}
		for _, s := range segments {
			if s.Host || len(s.Inputs) == 0 { // without inputs there is nothing to calibrate on
				continue
			}
			asked[s.Name], c.isAuto[s.Name] = precision, precision == auto
			if precision == auto {
				asked[s.Name] = c.Target.Precisions[0]
			}
		}
	}
	return asked, nil
}

func (c *conversion) choosesAny() bool {
	return slices.Contains(slices.Collect(maps.Values(c.isAuto)), true)
}

// checkAuto finds what would keep auto from choosing, before the folder is changed.
func (c *conversion) checkAuto() error {
	isValid := c.MinCosine == 0 || c.choosesAny() && c.MinCosine > 0 && c.MinCosine <= 1
	c.MinCosine = cmp.Or(c.MinCosine, verify.DefaultMinCosine)
	switch {
	case !isValid:
		return mistakef("%s goes with %s auto, and must be above 0 and at most 1", option.ConvertMinCosine, option.Precision)
	case !c.choosesAny():
		return nil
	case !emulator.Exists(c.Target.Name):
		return mistakef("%s auto measures in an emulator, and the target %s has none; name a precision", option.Precision, c.Target.Name)
	}
	return c.requireSamples(calib.InputsFile, "the folder has no samples to measure on")
}

// setPrecisions changes the plan and its commands, and removes what was built in another precision.
func (c *conversion) setPrecisions(ctx context.Context, precisions map[string]string) error {
	if len(precisions) == 0 {
		return c.loadTasks(ctx)
	}
	plan := *c.plan
	plan.Options.Target = c.Target.Options(plan.Options).Target
	plan.Segments = slices.Clone(plan.Segments)
	var outdated []string
	for i, old := range c.plan.Segments {
		s := &plan.Segments[i]
		s.Precision = cmp.Or(precisions[s.Name], s.Precision)
		if err := c.checkPrecision(s); err != nil {
			return err
		}
		if s.Precision != old.Precision && (dtype.InIntegers(s.Precision) || dtype.InIntegers(old.Precision)) {
			outdated = append(outdated, stage.Record(s.Name))
			for _, step := range c.Target.Steps(&old) {
				outdated = append(outdated, step.Results...)
			}
		}
	}
	for _, name := range outdated {
		if err := stage.Remove(c.root, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return stage.WriteError(c.shown(name), err)
		}
	}
	if err := c.folder.Update(&plan, &partition.WriteOptions{Files: c.callersFiles}); err != nil {
		return err
	}
	c.plan = c.folder.Plan()
	return c.loadTasks(ctx)
}

// callersFiles renews the caller's files after a change of precisions, for which the original need not be at hand.
func (c *conversion) callersFiles(plan *partition.Plan) ([]partition.File, error) {
	if c.Files == nil {
		return nil, nil
	}
	return c.Files(nil, plan)
}

// checkPrecision fails if the target's commands cannot build a segment as the plan says.
func (c *conversion) checkPrecision(s *partition.Segment) error {
	if len(c.Command) > 0 {
		return nil
	}
	if s.Precision != "" && !slices.Contains(c.Target.Precisions, s.Precision) {
		return mistakef("plan.json gives %s the precision %s, which %s lacks; set another with %s",
			s.Name, text.Quote(s.Precision), c.Target.Name, option.Precision)
	}
	if dtype.InIntegers(s.Precision) {
		return c.requireSamples(s.Calibration, s.Name+" has no calibration set, which integers need")
	}
	return nil
}

// requireSamples fails, with the command that makes it, unless the folder has a file of samples.
func (c *conversion) requireSamples(file, lack string) error {
	if _, err := os.Stat(c.path(file)); file != "" && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return text.Messagef("%s; first run `onnxcut calib-set %s --input SAMPLES.npz`", lack, text.Safe(text.ShellWord(c.folder.Dir())))
}

// calibrateAgain gives the segments of a new cut their sets, from the samples that the folder has kept.
// If it cannot, whatever needs a set will say so.
func (c *conversion) calibrateAgain(ctx context.Context) {
	lacksSet := func(s partition.Segment) bool { return !s.Host && len(s.Inputs) > 0 && s.Calibration == "" }
	if !c.keepsSamples || !c.history.isRecut() || !slices.ContainsFunc(c.plan.Segments, lacksSet) {
		return
	}
	c.progress("making the calibration sets of the new segments")
	samples := chain.Inputs{Files: []string{c.path(calib.InputsFile)}}
	err := c.openOriginal(ctx) // for Options.Files
	if err == nil {
		_, err = chain.Calibrate(ctx, c.folder, samples, &chain.CalibrateOptions{Target: c.Target, Files: c.filesFor})
	}
	if err != nil && ctx.Err() == nil {
		c.notice("%s", text.Worded(ctx, text.Messagef("the new segments have no calibration sets: %w", err))[0])
	}
	c.plan = c.folder.Plan()
}

// builtLike keeps the tasks that may be cut together with one, since the new segments take its precision.
func (c *conversion) builtLike(one *task, tasks []*task) []*task {
	return lists.Filter(tasks, func(t *task) bool {
		return t.segment.Precision == one.segment.Precision && c.isAuto[t.segment.Name] == c.isAuto[one.segment.Name]
	})
}
