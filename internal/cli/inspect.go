package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/fit"
	"github.com/onnxcut/onnxcut/internal/present/inspect"
	"github.com/onnxcut/onnxcut/internal/present/page"
	"github.com/onnxcut/onnxcut/internal/present/report"
	"github.com/onnxcut/onnxcut/onnxio"
)

// inspecting is the flags of inspect.
type inspecting struct {
	inspect.Options
	open onnxio.Options
	html string
}

func (a *app) inspectCommand() *cobra.Command {
	in := inspecting{Options: inspect.Options{Top: 5}}
	cmd := &cobra.Command{
		Use:   "inspect MODEL",
		Short: "Show where a model's memory goes",
		Long: `Show a model's weights and activations, what is live at the peak, its largest tensors and
repeated blocks, and the smallest cap that cutting can reach. The weights are not read, and
need not be there.`,
		Example: `  onnxcut inspect vjepa2.onnx --html memory.html
  onnxcut inspect bert.onnx --dim sequence=512 --fit batch --max-memory 8GiB
  onnxcut inspect bert.onnx --dim batch=16 --dim sequence=512 --training adam`,
		RunE: func(cmd *cobra.Command, args []string) error { return in.run(cmd.Context(), a, args[0]) },
	}
	flags := cmd.Flags()
	flags.Var(parsed("N", &in.Top, parseCount), "top", "how many kinds of tensor and of weight to list (default 5)")
	flags.Var(parsed("DIM", &in.Fit, in.parseFit), "fit", "find the largest value of this symbolic dimension that stays under --max-memory")
	flags.Var(parsed("SIZE", &in.MaxMemory, parseSize), "max-memory", "the cap to fit or to judge the model by, such as 8GiB")
	addMeasureFlag(cmd, &in.Measure, "what the cap counts: weights, peak or total (default peak)")
	flags.Var(parsed("NAME", &in.Training, cost.ParseOptimizer), "training", "estimate the memory of training with sgd or adam")
	completeWith(cmd, "training", "sgd", "adam")
	addHTMLFlag(cmd, &in.html)
	takeModel(cmd, &in.open)
	a.addJSONFlag(cmd)
	return cmd
}

func (in *inspecting) parseFit(raw string) (string, error) {
	if in.Fit != "" {
		return "", errors.New("only one dimension can be fitted at a time; give the others with --dim")
	}
	return nonEmpty(raw)
}

func (in *inspecting) run(ctx context.Context, a *app, path string) error {
	if in.Fit != "" && in.MaxMemory == 0 {
		return usagef("--fit needs the cap to stay under; add --max-memory SIZE")
	}
	if in.Training != "" && in.Measure != "" {
		a.warn("--measure has no effect on the training estimate, which is what --max-memory then applies to")
	}
	model, fitted, err := in.openAndFit(ctx, path)
	if err != nil {
		return err
	}
	defer model.Close()
	a.warn(model.Warnings()...)
	findings, err := inspect.Run(ctx, model, in.Options, fitted)
	if err != nil {
		return err
	}
	if err := a.writePage(in.html, model, func() ([]byte, error) { return page.Inspection(findings) }); err != nil {
		return err
	}
	if a.json {
		return a.printJSON(inspectionJSON(findings))
	}
	return report.Inspection(a.stdout, findings, a.width())
}

// openAndFit opens the model at the value that --dim gives the dimension to fit, or else at the one that fits.
func (in *inspecting) openAndFit(ctx context.Context, path string) (*onnxio.Model, *cost.Fitted, error) {
	if in.Fit == "" {
		model, err := onnxio.Open(path, &in.open)
		return model, nil, err
	}
	at := func(value int64) *onnxio.Options {
		return &onnxio.Options{Dims: fit.With(in.open.Dims, in.Fit, value), Shapes: in.open.Shapes}
	}
	seed, err := fit.Seed(path, in.Fit, in.open.Dims, in.open.Shapes)
	if err != nil {
		return nil, nil, err
	}
	seeded, err := onnxio.Open(path, at(seed))
	if err != nil {
		return nil, nil, err
	}
	model := seeded
	fitted, err := cost.Fit(ctx, seeded, cost.FitOptions{Dim: in.Fit, MaxMemory: in.MaxMemory, Measure: in.Measure, Training: in.Training})
	if _, given := in.open.Dims[in.Fit]; err == nil && !given && fitted.Value != cost.Unknown {
		model, err = seeded.Bind(at(fitted.Value))
	}
	if err != nil {
		_ = seeded.Close()
		return nil, nil, err
	}
	return model, &fitted, nil
}
