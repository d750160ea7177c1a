// Package targets knows the vendors' tools: what their memory grows with, the commands that hand them a segment, and
// what they refuse.
//
//	hailo, err := targets.Lookup("hailo8")
//	if err != nil { ... }
//	plan, err := partition.Split(ctx, model, hailo.Options(partition.Options{MaxMemory: 16 * cost.GiB}))
//	if err != nil { ... }
//	err = plan.Write(ctx, "out", nil) // the segments, plan.json and convert.sh
//
// A Target is a plain value, so a program can define its own.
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
	// MaxMemory is the default cap. 0 means that there is none.
	MaxMemory int64
	// DeviceBits is the width of a float on the device. 0 means as stored.
	DeviceBits int
	// ChannelsLast means that calibration data is float32 with the channels last, as Hailo's tools want it.
	ChannelsLast bool

	// Steps returns what to run for a segment. It may use only what plan.json holds. Nil means nothing.
	Steps func(segment *partition.Segment) []Step
	// Warnings lists what the tool is known or likely to refuse. It may be nil.
	Warnings func(model *onnxio.Model, plan *partition.Plan) []string
}

// Step is one command for a segment.
type Step struct {
	// Command is the program and its arguments. No shell reads them.
	Command []string
	// Results names the files that the command leaves in the folder.
	Results []string
}

// Options fills in the target's defaults where opts leaves them open, and has the plan carry the target's commands.
func (t Target) Options(opts partition.Options) partition.Options {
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
	steps := make([][]Step, len(plan.Segments))
	for i := range plan.Segments {
		segment := &plan.Segments[i]
		if !segment.Host && e.target.Steps != nil {
			steps[i] = e.target.Steps(segment)
		}
		segment.Commands, segment.Results = [][]string{}, nil
		for _, step := range steps[i] {
			segment.Commands = append(segment.Commands, step.Command)
			segment.Results = append(segment.Results, step.Results...)
		}
	}
	return []partition.File{{Name: "convert.sh", Content: script(steps), Executable: true}}
}

func (e equipper) Warnings(model *onnxio.Model, plan *partition.Plan) []string {
	if e.target.Warnings == nil {
		return nil
	}
	return e.target.Warnings(model, plan)
}
