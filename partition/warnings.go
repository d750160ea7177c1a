package partition

import (
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/text"
)

func (c *choice) warnings(plan *Plan) []string {
	o, m := c.ordering, c.ordering.model
	warnings := append([]string{}, m.Shapes.Warnings...)
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if m.Graph.Renamed > 0 {
		warn("the model has %s with an empty or repeated name; in the segments they have new names, which differ from the original's",
			text.Count(m.Graph.Renamed, "node"))
	}
	warnings = append(warnings, o.demands.warnings...)
	isOnChip := func(s Segment) bool { return !s.Host }
	if !slices.ContainsFunc(plan.Segments, isOnChip) && slices.ContainsFunc(o.steps, func(id ir.NodeID) bool { return !o.demands.Host[id] }) {
		warn("nothing is left for the chip: all other nodes only move data, or cannot be parted from the host's at this level of --cuts")
	}
	if added := len(plan.Outlines()) - len(o.opts.CutsFrom); len(o.opts.CutsFrom) > 0 && added > 0 {
		warn("the plan has %s more than --cuts-from gives", text.Count(added, "segment"))
	}
	var inUnit []string
	for i, s := range plan.Segments {
		// A detector's last Conv is meant to be parted from the Sigmoid that decodes it.
		endsAtTail := o.opts.HostTail && i == len(plan.Segments)-2 && plan.Segments[i+1].Host
		if s.Cut != nil && s.Cut.Level == Any && !endsAtTail {
			inUnit = append(inUnit, s.Name)
		}
		if s.Unsized {
			warn("%s holds maps or strings, whose size its figures leave out", s.Name)
		}
	}
	if len(inUnit) > 0 {
		warn("the cut after %s falls inside a fused unit, which a vendor's parser may refuse", text.List(inUnit, 3))
	}
	warnings = append(warnings, c.tilingWarnings(plan)...)
	for _, t := range plan.Outputs {
		if t.Bounded {
			warn("the size of output %s depends on data; the memory figures hold up to the bound given", text.Quote(t.Name))
		}
	}
	return warnings
}
