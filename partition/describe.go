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

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/plan/demand"
	"github.com/onnxcut/onnxcut/internal/plan/row"
	"github.com/onnxcut/onnxcut/internal/plan/solve"
)

// describe turns the chosen spans into the Plan that callers see: it names each segment, measures it and lists its ends.
func describe(c *solve.Choice, demands *demand.Demands, meters solve.Meters, opts Options) (*Plan, error) {
	r, m := c.Row, c.Row.Model
	plan := &Plan{
		Format: 1, Model: m.File.Path, Dims: maps.Clone(m.Dims), Shapes: maps.Clone(m.GivenShapes),
		Measure: opts.Measure, MaxMemory: opts.MaxMemory, Estimated: opts.Estimate != nil, Options: opts,
		MACs:   m.PartMACs(r.Timeline.Part(timeline.Span{To: r.Len()})),
		Inputs: describeTensors(m, m.Graph.Inputs, nil), Outputs: describeTensors(m, m.Graph.Outputs, nil),
		// Kept segments that only make constants have no inputs, so they can run first.
		Segments: lists.Filter(opts.Keep, func(s Segment) bool { return s.Span == nil }),
		source:   &source{model: m, parts: map[string]*model.Part{}},
	}
	name := namer(m.File.Path, len(plan.Segments)+len(c.Spans), opts.Keep)
	caps := opts.goal().EachCap()
	for i, span := range c.Spans {
		if kept := r.Kept(span); kept != nil {
			plan.Segments = append(plan.Segments, opts.Keep[kept.Index])
			continue
		}
		part := r.Timeline.Part(span)
		sortAsNamed(part.Inputs, demands.InputRank)
		sortAsNamed(part.Outputs, demands.OutputRank)
		if err := m.CheckEndNames(part); err != nil {
			return nil, err
		}
		segment := describeSegment(name(len(plan.Segments)), r, span, part, meters)
		if i < len(caps) && !r.IsExempt(span) {
			segment.MaxMemory = caps[i]
		}
		plan.source.parts[segment.Name] = part
		plan.Segments = append(plan.Segments, segment)
	}
	if slices.ContainsFunc(plan.Segments, func(s Segment) bool { return s.Grid != nil }) {
		plan.Format = newestFormat
	}
	return plan, plan.addPipeline()
}

// sortAsNamed puts the values that the user has named first, in the user's order.
func sortAsNamed(values []ir.ValueID, ranks map[ir.ValueID]int) {
	slices.SortStableFunc(values, func(a, b ir.ValueID) int {
		return cmp.Compare(cmp.Or(ranks[a], math.MaxInt), cmp.Or(ranks[b], math.MaxInt))
	})
}

// namer names segments after the model's file, in letters that any shell, file system and vendor tool accepts.
func namer(path string, count int, kept []Segment) func(index int) string {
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
		for slices.ContainsFunc(kept, func(s Segment) bool { return s.Name == name }) {
			name += "b"
		}
		return name
	}
}

func describeSegment(name string, r *row.Row, span timeline.Span, part *model.Part, meters solve.Meters) Segment {
	m := r.Model
	usage := meters.ByCap[solve.Memory].Part(part)
	s := Segment{
		Name: name, File: name + ".onnx", Host: r.OnHost(span), Nodes: len(part.Nodes), Commands: [][]string{},
		Inputs: describeTensors(m, part.Inputs, part.Tiling), Outputs: describeTensors(m, part.Outputs, part.Tiling),
		StartNodes: m.StartNodeNames(part), EndNodes: m.EndNodeNames(part),
		WeightBytes: usage.Weights, PeakActivationBytes: usage.Peak, TotalActivationBytes: usage.Total,
		MemoryBytes: meters.Count(solve.Memory, usage), Unsized: !m.IsSized(part), MACs: m.PartMACs(part),
		InputBytes: bytesOf(m, part.Inputs, part.Tiling), OutputBytes: bytesOf(m, part.Outputs, part.Tiling),
	}
	for i, v := range part.Outputs { // a chip lays a result out as its layer makes it, whatever reads it later
		s.Outputs[i].setAxes(structure.AxesAsMade(m, v))
	}
	describeTiling(m, part, &s)
	if usage.Weights > onnxfile.InlineLimit {
		s.DataFile = s.File + model.DataSuffix // Write settles the cases near the limit
	}
	if meters.ByCap[solve.Device] != nil {
		s.DeviceBytes = meters.Bytes(solve.Device, part)
	}
	if span.To < r.Len() {
		s.Cut = &Cut{Level: Level(r.Cuts[span.To].Level.String()), Bytes: r.Cuts[span.To].Bytes}
	}
	if span.From < span.To {
		s.Span = &Span{Order: r.Order, FirstNode: r.Timeline.Step(span.From).Name, LastNode: r.Timeline.Step(span.To - 1).Name}
		s.Blocks = r.Blocks(span)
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
	return lists.Map(values, func(v ir.ValueID) Tensor { return describeTensor(m, v, tiling) })
}

func describeTensor(m *model.Model, v ir.ValueID, tiling *model.Tiling) Tensor {
	t := describeAxes(m, v)
	if t.Shape != nil {
		t.Shape = m.DimsIn(v, tiling)
	}
	if q, ok := m.QuantizationOf(v); ok {
		t.Quantization = &Quantization{Scale: q.Scale, ZeroPoint: q.ZeroPoint}
	}
	return t
}

// describeAxes gives the type, whole shape and axes of a value.
func describeAxes(m *model.Model, v ir.ValueID) Tensor {
	info := m.Info(v)
	t := Tensor{Name: m.Value(v).Name, DType: info.DType.String(), Bounded: info.Bounded}
	if info.Container || info.Gap != nil {
		return t
	}
	t.Shape = m.DimsIn(v, nil)
	t.setAxes(structure.AxesOf(m, v))
	return t
}

// setAxes leaves t as it is if it has no shape, or the axes show no channels.
func (t *Tensor) setAxes(axes structure.Axes) {
	if t.Shape == nil || axes.Channel == structure.NoAxis {
		return
	}
	t.ChannelAxis, t.HeadAxis = &axes.Channel, nil
	if axes.Head != structure.NoAxis {
		t.HeadAxis = &axes.Head
	}
}

// describeTiling adds the runs of a tiled part to its segment, whose inputs and outputs are filled in. Equal slices of
// one axis are described as such even where a grid was allowed, since more host programs can run them.
func describeTiling(m *model.Model, part *model.Part, s *Segment) {
	if part.Tiling == nil {
		return
	}
	s.Runs = int(part.Tiling.Runs())
	if takesEqualSlices(m, part) {
		addAxes(s.Inputs, part.Inputs, part.Tiling)
		addAxes(s.Outputs, part.Outputs, part.Tiling)
		return
	}
	s.Grid = lists.Map(part.Tiling.Divisions, func(d model.Division) int { return int(d.Count()) })
	for i, v := range part.Inputs {
		addWindows(&s.Inputs[i], m, v, part.Tiling)
		for j := range s.Inputs[i].Windows {
			s.Inputs[i].Windows[j].Keep = nil
		}
	}
	for i, v := range part.Outputs {
		addWindows(&s.Outputs[i], m, v, part.Tiling)
	}
}

func takesEqualSlices(m *model.Model, part *model.Part) bool {
	if len(part.Tiling.Divisions) > 1 {
		return false
	}
	division := part.Tiling.Divisions[0]
	for _, v := range slices.Concat(part.Inputs, part.Outputs) {
		axis, length, sliced := division.Window(v)
		if sliced && length*division.Count() != m.Info(v).Dims[axis] {
			return false
		}
	}
	return true
}

func addAxes(tensors []Tensor, values []ir.ValueID, tiling *model.Tiling) {
	for i, v := range values {
		if axis, sliced := tiling.SlicedAlong(v); sliced {
			tensors[i].Axis = &axis
		}
	}
}

func addWindows(t *Tensor, m *model.Model, v ir.ValueID, tiling *model.Tiling) {
	for along, division := range tiling.Divisions {
		if axis, _, sliced := division.Window(v); sliced {
			starts, keep := division.Places(v)
			t.Windows = append(t.Windows, Window{Axis: axis, Along: along, Starts: starts, Keep: keep})
			t.WholeShape = m.DimsIn(v, nil)
		}
	}
}
