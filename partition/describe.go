package partition

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxcut/onnxcut/internal/analysis/placement"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// plan turns the chosen spans into the Plan that callers see: it names each segment, measures it and lists its ends.
func (c *choice) plan() *Plan {
	o, m := c.ordering, c.ordering.model
	plan := &Plan{
		Model: m.File.Path, Dims: maps.Clone(m.Dims), Shapes: maps.Clone(m.GivenShapes),
		Measure: o.opts.Measure, MaxMemory: o.opts.MaxMemory, Estimated: o.opts.Estimate != nil, Options: o.opts,
		MACs:   m.PartMACs(o.Part(timeline.Span{To: o.Len()})),
		Inputs: describeTensors(m, m.Graph.Inputs, nil), Outputs: describeTensors(m, m.Graph.Outputs, nil),
		Segments: o.keptWithoutSteps(),
		source:   &source{model: m, parts: map[string]*model.Part{}},
	}
	name := namer(m.File.Path, len(plan.Segments)+len(c.spans), o.isNameOfKept)
	caps := o.request.segmentCaps()
	for i, span := range c.spans {
		if kept := o.keptSegment(span); kept != nil {
			plan.Segments = append(plan.Segments, *kept)
			continue
		}
		part := o.Part(span)
		sortAsNamed(part.Inputs, o.demands.inputRank)
		sortAsNamed(part.Outputs, o.demands.outputRank)
		segment := o.segment(name(len(plan.Segments)), span, part)
		if i < len(caps) && !o.isExempt(span) {
			segment.MaxMemory = caps[i]
		}
		plan.source.parts[segment.Name] = part
		plan.Segments = append(plan.Segments, segment)
	}
	plan.Format = formatOf(plan.Segments)
	plan.Warnings = c.warnings(plan)
	return plan
}

// sortAsNamed puts the values that the user has named first, in the user's order.
func sortAsNamed(values []ir.ValueID, ranks map[ir.ValueID]int) {
	slices.SortStableFunc(values, func(a, b ir.ValueID) int {
		return cmp.Compare(cmp.Or(ranks[a], math.MaxInt), cmp.Or(ranks[b], math.MaxInt))
	})
}

// namer names segments after the model's file, in letters that any shell, file system and vendor tool accepts.
func namer(path string, count int, isTaken func(string) bool) func(index int) string {
	stem := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	stem = cmp.Or(strings.Trim(stem[:min(len(stem), 64)], "_"), "model")
	digits := max(2, len(strconv.Itoa(count-1)))
	return func(index int) string {
		name := fmt.Sprintf("%s_%0*d", stem, digits, index)
		for isTaken(name) {
			name += "b"
		}
		return name
	}
}

func (o *ordering) segment(name string, span timeline.Span, part *model.Part) Segment {
	m := o.model
	usage := o.memory.Part(part)
	s := Segment{
		Name: name, File: name + ".onnx", Host: o.isOnHost(span), Nodes: len(part.Nodes), Commands: [][]string{},
		Inputs: describeTensors(m, part.Inputs, part.Tiling), Outputs: describeTensors(m, part.Outputs, part.Tiling),
		StartNodes: m.StartNodeNames(part), EndNodes: m.EndNodeNames(part),
		WeightBytes: usage.Weights, PeakActivationBytes: usage.Peak, TotalActivationBytes: usage.Total,
		MemoryBytes: o.memoryBytes(usage), Unsized: !m.IsSized(part), MACs: m.PartMACs(part),
		InputBytes: bytesOf(m, part.Inputs, part.Tiling), OutputBytes: bytesOf(m, part.Outputs, part.Tiling),
	}
	describeTiling(m, part, &s)
	if usage.Weights > onnxfile.InlineLimit {
		s.DataFile = s.File + model.DataSuffix // Write settles the cases near the limit
	}
	if o.device != nil {
		s.DeviceBytes = deviceBytes(o.device.Part(part))
	}
	if span.To < o.Len() {
		s.Cut = &Cut{Level: Level(o.levels[span.To].String()), Bytes: o.crossing[span.To]}
	}
	if steps := o.Steps[span.From:span.To]; len(steps) > 0 {
		s.Span = &Span{Order: o.order, FirstNode: o.Step(span.From).Name, LastNode: o.Step(span.To - 1).Name}
		s.Blocks = o.numbering.Touched(slices.DeleteFunc(slices.Clone(steps), o.isHostsPreparation))
		// A cap or a named cut can leave such a segment, too.
		s.Host = s.Host || len(o.opts.CutsFrom) == 0 && placement.OnlyMoveData(m, steps) && o.hasHostWork()
	}
	return s
}

// bytesOf is the size of some values in one run.
func bytesOf(m *model.Model, values []ir.ValueID, tiling *model.Tiling) int64 {
	var total int64
	for _, v := range values {
		size := m.Info(v).Bytes
		if tiling != nil && m.IsFixed(v) {
			size, _ = m.Info(v).DType.Bytes(m.DimsIn(v, tiling))
		}
		total = op.Plus(total, size)
	}
	return total
}

func describeTensors(m *model.Model, values []ir.ValueID, tiling *model.Tiling) []Tensor {
	tensors := make([]Tensor, len(values))
	for i, v := range values {
		tensors[i] = describeTensor(m, v, tiling)
	}
	return tensors
}

func describeTensor(m *model.Model, v ir.ValueID, tiling *model.Tiling) Tensor {
	t := describeLayout(m, v)
	if t.Shape != nil {
		t.Shape = m.DimsIn(v, tiling)
	}
	if q, ok := m.QuantizationOf(v); ok {
		t.Quantization = &Quantization{Scale: q.Scale, ZeroPoint: q.ZeroPoint}
	}
	return t
}

// describeLayout gives the type, whole shape and axes of a value.
func describeLayout(m *model.Model, v ir.ValueID) Tensor {
	info := m.Info(v)
	t := Tensor{Name: m.Value(v).Name, DType: info.DType.String(), Bounded: info.Bounded}
	if info.Container || info.Gap != nil {
		return t
	}
	t.Shape = m.DimsIn(v, nil)
	axes := structure.AxesOf(m, v)
	if axes.Channel != structure.NoAxis {
		t.ChannelAxis = &axes.Channel
	}
	if axes.Head != structure.NoAxis {
		t.HeadAxis = &axes.Head
	}
	return t
}
