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

// table is a problem with every cost spelled out: cost[from][to].
type table struct {
	cost, floor [][]int64
	Problem
}

// randomTable adds up random lengths. If it is bumpy, each start has an extra cost of its own, so that a longer segment
// may cost less than a shorter one inside it.
func randomTable(dice *rand.Rand, bumpy bool) *table {
	end := 1 + dice.IntN(9)
	t := &table{Problem: Problem{Penalties: make([]Penalty, end+1)}}
	position, barrier := make([]int64, end+1), dice.IntN(3*end)
	for cut := 1; cut <= end; cut++ {
		position[cut] = position[cut-1] + dice.Int64N(10)
		t.Penalties[cut-1] = Penalty{Bytes: dice.Int64N(4), Formats: dice.Int64N(2), Fineness: dice.Int64N(2)}
	}
	for from := range end {
		var cost, floor []int64
		var bump int64
		for to := from + 1; to <= end && (from >= barrier || to <= barrier); to++ {
			if bumpy && dice.IntN(3) == 0 {
				bump += dice.Int64N(15)
			}
			floor = append(floor, position[to]-position[from])
			cost = append(cost, position[to]-position[from]+bump)
		}
		t.cost, t.floor = append(t.cost, cost), append(t.floor, floor)
	}
	t.Costs = func(from int) iter.Seq[int64] { return slices.Values(t.cost[from]) }
	if bumpy {
		t.Floors = func(from int) iter.Seq[int64] { return slices.Values(t.floor[from]) }
	}
	return t
}

// grade scores cuts, unless a segment is impossible or over its cap.
func (t *table) grade(cuts []int, capOf func(segment int) int64) *Solution {
	s := &Solution{Cuts: cuts}
	for i := 1; i < len(cuts); i++ {
		costs, length := t.cost[cuts[i-1]], cuts[i]-cuts[i-1]
		if length > len(costs) || costs[length-1] > capOf(i-1) {
			return nil
		}
		s.Largest, s.Penalty = max(s.Largest, costs[length-1]), s.Penalty.Plus(t.Penalties[cuts[i]])
	}
	return s
}

func compare(a, b *Solution) int {
	return cmp.Or(cmp.Compare(len(a.Cuts), len(b.Cuts)), cmp.Compare(a.Largest, b.Largest), a.Penalty.Compare(b.Penalty))
}

func (t *table) bruteForce(least, most int, capOf func(int) int64) (best *Solution) {
	for choice := range 1 << (t.end() - 1) {
		cuts := []int{0}
		for cut := 1; cut <= t.end(); cut++ {
			if cut == t.end() || choice>>(cut-1)&1 == 1 {
				cuts = append(cuts, cut)
			}
		}
		if len(cuts)-1 >= least && len(cuts)-1 <= most {
			if s := t.grade(cuts, capOf); s != nil && (best == nil || compare(s, best) < 0) {
				best = s
			}
		}
	}
	return best
}

func TestAgainstBruteForce(t *testing.T) {
	dice, solved := rand.New(rand.NewPCG(1, 1)), 0
	for trial := range 6000 {
		p := randomTable(dice, trial%2 == 1)
		limit, count := 5+dice.Int64N(40), 1+dice.IntN(5)
		caps := make([]int64, count)
		for i := range caps {
			caps[i] = 5 + dice.Int64N(40)
		}
		check := func(name string, got *Solution, least, most int, capOf func(int) int64) {
			want := p.bruteForce(least, most, capOf)
			require.Equal(t, want == nil, got == nil, "%s, trial %d", name, trial)
			if want != nil {
				solved++
				require.Equal(t, p.grade(got.Cuts, capOf), got, "%s, trial %d: its own figures", name, trial)
				require.Zero(t, compare(got, want), "%s, trial %d: got %v, want %v", name, trial, got, want)
			}
		}
		common := func(int) int64 { return limit }
		check("Fewest", p.Fewest(limit), 1, p.end(), common)
		check("Exactly", p.Exactly(count, limit), count, count, common)
		check("Within", p.Within(caps), 1, count, func(i int) int64 { return caps[i] })
	}
	assert.Greater(t, solved, 6000)
}

func TestSlackIsSpreadEvenly(t *testing.T) {
	lengths := append([]int64{100}, slices.Repeat([]int64{1}, 12)...)
	p := Problem{Penalties: make([]Penalty, len(lengths)+1), Costs: func(from int) iter.Seq[int64] {
		return func(yield func(int64) bool) {
			var sum int64
			for _, length := range lengths[from:] {
				if sum += length; !yield(sum) {
					return
				}
			}
		}
	}}
	cuts := p.Exactly(4, NoCap).Cuts
	assert.Equal(t, []int{0, 1}, cuts[:2])
	for i := 2; i < len(cuts); i++ {
		assert.InDelta(t, 4, cuts[i]-cuts[i-1], 1)
	}
}
