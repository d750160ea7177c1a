package partition

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// supplyConstants has each constant that a tiled segment takes in slices made by an earlier segment: the nearest that
// has room, or else a new one without steps. It returns nil if a constant does not fit even so.
func (s *tiledSearch) supplyConstants(spans []timeline.Span) []timeline.Span {
	var supplied []timeline.Span
	made := map[ir.ValueID]bool{}
	note := func(tensors []Tensor) {
		for _, v := range s.constantsAmong(tensors) {
			made[v] = true
		}
	}
	for _, kept := range s.opts.Keep {
		if kept.Span == nil {
			note(kept.Outputs)
		}
	}
	for _, span := range spans {
		needed := span.Fed
		kept := s.kept[span.From]
		if kept != nil {
			needed = s.constantsAmong(kept.Inputs)
		}
		for _, v := range needed {
			if !made[v] && !s.export(supplied, v) {
				own := timeline.Span{From: span.From, To: span.From, Exports: []ir.ValueID{v}}
				if !s.fits(own) {
					return nil
				}
				supplied = append(supplied, own)
			}
			made[v] = true
		}
		if supplied = append(supplied, span); kept != nil {
			note(kept.Outputs)
		}
	}
	return supplied
}

// export adds v to the outputs of the last untiled span that then still fits.
func (s *tiledSearch) export(spans []timeline.Span, v ir.ValueID) bool {
	for i, span := range slices.Backward(spans) {
		span.Exports = append(slices.Clip(span.Exports), v)
		if span.Tiling == nil && (s.kept[span.From] == nil || span.From == span.To) && s.fits(span) {
			spans[i] = span
			return true
		}
	}
	return false
}

func (l *line) constantsAmong(tensors []Tensor) (constants []ir.ValueID) {
	for _, t := range tensors {
		if v, ok := l.model.Graph.Lookup(t.Name); ok && l.model.Static[v] {
			constants = append(constants, v)
		}
	}
	return constants
}
