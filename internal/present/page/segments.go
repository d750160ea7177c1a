package page

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/present/report"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// mostSegments are described one by one. The chart shows them all.
const mostSegments = 500

type planView struct {
	Segments []segmentView
	Omitted  int
	// BesideWeights names what a bar shows beyond the weights. It is empty if the cap counts nothing else.
	BesideWeights          string
	Tiled, Capped, HasHost bool
	HasCommands            bool
	Wirings                []wiring // for a wide screen and, if that differs, for a narrow one
	Skips                  []string
	OmittedSkips           int
}

type segmentView struct {
	*partition.Segment
	Index                          int
	Traits, Work                   string
	WeightsBar, MemoryBar, CapMark string
	Facts                          string
	Tensors                        []tensorRow
	Snippets                       []snippet
}

type tensorRow struct {
	Side, Name, Type, Note string
	Bytes                  int64
	Skips                  bool
}

// snippet is text with a button that copies it.
type snippet struct{ Label, Text string }

func newPlanView(plan *partition.Plan) *planView {
	wires := report.Wiring(plan)
	shown := plan.Segments[:min(len(plan.Segments), mostSegments)]
	view := &planView{
		Omitted: len(plan.Segments) - len(shown), Wirings: wirings(plan, len(shown), wires),
		BesideWeights: besideWeights(plan.Measure, plan.Estimated),
	}
	var fullBar int64
	for i := range shown {
		fullBar = max(fullBar, shown[i].MemoryBytes, report.CapOf(plan, &shown[i]))
	}
	routes := routesOf(wires)
	for i := range shown {
		s := &shown[i]
		segment := segmentView{
			Segment: s, Index: i, Traits: report.Traits(s), Work: workNote(plan, i), Facts: segmentFacts(s),
			Snippets: snippets(plan, s), Tensors: routes.rows(s, i),
			WeightsBar: percent(min(s.WeightBytes, s.MemoryBytes), fullBar), MemoryBar: percent(s.MemoryBytes, fullBar),
		}
		if limit := report.CapOf(plan, s); limit > 0 {
			segment.CapMark, view.Capped = percent(limit, fullBar), true
		}
		view.Tiled = view.Tiled || s.Runs > 1
		view.HasHost = view.HasHost || s.Host
		view.HasCommands = view.HasCommands || len(s.Commands) > 0
		view.Segments = append(view.Segments, segment)
	}
	view.listSkips(wires)
	return view
}

// besideWeights names what the cap counts besides the weights.
func besideWeights(measure cost.Measure, estimated bool) string {
	switch {
	case estimated:
		return "the rest of the estimate"
	case measure == cost.Weights:
		return ""
	case measure == cost.Total:
		return "all activations"
	}
	return "live activations"
}

// listSkips words the skips, whose labels the diagram has no room for on a narrow screen.
func (v *planView) listSkips(wires []report.Wire) {
	for _, wire := range wires {
		switch {
		case !wire.Skips():
		case len(v.Skips) < mostLabels:
			v.Skips = append(v.Skips, fmt.Sprintf("%d to %d: %s", wire.From, wire.To, text.Bytes(wire.Bytes)))
		default:
			v.OmittedSkips++
		}
	}
}

// workNote words a segment's compute and traffic.
func workNote(plan *partition.Plan, index int) string {
	s := &plan.Segments[index]
	note := fmt.Sprintf("%s multiply-adds · %s in · %s out", text.Magnitude(s.MACs), text.Bytes(s.InputBytes), text.Bytes(s.OutputBytes))
	if plan.MACs == 0 && s.InputBytes+s.OutputBytes == 0 { // a plan from before these were counted
		return ""
	}
	if time := report.SegmentTime(plan, index); time != "" {
		note += " · " + time
	}
	if plan.Pipeline != nil && plan.Pipeline.Bottleneck == index {
		note += " · the bottleneck"
	}
	return note
}

func segmentFacts(s *partition.Segment) string {
	facts := text.Count(s.Nodes, "node")
	if s.MaxMemory > 0 {
		facts += ", under a cap of " + text.Bytes(s.MaxMemory)
	}
	if s.DeviceBytes > 0 {
		facts += ", " + text.Bytes(s.DeviceBytes) + " on the device"
	}
	if s.Cut != nil {
		facts += fmt.Sprintf("; %s cross the %s cut after it", text.Bytes(s.Cut.Bytes), text.Safe(string(s.Cut.Level)))
	}
	return facts
}

func snippets(plan *partition.Plan, s *partition.Segment) []snippet {
	list := lists.Map(targets.ShellCommands(s, ""), func(command string) snippet { return snippet{"command", text.Safe(command)} })
	add := func(label string, words ...string) {
		if len(words) > 0 {
			list = append(list, snippet{label, text.Safe(text.ShellLine(words))})
		}
	}
	add("file", s.File)
	add("start names, for "+text.Safe(s.File), lists.Map(s.Inputs, nameOf)...)
	if report.NamesOriginalNodes(plan, s) {
		add("start names, for the whole of "+report.ModelName(plan), s.StartNodes...)
	}
	add("end names", s.EndNodes...)
	if s.Calibration != "" {
		add("calibration set", s.Calibration)
	}
	return list
}

func nameOf(t partition.Tensor) string { return t.Name }

// routes holds, by a tensor's name, the wires that carry it.
type routes map[string][]report.Wire

func routesOf(wires []report.Wire) routes {
	byTensor := routes{}
	for _, wire := range wires {
		for _, t := range wire.Tensors {
			byTensor[t.Name] = append(byTensor[t.Name], wire)
		}
	}
	return byTensor
}

// rows lists the inputs and outputs of the segment at an index, with where they come from and go to.
func (r routes) rows(s *partition.Segment, index int) []tensorRow {
	var rows []tensorRow
	for _, t := range s.Inputs {
		row := newTensorRow("input", t)
		for _, wire := range r[t.Name] {
			if wire.To == index {
				row.Note, row.Skips = "from "+wireEnd(wire.From)+tilingNote(s, t, "sliced"), wire.Skips()
			}
		}
		rows = append(rows, row)
	}
	for _, t := range s.Outputs {
		row := newTensorRow("output", t)
		var readers []string
		for _, wire := range r[t.Name] {
			readers = append(readers, wireEnd(wire.To))
			row.Skips = row.Skips || wire.Skips()
		}
		if len(readers) > 3 {
			readers = []string{fmt.Sprintf("%s and %d more", readers[0], len(readers)-1)}
		}
		row.Note = "to " + cmp.Or(strings.Join(readers, ", "), "nothing") + tilingNote(s, t, "joined")
		rows = append(rows, row)
	}
	return rows
}

func newTensorRow(side string, t partition.Tensor) tensorRow {
	kind := t.DType + text.Shape(t.Shape)
	if t.Shape == nil {
		kind = "sequence of " + t.DType
	}
	return tensorRow{Side: side, Name: text.Safe(t.Name), Type: text.Safe(kind), Bytes: report.BytesOf(t)}
}

func wireEnd(index int) string {
	if index == report.Outside {
		return "the caller"
	}
	return fmt.Sprint("segment ", index)
}

// tilingNote says how the runs of a segment share a tensor. verb is "sliced" or "joined".
func tilingNote(s *partition.Segment, t partition.Tensor, verb string) string {
	axes := lists.Map(report.TiledAxes(t), strconv.Itoa)
	switch {
	case s.Runs <= 1:
		return ""
	case len(axes) == 0:
		return ", whole in each run"
	case t.WholeShape != nil:
		return fmt.Sprintf(", a window of %s along axis %s", text.Shape(t.WholeShape), strings.Join(axes, " and "))
	}
	return fmt.Sprintf(", %s along axis %s", verb, axes[0])
}
