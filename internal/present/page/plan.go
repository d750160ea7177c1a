package page

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/present/inspect"
	"github.com/onnxcut/onnxcut/internal/present/report"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// Plan draws a plan. A segment that the plan has no part for is read from its file in dir, and if that fails the page
// has no chart. original serves to mark the blocks and to say why the model was too large, and may be nil.
func Plan(original *onnxio.Model, plan *partition.Plan, dir string) ([]byte, error) {
	var whole *inspect.Findings
	var summarizing sync.WaitGroup
	if original != nil {
		summarizing.Go(func() { whole = inspect.Summarize(original, plan.Measure) })
	}
	outcome := report.Outcome(plan)
	page := document{
		Title: report.Title(plan), Lead: strings.ToUpper(outcome[:1]) + outcome[1:] + ".", Warnings: plan.Warnings,
		Figures: planFigures(plan), Facts: planFacts(plan), Chart: planChart(original, plan, dir), Plan: newPlanView(plan),
	}
	summarizing.Wait()
	if whole != nil {
		page.explainUncut(whole, plan)
	}
	return page.render()
}

// explainUncut adds what the model needs as a whole, and why.
func (d *document) explainUncut(whole *inspect.Findings, plan *partition.Plan) {
	if whole.Unsized != nil || cost.Total.Bytes(whole.Usage) < 0 {
		return
	}
	need, why := plan.Measure.Bytes(whole.Usage), whole.Verdict()
	if plan.Estimated {
		estimate := plan.Options.Estimate
		if estimate == nil { // a plan from a folder has only its target's name
			target, _ := targets.Lookup(plan.Target)
			estimate = target.Estimate
		}
		if estimate == nil {
			return
		}
		need, why = estimate(whole.Usage), explainEstimate(estimate, whole.Usage)
	}
	d.Figures = slices.Insert(d.Figures, 0, figure{"uncut_bytes", "before cutting", need})
	d.Facts = slices.Insert(d.Facts, 0, fact{"Before cutting", []string{why}})
}

func explainEstimate(estimate func(cost.Usage) int64, u cost.Usage) string {
	idle := estimate(cost.Usage{})
	weightless := estimate(cost.Usage{Peak: u.Peak, Total: u.Total, Buffers: u.Buffers})
	return fmt.Sprintf("The estimate is %s for the tool itself, %s for the activations, and %s more for the %s of weights.",
		text.Bytes(idle), text.Bytes(weightless-idle), text.Bytes(estimate(u)-weightless), text.Bytes(u.Weights))
}

func planFigures(plan *partition.Plan) []figure {
	var weights, crossing int64
	for _, s := range plan.Segments {
		weights += s.WeightBytes
		if s.Cut != nil {
			crossing = max(crossing, s.Cut.Bytes)
		}
	}
	figures := []figure{{"memory_bytes", "largest segment", report.Largest(plan)}}
	if plan.MaxMemory > 0 {
		figures = append(figures, figure{"max_memory_bytes", "cap", plan.MaxMemory})
	}
	figures = append(figures, figure{"weight_bytes", "weights of all segments", weights})
	if crossing > 0 {
		figures = append(figures, figure{"cut_bytes", "most that crosses a cut", crossing})
	}
	return figures
}

// planFacts lists what the figures rest on.
func planFacts(plan *partition.Plan) []fact {
	var facts []fact
	add := func(label string, lines ...string) {
		if len(lines) > 0 && lines[0] != "" {
			facts = append(facts, fact{label, lines})
		}
	}
	add("Measure", measureNote(plan))
	add("Dimensions", dimensionsNote(plan))
	add("Device cap", deviceNote(plan.Options))
	add("Passes", report.PassNotes(plan)...)
	add("Tiling", report.TilingNote(plan))
	add("Pipeline", report.PipelineNote(plan))
	return facts
}

func measureNote(plan *partition.Plan) string {
	if plan.Estimated {
		return "Memory is counted by " + report.Yardstick(plan) + ": what the tool is expected to need for a segment, " +
			"its own overhead included. A new architecture can exceed it."
	}
	counted := map[cost.Measure]string{
		cost.Weights: "the weights alone",
		cost.Peak:    "the weights and the most activations that are live at once",
		cost.Total:   "the weights and all activations",
	}
	return fmt.Sprintf("Memory is counted by %s: %s. It stands for %s.",
		report.Yardstick(plan), counted[plan.Measure], inspect.Measured{Measure: plan.Measure}.Purpose())
}

func dimensionsNote(plan *partition.Plan) string {
	given := lists.Map(slices.Sorted(maps.Keys(plan.Dims)), func(name string) string { return fmt.Sprint(text.Safe(name), "=", plan.Dims[name]) })
	for _, name := range slices.Sorted(maps.Keys(plan.Shapes)) {
		given = append(given, text.Safe(name)+"="+text.Shape(plan.Shapes[name]))
	}
	return strings.Join(given, ", ")
}

func deviceNote(opts partition.Options) string {
	if opts.MaxDeviceMemory == 0 {
		return ""
	}
	floats := "as they are stored"
	if opts.DeviceBits > 0 {
		floats = fmt.Sprintf("at %d bits", opts.DeviceBits)
	}
	return fmt.Sprintf("%s for a chip's weights and peak activations, with floats %s.", text.Bytes(opts.MaxDeviceMemory), floats)
}

func planChart(original *onnxio.Model, plan *partition.Plan, dir string) *chart {
	in := chartInput{measure: plan.Measure, estimated: plan.Estimated, hasSegments: true}
	traces := make([][]point, len(plan.Segments))
	for i := range plan.Segments {
		s := &plan.Segments[i]
		core, part := segmentPart(plan, i, dir)
		if part == nil {
			return nil
		}
		traces[i] = trace(core, part, point{segment: i, weights: s.WeightBytes, need: s.MemoryBytes, limit: report.CapOf(plan, s)})
	}
	in.points = join(traces)
	if original != nil {
		in.blocks = blockEnds(model.Of(original))
	}
	return newChart(in)
}

// blockEnds is partition.Blocks without the figures, which the chart does not need and which take the most work.
func blockEnds(m *model.Model) []partition.RepeatedBlock {
	numbering := structure.Number(m, structure.Units(m))
	blocks := make([]partition.RepeatedBlock, len(numbering.Blocks))
	for i := range blocks {
		steps := numbering.Steps(i)
		blocks[i] = partition.RepeatedBlock{Label: numbering.Label(i), FirstNode: m.Node(steps[0]).Name, LastNode: m.Node(steps[len(steps)-1]).Name}
	}
	return blocks
}

func segmentPart(plan *partition.Plan, index int, dir string) (*model.Model, *model.Part) {
	if part := plan.Part(index); part != nil {
		return model.PartOf(part)
	}
	written, err := model.Read(filepath.Join(dir, plan.Segments[index].File))
	if err != nil {
		return nil, nil
	}
	defer written.File.Close()
	bounds := map[string][]int64{}
	for name, shape := range plan.Shapes {
		if v, ok := written.IR.Graph.Lookup(name); ok && written.IR.Graph.Producer(v) != nil {
			bounds[name] = shape
		}
	}
	core, err := written.Bind(nil, bounds)
	if err != nil || !core.IsSized(core.Whole()) {
		return nil, nil
	}
	return core, core.Whole()
}
