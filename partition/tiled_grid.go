package partition

import (
	"cmp"
	"math"

	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
)

// workLimit is how many times the model's multiply-adds a plan on grids should have at most.
const workLimit = 1.25

// gridSearch looks for the fewest segments whose windows repeat little work.
type gridSearch struct {
	tiledProblem
	workBefore []float64 // by position: the multiply-adds of the steps before it
	budget     float64   // the multiply-adds that a plan may have beyond those of its steps
	ranks      []int     // like cuts; see rankCuts
	// anyLayout prices every segment at nothing, to learn quickly how few segments can do.
	anyLayout bool
}

// gridPlan is a choice on grids, with what it costs.
type gridPlan struct {
	search *gridSearch
	spans  []timeline.Span
	price  search.Price
	feeds  bool // a constant crosses a cut
}

func (g *gridPlan) isWithinBudget() bool { return g.price.Extra <= g.search.budget }

// isBetterThan prefers the fewest segments within the budget, and beyond it the least work; then that no constant
// crosses, and few runs. Any plan is better than nil.
func (g *gridPlan) isBetterThan(other *gridPlan) bool {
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

// chooseTiled finds the best choice with tiled segments over all orderings, or returns nil.
func (p *planner) chooseTiled(r request) *choice {
	var best *gridPlan
	for _, uniform := range r.withOneCap() {
		for _, o := range p.orderings {
			if found := o.solveTiled(uniform); found.isBetterThan(best) {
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
	return best.search.choiceOf(best.spans)
}

// solveTiled lets constants cross cuts if that gives a better plan or, with equal slices, only if there is no other.
func (o *ordering) solveTiled(r request) *gridPlan {
	if !r.grid {
		if plain := o.newGridSearch(r, false).solve(); plain != nil {
			return plain
		}
		return o.newGridSearch(r, true).solve()
	}
	feeding := o.newGridSearch(r, true)
	found := feeding.solve()
	if found == nil || len(feeding.feedable) > 0 { // it met a constant that varies along an axis
		if plain := o.newGridSearch(r, false).solve(); plain.isBetterThan(found) {
			return plain
		}
	}
	return found
}

// isFeasibleOnGrids reports whether chooseTiled would find a plan in this ordering.
func (o *ordering) isFeasibleOnGrids(r request) bool {
	return o.newGridSearch(r, false).isFeasible() || o.newGridSearch(r, true).isFeasible()
}

func (o *ordering) newGridSearch(r request, feedConstants bool) *gridSearch {
	s := &gridSearch{tiledProblem: o.tiledProblem(r, feedConstants)}
	if s.exactCount >= len(s.cuts) {
		s.cuts = s.finestCuts
	}
	s.workBefore = make([]float64, o.Len()+1)
	for position, id := range o.Steps {
		s.workBefore[position+1] = s.workBefore[position] + float64(o.model.MACs(id, nil))
	}
	whole := float64(o.model.PartMACs(o.Part(timeline.Span{To: o.Len()})))
	s.budget = workLimit*whole - s.workBefore[o.Len()]
	if !r.grid {
		s.budget = math.Inf(1)
	}
	return s
}

func (s *gridSearch) isFeasible() bool {
	usable := s.keepUsableCuts()
	if !usable {
		return false
	}
	if s.mostSegments == 0 && !s.isCuttingAgain() { // a segment for each stretch would do
		return true
	}
	s.narrowCuts()
	s.anyLayout = true
	possible := false
	for count := range s.itineraries().ByCount() {
		possible = s.allows(count) || len(s.feedable) > 0 && count < s.mostSegments
		if possible || count >= s.mostSegments {
			break
		}
	}
	s.anyLayout = false
	if !possible || len(s.feedable) == 0 && !s.isCuttingAgain() {
		return possible
	}
	return s.bestPlan() != nil // segments that only make constants count too
}

// solve finds the best plan, or returns nil.
func (s *gridSearch) solve() *gridPlan {
	usable := s.keepUsableCuts()
	if !usable {
		return nil
	}
	s.narrowCuts()
	return s.bestPlan()
}

// keepUsableCuts reports whether every stretch between neighbouring cuts can fit. Where one fits only together with
// the next, it drops the cut between them: an Expand that has no sliced input of its own is such a stretch.
func (s *gridSearch) keepUsableCuts() bool {
	const mostJoined = 3
	usable := []int{0}
	from := 0
	for to := 1; to < len(s.cuts); to++ {
		if s.canFit(s.between(from, to)) {
			usable = append(usable, s.cuts[to])
			from = to
		} else if s.forced[s.cuts[to]] || to-from == mostJoined {
			return false
		}
		if s.ctx.Err() != nil {
			return false
		}
	}
	s.cuts = usable
	return true
}

func (s *gridSearch) itineraries() search.Budgeted {
	return search.Budgeted{
		End: len(s.cuts) - 1, Budget: s.budget, Offers: s.quickOffers, EveryCount: s.exactCount > 0,
		GivesUp: func(count int) bool { return s.ctx.Err() != nil || s.mostSegments > 0 && count > s.mostSegments },
	}
}

// nearMiss is how far over the budget quick prices may be for a closer look to be worth while.
const nearMiss = 1.3

// bestPlan takes ever more segments, until their work is within the budget.
func (s *gridSearch) bestPlan() *gridPlan {
	byCount := map[int]*search.Itinerary{}
	var leastWork *search.Itinerary
	for count, itinerary := range s.itineraries().ByCount() {
		byCount[count] = itinerary
		leastWork = itinerary // each has less than the one before
		if s.exactCount > 0 || itinerary.Total.Extra > nearMiss*s.budget {
			continue
		}
		if plan := s.planAlong(itinerary); plan != nil && plan.isWithinBudget() && s.allows(len(plan.spans)) {
			return plan
		}
	}
	if s.mostSegments == 0 {
		return s.planAlong(leastWork)
	}
	// Segments that only make constants come on top, so fewer may be left for the steps.
	for count := min(s.mostSegments, len(s.cuts)-1); count > 0; count-- {
		plan := s.planAlong(byCount[count])
		if plan != nil && s.allows(len(plan.spans)) {
			return plan
		}
		if plan != nil && len(plan.spans) < s.exactCount {
			break
		}
	}
	return nil
}
