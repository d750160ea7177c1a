package partition

import (
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/text"
)

// mostStepsForTilingHint keeps a refusal quick: finding what equal slices reach takes a whole tiled search.
const mostStepsForTilingHint = 10_000

// tilingRemedies offers equal slices, and then grids, where they reach a smaller cap.
func (p *planner) tilingRemedies(r request, smallest int64, smallestOf smallestCapFunc) []string {
	if r.grid {
		return nil
	}
	var help []string
	if !r.tile {
		if p.orderings[0].Len() > mostStepsForTilingHint {
			return []string{"Options.Tile or Options.TileGrid may reach less, by running the largest parts on slices"}
		}
		r.tile = true
		reached, ok := smallestOf(r)
		known := func(request) (int64, bool) { return reached, ok }
		help = offer("Options.Tile", r, " by running the largest parts on slices", smallest, known)
		if ok {
			smallest = min(smallest, reached)
		}
	}
	r.grid = true
	const note = " with overlapping windows and several axes at once; the nearer a cap is to that, the more work is repeated"
	return append(help, offer("Options.TileGrid", r, note, smallest, smallestOf)...)
}

// thinnest is the least that tiling can make of a span.
type thinnest struct {
	span timeline.Span // its Tiling is nil if no tiling helps
	need int64
	// constant is set if it is what needs so much: it varies along a sliced axis, so an earlier segment makes it whole.
	constant ir.ValueID
}

// thinnestOf tries the thinnest slices, or the smallest windows, of each way to tile a span.
func (o *ordering) thinnestOf(span timeline.Span, r request, onDevice bool) thinnest {
	best := thinnest{span: span, need: o.need(span, onDevice), constant: ir.None}
	for _, tiled := range o.finestTilings(span, r.grid) {
		if o.forced[span.To] && !hasSlicedInput(o.Part(tiled)) { // else the next stretch may bring one
			continue
		}
		found := thinnest{span: tiled, need: o.need(tiled, onDevice), constant: ir.None}
		for _, v := range tiled.Fed {
			if need := o.need(constantSpan(span.From, v), false); !onDevice && need > found.need {
				found.need = need
				found.constant = v
			}
		}
		if found.need < best.need {
			best = found
		}
	}
	return best
}

// finestTilings gives the span in as many runs as it can have, for each way to tile it.
func (o *ordering) finestTilings(span timeline.Span, grid bool) []timeline.Span {
	var spans []timeline.Span
	prover := o.prove(span, grid, true)
	for _, feed := range []bool{false, true} {
		for _, family := range prover.Families(func(ir.ValueID) bool { return feed }) {
			spans = append(spans, family.Finest().Span)
		}
	}
	return spans
}

// tilingNote says why tiling did not bring the stretch lower.
func (s stretch) tilingNote(r request) string {
	if !r.tile {
		return ""
	}
	best := s.thinnestOf(s.span, r, false)
	if best.need != s.need && s.device != nil { // the stretch was measured for the device cap
		best = s.thinnestOf(s.span, r, true)
	}
	switch {
	case best.constant != ir.None:
		return fmt.Sprintf("\nThe constant %s, %s, varies along the sliced axis, so an earlier segment must make it whole: that is what needs so much.",
			text.Quote(s.model.Value(best.constant).Name), s.model.Describe(best.constant))
	case best.span.Tiling != nil:
		return "\nThat is with the thinnest slices; " + s.whatRemains(best.span) + "."
	case len(s.finestTilings(s.span, r.grid)) > 0:
		return "\nSlicing it does not help: " + s.whySlicesDoNotHelp(r) + "."
	case r.grid:
		return "\nNo axis of it can be proved to divide into windows: " + s.whyUnproved(r) + "."
	}
	return "\nNo axis of it can be proved to divide into independent, equal slices: " + s.whyUnproved(r) + "."
}

// whatRemains names the largest tensor of one run.
func (s stretch) whatRemains(span timeline.Span) string {
	m := s.model
	largest := ir.ValueID(ir.None)
	var most int64
	for _, id := range s.Part(span).Nodes {
		for _, v := range slices.Concat(m.Reads(id, span.Tiling), m.Node(id).Outputs) {
			if v == ir.None {
				continue
			}
			if bytes, _ := m.Info(v).DType.Bytes(m.DimsIn(v, span.Tiling)); largest == ir.None || bytes > most {
				largest = v
				most = bytes
			}
		}
	}
	name := text.Quote(m.Value(largest).Name)
	if _, sliced := span.Tiling.SlicedAlong(largest); sliced {
		return fmt.Sprintf("one run still needs %s of %s (%s)", text.Shape(m.DimsIn(largest, span.Tiling)), name, text.Bytes(most))
	}
	return fmt.Sprintf("every run needs %s whole (%s)", name, text.Bytes(most))
}

func (s stretch) whySlicesDoNotHelp(r request) string {
	finest := s.finestTilings(s.span, r.grid)[0]
	switch {
	case !hasSlicedInput(s.Part(finest)):
		return "none of its inputs has the axis that could be sliced"
	case len(finest.Fed) > 0:
		v := finest.Fed[0]
		return fmt.Sprintf("the constant %s varies along the axis, so an earlier segment would have to make it whole",
			text.Quote(s.model.Value(v).Name))
	}
	return s.whatRemains(finest)
}

// whyUnproved names the step at which the last proof ended.
func (s stretch) whyUnproved(r request) string {
	prover := s.prove(s.span, r.grid, true)
	switch {
	case prover.Position() == s.span.To:
		return "it also returns a constant output of the model, which has no slices to join"
	case len(prover.Open()) > 0:
		return "a window would have to be as long as the whole"
	}
	id := s.Steps[prover.Position()]
	if !s.tilerFor(r.grid).CanSlice(id) {
		return "none longer than 1 passes through " + s.model.Node(id).String()
	}
	return "those that pass through " + s.model.Node(id).String() + " clash with what the rest of it needs"
}
