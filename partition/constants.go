package partition

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// supplyConstants has each constant that a tiled segment takes in slices made by an earlier segment: the nearest that
// has room, or else a new one without steps. It returns nil if a constant does not fit even so.
func (o *ordering) supplyConstants(spans []timeline.Span, caps limits) []timeline.Span {
	var supplied []timeline.Span
	var untiled []int // indexes into supplied
	made := map[ir.ValueID]bool{}
	for _, v := range o.constantsMadeFirst() {
		made[v] = true
	}
	for _, span := range spans {
		takes := span.Fed
		makes := span.Exports
		if o.isKept(span) {
			takes, makes = o.keptConstants(span)
		}
		for _, v := range takes {
			if made[v] {
				continue
			}
			made[v] = true
			exported := o.export(supplied, untiled, v, caps)
			if exported {
				continue
			}
			own := constantSpan(span.From, v)
			if !o.fits(own, caps) {
				return nil
			}
			untiled = append(untiled, len(supplied))
			supplied = append(supplied, own)
		}
		for _, v := range makes {
			made[v] = true
		}
		if span.Tiling == nil && !o.isKept(span) {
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

// mostExportersTried keeps the work linear where each of many segments needs a constant and none has room to spare.
const mostExportersTried = 4

// export adds v to the outputs of the last untiled span that then still fits, and reports whether there is one.
func (o *ordering) export(spans []timeline.Span, untiled []int, v ir.ValueID, caps limits) bool {
	for _, i := range slices.Backward(untiled[max(len(untiled)-mostExportersTried, 0):]) {
		span := spans[i]
		span.Exports = append(slices.Clip(span.Exports), v)
		if o.fits(span, caps) {
			spans[i] = span
			return true
		}
	}
	return false
}
