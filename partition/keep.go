package partition

import (
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// isKept reports whether a span is a segment of Options.Keep.
func (o *ordering) isKept(span timeline.Span) bool {
	return span.From < span.To && o.kept[span.From] != nil
}

// keptConstants gives the constants that a kept span takes in slices, and those that it makes for later ones.
func (o *ordering) keptConstants(span timeline.Span) (takes, makes []ir.ValueID) {
	kept := o.kept[span.From]
	return o.constantsAmong(kept.Inputs), o.constantsAmong(kept.Outputs)
}

// constantsMadeFirst are those that come from kept segments without steps.
func (o *ordering) constantsMadeFirst() []ir.ValueID {
	var constants []ir.ValueID
	for _, kept := range o.opts.Keep {
		if kept.Span == nil {
			constants = append(constants, o.constantsAmong(kept.Outputs)...)
		}
	}
	return constants
}

func (o *ordering) constantsAmong(tensors []Tensor) []ir.ValueID {
	var constants []ir.ValueID
	for _, t := range tensors {
		if v, ok := o.model.Graph.Lookup(t.Name); ok && o.model.Static[v] {
			constants = append(constants, v)
		}
	}
	return constants
}
