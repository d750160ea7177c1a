package search

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/lists"
)

// Price is what a segment that may run many times costs, beside its memory. Prices add up.
type Price struct {
	Extra    float64 // the multiply-adds beyond those of the model itself
	Uneven   int64   // how far the segment falls short of the others in size
	Runs     float64
	Repeated float64 // the bytes that runs compute again
	Penalty  Penalty
}

func (a Price) plus(b Price) Price {
	return Price{a.Extra + b.Extra, a.Uneven + b.Uneven, a.Runs + b.Runs, a.Repeated + b.Repeated, a.Penalty.Plus(b.Penalty)}
}

// CompareRuns puts the evener first, and of equally even ones that with fewer runs.
func (a Price) CompareRuns(b Price) int {
	return cmp.Or(cmp.Compare(a.Uneven, b.Uneven), cmp.Compare(a.Runs, b.Runs))
}

func (a Price) breakTie(b Price) int {
	return cmp.Or(cmp.Compare(a.Repeated, b.Repeated), a.Penalty.Compare(b.Penalty))
}

// Offer is one way to make a segment that ends at a given cut.
type Offer struct {
	From  int // the cut at which it starts
	Price Price
	Tag   int // the caller's own
}

// Itinerary is a list of offers that leads from a cut to the end.
type Itinerary struct {
	First Offer
	Rest  *Itinerary // nil after the last segment
	Total Price
}

// Offers lists the itinerary's offers, in order.
func (i *Itinerary) Offers() []Offer {
	var offers []Offer
	for ; i != nil; i = i.Rest {
		offers = append(offers, i.First)
	}
	return offers
}

// Budgeted is a choice of segments whose extra work should stay within a budget. Its cuts are numbered from 0 to End.
type Budgeted struct {
	End    int
	Budget float64
	// Offers lists the segments that end at a cut. It is called at most once for each.
	Offers func(to int) []Offer
	// EveryCount asks for an itinerary of each length, even one that has no less extra work than a shorter one.
	EveryCount bool
	// GivesUp, if set, is asked before itineraries of each length are made, and can end the search.
	GivesUp func(count int) bool
}

// ByCount yields, for 1, 2, 3 ... segments, the best itinerary from cut 0: the first by CompareRuns within the budget
// or, if there is none, that with the least extra work.
func (b Budgeted) ByCount() iter.Seq2[int, *Itinerary] {
	return func(yield func(int, *Itinerary) bool) {
		offers := map[int][]Offer{}
		shorter := make([]*Itinerary, b.End+1) // by cut: that with the least extra work among those with fewer segments
		reached := map[int][]*Itinerary{b.End: {nil}}
		for count := 1; len(reached) > 0; count++ {
			if b.GivesUp != nil && b.GivesUp(count) {
				return
			}
			further := map[int][]*Itinerary{}
			for _, to := range b.worthExtending(reached) {
				if _, asked := offers[to]; !asked {
					offers[to] = b.Offers(to)
				}
				for _, rest := range reached[to] {
					b.prepend(further, offers[to], rest, shorter)
				}
			}
			for cut, kept := range further {
				shorter[cut] = kept[0]
			}
			if complete := further[0]; len(complete) > 0 && !yield(count, complete[len(complete)-1]) {
				return
			}
			delete(further, 0)
			reached = further
		}
	}
}

// worthExtending lists the cuts that were reached, the furthest first. Of those that lag far behind, it leaves out any
// that has saved no work over a further one, which keeps a long model from taking quadratic time.
func (b Budgeted) worthExtending(reached map[int][]*Itinerary) []int {
	const alwaysExtended = 128
	cuts := slices.Sorted(maps.Keys(reached))
	if b.EveryCount || len(cuts) <= alwaysExtended {
		return cuts
	}
	var worth []int
	leastExtra := math.Inf(1)
	for i, cut := range cuts {
		extra := reached[cut][0].Total.Extra
		if i < alwaysExtended || extra < leastExtra {
			worth = append(worth, cut)
		}
		leastExtra = min(leastExtra, extra)
	}
	return worth
}

// prepend puts each offer before rest, and enters the result at the cut where the offer starts.
func (b Budgeted) prepend(byCut map[int][]*Itinerary, offers []Offer, rest *Itinerary, shorter []*Itinerary) {
	for _, offer := range offers {
		total := offer.Price
		if rest != nil {
			total = total.plus(rest.Total)
		}
		if rival := shorter[offer.From]; !b.EveryCount && rival != nil && rival.Total.Extra <= total.Extra {
			continue
		}
		kept := byCut[offer.From]
		if !slices.ContainsFunc(kept, func(other *Itinerary) bool { return b.outdoes(other.Total, total) }) {
			byCut[offer.From] = b.enter(kept, &Itinerary{offer, rest, total})
		}
	}
}

// outdoes reports whether an itinerary with the price x leaves no use for one, from the same cut, with the price y.
func (b Budgeted) outdoes(x, y Price) bool {
	switch {
	case x.Extra == y.Extra && x.CompareRuns(y) == 0:
		return x.breakTie(y) <= 0
	case y.Extra > b.Budget && x.Extra < y.Extra:
		return true
	}
	return x.Extra <= y.Extra && x.CompareRuns(y) <= 0
}

// mostKept bounds how many trades of extra work for runs are kept at one cut.
const mostKept = 8

// enter adds an itinerary to a list in which extra work rises and runs fall.
func (b Budgeted) enter(kept []*Itinerary, entry *Itinerary) []*Itinerary {
	kept = slices.DeleteFunc(kept, func(other *Itinerary) bool { return b.outdoes(entry.Total, other.Total) })
	at, _ := slices.BinarySearchFunc(kept, entry, func(x, y *Itinerary) int { return cmp.Compare(x.Total.Extra, y.Total.Extra) })
	kept = slices.Insert(kept, at, entry)
	if len(kept) <= mostKept {
		return kept
	}
	// Drop the one that is most like its neighbours. The two ends stay, so the least extra work is never lost.
	gap := func(i int) float64 { return kept[i+1].Total.Extra - kept[i-1].Total.Extra }
	drop := slices.MinFunc(lists.Range(1, mostKept), func(i, j int) int { return cmp.Compare(gap(i), gap(j)) })
	return slices.Delete(kept, drop, drop+1)
}
