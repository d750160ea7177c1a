package targets

import (
	"cmp"
	"context"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/hailo"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// equipper is a Target as package partition sees it.
type equipper struct {
	target Target
	word   func(*text.Message) string // as the caller reads options; set only by WarningsFor
}

func (e equipper) Equip(plan *partition.Plan) []partition.File {
	plan.Target = e.target.Name
	plan.ChannelsLast = e.target.ChannelsLast
	if e.target.ChannelsLast {
		hailo.SetLayouts(plan)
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
	segment.Commands = [][]string{}
	segment.CommandDirs = nil
	segment.Results = nil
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
	return e.target.ChannelsLast && hailo.NeedsFormat(t)
}

// Units are the steps that the tool would rather have in one segment.
func (e equipper) Units(m *model.Model) []structure.Unit {
	if !e.target.ChannelsLast {
		return nil
	}
	return hailo.Units(m)
}

func (e equipper) Passes() []onnxio.Pass { return slices.Clone(e.target.Passes) }

func (e equipper) Refuses(model *onnxio.Model, node onnxio.Node) string {
	if e.target.Refuses == nil {
		return ""
	}
	return e.target.Refuses(model, node)
}

// WarningsFor is Warnings for the caller of ctx, who may read options as flags. A Target's own Warnings get no context,
// so the wording goes to them with a copy of the plan.
func (e equipper) WarningsFor(ctx context.Context, model *onnxio.Model, plan *partition.Plan) []string {
	e.word = func(message *text.Message) string { return text.Worded(ctx, message)[0] }
	copied := *plan
	copied.Options.Target = e
	return e.Warnings(model, &copied)
}

// warningf is text.Messagef, worded for whoever asked for the plan.
func warningf(plan *partition.Plan, format string, args ...any) string {
	message := text.Messagef(format, args...)
	if e, ok := plan.Options.Target.(equipper); ok && e.word != nil {
		return e.word(message)
	}
	return message.Error()
}

func (e equipper) Warnings(model *onnxio.Model, plan *partition.Plan) []string {
	warnings := nameWarnings(plan)
	if e.target.Refuses != nil {
		warnings = append(warnings, refusalWarnings(model, plan, e.target.Refuses)...)
	}
	if e.target.NPU {
		warnings = append(warnings, tailWarnings(model, plan)...)
	}
	if e.target.Warnings != nil {
		warnings = append(warnings, e.target.Warnings(model, plan)...)
	}
	return warnings
}
