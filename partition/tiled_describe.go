package partition

import (
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
)

// describeTiling adds the runs and the axes of a tiled part to its segment, whose inputs and outputs are filled in.
func describeTiling(m *model.Model, part *model.Part, s *Segment) {
	if part.Tiling == nil {
		return
	}
	s.Runs = int(part.Tiling.Runs)
	for i, v := range part.Inputs {
		if axis, sliced := part.Tiling.SlicedAlong(v); sliced {
			s.Inputs[i].Axis = &axis
		}
	}
	for i, v := range part.Outputs {
		if axis, sliced := part.Tiling.SlicedAlong(v); sliced {
			s.Outputs[i].Axis = &axis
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
	wasteful := c.overTiled(plan)
	if len(wasteful) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s must run on far thinner slices than the cap needs, because the sliced length has no useful divisor; "+
		"a length with more divisors would need fewer runs", text.List(wasteful, 3))}
}

// overTiled names the segments that would still fit with slices four times as thick.
func (c *choice) overTiled(plan *Plan) (names []string) {
	for _, s := range plan.Segments {
		part := plan.source.parts[s.Name]
		if part == nil || s.Runs < 8 || plan.MaxMemory == 0 || s.DeviceBytes > 0 {
			continue
		}
		thicker, tiling := *part, *part.Tiling
		tiling.Runs, thicker.Tiling = tiling.Runs/4, &tiling
		if c.ordering.memoryBytes(c.ordering.memory.Part(&thicker)) <= plan.MaxMemory {
			names = append(names, s.Name)
		}
	}
	return names
}
