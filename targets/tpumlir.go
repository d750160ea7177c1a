package targets

import (
	"strings"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

func tpuMLIR() Target {
	mean := refusal{isMeanWithAxesInput, "TPU-MLIR 1.30 needs opset 17 or lower, and stops at a ReduceMean whose axes are an input"}
	return Target{
		Name: "tpu-mlir", Description: "Sophgo TPU-MLIR",
		Measure: cost.Total, NPU: true, Refuses: npuTool{refusals: []refusal{mean}, types: untriedNPUTool.types}.refuses,
		// Up to opset 17, ReduceMean has its axes as an attribute.
		Passes: passesFor(limits{ir: 9, opset: 17}, named("unsequence", "unfuse")...),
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
		Warnings: limits{tool: "the constant folding of TPU-MLIR 1.30", ir: 9, opset: 19}.warnings,
		Evidence: []Evidence{
			{Run, "model_transform 1.30.2 converts the segments of a small ViT, BERT, U-Net, GRU and V-JEPA2. Nothing was run on a chip"},
			{Run, "it stops at a ReduceMean whose axes are an input, and folds no constants above IR 9 or opset 19"},
			{Inferred, "the total measure"},
		},
	}
}

func isMeanWithAxesInput(_ *model.Model, n *ir.Node) bool {
	return n.IsOp("ReduceMean") && n.Input(1) != ir.None
}
