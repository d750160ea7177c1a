package solve

import (
	"cmp"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/tile"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/plan/row"
)

// WorkLimit is how many times the model's multiply-adds a plan with windows should have at most.
const WorkLimit = 1.25

// finestLevel is Level, except that a tiled plan never cuts inside a fused unit.
func (g Goal) finestLevel() structure.Level {
	if g.Tiles == Untiled {
		return g.Level
	}
	return min(g.Level, structure.SafeLevel)
}

// withOneCap turns the caps of the segments into goals that each have one cap for all: the smallest among as many caps
// as the goal allows segments. So a cap that goes unused binds nothing.
func (g Goal) withOneCap() []Goal {
	caps := g.EachCap()
	g.SegmentCaps = nil
	if len(caps) == 0 {
		return []Goal{g}
	}
	if g.Count > 0 {
		g.Caps[Memory] = slices.Min(caps[:g.Count])
		return []Goal{g}
	}
	var goals []Goal
	for i, limit := range caps {
		g.Caps[Memory] = min(g.Caps[Memory], limit)
		g.Most = i + 1
		if g.Most == len(caps) || caps[i+1] < g.Caps[Memory] {
			goals = append(goals, g)
		}
	}
	return goals
}

// Tiler gives a row's tiler for slices or for windows.
func (s *Solver) Tiler(r *row.Row, tiles Tiles) *tile.Tiler {
	key := tilerKey{r, tiles}
	if s.tilers[key] == nil {
		s.tilers[key] = tile.New(r.Timeline, tiles == Windows)
	}
	return s.tilers[key]
}

type tilerKey struct {
	row   *row.Row
	tiles Tiles
}

// Prove finds the ways to tile a span.
func (s *Solver) Prove(r *row.Row, span timeline.Span, tiles Tiles, feedConstants bool) *tile.Prover {
	prover := s.Tiler(r, tiles).Prove(span.To, feedConstants)
	prover.BackTo(span.From)
	return prover
}

// HasSlicedInput reports whether the runs of a part differ in what they are given, as plan.json requires.
func HasSlicedInput(part *model.Part) bool {
	return slices.ContainsFunc(part.Inputs, func(v ir.ValueID) bool {
		_, sliced := part.Tiling.SlicedAlong(v)
		return sliced
	})
}

// tiledChoice is a choice with tiled segments, and what it costs.
type tiledChoice struct {
	row    *row.Row
	spans  []timeline.Span
	price  search.Price
	budget float64 // for price.Extra
	feeds  bool    // a constant crosses a cut
}

func (g *tiledChoice) isWithinBudget() bool { return g.price.Extra <= g.budget }

// isBetterThan prefers the fewest segments within the budget, and beyond it the least work; then that no constant
// crosses, and few runs. Any plan is better than nil.
func (g *tiledChoice) isBetterThan(other *tiledChoice) bool {
	switch {
	case g == nil || other == nil:
		return g != nil
	case g.isWithinBudget() != other.isWithinBudget():
		return g.isWithinBudget()
	case !g.isWithinBudget() && g.price.Extra != other.price.Extra:
		return g.price.Extra < other.price.Extra
	case len(g.spans) == len(other.spans) && g.feeds != other.feeds:
		return other.feeds
	}
	return cmp.Or(cmp.Compare(len(g.spans), len(other.spans)), g.price.CompareRuns(other.price)) < 0
}

// chooseTiled finds the best choice with tiled segments over all rows, or returns nil.
func (s *Solver) chooseTiled(g Goal) *Choice {
	var best *tiledChoice
	for _, uniform := range g.withOneCap() {
		for _, r := range s.Rows {
			if found := s.solveTiled(r, uniform); found.isBetterThan(best) {
				best = found
			}
		}
		if best != nil && best.isWithinBudget() {
			break
		}
	}
	if best == nil {
		return nil
	}
	return &Choice{Row: best.row, Spans: best.spans}
}

// solveTiled lets constants cross cuts if that gives a better plan or, with equal slices, only if there is no other.
func (s *Solver) solveTiled(r *row.Row, g Goal) *tiledChoice {
	if g.Tiles == Slices {
		if plain := s.newTiledSearch(r, g, false).solve(); plain != nil {
			return plain
		}
		return s.newTiledSearch(r, g, true).solve()
	}
	feeding := s.newTiledSearch(r, g, true)
	found := feeding.solve()
	if found == nil || len(feeding.feedable) > 0 { // it met a constant that varies along an axis
		if plain := s.newTiledSearch(r, g, false).solve(); plain.isBetterThan(found) {
			return plain
		}
	}
	return found
}

// isFeasibleTiled is chooseTiled(g) != nil, but quicker.
func (s *Solver) isFeasibleTiled(g Goal) bool {
	for _, uniform := range g.withOneCap() {
		for _, r := range s.Rows {
			if s.newTiledSearch(r, uniform, false).isFeasible() || s.newTiledSearch(r, uniform, true).isFeasible() {
				return true
			}
		}
	}
	return false
}

// tiledSearch looks in one row for the fewest segments whose runs repeat little work. It goes from the last step to the
// first, because a segment's outputs decide what can be sliced.
type tiledSearch struct {
	solver *Solver
	row    *row.Row
	goal   Goal // with one cap for all segments; its Most is also set if its Count is
	// feedConstants lets a constant that varies along a sliced axis be made by an earlier segment.
	feedConstants bool
	feedable      map[ir.ValueID]bool // the answers of canFeed so far
	cuts          []int               // those that are allowed, with the start and the end
	ranks         []int               // like cuts; see rankCuts
	workBefore    []float64           // by position: the multiply-adds of the steps before it
	budget        float64             // the multiply-adds that a plan may have beyond those of its steps
	// countOnly prices every segment at nothing, to learn quickly how few segments can do.
	countOnly bool
}

func (s *Solver) newTiledSearch(r *row.Row, g Goal, feedConstants bool) *tiledSearch {
	g.Most = cmp.Or(g.Count, g.Most)
	t := &tiledSearch{
		solver: s, row: r, goal: g, feedConstants: feedConstants, feedable: map[ir.ValueID]bool{},
		workBefore: make([]float64, r.Len()+1), budget: math.Inf(1),
	}
	if g.Auto {
		t.cuts = s.openOversized(r, structure.BlockLevel, g.Caps)
	}
	if !g.Auto || g.Count >= len(t.cuts) {
		t.cuts = r.CutsAt(g.finestLevel())
	}
	for position, id := range r.Timeline.Steps {
		t.workBefore[position+1] = t.workBefore[position] + float64(r.Model.MACs(id, nil))
	}
	if g.Tiles == Windows {
		whole := r.Model.PartMACs(r.Timeline.Part(timeline.Span{To: r.Len()}))
		t.budget = WorkLimit*float64(whole) - t.workBefore[r.Len()]
	}
	return t
}

// canFeed reports whether an earlier segment can supply a constant: one that makes only that would fit, or one is kept.
func (s *tiledSearch) canFeed(v ir.ValueID) bool {
	if _, known := s.feedable[v]; !known {
		s.feedable[v] = s.solver.fits(s.row, constantSpan(0, v), s.goal.Caps) || slices.Contains(s.row.Rules.Supplied, v) ||
			slices.ContainsFunc(s.row.Rules.Keep, func(k row.Kept) bool { return slices.Contains(k.Outputs, v) })
	}
	return s.feedable[v]
}

// between is the untiled span from one of the cuts to another.
func (s *tiledSearch) between(from, to int) timeline.Span {
	return timeline.Span{From: s.cuts[from], To: s.cuts[to]}
}

func (s *tiledSearch) allows(count int) bool {
	return count >= s.goal.Count && (s.goal.Most == 0 || count <= s.goal.Most)
}

func (s *tiledSearch) isFeasible() bool {
	if !s.keepUsableCuts() {
		return false
	}
	if s.goal.Most == 0 && len(s.row.Rules.Keep) == 0 { // a segment for each stretch would do
		return true
	}
	s.narrowCuts()
	s.countOnly = true
	possible := false
	for count := range s.itineraries().ByCount() {
		possible = s.allows(count) || len(s.feedable) > 0 && count < s.goal.Most
		if possible || count >= s.goal.Most {
			break
		}
	}
	s.countOnly = false
	if !possible || len(s.feedable) == 0 && len(s.row.Rules.Keep) == 0 {
		return possible
	}
	return s.bestPlan() != nil // segments that only make constants count too
}

// solve finds the best plan, or returns nil.
func (s *tiledSearch) solve() *tiledChoice {
	if !s.keepUsableCuts() {
		return nil
	}
	s.narrowCuts()
	return s.bestPlan()
}

// keepUsableCuts reports whether every stretch between neighbouring cuts can fit. Where one fits only together with
// the next, it drops the cut between them: an Expand that has no sliced input of its own is such a stretch.
func (s *tiledSearch) keepUsableCuts() bool {
	const mostJoined = 3
	usable := []int{0}
	from := 0
	for to := 1; to < len(s.cuts); to++ {
		if s.canFit(s.between(from, to)) {
			usable = append(usable, s.cuts[to])
			from = to
		} else if s.row.Cuts[s.cuts[to]].Forced || to-from == mostJoined {
			return false
		}
		if s.solver.stopped() {
			return false
		}
	}
	s.cuts = usable
	return true
}

func (s *tiledSearch) itineraries() search.Budgeted {
	return search.Budgeted{
		End: len(s.cuts) - 1, Budget: s.budget, Offers: s.quickOffers, EveryCount: s.goal.Count > 0,
		GivesUp: func(count int) bool { return s.solver.stopped() || s.goal.Most > 0 && count > s.goal.Most },
	}
}

// nearMiss is how far over the budget quick prices may be for a closer look to be worth while.
const nearMiss = 1.3

// bestPlan takes ever more segments, until their work is within the budget.
func (s *tiledSearch) bestPlan() *tiledChoice {
	byCount := map[int]*search.Itinerary{}
	var leastWork *search.Itinerary
	for count, itinerary := range s.itineraries().ByCount() {
		byCount[count] = itinerary
		leastWork = itinerary // each has less than the one before
		if s.goal.Count > 0 || itinerary.Total.Extra > nearMiss*s.budget {
			continue
		}
		if plan := s.planAlong(itinerary); plan != nil && plan.isWithinBudget() && s.allows(len(plan.spans)) {
			return plan
		}
	}
	if s.goal.Most == 0 {
		return s.planAlong(leastWork)
	}
	// Segments that only make constants come on top, so fewer may be left for the steps.
	for count := min(s.goal.Most, len(s.cuts)-1); count > 0; count-- {
		plan := s.planAlong(byCount[count])
		if plan != nil && s.allows(len(plan.spans)) {
			return plan
		}
		if plan != nil && len(plan.spans) < s.goal.Count {
			break
		}
	}
	return nil
}
