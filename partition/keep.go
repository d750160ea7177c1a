package partition

import (
	"errors"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/placement"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// This file alone reads Options.Keep. To the search, a kept segment is a span between two forced cuts that no cap
// applies to.

var errStaleKeep = errors.New("the segments to keep do not match this model; split it afresh")

// isCuttingAgain reports whether the plan revises an earlier one.
func (p *planner) isCuttingAgain() bool { return p.opts.Keep != nil }

// mayUseOrder reports whether the kept segments are spans of an order.
func (p *planner) mayUseOrder(name string) bool {
	return !slices.ContainsFunc(p.opts.Keep, func(s Segment) bool { return s.Span != nil && s.Span.Order != name })
}

// keepSegments finds the kept segments in the ordering, and forces the cuts around them.
func (o *ordering) keepSegments() error {
	if len(o.opts.Keep) == 0 {
		return nil
	}
	position := make(map[string]int, o.Len())
	for p := range o.Steps {
		position[o.Step(p).Name] = p
	}
	o.kept = map[int]*Segment{}
	for i := range o.opts.Keep {
		segment := &o.opts.Keep[i]
		if segment.Span == nil {
			continue
		}
		first, foundFirst := position[segment.Span.FirstNode]
		last, foundLast := position[segment.Span.LastNode]
		if !foundFirst || !foundLast || last < first {
			return errStaleKeep
		}
		span := timeline.Span{From: first, To: last + 1}
		if slices.Contains(o.forced[span.From+1:span.To], true) || !o.hasEndsOf(segment, span) {
			return errStaleKeep
		}
		o.forced[span.From] = true
		o.forced[span.To] = true
		o.kept[span.From] = segment
	}
	return nil
}

// hasEndsOf reports whether a span takes and returns only tensors that the segment does.
func (o *ordering) hasEndsOf(segment *Segment, span timeline.Span) bool {
	lacks := func(tensors []Tensor) func(ir.ValueID) bool {
		return func(v ir.ValueID) bool {
			return !slices.ContainsFunc(tensors, func(t Tensor) bool { return t.Name == o.model.Value(v).Name })
		}
	}
	part := o.Part(span)
	return !slices.ContainsFunc(part.Inputs, lacks(segment.Inputs)) && !slices.ContainsFunc(part.Outputs, lacks(segment.Outputs))
}

// retryAsFirstReleased serves folders whose host segments hold the nodes of HostOps and nothing else, as those of the
// first release do. It passes on any error but a mismatch of the kept segments.
func (p *planner) retryAsFirstReleased(order string, steps []ir.NodeID, err error) (*ordering, error) {
	if !errors.Is(err, errStaleKeep) || len(p.opts.HostOps) == 0 {
		return nil, err
	}
	isHost := func(id ir.NodeID) bool { return p.demands.Host[id] }
	placed := placement.Placement{Steps: timeline.GatherAtEnds(p.model, steps, isHost), Host: slices.Clone(p.demands.Host)}
	return p.newOrdering(order, steps, placed)
}

// keptSegment is the segment of Options.Keep that a span is, or nil.
func (o *ordering) keptSegment(span timeline.Span) *Segment {
	if span.From == span.To {
		return nil
	}
	return o.kept[span.From]
}

// keptWithoutSteps lists the kept segments that only make constants. They have no inputs, so they can run first.
func (p *planner) keptWithoutSteps() []Segment {
	return slices.DeleteFunc(slices.Clone(p.opts.Keep), func(s Segment) bool { return s.Span != nil })
}

// isNameOfKept reports whether a name is taken by a kept segment.
func (p *planner) isNameOfKept(name string) bool {
	return slices.ContainsFunc(p.opts.Keep, func(s Segment) bool { return s.Name == name })
}

// isKept reports whether a span is a segment of Options.Keep.
func (o *ordering) isKept(span timeline.Span) bool { return o.keptSegment(span) != nil }

// keptConstants gives the constants that a kept span takes in slices, and those that it makes for later ones.
func (o *ordering) keptConstants(span timeline.Span) (takes, makes []ir.ValueID) {
	kept := o.kept[span.From]
	return o.constantsAmong(kept.Inputs), o.constantsAmong(kept.Outputs)
}

// constantsMadeFirst are those that come from kept segments without steps.
func (o *ordering) constantsMadeFirst() []ir.ValueID {
	var constants []ir.ValueID
	for _, kept := range o.keptWithoutSteps() {
		constants = append(constants, o.constantsAmong(kept.Outputs)...)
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

// keptWork is the multiply-adds of all the runs of a kept span.
func (o *ordering) keptWork(span timeline.Span) float64 {
	kept := o.kept[span.From]
	return float64(kept.MACs) * float64(max(kept.Runs, 1))
}
