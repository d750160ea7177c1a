package partition

import (
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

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
	for _, op := range o.opts.HostOps {
		if !slices.ContainsFunc(o.Steps, func(id ir.NodeID) bool { return m.Node(id).Op == op }) {
			warn("--host-op %s has no effect: no node of that type works on the model's inputs%s", text.Quote(op), o.similarOps(op))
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
	warnings = append(warnings, c.tilingWarnings(plan)...)
	for _, t := range plan.Outputs {
		if t.Bounded {
			warn("the size of output %s depends on data; the memory figures hold up to the bound given", text.Quote(t.Name))
		}
	}
	return warnings
}

func (o *ordering) similarOps(op string) string {
	used := map[string]bool{}
	for p := range o.Steps {
		used[o.Step(p).Op] = true
	}
	if nearest := text.Nearest(op, slices.Sorted(maps.Keys(used)), 3); len(nearest) > 0 {
		return "; the model has " + text.List(nearest, 3)
	}
	return ""
}
