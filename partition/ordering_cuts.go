package partition

import (
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// This file turns the demands into the forced and forbidden cuts of one ordering.

// forbidUnsizedCrossings keeps maps and strings, which only the host handles, inside one segment.
func (o *ordering) forbidUnsizedCrossings() {
	if !o.hasHostWork() {
		return
	}
	unsized := o.countAcross(func(v ir.ValueID) bool { return o.model.Info(v).Gap != nil })
	for cut, count := range unsized {
		if count > 0 {
			o.forbid(timeline.Span{From: cut - 1, To: cut + 1}, "a map or strings would cross")
		}
	}
}

func (o *ordering) keepTogether() {
	for _, named := range o.demands.together {
		span := timeline.Span{From: o.Len()}
		for _, id := range named.steps {
			if !o.isHostsBookkeeping(id) {
				span.From = min(span.From, int(o.Position[id]))
				span.To = max(span.To, int(o.Position[id])+1)
			}
		}
		o.forbid(span, named.option+" holds those nodes together")
	}
}

func (o *ordering) cutAfterNames() error {
	for _, named := range o.demands.cutsAfter {
		cut := 0
		for _, id := range named.steps {
			cut = max(cut, int(o.Position[id])+1)
		}
		if cut == o.Len() {
			return nothingToCut(named.option, "is made by the last node")
		}
		if err := o.force(cut, named.option); err != nil {
			return err
		}
	}
	return nil
}

func (o *ordering) cutBetweenSections() error {
	return o.forceWhereStepsDiffer(o.demands.sectionOption, func(a, b ir.NodeID) bool { return o.demands.Section[a] != o.demands.Section[b] })
}

func (o *ordering) cutRoundHostWork() error {
	if o.opts.Cuts == Block || o.opts.Cuts == Sublayer {
		o.widenHostWork(levels[o.opts.Cuts])
	}
	return o.forceWhereStepsDiffer("the host's work", func(a, b ir.NodeID) bool { return o.onHost[a] != o.onHost[b] })
}

func (o *ordering) forceWhereStepsDiffer(option string, differ func(a, b ir.NodeID) bool) error {
	for cut := 1; cut < o.Len(); cut++ {
		if !differ(o.Steps[cut-1], o.Steps[cut]) {
			continue
		}
		if err := o.force(cut, option); err != nil {
			return err
		}
	}
	return nil
}

// widenHostWork gives the host all the steps around its own, as far as the nearest cuts of a level or named ones.
func (o *ordering) widenHostWork(level structure.Level) {
	from := 0
	for cut := 1; cut <= o.Len(); cut++ {
		isNamed := o.forced[cut] || o.demands.Outside[o.Steps[cut-1]] != o.demands.Outside[o.Steps[cut]]
		if !isNamed && o.levels[cut] > level {
			continue
		}
		if steps := o.Steps[from:cut]; slices.ContainsFunc(steps, o.isHost) {
			for _, id := range steps {
				o.onHost[id] = true
			}
		}
		from = cut
	}
}

// leaveSettledSegmentsWhole forbids further cuts in the segments that no cap applies to, and in those that another
// plan has settled.
func (o *ordering) leaveSettledSegmentsWhole() {
	from := 0
	for cut := 1; cut <= o.Len(); cut++ {
		if !o.forced[cut] {
			continue
		}
		span := timeline.Span{From: from, To: cut}
		if o.isExempt(span) {
			o.forbid(span, "no cap applies to them")
		} else if len(o.opts.CutsFrom) > 0 && !o.isCuttingAgain() {
			o.forbid(span, fmt.Sprintf("they are segment %d of Options.CutsFrom", o.demands.Section[o.Steps[from]]))
		}
		from = cut
	}
}
