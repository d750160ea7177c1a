package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/verify"
	"github.com/onnxcut/onnxcut/internal/present/report"
	"github.com/onnxcut/onnxcut/internal/text"
)

func (a *app) verifyCommand() *cobra.Command {
	var options verify.Options
	cmd := &cobra.Command{
		Use:   "verify DIR",
		Short: "Check that the segments compute what the original does",
		Long: `Check the folder against plan.json and its weights against the original's. Then run both in
ONNX Runtime, and compare them at every cut and output. A mismatch names the first segment
that goes wrong. Inputs that are not given are generated.`,
		Example: `  onnxcut verify out
  onnxcut verify out --model vit.onnx --input pixel_values=cat.npy
  onnxcut verify out --chain-only`,
	}
	takeChain(cmd, "the data for an input, as `NAME=FILE`, in .npy or .npz (repeatable)",
		func(ctx context.Context, loaded *chain.Chain, inputs *chain.Inputs) (err error) {
			if options.Inputs, err = inputs.Read(); err != nil {
				return err
			}
			return a.verifyChain(ctx, loaded, options)
		})
	flags := cmd.Flags()
	flags.StringVar(&options.Model, "model", "", "the original `MODEL` (default: the one that plan.json names)")
	flags.Uint64Var(&options.Seed, "seed", 0, "the seed `N` of the generated inputs")
	flags.BoolVar(&options.ChainOnly, "chain-only", false, "compare the weights and run the segments, but do not run the original")
	flags.Var(parsed("SIZE", &options.Memory, parseSize), "max-memory", "what the original may take (default: the memory available)")
	a.addJSONFlag(cmd)
	return cmd
}

func (a *app) verifyChain(ctx context.Context, loaded *chain.Chain, options verify.Options) error {
	runtime, err := ort.Open(ctx)
	if err != nil {
		return err
	}
	defer runtime.Close()
	a.warnOfOtherOutputs(loaded)
	progress := a.newWorkProgress("segments")
	options.Progress, options.Notice = progress.set, a.notice
	result, err := verify.Run(ctx, runtime, loaded, options)
	progress.close()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	a.warn(result.Warnings...)
	switch {
	case err != nil && a.json:
		return err
	case err != nil:
		_, _ = fmt.Fprint(a.stdout, comparisonTable(result, a.width()))
		return err
	case a.json:
		return a.printJSON(result)
	}
	_, err = fmt.Fprintf(a.stdout, "%s\n%s\n", comparisonTable(result, a.width()), verdict(result, len(loaded.Segments)))
	return err
}

func comparisonTable(result *verify.Report, width int) string {
	const otherColumns, shortestName, longestName = 54, 16, 200
	nameWidth := longestName
	table := report.NewTable("SEGMENT", "TENSOR", "AT", ">MAX ERROR", ">RELATIVE", ">TOLERANCE", ">COSINE")
	for _, t := range result.Tensors {
		if width > 0 {
			nameWidth = max(width-otherColumns-max(len(t.Segment), len("SEGMENT")), shortestName)
		}
		row := []string{t.Segment, text.Shorten(t.Name, nameWidth), "cut"}
		if t.ModelOutput {
			row[2] = "output"
		}
		if t.Comparison != nil {
			row = append(row, fmt.Sprintf("%.2g", t.MaxError), fmt.Sprintf("%.2g", t.RelativeError),
				fmt.Sprintf("%.2g", t.Tolerance), fmt.Sprintf("%.7f", t.Cosine))
		}
		table.Add(row...)
	}
	return table.String()
}

func verdict(result *verify.Report, segments int) string {
	subject := "the chain of " + text.Count(segments, "segment")
	differs := func(t verify.Result) bool { return t.Comparison == nil || !t.Identical }
	switch {
	case !result.ComparedWeights:
		return fmt.Sprintf("Only ran %s. Nothing was compared with the original.", subject)
	case !result.RanOriginal:
		return fmt.Sprintf("Ran %s, which has the original's weights. Its results were not compared.", subject)
	case slices.ContainsFunc(result.Tensors, differs):
		return fmt.Sprintf("OK: %s matches the original up to rounding, in ONNX Runtime %s.", subject, result.Runtime)
	}
	return fmt.Sprintf("OK: %s matches the original exactly, in ONNX Runtime %s.", subject, result.Runtime)
}
