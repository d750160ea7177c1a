package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/present/report"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/partition/chain"
)

const inputUsage = "the data for an input, as `NAME=FILE`, in .npy or .npz (repeatable)"

func (a *app) runCommand() *cobra.Command {
	var inputs chain.Inputs
	var options chain.RunOptions
	cmd := &cobra.Command{
		Use:   "run DIR --input NAME=FILE.npy -o OUT.npz",
		Short: "Run the segments, with one in memory at a time",
		Long: `Run the segments in order in ONNX Runtime, and save the model's outputs under their names.
One segment is in memory at a time, so a model that is larger than memory still runs.`,
		Example: `  onnxcut run out --input pixel_values=cat.npy -o logits.npz
  onnxcut run out --input inputs.npz --until vit_02 -o features.npz`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Output == "" {
				return usagef("give the file to write with -o OUT.npz")
			}
			folder, err := partition.ReadFolder(args[0])
			if err != nil {
				return err
			}
			progress := a.newWorkProgress("running")
			options.Progress = progress.set
			result, err := chain.Run(cmd.Context(), folder, inputs, &options)
			progress.close()
			if err != nil {
				return err
			}
			return a.printRun(result)
		},
	}
	takeFolderAndInputs(cmd, &inputs, inputUsage)
	cmd.Flags().StringVarP(&options.Output, "output", "o", "", "the .npz `FILE` to write")
	cmd.Flags().StringVar(&options.Until, "until", "", "stop after this `SEGMENT`, a name or a number, and save what later segments need")
	addOptimizeFlag(cmd, &options.Optimize)
	a.addJSONFlag(cmd)
	return cmd
}

func addOptimizeFlag(cmd *cobra.Command, optimize *bool) {
	cmd.Flags().BoolVar(optimize, "optimize", false, "let ONNX Runtime fuse nodes, which changes the rounding and is often faster")
}

// takeFolderAndInputs makes a folder of segments the command's one argument, and adds --input.
func takeFolderAndInputs(cmd *cobra.Command, inputs *chain.Inputs, usage string) {
	cmd.Flags().StringArrayVar(&inputs.Files, "input", nil, usage)
	cmd.Args = oneArgument("the folder that split wrote")
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
}

func (a *app) printRun(result *chain.RunResult) error {
	a.warn(result.Warnings...)
	if a.json {
		return a.printJSON(result)
	}
	table := report.NewTable("TENSOR", "TYPE", "SHAPE")
	for _, t := range result.Tensors {
		table.Add(text.Safe(t.Name), t.DType, text.Shape(t.Shape))
	}
	_, err := fmt.Fprintf(a.stdout, "%s\nWrote %s to %s.\n", table, text.Count(len(result.Tensors), "tensor"), text.Safe(result.File))
	return err
}
