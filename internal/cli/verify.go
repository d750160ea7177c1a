package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/exec/verify"
	"github.com/onnxcut/onnxcut/internal/present/report"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/partition/chain"
)

func (a *app) verifyCommand() *cobra.Command {
	var inputs chain.Inputs
	var options chain.VerifyOptions
	cmd := &cobra.Command{
		Use:   "verify DIR",
		Short: "Check that the segments compute what the original does",
		Long: `Check the folder against plan.json, and its nodes and weights against the original's. Then run
both in ONNX Runtime, the original a piece at a time, and compare them at every cut and output.
A mismatch names the first segment that goes wrong. Where an error could hide, the last line
says what could not be checked. Inputs that are not given are generated.
For a target that computes in float16, it also names the values that float16 cannot hold.

With --converted, run what the vendor's tool made instead, in Qualcomm's emulator, RKNN's
simulator or OpenVINO, beside the float segments. An output below --min-cosine names the
segment most to blame. The inputs are one sample, or samples stacked as for calib-set.

With --cut-bits, also show what rounding each tensor at a cut does to the outputs. The inputs
are then samples, stacked as for calib-set.`,
		Example: `  onnxcut verify out
  onnxcut verify out --model vit.onnx --input pixel_values=cat.npy
  onnxcut verify out --chain-only
  onnxcut verify out --converted --input samples.npz
  onnxcut verify out --cut-bits 8 --input pixel_values=samples.npy`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("cut-bits") && options.CutBits == 0 {
				return usagef("--cut-bits must be at least 1")
			}
			if cmd.Flags().Changed("min-cosine") && options.MinCosine == 0 {
				return usagef("--min-cosine must be above 0 and at most 1")
			}
			return a.verify(cmd.Context(), args[0], inputs, options)
		},
	}
	takeFolderAndInputs(cmd, &inputs, inputUsage)
	flags := cmd.Flags()
	flags.StringVar(&options.Model, "model", "", "the original `MODEL` (default: the one that plan.json names)")
	flags.Uint64Var(&options.Seed, "seed", 0, "the seed `N` of the generated inputs")
	flags.BoolVar(&options.ChainOnly, "chain-only", false, "compare nodes and weights, and run the segments, but do not run the original")
	flags.Var(parsed("SIZE", &options.MaxMemory, parseSize), "max-memory", "what a piece of the original, or the emulator, may take (default: the memory available)")
	flags.IntVar(&options.CutBits, "cut-bits", 0, "show what rounding each tensor at a cut to `N` bits does to the outputs")
	flags.BoolVar(&options.Converted, "converted", false, "run what the vendor's tool made, beside the float segments")
	flags.Float64Var(&options.MinCosine, "min-cosine", 0, "the cosine `X` that each output must keep, with --converted (default 0.99)")
	a.addJSONFlag(cmd)
	return cmd
}

func (a *app) verify(ctx context.Context, dir string, inputs chain.Inputs, options chain.VerifyOptions) error {
	folder, err := partition.ReadFolder(dir)
	if err != nil {
		return err
	}
	progress := a.newWorkProgress("segments")
	options.Progress = func(done, total int64) {
		if done == 0 && !progress.started.IsZero() {
			progress.close()
			progress = a.newWorkProgress("rounding")
		}
		progress.set(done, total)
	}
	options.Notice = a.notice
	result, err := chain.Verify(ctx, folder, inputs, &options)
	progress.close()
	if result == nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	a.warn(result.Warnings...)
	table, lastLine := comparisonTable(result, a.width()), verdict(result, len(folder.Plan().Segments))
	if options.Converted {
		table, lastLine = convertedTable(result.Converted, a.width()), convertedVerdict(result, folder.Plan(), options.MinCosine)
	}
	if len(result.Overflows) > 0 {
		lastLine += "\n" + overflowVerdict(result.Overflows, folder.Plan())
	}
	if err != nil {
		if !a.json && len(result.Tensors)+len(result.Converted) > 0 {
			_, _ = fmt.Fprint(a.stdout, table)
		}
		return err
	}
	if a.json {
		return a.printJSON(result)
	}
	_, err = fmt.Fprintf(a.stdout, "%s\n%s\n", table, lastLine)
	if err != nil || result.Cuts == nil {
		return err
	}
	_, err = fmt.Fprintf(a.stdout, "\n%s", roundingReport(result.Cuts, options.CutBits, a.width()))
	return err
}

// nameWidth is the room for a tensor's name, in a table with a segment's name and other columns of a known width.
func nameWidth(width, otherColumns int, segment string) int {
	const shortest, longest = 16, 200
	if width == 0 {
		return longest
	}
	return max(width-otherColumns-max(len(segment), len("SEGMENT")), shortest)
}

func comparisonTable(result *chain.VerifyResult, width int) string {
	const otherColumns = 54
	table := report.NewTable("SEGMENT", "TENSOR", "AT", ">MAX ERROR", ">RELATIVE", ">TOLERANCE", ">COSINE")
	for _, t := range result.Tensors {
		row := []string{t.Segment, text.Shorten(t.Name, nameWidth(width, otherColumns, t.Segment)), "cut"}
		if t.ModelOutput {
			row[2] = "output"
		}
		switch {
		case t.Comparison != nil:
			tolerance := fmt.Sprintf("%.2g", t.Tolerance)
			if t.Unchecked != "" {
				tolerance = "unchecked"
			}
			row = append(row, fmt.Sprintf("%.2g", t.MaxError), fmt.Sprintf("%.2g", t.RelativeError), tolerance, fmt.Sprintf("%.7f", t.Cosine))
		case t.Random:
			row = append(row, "random")
		case result.RanOriginal:
			row = append(row, "new") // a pass made it, so the original has no such tensor
		}
		table.Add(row...)
	}
	return table.String()
}

func verdict(result *chain.VerifyResult, segments int) string {
	subject := "the chain of " + text.Count(segments, "segment")
	differs := func(t chain.VerifiedTensor) bool { return t.Comparison != nil && !t.Identical }
	switch {
	case result.Unchecked && result.RanOriginal:
		return uncheckedVerdict(result, subject)
	case len(result.OutdatedSegments) > 0 && result.RanOriginal:
		return fmt.Sprintf("OK by its outputs only: %s matches the original up to rounding, in ONNX Runtime %s. "+
			"Its nodes could not all be compared, since the passes no longer give them.", subject, result.Runtime)
	case len(result.OutdatedSegments) > 0:
		return fmt.Sprintf("UNSURE: only ran %s. Its results were not compared, and the passes no longer give all its nodes.", subject)
	case !result.ComparedWeights:
		return fmt.Sprintf("Only ran %s. Nothing was compared with the original.", subject)
	case !result.RanOriginal:
		return fmt.Sprintf("Ran %s, which has the original's nodes and weights. Its results were not compared.", subject)
	case slices.ContainsFunc(result.Tensors, func(t chain.VerifiedTensor) bool { return t.Random }):
		return fmt.Sprintf("OK: %s has the original's nodes and weights, and matches it wherever no random numbers go in, in ONNX Runtime %s.",
			subject, result.Runtime)
	case slices.ContainsFunc(result.Tensors, differs):
		return fmt.Sprintf("OK: %s matches the original up to rounding, in ONNX Runtime %s.", subject, result.Runtime)
	}
	return fmt.Sprintf("OK: %s matches the original exactly, in ONNX Runtime %s.", subject, result.Runtime)
}

// uncheckedVerdict names the tensors in which an error could hide, with the reason for the first.
func uncheckedVerdict(result *chain.VerifyResult, subject string) string {
	var names []string
	var reason string
	for _, t := range result.Tensors {
		if t.Unchecked != "" {
			names = append(names, t.Name)
			reason = cmp.Or(reason, t.Unchecked)
		}
	}
	return fmt.Sprintf("UNSURE: nothing was found wrong in %s, but %s could not be checked: %s. Real inputs or shorter segments may tell more.",
		subject, text.List(names, 3), reason)
}

// roundingReport is a table of the cuts, and a sentence for each that the rounding harms.
func roundingReport(cuts []chain.RoundedCut, bits, width int) string {
	if len(cuts) == 0 {
		return "No float tensor crosses a cut, so there is nothing to round.\n"
	}
	const otherColumns = 52
	table := report.NewTable("SEGMENT", "TENSOR", ">MIN", ">MAX", fmt.Sprintf(">COSINE AT %d BITS", bits))
	var sentences []string
	for _, cut := range cuts {
		table.Add(cut.Segment, text.Shorten(cut.Tensor, nameWidth(width, otherColumns, cut.Segment)),
			fmt.Sprintf("%.5g", cut.Min), fmt.Sprintf("%.5g", cut.Max), fmt.Sprintf("%.5f", cut.OutputCosine))
		if cut.Harmed {
			sentences = append(sentences, harmSentence(cut, bits))
		}
	}
	if len(sentences) == 0 {
		sentences = []string{fmt.Sprintf("%d bits serve every cut, each taken alone.", bits)}
	}
	return fmt.Sprintf("%s\n%s\n", table, strings.Join(sentences, "\n"))
}

func harmSentence(cut chain.RoundedCut, bits int) string {
	subject := fmt.Sprintf("The cut after %s, at %s,", cut.Segment, text.Quote(cut.Tensor))
	switch {
	case cut.OutputCosine16 == nil:
		return fmt.Sprintf("%s needs floats: at %d bits the outputs' cosine is %.3f.", subject, bits, cut.OutputCosine)
	case *cut.OutputCosine16 < verify.HarmedBelow:
		return fmt.Sprintf("%s needs floats: the outputs' cosine is %.3f at %d bits, and still %.3f at 16.",
			subject, cut.OutputCosine, bits, *cut.OutputCosine16)
	}
	return fmt.Sprintf("%s needs 16 bits: the outputs' cosine is %.3f at %d bits, and %.5f at 16.",
		subject, cut.OutputCosine, bits, *cut.OutputCosine16)
}
