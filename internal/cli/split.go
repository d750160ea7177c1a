package cli

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/present/report"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

func (a *app) splitCommand() *cobra.Command {
	var planning planning
	var dir string
	var force bool
	var scripts targets.ModelScripts
	cmd := &cobra.Command{
		Use:   "split MODEL -o DIR",
		Short: "Choose the cuts and write the segments",
		Long: `Choose the cuts and write one .onnx file for each segment, with plan.json, report.html
and, for a target, convert.sh. The folder is built aside and put in place whole.`,
		Example: `  onnxcut split vjepa2.onnx --target hailo8 -o out
  onnxcut split llama.onnx --segments 4 --measure weights -o out
  onnxcut split vjepa2.onnx --max-memory 512MiB --tile -o out --force`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if dir == "" {
				return usagef("give the folder to write with -o DIR")
			}
			return planning.with(cmd.Context(), a, args[0], func(model *onnxio.Model, plan *partition.Plan) error {
				written, err := a.writeFolder(cmd.Context(), dir, model, plan, scripts,
					partition.WriteOptions{Force: force, Reading: slices.AppendSeq([]string{planning.flags.deviceOps}, maps.Values(scripts))})
				if err != nil {
					return err
				}
				if a.json {
					return a.printJSON(written)
				}
				if err := report.Split(a.stdout, written, dir, a.width()); err != nil {
					return err
				}
				_, err = io.WriteString(a.stdout, convertedHint(written, dir, "Once it is converted,"))
				return err
			})
		},
	}
	cmd.Flags().StringVarP(&dir, "output", "o", "", "the `DIR` to write")
	_ = cmd.MarkFlagDirname("output")
	cmd.Flags().BoolVar(&force, "force", false, "replace an earlier split in the folder; other files are kept")
	planning.addTo(cmd)
	scripts = addModelScriptFlag(cmd)
	a.addJSONFlag(cmd)
	return cmd
}

// writeFolder writes a plan with a progress bar, and returns it as plan.json has it.
func (a *app) writeFolder(
	ctx context.Context, dir string, model *onnxio.Model, plan *partition.Plan, scripts targets.ModelScripts, options partition.WriteOptions,
) (*partition.Plan, error) {
	if err := scripts.Check(plan); err != nil {
		return nil, err
	}
	var notices []string
	bar := a.newByteBar("writing")
	options.Progress = bar.set
	options.Notice = func(message string) { notices = append(notices, message) }
	options.Files = func(final *partition.Plan) ([]partition.File, error) { return folderPages(model, final, dir) }
	folder, err := plan.WriteFolder(ctx, dir, &options)
	bar.close()
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	for _, message := range notices {
		a.notice(message)
	}
	if err := a.applyModelScripts(folder, scripts); err != nil {
		return nil, err
	}
	return folder.Plan(), nil
}
