package solve

import (
	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/plan/row"
)

// Cap is one of the two kinds of cap.
type Cap int

// The kinds. The device cap spares the host's work.
const (
	Memory Cap = iota
	Device
)

// Limits has the size of each kind of cap, or search.NoCap.
type Limits [2]int64

// Meters measure what the caps count.
type Meters struct {
	ByCap    [2]*meter.Meter        // the second is nil without a device cap
	Estimate func(cost.Usage) int64 // turns a usage into the bytes that the memory cap counts
}

// Bytes is what a cap counts of a part.
func (m Meters) Bytes(kind Cap, part *model.Part) int64 {
	return m.Count(kind, m.ByCap[kind].Part(part))
}

// spanBytes is Bytes for the part of a span, but quicker.
func (m Meters) spanBytes(kind Cap, r *row.Row, span timeline.Span) int64 {
	return m.Count(kind, r.Timeline.Measure(span, m.ByCap[kind]))
}

// Count is what a cap counts of the usage that its meter has found.
func (m Meters) Count(kind Cap, usage meter.Usage) int64 {
	if kind == Device {
		return cost.Peak.Bytes(cost.Usage(usage))
	}
	return min(max(m.Estimate(cost.Usage(usage)), 0), search.NoCap-1)
}

// fits reports whether a span keeps to the caps that apply to it.
func (s *Solver) fits(r *row.Row, span timeline.Span, caps Limits) bool {
	return r.IsExempt(span) || s.isWithin(r, span, caps, func(kind Cap) int64 { return s.Meters.spanBytes(kind, r, span) })
}

// isWithin is fits for a span that is not exempt, with a way to measure it.
func (s *Solver) isWithin(r *row.Row, span timeline.Span, caps Limits, bytes func(Cap) int64) bool {
	s.stepsLeft -= 1 + span.To - span.From + len(span.Fed) + len(span.Exports)
	return bytes(Memory) <= caps[Memory] && (caps[Device] == search.NoCap || r.IsHostWork(span) || bytes(Device) <= caps[Device])
}

// SmallestCap finds the cap of one kind with which g is feasible and with a byte less is not, if any will do.
// It is guessed from the costliest stretch that cannot be divided, and confirmed by planning at it and one byte below.
func (s *Solver) SmallestCap(g Goal, kind Cap) (int64, bool) {
	if s.Meters.ByCap[kind] == nil {
		return 0, false
	}
	guess := s.Costliest(g, kind).Need
	if count := max(g.Count, g.Most); count > 0 && g.Tiles == Untiled && kind == Memory {
		for i, r := range s.Rows {
			cuts := r.CutsAt(g.Level)
			best := s.problem(r, cuts, g.Caps[Device]).Exactly(min(count, len(cuts)-1), search.NoCap)
			if best != nil && (i == 0 || best.Largest < guess) {
				guess = best.Largest
			}
		}
	}
	return threshold(guess, func(trial int64) bool {
		g.Caps[kind] = trial
		return s.IsFeasible(g)
	})
}

// threshold finds a positive cap that fits while the one below does not. A right guess takes two trials.
func threshold(guess int64, fits func(int64) bool) (int64, bool) {
	low := int64(0) // it never fits
	high := max(guess, 1)
	switch {
	case !fits(high):
		if !fits(search.NoCap) {
			return 0, false
		}
		low, high = high, op.Plus(high, high)
		for high < search.NoCap && !fits(high) {
			low, high = high, op.Plus(high, high)
		}
	case high == 1 || !fits(high-1):
		return high, true
	default:
		high--
	}
	for high-low > 1 {
		middle := low + (high-low)/2
		if fits(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return high, true
}

// Stretch is the steps between two neighbouring cuts of the finest level that a goal allows, at their smallest.
type Stretch struct {
	Row  *row.Row
	Span timeline.Span // untiled
	Need int64
	// Tiled is the span on its thinnest slices. Its Tiling is nil if no tiling helps.
	Tiled timeline.Span
	// Constant is what needs so much, or ir.None: it varies along a sliced axis, so an earlier segment makes it whole.
	Constant ir.ValueID
}

// Costliest finds the stretch that needs the most of a cap, in the row where that is least.
func (s *Solver) Costliest(g Goal, kind Cap) Stretch {
	var best Stretch
	for _, r := range s.Rows {
		cuts := r.CutsAt(g.finestLevel())
		worst := Stretch{Row: r, Span: timeline.Span{To: cuts[1]}, Constant: ir.None}
		for i := range len(cuts) - 1 {
			span := timeline.Span{From: cuts[i], To: cuts[i+1]}
			if r.IsExempt(span) || kind == Device && r.IsHostWork(span) {
				continue
			}
			stretch := Stretch{Row: r, Span: span, Need: s.Meters.spanBytes(kind, r, span), Constant: ir.None}
			if g.Tiles != Untiled && stretch.Need > worst.Need {
				stretch = s.thinnest(stretch, g.Tiles, kind)
			}
			if stretch.Need > worst.Need {
				worst = stretch
			}
		}
		if best.Row == nil || worst.Need < best.Need {
			best = worst
		}
	}
	return best
}

// thinnest tries the thinnest slices, or the smallest windows, of each way to tile a stretch.
func (s *Solver) thinnest(best Stretch, tiles Tiles, kind Cap) Stretch {
	r, span := best.Row, best.Span
	for _, tiled := range s.FinestTilings(r, span, tiles) {
		part := r.Timeline.Part(tiled)
		if r.Cuts[span.To].Forced && !HasSlicedInput(part) { // else the next stretch may bring one
			continue
		}
		found := Stretch{Row: r, Span: span, Need: s.Meters.Bytes(kind, part), Tiled: tiled, Constant: ir.None}
		for _, v := range tiled.Fed {
			if need := s.Meters.spanBytes(Memory, r, constantSpan(span.From, v)); kind == Memory && need > found.Need {
				found.Need = need
				found.Constant = v
			}
		}
		if found.Need < best.Need {
			best = found
		}
	}
	return best
}

// FinestTilings gives a span in as many runs as it can have, for each way to tile it.
func (s *Solver) FinestTilings(r *row.Row, span timeline.Span, tiles Tiles) []timeline.Span {
	var spans []timeline.Span
	prover := s.Prove(r, span, tiles, true)
	for _, feed := range []bool{false, true} {
		for _, family := range prover.Families(func(ir.ValueID) bool { return feed }) {
			spans = append(spans, family.Finest().Span)
		}
	}
	return spans
}
