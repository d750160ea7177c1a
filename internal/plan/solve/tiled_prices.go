package solve

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/tile"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/lists"
)

func (s *tiledSearch) candidateFits(candidate tile.Candidate) bool {
	bytes := func(kind Cap) int64 { return s.solver.Meters.Bytes(kind, candidate.Part) }
	return s.solver.isWithin(s.row, candidate.Span, s.goal.Caps, bytes) && (candidate.Span.Tiling == nil || HasSlicedInput(candidate.Part))
}

// fittingGrids lists those grids of a proved span whose smallest windows fit.
func (s *tiledSearch) fittingGrids(prover *tile.Prover) []tile.Family {
	return lists.Filter(prover.Families(s.canFeed), func(grid tile.Family) bool { return s.candidateFits(grid.Finest()) })
}

// canFit reports whether a span fits, as it is or on some grid.
func (s *tiledSearch) canFit(span timeline.Span) bool {
	return s.solver.fits(s.row, span, s.goal.Caps) || len(s.fittingGrids(s.solver.Prove(s.row, span, s.goal.Tiles, s.feedConstants))) > 0
}

// untiled is the candidate of a span that runs once, and whether it fits.
func (s *tiledSearch) untiled(span timeline.Span) (candidate tile.Candidate, fits bool) {
	candidate = tile.Candidate{Span: span, Part: s.row.Timeline.Part(span)}
	return candidate, s.row.IsExempt(span) || s.candidateFits(candidate)
}

func (s *tiledSearch) priceOf(candidate tile.Candidate) search.Price {
	if s.countOnly {
		return search.Price{}
	}
	span := candidate.Span
	runs := float64(span.Tiling.Runs())
	work := runs * float64(s.row.Model.PartMACs(candidate.Part))
	if kept := s.row.Kept(span); kept != nil {
		work = kept.Work
	}
	return search.Price{
		Extra:    max(work-(s.workBefore[span.To]-s.workBefore[span.From]), 0),
		Uneven:   s.unevenness(candidate),
		Runs:     runs,
		Repeated: (runs - 1) * float64(candidate.Repeated),
		Penalty:  s.row.Penalty(span.From),
	}
}

// unevenness is the square of how many hundredths a segment falls short of half its cap. It counts only where the
// number of segments is given, which tiny ones would otherwise make up.
func (s *tiledSearch) unevenness(candidate tile.Candidate) int64 {
	if s.goal.Count == 0 || s.row.IsExempt(candidate.Span) {
		return 0
	}
	filled := float64(s.solver.Meters.Bytes(Memory, candidate.Part)) / float64(s.goal.Caps[Memory])
	if s.goal.Caps[Device] != search.NoCap {
		filled = max(filled, float64(s.solver.Meters.Bytes(Device, candidate.Part))/float64(s.goal.Caps[Device]))
	}
	short := max(50-int64(100*min(filled, 1)), 0)
	return short * short
}

// quickOffers prices the segments that end at the cut with the index to. It goes back until none fits.
func (s *tiledSearch) quickOffers(to int) []search.Offer {
	var offers []search.Offer
	prover := s.solver.Tiler(s.row, s.goal.Tiles).Prove(s.cuts[to], s.feedConstants)
	mayFitUntiled := true
	for _, from := range s.startsFor(to) {
		span := s.between(from, to)
		if mayFitUntiled {
			candidate, fits := s.untiled(span)
			mayFitUntiled = fits
			if fits {
				offers = append(offers, search.Offer{From: from, Price: s.priceOf(candidate)})
				continue
			}
		}
		prover.BackTo(span.From)
		prices := s.quickPrices(s.fittingGrids(prover))
		for _, price := range prices {
			offers = append(offers, search.Offer{From: from, Price: price})
		}
		if len(prices) == 0 || s.isHopeless(to-from, prices) || s.solver.stopped() {
			break
		}
	}
	return offers
}

// quickPrices prices a few good candidates on each grid, and leaves out one that an earlier one outdoes.
func (s *tiledSearch) quickPrices(grids []tile.Family) []search.Price {
	if s.countOnly {
		return make([]search.Price, min(len(grids), 1))
	}
	var prices []search.Price
	for _, grid := range grids {
		for _, candidate := range grid.Quick(s.candidateFits) {
			price := s.priceOf(candidate)
			outdoes := func(other search.Price) bool { return other.Extra <= price.Extra && other.CompareRuns(price) < 0 }
			if !slices.ContainsFunc(prices, outdoes) {
				prices = append(prices, price)
			}
		}
	}
	return prices
}

// isHopeless reports whether a segment of so many stretches alone is well over the budget, so that a longer one is of
// no use unless the number of segments is limited.
func (s *tiledSearch) isHopeless(stretches int, prices []search.Price) bool {
	const alwaysTried = 8 // the plan with the least work may need these, whatever the budget
	isNear := func(price search.Price) bool { return price.Extra <= nearMiss*s.budget }
	return s.goal.Most == 0 && stretches >= alwaysTried && !slices.ContainsFunc(prices, isNear)
}

// planAlong keeps the cuts of an itinerary, and looks thoroughly for the best windows between them.
// It returns nil if the itinerary is nil, or if a constant cannot be supplied.
func (s *tiledSearch) planAlong(itinerary *search.Itinerary) *tiledChoice {
	if itinerary == nil {
		return nil
	}
	cuts := lists.Map(itinerary.Offers(), func(offer search.Offer) int { return offer.From })
	cuts = append(cuts, len(s.cuts)-1)

	var candidates []tile.Candidate // an offer's tag is its index here
	problem := search.Budgeted{End: len(cuts) - 1, Budget: s.budget, Offers: func(to int) []search.Offer {
		var offers []search.Offer
		for _, candidate := range s.thoroughCandidates(s.between(cuts[to-1], cuts[to])) {
			offers = append(offers, search.Offer{From: to - 1, Price: s.priceOf(candidate), Tag: len(candidates)})
			candidates = append(candidates, candidate)
		}
		return offers
	}}
	plan := &tiledChoice{row: s.row, budget: s.budget}
	for _, best := range problem.ByCount() { // there is only one count
		plan.price = best.Total
		for _, offer := range best.Offers() {
			span := candidates[offer.Tag].InOrder()
			plan.spans = append(plan.spans, span)
			plan.feeds = plan.feeds || len(span.Fed) > 0
		}
	}
	plan.spans = s.solver.supplyConstants(s.row, plan.spans, s.goal.Caps)
	if plan.spans == nil {
		return nil
	}
	return plan
}

func (s *tiledSearch) thoroughCandidates(span timeline.Span) []tile.Candidate {
	if candidate, fits := s.untiled(span); fits {
		return []tile.Candidate{candidate}
	}
	var candidates []tile.Candidate
	for _, grid := range s.fittingGrids(s.solver.Prove(s.row, span, s.goal.Tiles, s.feedConstants)) {
		candidates = append(candidates, grid.Thorough(s.candidateFits)...)
	}
	return candidates
}
