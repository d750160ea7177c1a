package cli

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/present/report"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/partition/chain"
	"github.com/onnxcut/onnxcut/targets"
)

func (a *app) calibSetCommand() *cobra.Command {
	var samples chain.Inputs
	var options chain.CalibrateOptions
	var scripts targets.ModelScripts
	cmd := &cobra.Command{
		Use:   "calib-set DIR --input NAME=SAMPLES.npy",
		Short: "Make each segment's calibration set from samples of the model's input",
		Long: `Push samples through the segments, and write what each one takes to DIR/calibration, in the
layout that the target wants. The steps that need the sets are added to convert.sh.

The samples are stacked along a first axis, in the model's own layout: [N,3,224,224] for an
input of [1,3,224,224]. After an interruption, the same command carries on.`,
		Example: `  onnxcut calib-set out --input pixel_values=samples.npy
  onnxcut calib-set out --input input_ids=ids.npy --input attention_mask=masks.npy`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.calibrate(cmd.Context(), args[0], samples, options, scripts)
		},
	}
	takeFolderAndInputs(cmd, &samples, "the samples for an input, as `NAME=FILE`, in .npy or .npz (repeatable)")
	addOptimizeFlag(cmd, &options.Optimize)
	scripts = addModelScriptFlag(cmd)
	a.addJSONFlag(cmd)
	return cmd
}

func (a *app) calibrate(ctx context.Context, dir string, samples chain.Inputs, options chain.CalibrateOptions, scripts targets.ModelScripts) error {
	folder, err := partition.OpenFolder(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := a.applyModelScripts(folder, scripts); err != nil {
		return err
	}
	progress := a.newWorkProgress("calibration sets")
	options.Progress = progress.set
	options.Notice = a.notice
	options.Files = func(final *partition.Plan) ([]partition.File, error) { return refreshPages(dir, final) }
	result, err := chain.Calibrate(ctx, folder, samples, &options)
	progress.close()
	if err != nil {
		return err
	}
	a.warn(result.Warnings...)
	if a.json {
		return a.printJSON(result)
	}
	table := report.NewTable("FILE", "KEY", "DATA")
	for _, set := range result.Sets {
		for _, array := range set.Arrays {
			table.Add(set.File, text.Safe(array.Key), array.DType+text.Shape(array.Shape))
		}
	}
	_, err = fmt.Fprintf(a.stdout, "%s\nWrote %s (%s) to %s.\n", table, text.Count(len(result.Sets), "calibration set"),
		text.Bytes(result.Bytes), text.Safe(filepath.Join(dir, filepath.Dir(result.Sets[0].File))))
	return err
}
