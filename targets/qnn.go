package targets

import (
	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// largestQNNPart is the size that Qualcomm advises for a compiled part at most.
const largestQNNPart = 2_000_000_000

func qnn() Target {
	known := limits{tool: "Qualcomm's toolchain", opset: 24, fileBytes: largestQNNPart}
	return Target{
		Name: "qnn", Description: "Qualcomm AI Runtime (QAIRT)",
		Measure: cost.Weights, MaxMemory: largestQNNPart, NPU: true,
		Passes:  passesFor(known, qnnRewrites()...),
		Refuses: npuTool{refusals: []refusal{dilatedDeconvolution, spareJoin}, types: untriedNPUTool.types}.refuses,
		Steps: func(segment *partition.Segment) []Step {
			dlc := segment.Name + ".dlc"
			return []Step{{Command: []string{"qairt-converter", "--input_network", segment.File, "--output_path", dlc}, Results: []string{dlc}}}
		},
		Warnings: func(m *onnxio.Model, plan *partition.Plan) []string {
			return append(known.warnings(m, plan), ignoredActivationWarnings(plan)...)
		},
		Evidence: []Evidence{
			{Source, "the qairt-converter command; opset 24 at most; 1 to 2 GB for a compiled part"},
			{Inferred, "a compiled part is no larger than its weights as stored, hence the measure and the cap"},
			{Inferred, "the passes that qnn-htp needs, since the same compiler comes after the converter"},
		},
	}
}

// ignoredActivationWarnings names the segments that are within a cap on weights only because it counts nothing else.
func ignoredActivationWarnings(plan *partition.Plan) []string {
	if plan.Measure != cost.Weights {
		return nil
	}
	var names []string
	var largest int64
	for _, s := range plan.Segments {
		// A cap of a few MiB says how large a file may be, and activations of that size trouble no compiler.
		if !s.Host && s.TotalActivationBytes > max(plan.MaxMemory, largestQNNPart) {
			names = append(names, s.Name)
			largest = max(largest, s.TotalActivationBytes)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{warningf(plan, "the measure counts only weights, but the activations of %s come to as much as %s, and "+
		"Qualcomm's compiler grows with those too; use %s qnn-htp, which estimates it, or %s total",
		text.List(names, 3), text.Bytes(largest), option.Target, option.Measure)}
}
