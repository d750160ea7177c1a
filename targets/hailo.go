package targets

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/hailo"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

func hailoTargets() []Target {
	var targets []Target
	for _, arch := range []string{"hailo8", "hailo8l", "hailo8r"} {
		targets = append(targets, hailoTarget(arch, 3))
	}
	for _, arch := range []string{"hailo10h", "hailo10p", "hailo12l", "hailo15h", "hailo15m", "hailo15l"} {
		targets = append(targets, hailoTarget(arch, 5))
	}
	return targets
}

func hailoTarget(arch string, release int) Target {
	return Target{
		Name: arch, Description: fmt.Sprintf("Hailo Dataflow Compiler %d.x", release),
		// The cap leaves room on the 16 GB host that the compiler asks for.
		Measure: cost.Total, MaxMemory: 12 * cost.GiB, DeviceBits: 8, ChannelsLast: true, NPU: true,
		Passes:   hailoPasses(release),
		Refuses:  hailoRefuses(),
		Steps:    func(segment *partition.Segment) []Step { return hailoSteps(arch, segment) },
		Warnings: func(m *onnxio.Model, plan *partition.Plan) []string { return hailoWarnings(m, plan, release) },
		Evidence: hailoEvidence(),
	}
}

// hailoEvidence has no claim of the grade Run: Hailo's tools need a login.
func hailoEvidence() []Evidence {
	evidence := []Evidence{
		{Source, "the chips of each release; start and end names; the Python API, input formats and model scripts"},
		{Source, "sets and streams are channels last, a clip is [N,H,W,T*C], and streams have Hailo's names and are uint8 by default"},
		{Source, "the model zoo ships stock ViTs and a 3-D Conv, and at most 109 million parameters for Hailo-8"},
		{Source, "Hailo's ports make a 1-D Conv 2-D, and divide a MatMul of 51,865 outputs"},
		{Log, "the parser, optimize and compiler commands, and where the .hef lands; 3.28 loads IR 8 at most"},
		{Source, "HailoRT 4 holds 32 networks and 5 holds 26; it frees a device under its models, and tells only a callback of a failed job"},
		{Source, "most of the zoo's model scripts normalise, and some add NMS"},
		{Log, "the parser's --input-format, for one input with its channels last"},
		{Report, "a mask of -100 works; heads lie side by side in the features; the parser asks whether to add NMS to a detector"},
		{Report, "attention compiles at 1,600 tokens, but fails from 784 straight from an input; a Conv's row may be 128 KiB; " +
			"a cut costs 7.6 ms on one chip; a MatMul with a constant parses on tokens"},
		{Report, "3.33 stops at IR 10 and opset 21; files over 2 GB fail; the host needs 16 GB"},
		{Inferred, "the parser keeps every tensor, hence the total measure; it takes the rewritten rotary embedding and stem; " +
			"frames can be given as groups; a GELU by Tanh works, since the zoo ships SigLIP"},
	}
	for _, form := range hailo.Forms {
		same := slices.IndexFunc(evidence, func(e Evidence) bool { return strings.HasPrefix(e.Claim, form.Claim) })
		if same < 0 {
			evidence = append(evidence, Evidence{Grade(form.Grade), form.Claim + ": " + form.Name})
		} else {
			evidence[same].Claim += "; " + form.Name
		}
	}
	return evidence
}
