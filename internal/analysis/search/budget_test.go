package search

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// everyTotal lists the prices of all the itineraries from cut 0 to a cut, by their number of segments.
func everyTotal(offers [][]Offer, to int) map[int][]Price {
	if to == 0 {
		return map[int][]Price{0: {{}}}
	}
	totals := map[int][]Price{}
	for _, offer := range offers[to] {
		for count, prices := range everyTotal(offers, offer.From) {
			for _, price := range prices {
				totals[count+1] = append(totals[count+1], price.plus(offer.Price))
			}
		}
	}
	return totals
}

func TestItinerariesAreThoseThatBruteForceFinds(t *testing.T) {
	const budget = 7 // so that no more trades are possible than are kept
	for seed := range uint64(300) {
		dice := rand.New(rand.NewPCG(seed, 1))
		end := 1 + dice.IntN(6)
		offers := make([][]Offer, end+1)
		for to := 1; to <= end; to++ {
			for range 4 {
				price := Price{Extra: float64(dice.IntN(6)), Runs: float64(1 + dice.IntN(9))}
				offers[to] = append(offers[to], Offer{From: max(to-1-dice.IntN(3), 0), Price: price})
			}
		}
		want := map[int]Price{}
		for count, prices := range everyTotal(offers, end) {
			want[count] = slices.MinFunc(prices, func(a, b Price) int {
				return cmp.Or(cmp.Compare(max(a.Extra, budget), max(b.Extra, budget)), cmp.Compare(a.Runs, b.Runs), cmp.Compare(a.Extra, b.Extra))
			})
		}

		problem := Budgeted{End: end, Budget: budget, Offers: func(to int) []Offer { return offers[to] }, EveryCount: true}
		got := map[int]Price{}
		for count, itinerary := range problem.ByCount() {
			require.Len(t, itinerary.Offers(), count)
			got[count] = itinerary.Total
		}
		require.Equal(t, want, got, "seed %d", seed)

		problem.EveryCount = false
		for count, itinerary := range problem.ByCount() {
			require.Equal(t, want[count], itinerary.Total, "seed %d", seed)
			if itinerary.Total.Extra <= budget {
				break
			}
		}
	}
}

func TestTheSearchGivesUpThoughNoItineraryIsComplete(t *testing.T) {
	asked := 0
	oneStep := Budgeted{
		End: 1000,
		Offers: func(to int) []Offer {
			asked++
			return []Offer{{From: to - 1}}
		},
		GivesUp: func(count int) bool { return count > 8 },
	}
	for count := range oneStep.ByCount() {
		t.Errorf("it found %d segments", count)
	}
	require.Equal(t, 8, asked)
}
