package targets

import (
	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/partition"
)

func qnn() Target {
	const largestPart = 2_000_000_000
	return Target{
		Name: "qnn", Description: "Qualcomm AI Runtime (QAIRT)",
		Measure: cost.Weights, MaxMemory: largestPart,
		Steps: func(segment *partition.Segment) []Step {
			dlc := segment.Name + ".dlc"
			return []Step{{Command: []string{"qairt-converter", "--input_network", segment.File, "--output_path", dlc}, Results: []string{dlc}}}
		},
		Warnings: limits{tool: "Qualcomm's toolchain", opset: 21, fileBytes: largestPart}.warnings,
		Evidence: []Evidence{
			{Source, "the qairt-converter command; opset 21 at most; 1 to 2 GB for a compiled part"},
			{Inferred, "a compiled part is no larger than its weights as stored, hence the measure and the cap"},
		},
	}
}
