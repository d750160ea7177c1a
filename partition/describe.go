package partition

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/onnxcut/onnxcut/internal/ir"
	"github.com/onnxcut/onnxcut/internal/model"
	"github.com/onnxcut/onnxcut/internal/structure"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/timeline"
)

// plan words a choice.
func (c *choice) plan() *Plan {
	l, m := c.line, c.line.model
	plan := &Plan{
		Format: format, Model: m.File.Path, Dims: maps.Clone(m.Dims), Shapes: maps.Clone(m.GivenShapes),
		Measure: l.opts.Measure, MaxMemory: l.opts.MaxMemory, Options: l.opts,
		Inputs: describeTensors(m, m.Graph.Inputs, nil), Outputs: describeTensors(m, m.Graph.Outputs, nil),
		source: &source{model: m, parts: map[string]*model.Part{}},
	}
	for _, kept := range l.opts.Keep {
		if kept.Span == nil { // it has no inputs, so it can run first
			plan.Segments = append(plan.Segments, kept)
		}
	}
	name := namer(m.File.Path, len(plan.Segments)+len(c.spans), l.opts.Keep)
	for i, span := range c.spans {
		if kept := l.kept[span.From]; kept != nil && span.From < span.To {
			plan.Segments = append(plan.Segments, *kept)
			continue
		}
		part := l.Part(span)
		segment := l.segment(name(len(plan.Segments)), span, part)
		if i < len(l.request.caps) {
			segment.MaxMemory = l.request.segmentCaps()[i]
		}
		plan.source.parts[segment.Name] = part
		plan.Segments = append(plan.Segments, segment)
	}
	plan.Warnings = c.warnings(plan)
	return plan
}

// namer names segments after the model's file, in letters that any shell, file system and vendor tool accepts.
func namer(path string, count int, kept []Segment) func(index int) string {
	stem := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	if stem = strings.Trim(stem[:min(len(stem), 64)], "_"); stem == "" {
		stem = "model"
	}
	digits := max(2, len(strconv.Itoa(count-1)))
	return func(index int) string {
		name := fmt.Sprintf("%s_%0*d", stem, digits, index)
		for slices.ContainsFunc(kept, func(s Segment) bool { return s.Name == name }) {
			name += "b"
		}
		return name
	}
}

func (l *line) segment(name string, span timeline.Span, part *model.Part) Segment {
	m, usage := l.model, l.memory.Part(part)
	s := Segment{
		Name: name, File: name + ".onnx", Nodes: len(part.Nodes), Commands: [][]string{},
		Inputs: describeTensors(m, part.Inputs, part.Tiling), Outputs: describeTensors(m, part.Outputs, part.Tiling),
		StartNodes: m.StartNodeNames(part), EndNodes: m.EndNodeNames(part),
		WeightBytes: usage.Weights, PeakActivationBytes: usage.Peak, TotalActivationBytes: usage.Total,
		MemoryBytes: l.memoryBytes(usage),
	}
	if l.device != nil {
		s.DeviceBytes = deviceBytes(l.device.Part(part))
	}
	if part.Tiling != nil {
		s.Runs = int(part.Tiling.Runs)
	}
	if span.To < l.Len() {
		s.Cut = &Cut{Level: Level(l.levels[span.To].String()), Bytes: l.crossing[span.To]}
	}
	if span.From == span.To {
		s.Host = true // it computes constants from no input, which is no work for a vendor's chip
		return s
	}
	s.Host = l.isHost(l.Steps[span.From])
	s.Span = &Span{Order: l.order, FirstNode: l.Step(span.From).Name, LastNode: l.Step(span.To - 1).Name}
	first, _ := slices.BinarySearchFunc(l.blocks, span.From+1, func(b structure.Block, cut int) int { return b.To - cut })
	for i := first; i < len(l.blocks) && l.blocks[i].From < span.To; i++ {
		s.Blocks = append(s.Blocks, i)
	}
	return s
}

func describeTensors(m *model.Model, values []ir.ValueID, tiling *model.Tiling) []Tensor {
	tensors := make([]Tensor, len(values))
	for i, v := range values {
		tensors[i] = describeTensor(m, v, tiling)
	}
	return tensors
}

func describeTensor(m *model.Model, v ir.ValueID, tiling *model.Tiling) Tensor {
	info := m.Info(v)
	t := Tensor{Name: m.Value(v).Name, DType: info.DType.String(), Bounded: info.Bounded}
	if !info.Container && info.Gap == nil {
		t.Shape = m.DimsIn(v, tiling)
	}
	if axis, sliced := tiling.SlicedAlong(v); sliced {
		t.Axis = &axis
	}
	return t
}

func (c *choice) warnings(plan *Plan) []string {
	l, m := c.line, c.line.model
	warnings := append([]string{}, m.Shapes.Warnings...)
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if m.Graph.Renamed > 0 {
		warn("the model has %s with an empty or repeated name; in the segments they have new names, which differ from the original's",
			text.Count(m.Graph.Renamed, "node"))
	}
	for _, op := range l.opts.HostOps {
		if !slices.ContainsFunc(l.Steps, func(id ir.NodeID) bool { return m.Node(id).Op == op }) {
			warn("--host-op %s has no effect: no node of that type works on the model's inputs%s", text.Quote(op), l.similarOps(op))
		}
	}
	var inUnit, unwritable []string
	for _, s := range plan.Segments {
		if s.Cut != nil && s.Cut.Level == Any {
			inUnit = append(inUnit, s.Name)
		}
		names := slices.Concat(s.StartNodes, s.EndNodes)
		for _, t := range slices.Concat(s.Inputs, s.Outputs) {
			names = append(names, t.Name)
		}
		unwritable = append(unwritable, slices.DeleteFunc(names, utf8.ValidString)...)
	}
	if len(inUnit) > 0 {
		warn("the cut after %s falls inside a fused unit, which a vendor's parser may refuse", text.List(inUnit, 3))
	}
	if len(unwritable) > 0 {
		warn("%s is not UTF-8, so plan.json cannot spell it as the segments do", text.Quote(unwritable[0]))
	}
	for _, t := range plan.Outputs {
		if t.Bounded {
			warn("the size of output %s depends on data; the memory figures hold up to the bound given", text.Quote(t.Name))
		}
	}
	return warnings
}

func (l *line) similarOps(op string) string {
	used := map[string]bool{}
	for p := range l.Steps {
		used[l.Step(p).Op] = true
	}
	if nearest := text.Nearest(op, slices.Sorted(maps.Keys(used)), 3); len(nearest) > 0 {
		return "; the model has " + text.List(nearest, 3)
	}
	return ""
}
