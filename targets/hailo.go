package targets

import (
	"fmt"
	"path"
	"slices"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

func hailoTargets() []Target {
	var targets []Target
	for _, arch := range []string{"hailo8", "hailo8l", "hailo8r"} {
		targets = append(targets, hailo(arch, 3))
	}
	for _, arch := range []string{"hailo10h", "hailo15h", "hailo15m", "hailo15l"} {
		targets = append(targets, hailo(arch, 5))
	}
	return targets
}

func hailo(arch string, release int) Target {
	return Target{
		Name: arch, Description: fmt.Sprintf("Hailo Dataflow Compiler %d.x", release),
		// The cap leaves room on the 16 GB host that the compiler asks for.
		Measure: cost.Total, MaxMemory: 12 * cost.GiB, DeviceBits: 8, ChannelsLast: true,
		Steps: func(segment *partition.Segment) []Step {
			if segment.Calibration == "" {
				return []Step{hailoParse(arch, segment)}
			}
			return []Step{hailoParse(arch, segment), hailoOptimize(segment), hailoCompile(segment)}
		},
		Warnings: func(m *onnxio.Model, plan *partition.Plan) []string {
			return append(hailoLimits(m, plan, release), nodeWarnings(plan, hailoConcerns...)...)
		},
		Evidence: []Evidence{
			{Source, "the chips of each release, the meaning of start and end names, the Python API, the calibration layout"},
			{Log, "the parser, optimize and compiler commands; 3.28 loads IR 8 at most"},
			{Report, "3.33 stops at IR 10 and opset 21; files over 2 GB fail; the host needs 16 GB"},
			{Inferred, "the parser keeps every tensor, hence the total measure; input layers follow the order of the start names"},
		},
	}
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
	return step
}

func hailoCompile(segment *partition.Segment) Step {
	return Step{Command: []string{"hailo", "compiler", fromWorkDir + segment.Name + "_optimized.har"}, Dir: workDir(segment)}
}

// hailoLimits goes by 3.33 for 5.x too, of which none are known.
func hailoLimits(m *onnxio.Model, plan *partition.Plan, release int) []string {
	known := limits{tool: "Hailo's Dataflow Compiler 3.33", ir: 10, opset: 21, fileBytes: largestFile}
	warnings := known.warnings(m, plan)
	if release == 3 && m.IRVersion() <= known.ir {
		warnings = append(warnings, limits{tool: "Hailo's Dataflow Compiler 3.28, unlike 3.33,", ir: 8}.warnings(m, plan)...)
	}
	return warnings
}

// hailoConcerns are kinds of node that are better kept on the host.
var hailoConcerns = []concern{
	{isLookup, "Hailo's chips do no token lookups, such as %s; keep them on the host with --host-op Gather"},
	{isConv3D, "nothing shows that Hailo's parser takes a 3-D Conv, such as %s; if it does not, keep it on the host with --host-op"},
	{hasHighRank, "nothing shows that Hailo's parser takes tensors above rank 4, as at %s; " +
		"if it does not, keep those nodes on the host with --host-op"},
}

// isLookup holds for a Gather from a constant table at indices that depend on the model's inputs.
func isLookup(m *model.Model, n *ir.Node) bool {
	return n.Op == "Gather" && len(n.Inputs) == 2 && !slices.Contains(n.Inputs, ir.None) &&
		m.Static[n.Inputs[0]] && !m.Static[n.Inputs[1]]
}

func isConv3D(m *model.Model, n *ir.Node) bool {
	return slices.Contains([]string{"Conv", "ConvTranspose", "ConvInteger", "QLinearConv"}, n.Op) && hasHighRank(m, n)
}

func hasHighRank(m *model.Model, n *ir.Node) bool {
	return slices.ContainsFunc(slices.Concat(n.Inputs, n.Outputs), func(v ir.ValueID) bool {
		return v != ir.None && !m.Static[v] && len(m.Info(v).Dims) > 4
	})
}
