package targets

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/partition"
)

// htpChip is one generation of Qualcomm's NPU, the Hexagon Tensor Processor, and a chip that has it.
type htpChip struct {
	arch     int
	socModel int // the chip's number in Qualcomm's SDK, which is not Android's soc_id
	name     string
}

func qnnHTPTargets() []Target {
	v75 := htpChip{75, 57, "Snapdragon 8 Gen 3"}
	targets := []Target{qnnHTP("qnn-htp", v75)}
	for _, chip := range []htpChip{
		{69, 36, "Snapdragon 8 Gen 1"},
		{73, 43, "Snapdragon 8 Gen 2"},
		v75,
		{79, 69, "Snapdragon 8 Elite"},
		{81, 87, "Snapdragon 8 Elite Gen 5"},
	} {
		targets = append(targets, qnnHTP(fmt.Sprintf("qnn-htp-v%d", chip.arch), chip))
	}
	// A laptop's chip shares its generation with a phone's, so it goes by its own name.
	return append(targets,
		qnnHTP("qnn-htp-x-elite", htpChip{73, 60, "Snapdragon X Elite"}),
		qnnHTP("qnn-htp-x2-elite", htpChip{81, 88, "Snapdragon X2 Elite"}))
}

// These match what convert_qnn_htp.py prints: of a node that is in no NPU context, with its name in JSON, and of memory.
var (
	qnnCPULine    = regexp.MustCompile(`^left on the CPU: (\S+) ?(.*)`)
	qnnMemoryLine = regexp.MustCompile(`^device memory: (\d+) bytes of contexts, (\d+) of spill buffer`)
)

func readQNNLog(line string, findings *Findings) {
	if match := qnnCPULine.FindStringSubmatch(line); match != nil {
		var name string
		_ = json.Unmarshal([]byte(match[2]), &name) // no node has the empty name, so the share is then unknown
		findings.noteOnCPU(match[1], name)
	}
	if match := qnnMemoryLine.FindStringSubmatch(line); match != nil {
		findings.ModelBytes, _ = strconv.ParseInt(match[1], 10, 64)
		findings.ScratchBytes, _ = strconv.ParseInt(match[2], 10, 64)
	}
}

func qnnHTP(name string, chip htpChip) Target {
	known := limits{tool: "ONNX Runtime 1.32", ir: 14, opset: 28, fileBytes: largestQNNPart}
	return Target{
		Name: name, Description: fmt.Sprintf("onnxruntime-qnn, for HTP v%d (%s)", chip.arch, chip.name),
		Measure: cost.Total, Estimate: qnnHTPMemory, MaxMemory: npuCompilerCap, DeviceBits: 16, NPU: true,
		Passes:     passesFor(known, qnnRewrites()...),
		Refuses:    qnnHTPTool.refuses,
		Precisions: []string{"w8a8", "w8a16", "float16"},
		Steps:      chip.steps,
		Warnings:   known.warnings,
		Evidence: []Evidence{
			{Run, "onnxruntime-qnn 2.7.0 compiles the segments in float16, w8a16 and w8a8, each to one NPU context. Nothing was run on a chip"},
			{Run, "the passes, and the operators that it leaves on the CPU; the estimate is fitted to its measured memory"},
			{Source, "the soc_model and htp_arch of each chip; 1 to 2 GB for a compiled part"},
		},
	}
}

// steps quantises in a process of its own, whose memory is free again when the compiler starts.
func (chip htpChip) steps(segment *partition.Segment) (steps []Step) {
	source := segment.File
	if dtype.InIntegers(segment.Precision) {
		if segment.Calibration == "" {
			return nil
		}
		script := pythonScript("quantize_qnn_htp.py")
		source = segment.Name + "_qdq.onnx"
		steps = append(steps, Step{
			Command: []string{"python3", script.Name, segment.File, source, segment.Precision, segment.Calibration},
			Script:  script, Results: []string{source, source + ".data"},
		})
	}
	script, context := pythonScript("convert_qnn_htp.py"), segment.Name+"_ctx.onnx"
	return append(steps, Step{
		Command: []string{"python3", script.Name, source, context, strconv.Itoa(chip.socModel), strconv.Itoa(chip.arch)},
		Script:  script, Results: []string{context, segment.Name + "_ctx_qnn.bin"},
		LeftOnCPU: firstGroup(qnnCPULine), Read: readQNNLog,
	})
}

// npuCompilerCap is the default cap for a compiler that has an estimate. It leaves room on a host with 8 GB.
const npuCompilerCap = 6 * cost.GiB

// qnnHTPMemory is the peak of convert_qnn_htp.py. bench/estimates_npu.py holds it against measurements.
func qnnHTPMemory(u cost.Usage) int64 {
	const process = 174 * cost.MiB
	weights := percent(335, u.Weights) + percent(190, min(u.Weights, 32*cost.MiB))
	depthwise := 60 * min(u.DepthwiseWeights, 1<<50) // fitted; it seems to pad each filter to many channels
	// It never runs the segment, but its schedule grows with the number of blocks into which it divides the tensors.
	schedule := percent(16, u.Total) + percent(17, min(u.Total, 1536*cost.MiB))
	return process + weights + depthwise + schedule
}
