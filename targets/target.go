package targets

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/cost"
	layout "github.com/onnxcut/onnxcut/internal/hailo"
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

	// Steps returns what to run for a segment, unless that is for the host. It may use only what plan.json holds.
	// The file and the shapes of a tiled segment are those of one slice, so it is converted once. Nil means nothing.
	Steps func(segment *partition.Segment) []Step
	// Warnings lists what the tool is known or likely to refuse. It may be nil.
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
	// Results names the files that the command leaves, by their paths from the folder.
	Results []string
	// LeftOnCPU, if set, is given each line that the command prints. If the line says that the tool leaves a node to the
	// device's CPU, it returns that node's operator, and otherwise "".
	LeftOnCPU func(line string) string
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
	opts.Target = equipper{t}
	return opts
}

// equipper is a Target as package partition sees it.
type equipper struct{ target Target }

func (e equipper) Equip(plan *partition.Plan) []partition.File {
	plan.Target = e.target.Name
	if e.target.ChannelsLast {
		layout.SetLayouts(plan)
	}
	steps := make([][]Step, len(plan.Segments))
	var files []partition.File
	for i := range plan.Segments {
		segment := &plan.Segments[i]
		if !segment.Host && e.target.Steps != nil {
			segment.ModelScript = cmp.Or(segment.ModelScript, plan.ModelScript)
			steps[i] = e.target.Steps(segment)
		}
		describeSteps(segment, steps[i])
		for _, step := range steps[i] {
			if step.Script != nil && !slices.ContainsFunc(files, func(f partition.File) bool { return f.Name == step.Script.Name }) {
				files = append(files, *step.Script)
			}
		}
	}
	return append(files, partition.File{Name: "convert.sh", Content: shellScript(steps), Executable: true})
}

func describeSteps(segment *partition.Segment, steps []Step) {
	segment.Commands, segment.CommandDirs, segment.Results = [][]string{}, nil, nil
	hasDirs := slices.ContainsFunc(steps, func(step Step) bool { return step.Dir != "" })
	for _, step := range steps {
		segment.Commands = append(segment.Commands, step.Command)
		segment.Results = append(segment.Results, step.Results...)
		if hasDirs {
			segment.CommandDirs = append(segment.CommandDirs, cmp.Or(step.Dir, "."))
		}
		if step.Dir != "" && !slices.Contains(segment.Results, step.Dir) {
			segment.Results = append(segment.Results, step.Dir)
		}
	}
}

// NeedsFormat reports whether the tool would misread a tensor at a cut unless it is told the layout.
func (e equipper) NeedsFormat(t partition.Tensor) bool {
	return e.target.ChannelsLast && layout.NeedsFormat(t)
}

func (e equipper) Warnings(model *onnxio.Model, plan *partition.Plan) []string {
	warnings := nameWarnings(plan)
	if e.target.Warnings != nil {
		warnings = append(warnings, e.target.Warnings(model, plan)...)
	}
	return warnings
}

// percent scales a size, and stops where a sum of a few results would overflow.
func percent(share, bytes int64) int64 { return min(bytes/100, 1<<52) * share }
