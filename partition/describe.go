package partition

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// plan words a choice.
func (c *choice) plan() *Plan {
	o, m := c.ordering, c.ordering.model
	plan := &Plan{
		Model: m.File.Path, Dims: maps.Clone(m.Dims), Shapes: maps.Clone(m.GivenShapes),
		Measure: o.opts.Measure, MaxMemory: o.opts.MaxMemory, Estimated: o.opts.Estimate != nil, Options: o.opts,
		Inputs: describeTensors(m, m.Graph.Inputs, nil), Outputs: describeTensors(m, m.Graph.Outputs, nil),
		source: &source{model: m, parts: map[string]*model.Part{}},
	}
	plan.MACs = m.PartMACs(o.Part(timeline.Span{To: o.Len()}))
	for _, kept := range o.opts.Keep {
		if kept.Span == nil { // it has no inputs, so it can run first
			plan.Segments = append(plan.Segments, kept)
		}
	}
	name := namer(m.File.Path, len(plan.Segments)+len(c.spans), o.opts.Keep)
	for i, span := range c.spans {
		if kept := o.kept[span.From]; kept != nil && span.From < span.To {
			plan.Segments = append(plan.Segments, *kept)
			continue
		}
		part := o.Part(span)
		segment := o.segment(name(len(plan.Segments)), span, part)
		if i < len(o.request.caps) {
			segment.MaxMemory = o.request.segmentCaps()[i]
		}
		plan.source.parts[segment.Name] = part
		plan.Segments = append(plan.Segments, segment)
	}
	plan.Format = formatOf(plan.Segments)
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

func (o *ordering) segment(name string, span timeline.Span, part *model.Part) Segment {
	m, usage := o.model, o.memory.Part(part)
	s := Segment{
		Name: name, File: name + ".onnx", Nodes: len(part.Nodes), Commands: [][]string{},
		Inputs: describeTensors(m, part.Inputs, part.Tiling), Outputs: describeTensors(m, part.Outputs, part.Tiling),
		StartNodes: m.StartNodeNames(part), EndNodes: m.EndNodeNames(part),
		WeightBytes: usage.Weights, PeakActivationBytes: usage.Peak, TotalActivationBytes: usage.Total,
		MemoryBytes: o.memoryBytes(usage),
	}
	if usage.Weights > onnxfile.InlineLimit {
		s.DataFile = s.File + model.DataSuffix // Write settles the cases near the limit
	}
	if o.device != nil {
		s.DeviceBytes = deviceBytes(o.device.Part(part))
	}
	describeTiling(m, part, &s)
	s.MACs = m.PartMACs(part)
	if span.To < o.Len() {
		s.Cut = &Cut{Level: Level(o.levels[span.To].String()), Bytes: o.crossing[span.To]}
	}
	if span.From == span.To {
		s.Host = true // it computes constants from no input, which is no work for a vendor's chip
		return s
	}
	s.Host = o.isHost(o.Steps[span.From])
	s.Span = &Span{Order: o.order, FirstNode: o.Step(span.From).Name, LastNode: o.Step(span.To - 1).Name}
	first, _ := slices.BinarySearchFunc(o.blocks, span.From+1, func(b structure.Block, cut int) int { return b.To - cut })
	for i := first; i < len(o.blocks) && o.blocks[i].From < span.To; i++ {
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
	return t
}
