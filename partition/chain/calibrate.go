package chain

import (
	"context"
	"fmt"

	"github.com/onnxcut/onnxcut/internal/exec/calib"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// CalibrateOptions adjust Calibrate. The functions may be nil.
type CalibrateOptions struct {
	// Target is the tool that the folder was split for. Nil means the one that this Folder was written with, or else
	// the built-in one that the plan names.
	Target *targets.Target
	// Optimize lets ONNX Runtime fuse nodes, which changes the rounding and is often faster.
	Optimize bool
	// Files returns more files for the folder, given the plan as plan.json will have it.
	Files func(*partition.Plan) ([]partition.File, error)

	// Progress is told how much of the work is done.
	Progress func(done, total int64)
	// Notice is told how much disk space is needed, and whether earlier work is taken up or kept.
	Notice func(message string)
}

// CalibrateResult lists what Calibrate wrote. As JSON it is what `onnxcut calib-set --json` prints.
type CalibrateResult struct {
	Sets []Set `json:"sets"`
	// Bytes is the size of the elements of all sets.
	Bytes int64 `json:"bytes"`
	// Warnings names the tensors whose values no quantiser, or none of 8 bits, can hold.
	Warnings []string `json:"warnings"`
}

// Set is the calibration set of one segment.
type Set struct {
	Segment string `json:"segment"`
	// File is its path in the folder, with slashes: an .npy file, or an .npz file for a segment with several inputs.
	File   string     `json:"file"`
	Arrays []SetArray `json:"arrays"`
}

// SetArray is the part of a set that is for one input of the segment.
type SetArray struct {
	Input string `json:"input"`
	// Key is its name in an .npz file.
	Key   string  `json:"key,omitempty"`
	DType string  `json:"dtype"`
	Shape []int64 `json:"shape"`
}

// Calibrate pushes samples through the segments, and writes what each segment for a chip takes into the folder, in
// the layout that the target wants. The folder's plan then names the sets, and has the commands that need them.
// The folder must hold its lock, as one from partition.OpenFolder or Plan.WriteFolder does. opts may be nil.
//
// The sets appear together, at the end. After an interruption, a call with the same samples carries on.
func Calibrate(ctx context.Context, folder *partition.Folder, samples Inputs, opts *CalibrateOptions) (*CalibrateResult, error) {
	if err := folder.CheckLocked(); err != nil {
		return nil, err
	}
	options := orDefaults(opts)
	if options.Notice == nil {
		options.Notice = func(string) {}
	}
	c, opened, err := open(folder, samples)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	target, channelsLast := findTarget(c.Plan, options.Target)
	job, err := calib.New(c, opened, calib.Options{ChannelsLast: channelsLast, Optimize: options.Optimize, Progress: options.Progress})
	if err != nil {
		return nil, err
	}
	plan, err := runJob(ctx, job, options.Notice)
	if err != nil {
		return nil, err
	}
	plan.Options.Target = target
	if err := folder.Update(plan, &partition.WriteOptions{Files: options.Files}); err != nil {
		return nil, err
	}
	result := describeSets(plan, job)
	result.Warnings = append(result.Warnings, opened.Warnings...)
	if target == nil && plan.Target != "" {
		options.Notice(fmt.Sprintf("the target %s is not built in, so its commands stay as they were", text.Quote(plan.Target)))
	}
	return result, nil
}

// findTarget gives what rebuilds the plan's commands, which may be nil, and the layout of the sets.
func findTarget(plan *partition.Plan, given *targets.Target) (target partition.Target, channelsLast bool) {
	if given == nil && plan.Options.Target == nil {
		if builtIn, err := targets.Lookup(plan.Target); err == nil {
			given = &builtIn
		}
	}
	if given == nil {
		return plan.Options.Target, plan.ChannelsLast
	}
	return given.Options(plan.Options).Target, given.ChannelsLast
}

func runJob(ctx context.Context, job *calib.Job, notice func(string)) (*partition.Plan, error) {
	runtime, err := openRuntime(ctx)
	if err != nil {
		return nil, err
	}
	defer runtime.Close()
	start, err := job.Begin(ctx)
	if err != nil {
		return nil, err
	}
	defer job.Close()
	more := ""
	if start.Resumed {
		notice("resuming where an earlier run stopped")
		more = " more"
	} else if start.Discarded {
		notice("starting afresh: an earlier run stopped, but it had other samples, segments or options")
	}
	notice(fmt.Sprintf("this needs up to %s%s of disk; the sets come to %s", text.Bytes(start.DiskBytes), more, text.Bytes(job.Bytes())))
	plan, err := job.Run(ctx, runtime)
	if err != nil && ctx.Err() != nil && job.Unfinished() {
		notice("the work so far is kept; run the same command again to carry on")
	}
	return plan, err
}

func describeSets(plan *partition.Plan, job *calib.Job) *CalibrateResult {
	result := &CalibrateResult{Bytes: job.Bytes(), Warnings: append([]string{}, job.Warnings...)}
	for _, set := range job.Sets {
		s := &plan.Segments[set.Segment]
		described := Set{Segment: s.Name, File: set.File}
		for i, a := range set.Arrays {
			described.Arrays = append(described.Arrays, SetArray{Input: s.Inputs[i].Name, Key: a.Key, DType: a.Type.String(), Shape: a.Shape})
		}
		result.Sets = append(result.Sets, described)
	}
	return result
}
