package targets

import (
	"strings"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

func tpuMLIR() Target {
	return Target{
		Name: "tpu-mlir", Description: "Sophgo TPU-MLIR",
		Measure: cost.Total,
		Steps: func(segment *partition.Segment) []Step {
			shapes := make([]string, len(segment.Inputs))
			for i, input := range segment.Inputs {
				shapes[i] = text.Shape(input.Shape)
			}
			return []Step{{
				Command: []string{
					"model_transform", "--model_name", segment.Name, "--model_def", fromWorkDir + segment.File,
					"--input_shapes", "[" + strings.Join(shapes, ",") + "]", "--mlir", segment.Name + ".mlir",
				},
				Dir: workDir(segment),
			}}
		},
		Warnings: limits{tool: "TPU-MLIR 1.30", ir: 9, opset: 19}.warnings,
		Evidence: []Evidence{
			{Source, "the model_transform command; 1.30.2 pins onnx 1.14.1, so IR 9 and opset 19"},
			{Inferred, "the total measure"},
		},
	}
}
