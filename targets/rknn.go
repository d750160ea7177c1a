package targets

import (
	"math"
	"regexp"
	"strconv"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/partition"
)

func rknnTargets() []Target {
	targets := []Target{rknn("rknn", "rk3588")}
	for _, chip := range []string{"rk3562", "rk3566", "rk3568", "rk3576"} {
		targets = append(targets, rknn("rknn-"+chip, chip))
	}
	return targets
}

func rknn(name, chip string) Target {
	known := limits{tool: "RKNN-Toolkit2 2.5", opset: 19}
	precisions := []string{"w8a8", "float16"}
	if chip == "rk3562" { // the toolkit refuses w8a16 for the others
		precisions = []string{"w8a8", "w8a16", "float16"}
	}
	return Target{
		Name: name, Description: "Rockchip RKNN-Toolkit2, for the " + chip,
		Measure: cost.Total, Estimate: rknnMemory, MaxMemory: npuCompilerCap, DeviceBits: 16, NPU: true,
		Passes:     passesFor(known, rknnRewrites()...),
		Refuses:    rknnTool.refuses,
		Precisions: precisions,
		Steps:      func(segment *partition.Segment) []Step { return rknnSteps(chip, segment) },
		Warnings:   known.warnings,
		Evidence: []Evidence{
			{Run, "rknn-toolkit2 2.5.0 loads, builds and exports the segments in float16 and in integers. Nothing was run on a chip"},
			{Run, "it refuses an opset above 19; the passes; the operators at which its build stops"},
			{Run, "the estimate is fitted to its measured memory"},
			{Source, "the operators that are not supported, by Rockchip's list for 2.3"},
		},
	}
}

func rknnSteps(chip string, segment *partition.Segment) []Step {
	script, result := pythonScript("convert_rknn.py"), segment.Name+".rknn"
	command := []string{"python3", script.Name, segment.File, result, chip}
	if dtype.InIntegers(segment.Precision) {
		if segment.Calibration == "" {
			return nil
		}
		command = append(command, "--quantize", segment.Precision, segment.Calibration)
	}
	return []Step{{Command: command, Script: script, Results: []string{result}, LeftOnCPU: rknnLeftOnCPU, Read: readRKNNLog}}
}

// rknnMemory is the peak of convert_rknn.py. bench/estimates_npu.py holds it against measurements.
func rknnMemory(u cost.Usage) int64 {
	const process = 415 * cost.MiB
	weights := percent(470, u.Weights) + percent(280, min(u.Weights, 160*cost.MiB))
	// It runs the segment in ONNX Runtime to find constants, and later holds commands for every slice of every tensor.
	activations := percent(150, u.Peak) + percent(10, u.Total)
	// It takes the first axis for a batch, and repeats a layer's commands for each entry.
	commands := 80 * cost.KiB * min(u.BatchEntries, 1<<40)
	return process + weights + activations + commands
}

// rknnCPURow matches a row of the table in RKNN's log, which has a layer's number, operator, element type and place.
var rknnCPURow = regexp.MustCompile(`^D RKNN: \[[^]]*\] \d+ +(\S+) +\S+ +CPU `)

func rknnLeftOnCPU(line string) string {
	operator := firstGroup(rknnCPURow)(line)
	if operator == "InputOperator" || operator == "OutputOperator" { // the table lists the model's ends as layers
		return ""
	}
	return operator
}

var (
	// rknnLayerName matches the end of a row, such as "Conv:/stem/Conv_2conv".
	rknnLayerName = regexp.MustCompile(` CPU .*? \w+:(.*?) *$`)
	rknnMemoryRow = regexp.MustCompile(`^D RKNN: \[[^]]*\] Total (Internal|Weight) Memory Size: (\S+)KB`)
)

func readRKNNLog(line string, findings *Findings) {
	if operator := rknnLeftOnCPU(line); operator != "" {
		findings.noteOnCPU(operator, firstGroup(rknnLayerName)(line))
	}
	match := rknnMemoryRow.FindStringSubmatch(line)
	if match == nil {
		return
	}
	kibibytes, _ := strconv.ParseFloat(match[2], 64) // six digits, with an exponent from a gigabyte on
	bytes := int64(math.Round(kibibytes * 1024))
	if match[1] == "Weight" {
		findings.ModelBytes = bytes
	} else {
		findings.ScratchBytes = bytes
	}
}
