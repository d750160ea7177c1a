package solve

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/plan/row"
)

// supplyConstants has each constant that a tiled segment takes in slices made by an earlier segment: the nearest that
// has room, or else a new one without steps. It returns nil if a constant does not fit even so.
func (s *Solver) supplyConstants(r *row.Row, spans []timeline.Span, caps Limits) []timeline.Span {
	var supplied []timeline.Span
	var untiled []int // indexes into supplied
	made := lists.Set(r.Rules.Supplied)
	for _, span := range spans {
		takes, makes := span.Fed, span.Exports
		if kept := r.Kept(span); kept != nil {
			takes, makes = kept.Inputs, kept.Outputs
		}
		for _, v := range takes {
			if made[v] || !r.Model.Static[v] {
				continue
			}
			made[v] = true
			if s.export(r, supplied, untiled, v, caps) {
				continue
			}
			own := constantSpan(span.From, v)
			if !s.fits(r, own, caps) {
				return nil
			}
			untiled = append(untiled, len(supplied))
			supplied = append(supplied, own)
		}
		for _, v := range makes {
			made[v] = true
		}
		if span.Tiling == nil && r.Kept(span) == nil {
			untiled = append(untiled, len(supplied))
		}
		supplied = append(supplied, span)
	}
	return supplied
}

// constantSpan is a segment without steps, at a position, that makes the constant v.
func constantSpan(position int, v ir.ValueID) timeline.Span {
	return timeline.Span{From: position, To: position, Exports: []ir.ValueID{v}}
}

// export adds v to the outputs of the last untiled span that then still fits, and reports whether there is one.
func (s *Solver) export(r *row.Row, spans []timeline.Span, untiled []int, v ir.ValueID, caps Limits) bool {
	const mostTried = 4 // keeps the work linear where each of many segments needs a constant and none has room
	for _, i := range slices.Backward(untiled[max(len(untiled)-mostTried, 0):]) {
		span := spans[i]
		span.Exports = append(slices.Clip(span.Exports), v)
		if s.fits(r, span, caps) {
			spans[i] = span
			return true
		}
	}
	return false
}
