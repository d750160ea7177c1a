package partition

import (
	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// limits are the two caps on one segment. Each is search.NoCap if there is none.
type limits struct{ memory, device int64 }

func (r request) limits() limits { return limits{r.memory, r.device} }

// isExempt reports whether no cap applies to a span: it is kept from an earlier plan, or a vendor's tool never sees it.
// Such a span is never divided or tiled.
func (o *ordering) isExempt(span timeline.Span) bool {
	return o.isKept(span) || span.From < span.To && o.opts.Target != nil && o.isOnHost(span)
}

// isOnHost reports whether the host runs a span. A span without steps only makes constants, which is no work for a chip.
func (o *ordering) isOnHost(span timeline.Span) bool {
	return span.From == span.To || o.isHost(o.Steps[span.From])
}

// fits reports whether a span keeps to the caps that apply to it.
func (o *ordering) fits(span timeline.Span, caps limits) bool {
	if o.isExempt(span) {
		return true
	}
	o.spend(span)
	if o.memoryBytes(o.Measure(span, o.memory)) > caps.memory {
		return false
	}
	return caps.device == search.NoCap || o.isOnHost(span) || deviceBytes(o.Measure(span, o.device)) <= caps.device
}

// partFits is fits for a span that is not exempt, and whose part is at hand.
func (o *ordering) partFits(span timeline.Span, part *model.Part, caps limits) bool {
	o.spend(span)
	if o.memoryBytes(o.memory.Part(part)) > caps.memory {
		return false
	}
	return caps.device == search.NoCap || o.isOnHost(span) || deviceBytes(o.device.Part(part)) <= caps.device
}

// memoryBytes is what the memory cap counts of a segment.
func (p *planner) memoryBytes(usage meter.Usage) int64 {
	return min(max(p.estimate(cost.Usage(usage)), 0), search.NoCap-1)
}

// deviceBytes is what the device cap counts.
func deviceBytes(usage meter.Usage) int64 { return cost.Peak.Bytes(cost.Usage(usage)) }
