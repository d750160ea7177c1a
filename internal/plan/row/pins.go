package row

import (
	"errors"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/text"
)

// pin is a segment that is settled before the search: it is kept from an earlier plan, copied from another, or exempt
// work of the host. It lies between two forced cuts, and no cut may fall inside it.
type pin struct {
	exempt bool // no cap applies to it
	kept   *Kept
}

// Kept is a segment of an earlier plan of the same model.
type Kept struct {
	Index                      int // the caller's own
	Order, FirstNode, LastNode string
	Inputs, Outputs            []ir.ValueID
	Work                       float64 // the multiply-adds of all its runs
}

var errStaleKeep = errors.New("the segments to keep do not match this model; split it afresh")

// IsExempt reports whether no cap applies to a span. Such a span is never divided or tiled.
func (r *Row) IsExempt(span timeline.Span) bool {
	return span.From < span.To && r.pins[span.From].exempt
}

// Kept is the segment of Rules.Keep that a span is, or nil.
func (r *Row) Kept(span timeline.Span) *Kept {
	if span.From == span.To {
		return nil
	}
	return r.pins[span.From].kept
}

func (r *Row) pinSegments() error {
	if err := r.findKept(); err != nil {
		return err
	}
	span := timeline.Span{}
	for cut := 1; cut <= r.Len(); cut++ {
		if !r.Cuts[cut].Forced {
			continue
		}
		span = timeline.Span{From: span.To, To: cut}
		if kept := r.Kept(span); kept != nil || r.Rules.ExemptHost && r.IsHostWork(span) {
			r.pins[span.From] = pin{exempt: true, kept: kept}
			r.forbid(span, text.Messagef("no cap applies to them"))
		} else if r.Rules.PinSections {
			section := r.demands.Placement.Section[r.Timeline.Steps[span.From]]
			r.forbid(span, text.Messagef("they are segment %d of %s", section, r.demands.SectionOption))
		}
	}
	return nil
}

// findKept finds the kept segments in the row, and forces the cuts around them.
func (r *Row) findKept() error {
	if len(r.Rules.Keep) == 0 {
		return nil
	}
	position := make(map[string]int, r.Len())
	for p := range r.Len() {
		position[r.Timeline.Step(p).Name] = p
	}
	for _, kept := range r.Rules.Keep {
		first, foundFirst := position[kept.FirstNode]
		last, foundLast := position[kept.LastNode]
		if !foundFirst || !foundLast || last < first {
			return errStaleKeep
		}
		part := r.Timeline.Part(timeline.Span{From: first, To: last + 1})
		isDivided := slices.ContainsFunc(r.Cuts[first+1:last+1], func(c Cut) bool { return c.Forced })
		if isDivided || !containsAll(kept.Inputs, part.Inputs) || !containsAll(kept.Outputs, part.Outputs) {
			return errStaleKeep
		}
		r.Cuts[first].Forced = true
		r.Cuts[last+1].Forced = true
		r.pins[first] = pin{kept: &kept}
	}
	return nil
}

func containsAll(all, some []ir.ValueID) bool {
	return !slices.ContainsFunc(some, func(v ir.ValueID) bool { return !slices.Contains(all, v) })
}
