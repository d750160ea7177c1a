// Package explain says why no plan meets a goal, and what would help. It finds out by lifting one demand at a time.
package explain

import (
	"context"
	"slices"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/plan/demand"
	"github.com/onnxcut/onnxcut/internal/plan/row"
	"github.com/onnxcut/onnxcut/internal/plan/solve"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// Failure is a search that found nothing.
type Failure struct {
	Demands *demand.Demands
	Solver  *solve.Solver
	Goal    solve.Goal
	// Measure and Adapted say what the cap counts, and whether the model was rewritten to fit.
	Measure cost.Measure
	Adapted bool
}

// Explain finds the demand that cannot be met.
func (f Failure) Explain(ctx context.Context) *demand.Refusal {
	g := f.Goal
	g.Chips = nil
	g.SegmentCaps = nil
	if g.Count == 0 {
		g.Most = len(f.Goal.SegmentCaps)
	}
	uncapped := g
	uncapped.Caps = solve.Limits{search.NoCap, search.NoCap}
	if smallest, ok := f.Solver.SmallestCap(g, solve.Memory); ok {
		// A tight cap can add a segment that only makes constants, and so meet a count that the cuts cannot give.
		if smallest <= g.Caps[solve.Memory] && !f.Solver.IsFeasible(uncapped) {
			return f.count(ctx, uncapped)
		}
		return f.memoryCap(ctx, g, smallest)
	}
	if smallest, ok := f.Solver.SmallestCap(g, solve.Device); ok {
		return f.deviceCap(ctx, g, smallest, "")
	}
	g.Caps[solve.Memory] = search.NoCap
	if smallest, ok := f.Solver.SmallestCap(g, solve.Device); ok {
		return f.deviceCap(ctx, g, smallest, " The other cap is too small as well.")
	}
	return f.count(ctx, uncapped)
}

// evidence is what a refusal tells of the costliest stretch.
type evidence struct {
	refusal    *demand.Refusal // without its message
	isOverCap  bool            // the stretch alone
	cause      *text.Message
	tilingNote string
	extract    []*text.Message // the way round a size that depends on data, if that is the cause
	remedies   []*text.Message
}

func (f Failure) examine(g solve.Goal, kind solve.Cap, smallest int64) evidence {
	s := stretch(f.Solver.Costliest(g, kind))
	largest := s.largestTensors(f.Measure)
	e := evidence{
		refusal:    &demand.Refusal{Nodes: s.Row.Steps(s.Span), Tensors: largest, SmallestCap: smallest, Device: kind == solve.Device},
		isOverCap:  s.Need > g.Caps[kind],
		cause:      s.describe(largest, f.Demands.Units),
		tilingNote: s.tilingNote(f.Solver, g.Tiles),
		extract:    s.Row.ExtractRemedy(s.Span.From + 1),
	}
	if f.Demands.SectionOption == option.CutsFrom && s.Span.To > s.Span.From+1 {
		e.remedies = append(e.remedies, text.Messagef("split this model first, without %s, and give its cuts to the other", option.CutsFrom))
	}
	e.remedies = slices.Concat(e.extract, e.remedies, s.remedies(g.Caps[kind], largest, f.Adapted))
	return e
}

func (f Failure) memoryCap(ctx context.Context, g solve.Goal, smallest int64) *demand.Refusal {
	toRaise, asked := text.Messagef("%s", option.MaxMemory), text.Bytes(g.Caps[solve.Memory])
	if len(f.Goal.SegmentCaps) > 0 {
		toRaise, asked = text.Messagef("each of %s", option.SegmentCaps), "the caps of the segments"
		g.Caps[solve.Memory] = slices.Max(f.Goal.EachCap())
	}
	subject := "no plan"
	var help []*text.Message
	limit := max(g.Count, g.Most)
	if limit > 0 {
		subject += " of " + text.Count(limit, "segment")
		help = f.moreSegments(g, limit)
	}
	help = append(help, text.Messagef("raise %s to %d (%s)", toRaise, smallest, text.Cap(smallest)))
	e := f.examine(g, solve.Memory, smallest)
	if e.isOverCap {
		help = slices.Concat(help, f.tiling(g, solve.Memory, smallest), f.finerCuts(ctx, g, solve.Memory, smallest), e.remedies)
	} else if g.Tiles != solve.Untiled {
		help = append(help, f.tiling(g, solve.Memory, smallest)...)
	}
	if !e.isOverCap && (g.Tiles == solve.Untiled || limit > 0) {
		e.cause = text.Messagef("")
	}
	e.refusal.Message = text.Messagef("%s fits %s by the %s measure; the smallest cap that works is %s.%s%s%s",
		subject, asked, f.Measure, text.Cap(smallest), e.cause, e.tilingNote, text.Remedies(help))
	return e.refusal
}

func (f Failure) deviceCap(ctx context.Context, g solve.Goal, smallest int64, note string) *demand.Refusal {
	e := f.examine(g, solve.Device, smallest)
	if !e.isOverCap {
		e.cause = text.Messagef("")
		e.remedies = []*text.Message{text.Messagef("allow more segments")}
	}
	help := []*text.Message{text.Messagef("raise %s to %d (%s)", option.MaxDeviceMemory, smallest, text.Cap(smallest))}
	help = slices.Concat(help, f.tiling(g, solve.Device, smallest), f.finerCuts(ctx, g, solve.Device, smallest), e.remedies)
	e.refusal.Message = text.Messagef("no plan fits a device of %s; the smallest device cap that works is %s.%s%s%s%s",
		text.Bytes(g.Caps[solve.Device]), text.Cap(smallest), note, e.cause, e.tilingNote, text.Remedies(help))
	return e.refusal
}

// count explains a number of segments that cannot be met even without caps.
func (f Failure) count(ctx context.Context, g solve.Goal) *demand.Refusal {
	fewest, most := f.Solver.Rows[0].Len(), 0
	for _, r := range f.Solver.Rows {
		most = max(most, len(r.CutsAt(g.Level))-1)
		fewest = min(fewest, r.ForcedSegments())
	}
	e := f.examine(g, solve.Memory, 0)
	if limit := max(g.Count, g.Most); limit < fewest {
		cause := "the named cuts and the host's work already make"
		if len(f.Demands.CutsAfter) == 0 && f.Demands.SectionOption == (option.Option{}) && len(f.Solver.Rows[0].Rules.Keep) == 0 {
			cause = "the host's work already makes"
		}
		e.refusal.Message = text.Messagef("%s %s, more than the %d allowed; allow at least %d",
			cause, text.Count(fewest, "segment"), limit, fewest)
		return e.refusal
	}
	help := []*text.Message{text.Messagef("ask for at most %s %d", option.Segments, most)}
	if r := f.Solver.Rows[0]; r.Rules.ExemptHost && !slices.ContainsFunc(r.Timeline.Steps, func(id ir.NodeID) bool { return !r.Host[id] }) {
		e.cause = text.Messagef("\nEvery node runs on the host, whose work is not divided: " +
			"the target refuses it, an option sends it there, or it cannot be parted from such a node.")
		if f.Adapted {
			help = append(help, text.Messagef("plan without %s, to be told which nodes the target refuses", option.Adapt))
		}
	}
	g.Auto = false
	for g.Level = structure.SublayerLevel; g.Level <= structure.AnyLevel; g.Level++ {
		if finer := f.solverAt(ctx, g.Level); finer != nil && finer.IsFeasible(g) {
			help = append(help, text.Messagef("%s %s gives %d", option.Cuts, g.Level, g.Count))
			break
		}
	}
	e.refusal.Message = text.Messagef("the model cannot be cut into %d segments: the allowed cuts give at most %d.%s%s",
		g.Count, most, e.cause, text.Remedies(append(help, e.extract...)))
	return e.refusal
}

// moreSegments says how many segments would fit the cap, if that is more than limit.
func (f Failure) moreSegments(g solve.Goal, limit int) []*text.Message {
	g.Count = 0
	g.Most = 0
	switch c := f.Solver.Choose(g); {
	case c != nil && len(c.Spans) > limit:
		return []*text.Message{text.Messagef("allow more segments: %d of %s would do", len(c.Spans), text.Bytes(g.Caps[solve.Memory]))}
	case c != nil && len(f.Goal.SegmentCaps) > 0:
		return []*text.Message{text.Messagef("allow more segments, by adding caps")}
	}
	return nil
}

// offer words a change as a remedy, if the cap that it reaches is clearly below smallest.
func offer(change *text.Message, reached, smallest int64, note string) []*text.Message {
	if reached >= smallest-smallest/100 {
		return nil
	}
	return []*text.Message{text.Messagef("%s reaches %s (%d bytes)%s", change, text.Cap(reached), reached, note)}
}

// tiling offers equal slices, and then windows, where they reach a smaller cap. It is vague about what would take long
// to find out.
func (f Failure) tiling(g solve.Goal, kind solve.Cap, smallest int64) []*text.Message {
	const onSlices, mostSteps = "by running the largest parts on slices", 10_000
	if g.Tiles == solve.Untiled && f.Solver.Rows[0].Len() > mostSteps {
		return []*text.Message{text.Messagef("%s or %s may reach less, %s", option.Tile, option.TileGrid, onSlices)}
	}
	var help, vague []*text.Message
	for g.Tiles++; g.Tiles <= solve.Windows; g.Tiles++ {
		change, note := option.Tile, " "+onSlices
		if g.Tiles == solve.Windows {
			change, note = option.TileGrid, " with overlapping windows and several axes at once; the nearer a cap is to that, the more work is repeated"
		}
		var reached int64
		var ok bool
		finished := f.Solver.Briefly(func() { reached, ok = f.Solver.SmallestCap(g, kind) })
		if finished && ok {
			help = append(help, offer(text.Messagef("%s", change), reached, smallest, note)...)
			smallest = min(smallest, reached)
		} else if !finished && vague == nil {
			vague = append(vague, text.Messagef("%s may reach less, %s", change, onSlices))
		}
	}
	return append(help, vague...)
}

// finerCuts offers a finer level of cuts, where that reaches a smaller cap.
func (f Failure) finerCuts(ctx context.Context, g solve.Goal, kind solve.Cap, smallest int64) []*text.Message {
	note := ""
	switch {
	case g.Level < structure.SafeLevel:
		g.Level = structure.SafeLevel
	case g.Level == structure.SafeLevel && g.Tiles == solve.Untiled:
		g.Level = structure.AnyLevel
		note = ", but a vendor's parser may refuse a cut inside a fused unit"
	default:
		return nil
	}
	g.Auto = false
	if finer := f.solverAt(ctx, g.Level); finer != nil {
		if reached, ok := finer.SmallestCap(g, kind); ok {
			return offer(text.Messagef("%s %s", option.Cuts, g.Level), reached, smallest, note)
		}
	}
	return nil
}

// solverAt is the solver for another level of cuts, which decides how much goes to the host. It is nil if there is none.
func (f Failure) solverAt(ctx context.Context, level structure.Level) *solve.Solver {
	if !f.Demands.HasHostWork() {
		return f.Solver
	}
	rules := f.Solver.Rows[0].Rules
	rules.Level = level
	rows, err := row.Build(f.Demands, rules)
	if err != nil {
		return nil
	}
	return solve.New(ctx, rows, f.Solver.Meters)
}
