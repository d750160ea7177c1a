package row

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/plan/demand"
	"github.com/onnxcut/onnxcut/internal/text"
)

// gradeCuts gives each cut its level.
//
// Moving the host's steps together makes more tensors cross, such as a mask for each layer, which would blur where
// blocks and sublayers end. So a cut that is safe takes its level from the same place in the unplaced order.
func (r *Row) gradeCuts(unplaced []ir.NodeID) []structure.Level {
	steps, numbering := r.Timeline.Steps, r.demands.Numbering
	levels := numbering.Grade(r.Timeline, r.demands.Units).Levels
	if !slices.Equal(unplaced, steps) {
		r.takeLevelsFrom(timeline.New(r.Model, unplaced), levels)
	}
	// Lookups and masks are the stem, even if the file has them among the first block's nodes.
	cut := slices.IndexFunc(steps, func(id ir.NodeID) bool { return !r.isHostsPreparation(id) })
	if cut > 0 && levels[cut] <= structure.SafeLevel && len(numbering.Touched(steps[cut:cut+1])) > 0 {
		levels[cut] = structure.BlockLevel
	}
	return levels
}

func (r *Row) takeLevelsFrom(before *timeline.Timeline, levels []structure.Level) {
	levelsBefore := r.demands.Numbering.Grade(before, r.demands.Units).Levels
	previous := -1 // where, in the unplaced order, the last step stood that is no bookkeeping
	for cut, id := range r.Timeline.Steps {
		isSafe := cut > 0 && levels[cut] <= structure.SafeLevel
		if r.isHostsBookkeeping(id) {
			if isSafe {
				levels[cut] = structure.SafeLevel
			}
			continue
		}
		position := int(before.Position[id])
		if isSafe && previous < position {
			levels[cut] = min(slices.Min(levelsBefore[previous+1:position+1]), structure.SafeLevel)
		}
		previous = position
	}
}

// forbidCuts keeps maps and strings, which only the host handles, inside one segment, as it does the steps that the
// user holds together.
func (r *Row) forbidCuts() {
	if r.demands.HasHostWork() {
		for cut, count := range r.Timeline.CountAcross(func(v ir.ValueID) bool { return r.Model.Info(v).Gap != nil }) {
			if count > 0 {
				r.forbid(timeline.Span{From: cut - 1, To: cut + 1}, text.Messagef("a map or strings would cross"))
			}
		}
	}
	for _, named := range r.demands.Together {
		r.forbid(r.Timeline.SpanOf(slices.DeleteFunc(slices.Clone(named.Steps), r.isHostsBookkeeping)),
			text.Messagef("%s holds those nodes together", named.Option))
	}
}

// forbid rules out the cuts inside a span.
func (r *Row) forbid(span timeline.Span, why *text.Message) {
	for cut := span.From + 1; cut < span.To; cut++ {
		r.Cuts[cut].Level = structure.Uncuttable
		r.Cuts[cut].why = cmp.Or(r.Cuts[cut].why, why)
	}
}

// WhyForbidden gives the reason for a cut at structure.Uncuttable.
func (r *Row) WhyForbidden(cut int) *text.Message {
	return cmp.Or(r.Cuts[cut].why, text.Messagef(demand.Unfixed))
}

// forceCuts forces the named cuts, and then those between the host and the chip.
func (r *Row) forceCuts() error {
	for _, named := range r.demands.CutsAfter {
		cut := r.Timeline.SpanOf(named.Steps).To
		if cut == r.Len() {
			return r.demands.NothingToCut(named.Option, "is made by the last node")
		}
		if err := r.force(cut, named.Option); err != nil {
			return err
		}
	}
	if err := forceBetween(r, r.demands.Placement.Section, text.Messagef("%s", r.demands.SectionOption)); err != nil {
		return err
	}
	if r.Rules.Level < structure.SafeLevel {
		r.widenHostWork()
	}
	return forceBetween(r, r.Host, text.Messagef("the host's work"))
}

// forceBetween forces a cut wherever two neighbouring steps differ in a property, which is given by node.
func forceBetween[T comparable](r *Row, property []T, by *text.Message) error {
	steps := r.Timeline.Steps
	for cut := 1; cut < len(steps); cut++ {
		if property[steps[cut-1]] == property[steps[cut]] {
			continue
		}
		if err := r.force(cut, by); err != nil {
			return err
		}
	}
	return nil
}

func (r *Row) force(cut int, by *text.Message) error {
	if r.Cuts[cut].Level == structure.Uncuttable {
		return &demand.Refusal{Nodes: r.Timeline.Steps[cut-1 : cut+1], Message: text.Messagef(
			"%s needs a cut after %s, but %s; cut elsewhere, or drop one of the two demands%s",
			by, r.Timeline.Step(cut-1), r.WhyForbidden(cut), text.Remedies(r.ExtractRemedy(cut)))}
	}
	r.Cuts[cut].Forced = true
	return nil
}
