package targets

import (
	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
	"github.com/onnxcut/onnxcut/partition"
)

func openVINO() Target {
	return Target{
		Name: "openvino", Description: "OpenVINO, compiled for the CPU",
		Measure: cost.Weights, Estimate: openVINOMemory, Passes: passes.Cleanup(),
		// Left alone, ovc rounds the weights to float16, and the chain would no longer compute the original.
		Steps: func(segment *partition.Segment) []Step { return ovc(segment, "--compress_to_fp16=False") },
		Evidence: []Evidence{
			{Run, "openvino 2026.5.1 converts the segments, and their chain matches the original"},
			{Run, "the estimate is fitted to the measured memory of ovc and compile_model"},
		},
	}
}

// openVINOMemory is the larger peak of ovc and compile_model. Neither runs the segment, so activations only size the
// kernels' tables. bench/estimates.py holds it against measurements.
func openVINOMemory(u cost.Usage) int64 {
	const process, largestTables = 147 * cost.MiB, 112 * cost.MiB
	return process + percent(210, u.Weights) + u.RecurrentWeights + percent(200, u.HalfWeights) +
		u.LargestConstant + min(u.Buffers/14, largestTables)
}

func openVINONPU() Target {
	return Target{
		Name: "openvino-npu", Description: "OpenVINO's converter alone; intel-npu also compiles",
		Measure: cost.Peak, NPU: true, Passes: passesFor(limits{}, named("unsequence", "unfuse")...),
		Steps:   func(segment *partition.Segment) []Step { return ovc(segment) },
		Refuses: untriedNPUTool.refuses,
		Warnings: func(_ *onnxio.Model, plan *partition.Plan) []string {
			return []string{warningf(plan, "this target only converts, and its measure leaves out Intel's NPU compiler, which "+
				"needs three to six times the weights; %s intel-npu counts that, and compiles each segment", option.Target)}
		},
		Evidence: []Evidence{
			{Source, "the ovc command, as for the CPU; the NPU takes static shapes only. Nothing was compiled for an NPU"},
			{Inferred, "the peak measure"},
		},
	}
}

func ovc(segment *partition.Segment, flags ...string) []Step {
	xml := segment.Name + ".xml"
	return []Step{{
		Command: append([]string{"ovc", segment.File, "--output_model", xml}, flags...),
		Results: []string{xml, segment.Name + ".bin"},
	}}
}
