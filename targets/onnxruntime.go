package targets

import (
	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/partition"
)

var onnxRuntimeLimits = limits{tool: "ONNX Runtime 1.24", ir: 13, opset: 25}

func onnxRuntime() Target {
	return Target{
		Name: "onnxruntime", Description: "ONNX Runtime on the CPU, with default options",
		Measure: cost.Peak, Estimate: onnxRuntimeMemory,
		Passes: passesFor(onnxRuntimeLimits),
		Steps: func(segment *partition.Segment) []Step {
			script := pythonScript("run_onnxruntime.py")
			return []Step{{Command: []string{"python3", script.Name, segment.File}, Script: script}}
		},
		Warnings: onnxRuntimeLimits.warnings,
		Evidence: []Evidence{
			{Run, "onnxruntime 1.24.2 loads and runs the segments; it refuses IR 14 and opset 26"},
			{Run, "the estimate is fitted to its measured memory"},
		},
	}
}

// onnxRuntimeMemory is the peak of a Python process that loads a segment and runs it once. bench/estimates.py holds it
// against measurements.
func onnxRuntimeMemory(u cost.Usage) int64 {
	const process, mostSlack = 68 * cost.MiB, 92 * cost.MiB
	// While it loads, much of the file exists twice, and kernels are reordered through further copies.
	loading := percent(105, u.Weights) + max(u.LargestWeight, percent(70, u.Weights)) + percent(80, u.HalfWeights) +
		percent(110, u.ConvWeights) + percent(260, min(u.LargestWeight, u.ConvWeights))
	// The arena leaves gaps between buffers, but also hands freed ones on to other sizes.
	arena := min(percent(112, u.Buffers)+min(percent(32, u.Buffers), mostSlack), percent(350, u.Peak))
	running := percent(140, u.Weights) + percent(170, u.HalfWeights) + arena
	return process + max(loading, running)
}
