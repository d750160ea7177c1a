package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/present/page"
	"github.com/onnxcut/onnxcut/internal/present/report"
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
	checkArguments := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		err := checkArguments(cmd, args)
		options := p.flags.options
		if len(args) > 1 && len(options.EndNodes)+len(options.StartNodes)+len(options.CutThrough) > 0 {
			// Vendors' parsers take a list of names after one flag.
			return usagef("%w; repeat the flag for each name, as in --end-node-names A --end-node-names B", err)
		}
		return err
	}
}

// with opens the model, plans, and calls use while the model is open.
func (p *planning) with(ctx context.Context, a *app, path string, use func(*onnxio.Model, *partition.Plan) error) error {
	options, err := p.flags.resolve()
	if err != nil {
		return err
	}
	if options.Adapt {
		setGCPercent(gcPercentForPasses)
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
	var html string
	var dot bool
	cmd := &cobra.Command{
		Use:   "plan MODEL",
		Short: "Choose the cuts and show them, without writing the segments",
		Long: `Choose the cuts and show them. The weights are not read, and need not be there.

Among the allowed cuts, the plan has the fewest segments, then the smallest largest
segment, then the fewest bytes crossing.`,
		Example: `  onnxcut plan vit.onnx --target hailo8
  onnxcut plan bert.onnx --dim batch=16 --dim sequence=512 --max-memory 2GiB
  onnxcut plan yolo.onnx --target hailo8 --host-tail
  onnxcut plan llama.onnx --measure weights --segment-caps 8GiB,4GiB,4GiB --json
  onnxcut plan unet.onnx --segments 4 --dot | dot -Tsvg > plan.svg`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if dot && a.json {
				return usagef("--dot and --json both go to standard output; give one of them")
			}
			return planning.with(cmd.Context(), a, args[0], func(model *onnxio.Model, plan *partition.Plan) error {
				err := a.writePage(html, model, func() ([]byte, error) { return page.Plan(model, plan, "") })
				switch {
				case err != nil:
					return err
				case a.json:
					plan.Files = append(plan.Files, reportFile) // as split would list it
					return a.printJSON(plan)
				case dot:
					return report.Dot(a.stdout, plan)
				}
				return report.Plan(a.stdout, plan, a.width())
			})
		},
	}
	planning.addTo(cmd)
	addHTMLFlag(cmd, &html)
	cmd.Flags().BoolVar(&dot, "dot", false, "print the segments and their wiring as a Graphviz graph")
	a.addJSONFlag(cmd)
	return cmd
}
