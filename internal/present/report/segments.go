package report

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// columns are some columns of the table of segments that stay together.
type columns struct {
	headings []string
	cells    func(index int) []string
}

// segmentTables puts memory, work and names side by side as far as they fit, and the rest in tables below.
func segmentTables(plan *partition.Plan, width int) string {
	var out string
	var row []columns
	for _, group := range []columns{memoryColumns(plan), workColumns(plan), nameColumns(plan, width)} {
		if width > 0 && len(row) > 0 && segmentTable(plan, append(row, group)).width() > width {
			out += segmentTable(plan, row).String() + "\n"
			row = nil
		}
		row = append(row, group)
	}
	return out + segmentTable(plan, row).String()
}

func segmentTable(plan *partition.Plan, groups []columns) *Table {
	headings := []string{">#"}
	for _, group := range groups {
		headings = append(headings, group.headings...)
	}
	table := NewTable(headings...)
	for index := range plan.Segments {
		cells := []string{strconv.Itoa(index)}
		for _, group := range groups {
			cells = append(cells, group.cells(index)...)
		}
		table.Add(cells...)
	}
	return table
}

func memoryColumns(plan *partition.Plan) columns {
	activationsHeading := ">PEAK ACT."
	if plan.Measure == cost.Total {
		activationsHeading = ">ALL ACT."
	}
	headings := []string{"BLOCKS", ">RUNS", ">AXIS", ">WEIGHTS", activationsHeading, ">MEMORY", ">OF CAP", ">DEVICE", "CUT", ">CROSSING"}
	return columns{headings, func(index int) []string {
		s := &plan.Segments[index]
		var share, device, level, crossing string
		if limit := CapOf(plan, s); limit > 0 {
			share = fmt.Sprintf("%.0f%%", 100*float64(s.MemoryBytes)/float64(limit))
		}
		if s.DeviceBytes > 0 {
			device = text.Bytes(s.DeviceBytes)
		}
		if s.Cut != nil {
			level, crossing = string(s.Cut.Level), text.Bytes(s.Cut.Bytes)
		}
		activations := s.PeakActivationBytes
		if plan.Measure == cost.Total {
			activations = s.TotalActivationBytes
		}
		return []string{
			blockRange(s), runs(s), slicedAxes(s), text.Bytes(s.WeightBytes), text.Bytes(activations),
			text.Bytes(s.MemoryBytes), share, device, level, crossing,
		}
	}}
}

// slicedAxes lists the axes along which the inputs of a tiled segment are divided.
func slicedAxes(s *partition.Segment) string {
	axes := slices.Concat(lists.Map(s.Inputs, TiledAxes)...)
	slices.Sort(axes)
	return joinNumbers(slices.Compact(axes), ",")
}

// TiledAxes lists the axes along which the runs of a segment divide a tensor.
func TiledAxes(t partition.Tensor) []int {
	if t.Axis != nil {
		return []int{*t.Axis}
	}
	return lists.Map(t.Windows, func(w partition.Window) int { return w.Axis })
}

func workColumns(plan *partition.Plan) columns {
	return columns{[]string{">MACS", ">IN", ">OUT", ">TIME"}, func(index int) []string {
		s := &plan.Segments[index]
		return []string{text.Magnitude(s.MACs), text.Bytes(s.InputBytes), text.Bytes(s.OutputBytes), SegmentTime(plan, index)}
	}}
}

// SegmentTime words the least time that a chip takes for a segment. It is empty if the plan does not know that.
func SegmentTime(plan *partition.Plan, index int) string {
	p := plan.Pipeline
	if p == nil || index >= len(p.ComputeSeconds) || index >= len(p.LinkSeconds) || plan.Segments[index].Host {
		return ""
	}
	return duration(p.ComputeSeconds[index] + p.LinkSeconds[index])
}

func nameColumns(plan *partition.Plan, width int) columns {
	nameWidth := 120
	if width > 0 {
		nameWidth = max((width-8)/2, 20)
	}
	return columns{[]string{"START", "END"}, func(index int) []string {
		s := &plan.Segments[index]
		return []string{firstNode(plan, index, s.StartNodes, nameWidth), firstNode(plan, index, s.EndNodes, nameWidth)}
	}}
}

// firstNode words the first of some nodes of a segment, and counts the others.
func firstNode(plan *partition.Plan, index int, names []string, width int) string {
	if len(names) == 0 {
		return "-"
	}
	label, more := names[0], ""
	if module := ModuleOf(plan, index, names[0]); module != "" {
		label += " in " + module
	}
	if len(names) > 1 {
		more = fmt.Sprintf(" +%d", len(names)-1)
	}
	return text.Shorten(label, width-len(more)) + more
}

// ModuleOf is the module of a segment's node, if the exporter recorded one and the plan still has its model.
func ModuleOf(plan *partition.Plan, index int, node string) string {
	public := plan.Part(index)
	if public == nil {
		return ""
	}
	m, part := model.PartOf(public)
	for _, id := range part.Nodes {
		if m.Node(id).Name == node {
			return m.Node(id).RecordedModulePath()
		}
	}
	return ""
}
