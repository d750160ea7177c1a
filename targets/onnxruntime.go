package targets

import (
	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/partition"
)

func onnxRuntime() Target {
	return Target{
		Name: "onnxruntime", Description: "ONNX Runtime on the CPU, with default options",
		Measure: cost.Peak, Estimate: onnxRuntimeMemory,
		Steps: func(segment *partition.Segment) []Step {
			script := pythonScript("run_onnxruntime.py")
			return []Step{{Command: []string{"python3", script.Name, segment.File}, Script: script}}
		},
		Warnings: limits{tool: "ONNX Runtime 1.24", ir: 13, opset: 25}.warnings,
		Evidence: []Evidence{{Run, "onnxruntime 1.24.2 loads and runs the segments; the estimate is fitted to its measured memory"}},
	}
}

// onnxRuntimeMemory is the peak of a Python process that loads a segment and runs it once. bench/estimates.py holds it
// against measurements.
func onnxRuntimeMemory(u cost.Usage) int64 {
	const process = 68 * cost.MiB
	// While it loads, much of the file exists twice. Some of that stays with the allocator while it runs.
	loading := percent(105, u.Weights) + max(u.LargestWeight, percent(70, u.Weights)) + percent(80, u.HalfWeights)
	running := percent(140, u.Weights) + percent(165, u.HalfWeights) + percent(112, u.Buffers)
	return process + percent(70, u.ConvWeights) + max(loading, running)
}
