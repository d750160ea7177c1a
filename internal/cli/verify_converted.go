package cli

import (
	"cmp"
	"fmt"

	"github.com/onnxcut/onnxcut/internal/exec/emulator"
	"github.com/onnxcut/onnxcut/internal/exec/verify"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/present/report"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/partition/chain"
)

func convertedTable(tensors []chain.ConvertedTensor, width int) string {
	const otherColumns = 24
	table := report.NewTable("SEGMENT", "TENSOR", ">COSINE", ">OWN COSINE")
	for _, t := range tensors {
		name := text.Shorten(t.Tensor, nameWidth(width, otherColumns, t.Segment))
		table.Add(t.Segment, name, fmt.Sprintf("%.6f", t.Cosine), fmt.Sprintf("%.6f", t.OwnCosine))
	}
	return table.String()
}

func convertedVerdict(result *chain.VerifyResult, plan *partition.Plan, minCosine float64) string {
	if result.Unchecked {
		return "UNSURE: nothing was found wrong, but the outputs could not be checked where the float chain gives NaN. Real inputs may tell more."
	}
	return fmt.Sprintf("OK: converted for %s, the chain of %s keeps a cosine of %g at every output. No chip was run.",
		plan.Target, text.Count(len(plan.Segments), "segment"), cmp.Or(minCosine, verify.DefaultMinCosine))
}

// overflowVerdict follows the verdict on a chain that is right in float32.
func overflowVerdict(overflows []chain.Overflow, plan *partition.Plan) string {
	names := lists.Map(overflows, func(o chain.Overflow) string { return o.Tensor })
	line := fmt.Sprintf("CAUTION: %s computes in float16, which cannot hold %s. The chip's result may be wrong", plan.Target, text.List(names, 3))
	if emulator.Exists(plan.Target) {
		return line + ": after convert, verify --converted tells."
	}
	return line + "."
}

// convertedHint names the last step, or is empty for a target whose results cannot be run here.
func convertedHint(plan *partition.Plan, dir, opening string) string {
	if !emulator.Exists(plan.Target) {
		return ""
	}
	return fmt.Sprintf("%s check what the tool made, best with real data as --input:\n  onnxcut verify %s --converted\n",
		opening, text.Safe(text.ShellWord(text.PathArgument(dir))))
}
