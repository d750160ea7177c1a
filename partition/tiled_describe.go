package partition

import (
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
)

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
	for _, division := range part.Tiling.Divisions {
		s.Grid = append(s.Grid, int(division.Count()))
	}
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

// formatOf is the oldest format of plan.json that can describe the segments.
func formatOf(segments []Segment) int {
	if slices.ContainsFunc(segments, func(s Segment) bool { return s.Grid != nil }) {
		return 2
	}
	return 1
}

func (c *choice) tilingWarnings(plan *Plan) []string {
	if c.ordering.request.grid {
		return repeatedWorkWarnings(plan)
	}
	wasteful := c.overTiled(plan)
	if len(wasteful) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s must run on far thinner slices than the cap needs, because the sliced length has no useful divisor; "+
		"--tile-grid, or a length with more divisors, would need fewer runs", text.List(wasteful, 3))}
}

// workRatio is the multiply-adds of all the runs of a plan over those of the model. It is 1 if the model has none.
func workRatio(plan *Plan) float64 {
	if plan.MACs == 0 {
		return 1
	}
	work := 0.0
	for _, s := range plan.Segments {
		work += float64(s.MACs) * float64(max(s.Runs, 1))
	}
	return work / float64(plan.MACs)
}

func repeatedWorkWarnings(plan *Plan) []string {
	isTiled := slices.ContainsFunc(plan.Segments, func(s Segment) bool { return s.Runs > 0 })
	if !isTiled || workRatio(plan) <= workLimit {
		return nil
	}
	remedy := "a larger cap"
	if plan.Options.Segments > 0 || len(plan.Options.SegmentCaps) > 0 {
		remedy = "a larger cap, or more segments,"
	}
	return []string{fmt.Sprintf("overlapping windows repeat work: the plan has %.2f times the model's multiply-adds, "+
		"the least that was found, and over the %v aimed at; %s would repeat less", workRatio(plan), workLimit, remedy)}
}

// overTiled names the segments that would still fit with slices four times as thick.
func (c *choice) overTiled(plan *Plan) (names []string) {
	for _, s := range plan.Segments {
		part := plan.source.parts[s.Name]
		if part == nil || s.Runs < 8 || plan.MaxMemory == 0 || s.DeviceBytes > 0 {
			continue
		}
		thicker := *part
		thicker.Tiling = &model.Tiling{Divisions: []model.Division{fourTimesAsThick{part.Tiling.Divisions[0]}}}
		if c.ordering.memoryBytes(c.ordering.memory.Part(&thicker)) <= plan.MaxMemory {
			names = append(names, s.Name)
		}
	}
	return names
}

// fourTimesAsThick is equal slices in a quarter of the runs. They need not divide, so they are only good for measuring.
type fourTimesAsThick struct{ model.Division }

func (f fourTimesAsThick) Window(v ir.ValueID) (axis int, length int64, sliced bool) {
	axis, length, sliced = f.Division.Window(v)
	return axis, length * f.Count() / (f.Count() / 4), sliced
}
