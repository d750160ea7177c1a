package partition

import (
	"context"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/plan/demand"
	"github.com/onnxcut/onnxcut/internal/plan/row"
	"github.com/onnxcut/onnxcut/internal/plan/solve"
)

// unitFinder is a Target whose tool fares badly if certain steps are parted, besides those of the fused units.
type unitFinder interface {
	Units(*model.Model) []structure.Unit
}

// spareTargetsUnits chooses again, with the target's units as fused ones, if a choice parts some. They only express a
// preference, so the first choice stands if nothing else fits, or if the host would get more layers.
func spareTargetsUnits(ctx context.Context, first *solve.Choice, demands demand.Demands, meters solve.Meters, opts Options) *solve.Choice {
	target, ok := opts.Target.(unitFinder)
	if !ok {
		return first
	}
	units := target.Units(demands.Model)
	if countParted(first, units) == 0 {
		return first
	}
	demands.Units = slices.Concat(demands.Units, units)
	rows, err := row.Build(&demands, opts.rules(demands.Model))
	if err != nil {
		return first
	}
	goal := opts.goal()
	goal.Tiles = solve.Untiled
	second := solve.New(ctx, rows, meters).Choose(goal)
	if second == nil || countParted(second, units) >= countParted(first, units) {
		return first
	}
	for id, onHost := range second.Row.Host {
		if onHost && !first.Row.Host[id] && demands.Model.Node(ir.NodeID(id)).Is(op.Multiplies) {
			return first
		}
	}
	return second
}

func countParted(c *solve.Choice, units []structure.Unit) (parted int) {
	for _, unit := range units {
		span := c.Row.Timeline.SpanOf(unit.Nodes)
		if slices.ContainsFunc(c.Spans, func(s timeline.Span) bool { return span.From < s.To && s.To < span.To }) {
			parted++
		}
	}
	return parted
}
