package targets

import (
	"slices"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/partition"
)

func hailoTargets() []Target {
	var targets []Target
	for _, arch := range []string{"hailo8", "hailo8l", "hailo8r", "hailo10h", "hailo15h", "hailo15m", "hailo15l"} {
		targets = append(targets, Target{
			Name: arch, Description: "Hailo Dataflow Compiler",
			// The parser seems to keep every tensor. The cap leaves room on the 16 GB host that the compiler asks for.
			Measure: cost.Total, MaxMemory: 12 * cost.GiB, DeviceBits: 8, ChannelsLast: true,
			Steps: func(segment *partition.Segment) []Step { return []Step{hailoParse(arch, segment)} },
		})
	}
	return targets
}

// hailoParse parses the segment's own file: names against the whole model would not cure the memory.
// It never passes -y, which would accept a shorter network after a failure.
func hailoParse(arch string, segment *partition.Segment) Step {
	har := segment.Name + ".har"
	command := []string{"hailo", "parser", "onnx", segment.File, "--hw-arch", arch, "--net-name", segment.Name, "--har-path", har}
	if len(segment.Inputs) > 0 {
		command = append(command, "--start-node-names")
	}
	for _, input := range segment.Inputs {
		command = append(command, input.Name)
	}
	return Step{Command: slices.Concat(command, []string{"--end-node-names"}, segment.EndNodes), Results: []string{har}}
}
