package targets

import (
	"regexp"

	"github.com/onnxcut/onnxcut/cost"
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
	return Target{
		Name: name, Description: "Rockchip RKNN-Toolkit2, for the " + chip,
		Measure: cost.Total, DeviceBits: 16, NPU: true,
		Steps: func(segment *partition.Segment) []Step {
			script, result := pythonScript("convert_rknn.py"), segment.Name+".rknn"
			return []Step{{
				Command: []string{"python3", script.Name, segment.File, result, chip},
				Script:  script, Results: []string{result}, LeftOnCPU: rknnLeftOnCPU,
			}}
		},
		Warnings: limits{tool: "RKNN-Toolkit2 2.5", opset: 19}.warnings,
		Evidence: []Evidence{
			{Run, "rknn-toolkit2 2.5.0 loads, builds and exports the segments of a small ViT. Nothing was run on a chip"},
			{Run, "it refuses an opset above 19"},
			{Inferred, "the total measure"},
		},
	}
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
