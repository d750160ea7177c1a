package partition

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/tile"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
)

func (s *gridSearch) layoutFits(layout tile.Candidate) bool {
	return s.partFits(layout.Span, layout.Part, s.caps) && (layout.Span.Tiling == nil || hasSlicedInput(layout.Part))
}

// fittingGrids lists those grids of a proved span whose smallest windows fit.
func (s *gridSearch) fittingGrids(prover *tile.Prover) []tile.Family {
	return slices.DeleteFunc(prover.Families(s.canFeed), func(grid tile.Family) bool { return !s.layoutFits(grid.Finest()) })
}

// canFit reports whether a span fits, as it is or on some grid.
func (s *gridSearch) canFit(span timeline.Span) bool {
	return s.fits(span) || len(s.fittingGrids(s.prove(span, s.grid, s.feedConstants))) > 0
}

// untiled is the layout of a span that runs once, and whether it fits.
func (s *gridSearch) untiled(span timeline.Span) (layout tile.Candidate, fits bool) {
	layout = tile.Candidate{Span: span, Part: s.Part(span)}
	return layout, s.isExempt(span) || s.layoutFits(layout)
}

func (s *gridSearch) priceOf(layout tile.Candidate) search.Price {
	span := layout.Span
	runs := float64(span.Tiling.Runs())
	work := runs * float64(s.model.PartMACs(layout.Part))
	if s.isKept(span) {
		work = s.keptWork(span)
	}
	return search.Price{
		Extra:    max(work-(s.workBefore[span.To]-s.workBefore[span.From]), 0),
		Uneven:   s.unevenness(layout),
		Runs:     runs,
		Repeated: (runs - 1) * float64(layout.Repeated),
		Penalty:  s.penalty(span.From),
	}
}

// unevenness is the square of how many hundredths a segment falls short of half its cap. It counts only where the
// number of segments is given, which tiny ones would otherwise make up.
func (s *gridSearch) unevenness(layout tile.Candidate) int64 {
	if s.exactCount == 0 || s.isExempt(layout.Span) {
		return 0
	}
	filled := float64(s.memoryBytes(s.memory.Part(layout.Part))) / float64(s.caps.memory)
	if s.caps.device != search.NoCap {
		filled = max(filled, float64(deviceBytes(s.device.Part(layout.Part)))/float64(s.caps.device))
	}
	short := max(50-int64(100*min(filled, 1)), 0)
	return short * short
}

// quickOffers prices the segments that end at the cut with the index to. It goes back until none fits.
func (s *gridSearch) quickOffers(to int) []search.Offer {
	var offers []search.Offer
	prover := s.tilerFor(s.grid).Prove(s.cuts[to], s.feedConstants)
	mayFitUntiled := true
	for _, from := range s.startsFor(to) {
		span := s.between(from, to)
		if mayFitUntiled {
			layout, fits := s.untiled(span)
			mayFitUntiled = fits
			if fits {
				offers = append(offers, search.Offer{From: from, Price: s.quickPrice(layout)})
				continue
			}
		}
		prover.BackTo(span.From)
		prices := s.quickPrices(s.fittingGrids(prover))
		for _, price := range prices {
			offers = append(offers, search.Offer{From: from, Price: price})
		}
		if len(prices) == 0 || s.isHopeless(to-from, prices) || s.ctx.Err() != nil {
			break
		}
	}
	return offers
}

func (s *gridSearch) quickPrice(layout tile.Candidate) search.Price {
	if s.anyLayout {
		return search.Price{}
	}
	return s.priceOf(layout)
}

// quickPrices prices a few good layouts on each grid, and leaves out one that an earlier one outdoes.
func (s *gridSearch) quickPrices(grids []tile.Family) []search.Price {
	if s.anyLayout {
		return make([]search.Price, min(len(grids), 1))
	}
	var prices []search.Price
	for _, grid := range grids {
		for _, layout := range grid.Quick(s.layoutFits) {
			price := s.priceOf(layout)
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
func (s *gridSearch) isHopeless(stretches int, prices []search.Price) bool {
	const alwaysTried = 8 // the plan with the least work may need these, whatever the budget
	isNear := func(price search.Price) bool { return price.Extra <= nearMiss*s.budget }
	return s.mostSegments == 0 && stretches >= alwaysTried && !slices.ContainsFunc(prices, isNear)
}

// planAlong keeps the cuts of an itinerary, and looks thoroughly for the best windows between them.
// It returns nil if the itinerary is nil, or if a constant cannot be supplied.
func (s *gridSearch) planAlong(itinerary *search.Itinerary) *gridPlan {
	if itinerary == nil {
		return nil
	}
	var cuts []int
	for _, offer := range itinerary.Offers() {
		cuts = append(cuts, offer.From)
	}
	cuts = append(cuts, len(s.cuts)-1)

	var layouts []tile.Candidate // an offer's tag is its index here
	problem := search.Budgeted{End: len(cuts) - 1, Budget: s.budget, Offers: func(to int) []search.Offer {
		var offers []search.Offer
		for _, layout := range s.thoroughLayouts(s.between(cuts[to-1], cuts[to])) {
			offers = append(offers, search.Offer{From: to - 1, Price: s.priceOf(layout), Tag: len(layouts)})
			layouts = append(layouts, layout)
		}
		return offers
	}}
	plan := &gridPlan{search: s}
	for _, best := range problem.ByCount() { // there is only one count
		plan.price = best.Total
		for _, offer := range best.Offers() {
			span := layouts[offer.Tag].InOrder()
			plan.spans = append(plan.spans, span)
			plan.feeds = plan.feeds || len(span.Fed) > 0
		}
	}
	plan.spans = s.supplyConstants(plan.spans, s.caps)
	if plan.spans == nil {
		return nil
	}
	return plan
}

func (s *gridSearch) thoroughLayouts(span timeline.Span) []tile.Candidate {
	if layout, fits := s.untiled(span); fits {
		return []tile.Candidate{layout}
	}
	var layouts []tile.Candidate
	for _, grid := range s.fittingGrids(s.prove(span, s.grid, s.feedConstants)) {
		layouts = append(layouts, grid.Thorough(s.layoutFits)...)
	}
	return layouts
}
