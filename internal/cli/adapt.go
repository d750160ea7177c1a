package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// adapted is what `adapt` prints as JSON.
type adapted struct {
	File        string               `json:"file"`
	NodesBefore int                  `json:"nodes_before"`
	Nodes       int                  `json:"nodes"`
	Passes      []onnxio.AppliedPass `json:"passes"`
	Inputs      []tensorJSON         `json:"inputs"`
	Outputs     []tensorJSON         `json:"outputs"`
}

func (a *app) adaptCommand() *cobra.Command {
	var open onnxio.Options
	var flags planFlags
	var file string
	var force, only bool
	cmd := &cobra.Command{
		Use:   "adapt MODEL -o FILE",
		Short: "Rewrite a model into the form that a compiler takes, and write it whole",
		Long: `Run a target's passes, or without a target the general ones, and write the result as one model.
It computes what the original does, at the sizes given. Above 2 GB its weights go to FILE.data.
"onnxcut passes" lists the passes.`,
		Example: `  onnxcut adapt vjepa2.onnx --target qnn-htp -o vjepa2_htp.onnx
  onnxcut adapt decoder_merged.onnx --set-input use_cache_branch=true --dim batch_size=1 -o decoder.onnx
  onnxcut adapt model.onnx --only --pass lower-opset=13 --pass lower-ir=7 -o old.onnx`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if file == "" {
				return usagef("give the file to write with -o FILE")
			}
			options := flags.options
			if only && len(options.Passes)+len(options.SetInputs) == 0 {
				return usagef("--only leaves nothing to do; name the passes with --pass")
			}
			options.Adapt = !only
			if flags.target.Name != "" {
				options = flags.target.Options(options)
			}
			model, err := onnxio.Open(args[0], &open)
			if err != nil {
				return err
			}
			defer model.Close()
			a.warn(model.Warnings()...)
			rewritten, err := partition.Rewrite(cmd.Context(), model, options)
			if err != nil {
				return err
			}
			for _, pass := range rewritten.Passes() {
				if pass.Declined != "" {
					a.warn(pass.Declined)
				}
			}
			bar := a.newByteBar("writing")
			err = rewritten.Whole().WriteFile(cmd.Context(), file, &onnxio.WriteOptions{Force: force, Progress: bar.set})
			bar.close()
			if err != nil {
				return err
			}
			return a.printAdapted(adapted{
				File: file, NodesBefore: len(model.Nodes()), Nodes: len(rewritten.Nodes()), Passes: rewritten.Passes(),
				Inputs: tensorsJSON(rewritten.Inputs()), Outputs: tensorsJSON(rewritten.Outputs()),
			})
		},
	}
	cmd.Flags().StringVarP(&file, "output", "o", "", "the `FILE` to write")
	flags.addRewriteFlags(cmd)
	cmd.Flags().BoolVar(&only, "only", false, "run only the passes that --pass names, in that order")
	cmd.Flags().BoolVar(&force, "force", false, "replace the file if it exists")
	takeModel(cmd, &open)
	a.addJSONFlag(cmd)
	return cmd
}

func (a *app) printAdapted(result adapted) error {
	if a.json {
		return a.printJSON(result)
	}
	width := 0
	for _, pass := range result.Passes {
		width = max(width, len(pass.Name))
	}
	for _, pass := range result.Passes {
		if pass.Changed != "" {
			_, _ = fmt.Fprintf(a.stdout, "%-*s  %s\n", width, pass.Name, pass.Changed)
		}
	}
	_, err := fmt.Fprintf(a.stdout, "Wrote %s: %s, from %s.\n",
		text.Safe(result.File), text.Count(result.Nodes, "node"), text.Number(result.NodesBefore))
	return err
}
