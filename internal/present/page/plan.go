package page

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/present/report"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// mostSegments are described one by one. The chart shows them all.
const mostSegments = 500

type planView struct {
	Segments []segmentView
	Omitted  int
	Measure  cost.Measure
	Tiled    bool
	Capped   bool
	Wirings  []wiring // for a wide screen and, if that differs, for a narrow one
}

type segmentView struct {
	*partition.Segment
	Index                          int
	Traits                         string
	WeightsBar, MemoryBar, CapMark string
	Facts                          string
	Tensors                        []tensorRow
	Snippets                       []snippet
}

type tensorRow struct{ Side, Name, Type, Note string }

// snippet is text with a button that copies it.
type snippet struct{ Label, Text string }

// Plan draws a plan. A segment that the plan has no part for is read from its file in dir, and if that fails the page
// has no chart. original serves only to mark the blocks, and may be nil.
func Plan(original *onnxio.Model, plan *partition.Plan, dir string) ([]byte, error) {
	wires := report.Wiring(plan)
	outcome := report.Outcome(plan)
	return document{
		Title: report.Title(plan), Lead: strings.ToUpper(outcome[:1]) + outcome[1:] + ".", Warnings: plan.Warnings,
		Figures: planFigures(plan), Chart: planChart(original, plan, dir), Plan: newPlanView(plan, wires),
	}.render()
}

func planFigures(plan *partition.Plan) []figure {
	var largest, weights, crossing int64
	for _, s := range plan.Segments {
		largest, weights = max(largest, s.MemoryBytes), weights+s.WeightBytes
		if s.Cut != nil {
			crossing = max(crossing, s.Cut.Bytes)
		}
	}
	figures := []figure{{"memory_bytes", "largest segment", largest}}
	if plan.MaxMemory > 0 {
		figures = append(figures, figure{"max_memory_bytes", "cap", plan.MaxMemory})
	}
	figures = append(figures, figure{"weight_bytes", "weights of all segments", weights})
	if crossing > 0 {
		figures = append(figures, figure{"cut_bytes", "most that crosses a cut", crossing})
	}
	return figures
}

func capOf(plan *partition.Plan, index int) int64 {
	return cmp.Or(plan.Segments[index].MaxMemory, plan.MaxMemory)
}

func planChart(original *onnxio.Model, plan *partition.Plan, dir string) *chart {
	in := chartInput{measure: plan.Measure, segments: true, limit: func(segment int) int64 { return capOf(plan, segment) }}
	traces := make([][]point, len(plan.Segments))
	for i, s := range plan.Segments {
		core, part := segmentPart(plan, i, dir)
		if part == nil {
			return nil
		}
		traces[i] = trace(core, part, point{segment: i, weights: s.WeightBytes})
	}
	in.points = join(traces)
	if original != nil {
		in.blocks = partition.Blocks(original)
	}
	return newChart(in)
}

func segmentPart(plan *partition.Plan, index int, dir string) (*model.Model, *model.Part) {
	if part := plan.Part(index); part != nil {
		return model.PartOf((*model.PartHandle)(part))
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

func newPlanView(plan *partition.Plan, wires []report.Wire) *planView {
	shown := min(len(plan.Segments), mostSegments)
	view := &planView{Measure: plan.Measure, Omitted: len(plan.Segments) - shown, Wirings: wirings(plan, shown, wires)}
	var scale int64
	for i := range shown {
		scale = max(scale, barLength(plan, i), capOf(plan, i))
	}
	for i := range shown {
		s := &plan.Segments[i]
		segment := segmentView{
			Segment: s, Index: i, Traits: report.Traits(s), Facts: facts(s), Snippets: snippets(s),
			WeightsBar: percent(s.WeightBytes, scale), MemoryBar: percent(barLength(plan, i), scale),
		}
		if limit := capOf(plan, i); limit > 0 {
			segment.CapMark, view.Capped = percent(limit, scale), true
		}
		view.Tiled = view.Tiled || s.Runs > 1
		view.Segments = append(view.Segments, segment)
	}
	view.listTensors(wires)
	return view
}

func barLength(plan *partition.Plan, index int) int64 {
	s := &plan.Segments[index]
	if plan.Measure == cost.Weights {
		return s.WeightBytes + s.PeakActivationBytes
	}
	return s.MemoryBytes
}

func facts(s *partition.Segment) string {
	facts := text.Count(s.Nodes, "node")
	if s.DeviceBytes > 0 {
		facts += ", " + text.Bytes(s.DeviceBytes) + " on the device"
	}
	if s.Cut != nil {
		facts += fmt.Sprintf("; %s cross the %s cut after it", text.Bytes(s.Cut.Bytes), text.Safe(string(s.Cut.Level)))
	}
	return facts
}

func snippets(s *partition.Segment) []snippet {
	var list []snippet
	add := func(label string, words ...string) {
		if len(words) > 0 {
			list = append(list, snippet{label, text.Safe(text.ShellLine(words))})
		}
	}
	for _, command := range s.Commands {
		add("command", command...)
	}
	add("file", s.File)
	add("start nodes", s.StartNodes...)
	add("end nodes", s.EndNodes...)
	if s.Calibration != "" {
		add("calibration set", s.Calibration)
	}
	return list
}

// listTensors gives each segment its inputs and outputs, with where they come from and go to.
func (v *planView) listTensors(wires []report.Wire) {
	from, to := map[string]string{}, map[string][]string{}
	end := func(index int, outside string) string {
		if index == report.Outside {
			return outside
		}
		return fmt.Sprint("segment ", index)
	}
	for _, wire := range wires {
		for _, t := range wire.Tensors {
			from[t.Name], to[t.Name] = end(wire.From, "the caller"), append(to[t.Name], end(wire.To, "the caller"))
		}
	}
	for i := range v.Segments {
		s := &v.Segments[i]
		add := func(side string, t partition.Tensor, note, slicing string) {
			if t.Axis != nil {
				note += fmt.Sprintf(", %s along axis %d", slicing, *t.Axis)
			} else if s.Runs > 1 {
				note += ", whole in each run"
			}
			kind := "sequence of " + t.DType
			if t.Shape != nil {
				kind = t.DType + text.Shape(t.Shape)
			}
			s.Tensors = append(s.Tensors, tensorRow{side, text.Safe(t.Name), text.Safe(kind), note})
		}
		for _, t := range s.Inputs {
			add("input", t, "from "+from[t.Name], "sliced")
		}
		for _, t := range s.Outputs {
			readers := strings.Join(to[t.Name], ", ")
			if len(to[t.Name]) > 3 {
				readers = fmt.Sprintf("%s and %d more", to[t.Name][0], len(to[t.Name])-1)
			}
			add("output", t, "to "+cmp.Or(readers, "nothing"), "joined")
		}
	}
}
