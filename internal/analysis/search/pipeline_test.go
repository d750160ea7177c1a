package search

import (
	"cmp"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestQuickestAgainstBruteForce(t *testing.T) {
	dice, solved := rand.New(rand.NewPCG(2, 2)), 0
	for trial := range 4000 {
		p := randomTable(dice, trial%2 == 1)
		caps, slowness := make([]int64, 1+dice.IntN(5)), make([]float64, 5)
		for i := range caps {
			caps[i], slowness[i] = 10+dice.Int64N(60), float64(1+dice.IntN(3))
		}
		work, traffic := make([]int64, p.end()+1), make([][]int64, p.end())
		for from := range p.end() {
			work[from+1] = work[from] + dice.Int64N(3)*dice.Int64N(1000)
			for range p.end() - from {
				traffic[from] = append(traffic[from], dice.Int64N(int64(1+trial%3*2000)))
			}
		}
		timed := func(cuts []int) *Solution {
			s := p.grade(cuts, func(i int) int64 { return caps[i] })
			if s == nil {
				return nil
			}
			s.Largest = 0
			for i, from := range cuts[:len(caps)] {
				to := cuts[i+1]
				s.Largest = max(s.Largest, (work[to]-work[from])*int64(slowness[i])+traffic[from][to-from-1])
			}
			return s
		}
		order := func(a, b *Solution) int {
			return cmp.Or(cmp.Compare(a.Largest, b.Largest), a.Penalty.Compare(b.Penalty))
		}

		var want *Solution
		for choice := range 1 << (p.end() - 1) {
			cuts := []int{0}
			for cut := 1; cut <= p.end(); cut++ {
				if cut == p.end() || choice>>(cut-1)&1 == 1 {
					cuts = append(cuts, cut)
				}
			}
			if len(cuts) != len(caps)+1 {
				continue
			}
			if s := timed(cuts); s != nil && (want == nil || order(s, want) < 0) {
				want = s
			}
		}
		got := p.Quickest(caps, Timing{
			Work: work, Slowness: func(segment, _ int) float64 { return slowness[segment] },
			Traffic: func(from int) iter.Seq2[int64, int64] {
				return func(yield func(int64, int64) bool) {
					for i, time := range traffic[from] {
						if !yield(time, slices.Min(traffic[from][i:])) {
							return
						}
					}
				}
			},
			Floor: func(bool, bool) int64 { return slices.Min(slices.Concat(traffic...)) },
		})
		require.Equal(t, want == nil, got == nil, "trial %d", trial)
		if want != nil {
			solved++
			require.Equal(t, timed(got.Cuts), got, "trial %d: its own figures", trial)
			require.Zero(t, order(got, want), "trial %d: got %v, want %v", trial, got, want)
		}
	}
	assert.Greater(t, solved, 1500)
}
