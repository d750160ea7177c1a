package targets

import (
	"cmp"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// Target describes one vendor's tool.
type Target struct {
	Name        string
	Description string

	// Measure is what the tool's memory grows with.
	Measure cost.Measure
	// Estimate, if set, is the tool's memory for a segment, and takes the place of Measure unless the caller names one.
	// It must not fall when a term of its argument rises.
	Estimate func(cost.Usage) int64
	// MaxMemory is the default cap. 0 means that there is none.
	MaxMemory int64
	// DeviceBits is the width of a float on the device. 0 means as stored.
	DeviceBits int
	// ChannelsLast means that calibration data is float32 with the channels last, as Hailo's tools want it.
	ChannelsLast bool
	// NPU means that the tool compiles for a chip with narrow numbers, which is a poor place for a detector's decoding.
	NPU bool
	// Precisions lists, narrowest first, the values of Segment.Precision that Steps follows. It may be nil.
	Precisions []string

	// Passes are the rewrites that Options.Adapt runs for the tool, in order. Nil means the general ones.
	Passes []onnxio.Pass
	// Refuses says why the tool refuses a node, in a clause such as "Acme's compiler has no TopK", or returns "".
	// Options.Adapt keeps such nodes on the host, and without it the plan warns of them. It may be nil.
	Refuses func(model *onnxio.Model, node onnxio.Node) string

	// Steps returns what to run for a segment, unless that is for the host. It may use only what plan.json holds.
	// The file and the shapes of a tiled segment are those of one slice, so it is converted once. Nil means nothing.
	Steps func(segment *partition.Segment) []Step
	// Warnings lists what else the tool is known or likely to refuse. It may be nil.
	Warnings func(model *onnxio.Model, plan *partition.Plan) []string
	// Evidence says what the above rests on.
	Evidence []Evidence
}

// Step is one command for a segment.
type Step struct {
	// Command is the program and its arguments. No shell reads them.
	Command []string
	// Dir is the subfolder, with slashes, in which the command runs. It is made for the command, and counts among its
	// results. Empty means the folder itself.
	Dir string
	// Script, if set, is written into the folder. The command names it by its path from Dir.
	Script *partition.File
	// Answers are the lines that the command reads, for a tool that asks questions.
	Answers []string
	// Results names the files that the command leaves, by their paths from the folder.
	Results []string
	// LeftOnCPU, if set, is given each line that the command prints. If the line says that the tool leaves a node to the
	// device's CPU, it returns that node's operator, and otherwise "".
	LeftOnCPU func(line string) string
	// Read, if set, is given the same lines, and notes what they say of the result.
	Read func(line string, findings *Findings)
}

// Evidence is a claim about a tool, and how sure it is.
type Evidence struct {
	Grade Grade  `json:"grade"`
	Claim string `json:"claim"`
}

// Grade says where a claim comes from.
type Grade string

// The grades, from the surest down.
const (
	// Run means that the real tool was run on segments, with the target's commands. The claim names the version.
	Run Grade = "run"
	// Source means the vendor's code or documents.
	Source Grade = "source"
	// Log means real output of the tool that someone has published.
	Log Grade = "log"
	// Report means that one or two users say so.
	Report Grade = "report"
	// Inferred means reasoning alone.
	Inferred Grade = "inferred"
)

// Options fills in the target's defaults where opts leaves them open, and has the plan carry the target's commands.
func (t Target) Options(opts partition.Options) partition.Options {
	if opts.Measure == "" && opts.Estimate == nil {
		opts.Estimate = t.Estimate
	}
	opts.Measure = cmp.Or(opts.Measure, t.Measure)
	opts.DeviceBits = cmp.Or(opts.DeviceBits, t.DeviceBits)
	if len(opts.SegmentCaps) == 0 {
		opts.MaxMemory = cmp.Or(opts.MaxMemory, t.MaxMemory)
	}
	opts.Target = equipper{target: t}
	return opts
}

// percent scales a size, and stops where a sum of a few results would overflow.
func percent(share, bytes int64) int64 { return min(bytes/100, 1<<52) * share }
