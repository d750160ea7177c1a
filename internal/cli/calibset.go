package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/exec/calib"
	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/present/report"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/targets"
)

func (a *app) calibSetCommand() *cobra.Command {
	var options calib.Options
	cmd := &cobra.Command{
		Use:   "calib-set DIR --input NAME=SAMPLES.npy",
		Short: "Make each segment's calibration set from samples of the model's input",
		Long: `Push samples through the segments, and write what each one takes to DIR/calibration, in the
layout that the target wants. The steps that need the sets are added to convert.sh.

The samples are stacked along a first axis, in the model's own layout: [N,3,224,224] for an
input of [1,3,224,224]. After an interruption, the same command carries on.`,
		Example: `  onnxcut calib-set out --input pixel_values=samples.npy
  onnxcut calib-set out --input input_ids=ids.npy --input attention_mask=masks.npy`,
	}
	takeChain(cmd, "the samples for an input, as `NAME=FILE`, in .npy or .npz (repeatable)",
		func(ctx context.Context, loaded *chain.Chain, inputs *chain.Inputs) error {
			if target, err := targets.Lookup(loaded.Target); err == nil {
				options.ChannelsLast = target.ChannelsLast
			}
			return a.makeSets(ctx, loaded, inputs, options)
		})
	addOptimizeFlag(cmd, &options.Optimize)
	a.addJSONFlag(cmd)
	return cmd
}

func (a *app) makeSets(ctx context.Context, loaded *chain.Chain, inputs *chain.Inputs, options calib.Options) error {
	progress := a.newWorkProgress("calibration sets")
	options.Progress = progress.set
	job, err := calib.New(loaded, inputs, options)
	if err != nil {
		return err
	}
	runtime, err := ort.Open(ctx)
	if err != nil {
		return err
	}
	defer runtime.Close()
	start, err := job.Begin(ctx)
	if err != nil {
		return err
	}
	defer job.Close()
	a.announce(job, start)
	err = job.Run(ctx, runtime)
	progress.close()
	a.warn(job.Warnings...)
	if err == nil {
		err = refreshFolder(loaded.Dir, loaded.Plan)
	}
	switch {
	case errors.Is(err, context.Canceled) && job.Unfinished():
		a.notice("the work so far is kept; run the same command again to carry on")
		return err
	case err != nil:
		return err
	}
	return a.printSets(loaded, job)
}

func (a *app) announce(job *calib.Job, start calib.Start) {
	more := ""
	if start.Resumed {
		a.notice("resuming where an earlier run stopped")
		more = " more"
	} else if start.Discarded {
		a.notice("starting afresh: an earlier run stopped, but it had other samples, segments or options")
	}
	a.notice(fmt.Sprintf("this needs up to %s%s of disk; the sets come to %s", text.Bytes(start.DiskBytes), more, text.Bytes(job.Bytes())))
}

type setJSON struct {
	Segment string      `json:"segment"`
	File    string      `json:"file"`
	Arrays  []arrayJSON `json:"arrays"`
}

type arrayJSON struct {
	Input string  `json:"input"`
	Key   string  `json:"key,omitempty"`
	DType string  `json:"dtype"`
	Shape []int64 `json:"shape"`
}

func (a *app) printSets(loaded *chain.Chain, job *calib.Job) error {
	var sets []setJSON
	table := report.NewTable("FILE", "KEY", "DATA")
	for _, set := range job.Sets {
		s := &loaded.Segments[set.Segment]
		entry := setJSON{Segment: s.Name, File: set.File}
		for i, array := range set.Arrays {
			entry.Arrays = append(entry.Arrays, arrayJSON{s.Inputs[i].Name, array.Key, array.Type.String(), array.Shape})
			table.Add(set.File, text.Safe(array.Key), tensor.Describe(array.Type, array.Shape))
		}
		sets = append(sets, entry)
	}
	if a.json {
		return a.printJSON(map[string]any{"sets": sets, "bytes": job.Bytes()})
	}
	_, err := fmt.Fprintf(a.stdout, "%s\nWrote %s (%s) to %s.\n",
		table, text.Count(len(sets), "calibration set"), text.Bytes(job.Bytes()), text.Safe(loaded.Path(calib.Folder)))
	return err
}
