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
			exported := o.export(supplied, v, caps)
			if exported {
				continue
			}
			own := constantSpan(span.From, v)
			if !o.fits(own, caps) {
				return nil
			}
			supplied = append(supplied, own)
		}
		for _, v := range makes {
			made[v] = true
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
func (o *ordering) export(spans []timeline.Span, v ir.ValueID, caps limits) bool {
	for i, span := range slices.Backward(spans) {
		span.Exports = append(slices.Clip(span.Exports), v)
		if span.Tiling == nil && !o.isKept(span) && o.fits(span, caps) {
			spans[i] = span
			return true
		}
	}
	return false
}
