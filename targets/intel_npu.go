package targets

import (
	"fmt"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/partition"
)

// intelPlatform is one generation of Intel's NPU: its NPU_PLATFORM in OpenVINO, and the processors that have it.
type intelPlatform struct{ number, processors string }

func intelNPUTargets() []Target {
	lunarLake := intelPlatform{"4000", "Lunar Lake"}
	targets := []Target{intelNPU("intel-npu", lunarLake)}
	for _, platform := range []intelPlatform{
		{"3720", "Meteor and Arrow Lake"}, lunarLake, {"5010", "Panther Lake"}, {"5020", "Wildcat Lake"}, {"6010", "Nova Lake"},
	} {
		targets = append(targets, intelNPU("intel-npu-"+platform.number, platform))
	}
	return targets
}

func intelNPU(name string, platform intelPlatform) Target {
	return Target{
		Name: name, Description: fmt.Sprintf("Intel's NPU compiler, for %s (%s)", platform.number, platform.processors),
		Measure: cost.Total, Estimate: intelNPUMemory, MaxMemory: npuCompilerCap, DeviceBits: 16, NPU: true,
		// Not rms-norm: the compiler has one kernel for an RMSNorm as it is exported.
		Passes:  passesFor(limits{}, named("unsequence", "unfuse", "rotary", "conv2d", "rank4")...),
		Refuses: intelNPUTool.refuses,
		Steps: func(segment *partition.Segment) []Step {
			script, blob := pythonScript("convert_intel_npu.py"), segment.Name+".blob"
			return []Step{{
				Command: []string{"python3", script.Name, segment.File, blob, platform.number},
				Script:  script, Results: []string{blob},
			}}
		},
		Evidence: []Evidence{
			{Run, "openvino 2026.5.1 for Windows, under Wine, compiles each segment to a blob. No blob was loaded or run"},
			{Run, "the platforms; the passes; the operators at which it stops; the estimate is fitted to its measured memory"},
			{Source, "the processors of each platform; the compiler is also in OpenVINO's archive for Linux"},
		},
	}
}

// intelNPUTool leaves nothing to a CPU: a node that it lacks fails the segment. bench/npu_operators.py tries them.
var intelNPUTool = npuTool{types: []dtype.Type{dtype.Uint8, dtype.Int8, dtype.Uint32, dtype.Float64}, refusals: []refusal{
	{isOneOf("Bernoulli Det RNN Unique"), "Intel's compiler has no {op}"},
	{isOneOf("LogSoftmax Tan"), "Intel's compiler fails on some forms of {op}"},
	{isAboveRank5, "Intel's compiler fails on some tensors above rank 5"},
}}

// intelNPUMemory is the peak of convert_intel_npu.py, on the platform that takes most. bench/estimates_npu.py holds it
// against measurements.
func intelNPUMemory(u cost.Usage) int64 {
	const process = 270 * cost.MiB
	// The term for convolutions is fitted to RegNet, whose filters are in groups.
	allWeights := percent(280, u.Weights) + percent(140, u.HalfWeights) + percent(50, u.ConvWeights)
	// Fitted; it seems to hold two float32 copies of one float16 matrix at a time.
	oneMatrix := percent(200, u.Weights) + percent(400, min(u.LargestWeight, u.HalfWeights))
	schedule := percent(28, u.Total)
	return process + max(allWeights, oneMatrix) + schedule
}
