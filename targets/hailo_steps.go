package targets

import (
	"path"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/hailo"
	"github.com/onnxcut/onnxcut/partition"
)

// hailoSteps stop after the parser until the segment has a calibration set.
func hailoSteps(arch string, segment *partition.Segment) []Step {
	if segment.Calibration == "" {
		return []Step{hailoParse(arch, segment)}
	}
	return []Step{hailoParse(arch, segment), hailoOptimize(segment), hailoCompile(segment)}
}

// hailoParse parses the segment's own file: names against the whole model would not cure the memory.
// The parser asks whether to add NMS to a detector's heads, and after a failure whether to end sooner. A yes, or -y,
// would change the outputs.
//
// If the parser's default would misread an input, a script takes the same arguments and passes the format through the
// Python API, as Hailo's model zoo does. Logs show the command's own flag only for one input with its channels last.
func hailoParse(arch string, segment *partition.Segment) Step {
	har := segment.Name + ".har"
	arguments := []string{segment.File, "--hw-arch", arch, "--net-name", segment.Name, "--har-path", har}
	if len(segment.Inputs) > 0 {
		arguments = append(arguments, "--start-node-names")
	}
	var formats []string
	for _, input := range segment.Inputs {
		arguments = append(arguments, input.Name)
		if input.Layout != "" && !hailo.IsDefault(input.Layout) {
			formats = append(formats, "--input-format="+input.Name+"="+hailo.Format(input.Layout))
		}
	}
	arguments = slices.Concat(arguments, []string{"--end-node-names"}, segment.EndNodes)
	if len(segment.Inputs) == 1 && segment.Inputs[0].Layout == "NHWC" && !strings.Contains(segment.Inputs[0].Name, "=") {
		arguments = append(arguments, "--input-format", segment.Inputs[0].Name+"=BHWC")
		formats = nil
	}
	if len(formats) == 0 {
		command := slices.Concat([]string{"hailo", "parser", "onnx"}, arguments)
		return Step{Command: command, Answers: []string{"n", "n"}, Results: []string{har}}
	}
	script := pythonScript("parse_hailo.py")
	return Step{Command: slices.Concat([]string{"python3", script.Name}, arguments, formats), Script: script, Results: []string{har}}
}

func hailoOptimize(segment *partition.Segment) Step {
	har, optimized := segment.Name+".har", segment.Name+"_optimized.har"
	step := Step{
		Command: []string{"hailo", "optimize", har, "--calib-set-path", segment.Calibration, "--output-har-path", optimized},
		Results: []string{optimized},
	}
	if path.Ext(segment.Calibration) == ".npz" { // the command line takes one array
		step.Script = pythonScript("optimize_hailo.py")
		step.Command = []string{"python3", step.Script.Name, har, segment.Calibration, optimized}
	}
	if segment.ModelScript != "" {
		step.Command = append(step.Command, "--model-script", segment.ModelScript)
	}
	return step
}

// hailoCompile leaves NET.hef in its working directory. The optimized archive carries the model script along.
func hailoCompile(segment *partition.Segment) Step {
	return Step{
		Command: []string{"hailo", "compiler", fromWorkDir + segment.Name + "_optimized.har"},
		Dir:     workDir(segment),
		Results: []string{path.Join(workDir(segment), segment.Name+".hef")},
	}
}
