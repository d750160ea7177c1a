package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/report"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// planning is what plan and split have in common.
type planning struct {
	flags planFlags
	open  onnxio.Options
}

func (p *planning) addTo(cmd *cobra.Command) {
	p.flags.addTo(cmd)
	takeModel(cmd, &p.open)
}

// run opens the model, plans, and calls use while the model is open.
func (p *planning) run(ctx context.Context, a *app, path string, use func(*onnxio.Model, *partition.Plan) error) error {
	options, err := p.flags.resolve()
	if err != nil {
		return err
	}
	model, err := onnxio.Open(path, &p.open)
	if err != nil {
		return err
	}
	defer model.Close()
	plan, err := partition.Split(ctx, model, options)
	if err != nil {
		return err
	}
	a.warn(plan.Warnings...)
	return use(model, plan)
}

func (a *app) planCommand() *cobra.Command {
	var planning planning
	cmd := &cobra.Command{
		Use:   "plan MODEL",
		Short: "Choose the cuts and show them, without writing the segments",
		Long: `Choose the cuts and show them. The weights are not read, and need not be there.

Among the allowed cuts, the plan has the fewest segments, then the smallest largest
segment, then the fewest bytes crossing.`,
		Example: `  onnxcut plan vit.onnx --target hailo8
  onnxcut plan bert.onnx --dim batch=16 --dim sequence=512 --max-memory 2GiB
  onnxcut plan llama.onnx --measure weights --segment-caps 8GiB,4GiB,4GiB --json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return planning.run(cmd.Context(), a, args[0], func(_ *onnxio.Model, plan *partition.Plan) error {
				if a.json {
					return a.printJSON(plan)
				}
				return report.Plan(a.stdout, plan, a.width())
			})
		},
	}
	planning.addTo(cmd)
	a.addJSONFlag(cmd)
	return cmd
}
