package solve

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// Pricing a segment on a grid takes a dozen measurements of it. This file keeps the number of segments that are priced
// near-linear in a large graph. In a small one, every segment is.

// narrowCuts drops the cuts that are least likely to be of use, and ranks the rest.
func (s *tiledSearch) narrowCuts() {
	const fewCuts = 200
	if len(s.cuts) > fewCuts {
		if thinned := s.thinnedCuts(); len(thinned) > s.goal.Count {
			s.cuts = thinned
		}
	}
	s.rankCuts()
}

// thinnedCuts keeps three of the cuts that only cheap steps separate, such as those inside a rotary embedding: the
// first, the last and the best. The others stay only where the stretch would not fit without them.
func (s *tiledSearch) thinnedCuts() []int {
	kept := make([]bool, len(s.cuts))
	var near []int
	for i, cut := range s.cuts {
		near = append(near, i)
		if i+1 < len(s.cuts) && !s.row.Cuts[cut].Forced && !s.row.Cuts[s.cuts[i+1]].Forced && s.isCheap(s.between(i, i+1)) {
			continue
		}
		kept[near[0]] = true
		kept[s.bestOf(near)] = true
		kept[i] = true
		near = nil
	}
	thinned := []int{0}
	previous := 0
	for i := 1; i < len(s.cuts); i++ {
		if !kept[i] {
			continue
		}
		if i > previous+1 && !s.canFit(s.between(previous, i)) {
			thinned = append(thinned, s.cuts[previous+1:i]...)
		}
		thinned = append(thinned, s.cuts[i])
		previous = i
	}
	return thinned
}

func (s *tiledSearch) isCheap(span timeline.Span) bool {
	tiler := s.solver.Tiler(s.row, Windows)
	return !slices.ContainsFunc(s.row.Steps(span), func(id ir.NodeID) bool { return !tiler.IsCheap(id) })
}

// bestOf picks, among the indexes of some cuts, the first with the least penalty.
func (s *tiledSearch) bestOf(indexes []int) int {
	return slices.MinFunc(indexes, func(a, b int) int { return s.row.Penalty(s.cuts[a]).Compare(s.row.Penalty(s.cuts[b])) })
}

// topRank is that of a forced cut, and beyond what any number of cuts can give.
const topRank = 30

// rankCuts holds a knock-out tournament among neighbouring cuts. A cut's rank is the number of rounds that it wins, so
// about one cut in 2^n has a rank of n or more.
func (s *tiledSearch) rankCuts() {
	s.ranks = make([]int, len(s.cuts))
	var left []int
	for i, cut := range s.cuts {
		if s.row.Cuts[cut].Forced {
			s.ranks[i] = topRank
		} else {
			left = append(left, i)
		}
	}
	for len(left) > 1 {
		var winners []int
		for pair := range slices.Chunk(left, 2) {
			winner := s.bestOf(pair)
			s.ranks[winner]++
			winners = append(winners, winner)
		}
		left = winners
	}
}

// startsFor lists the cuts, nearest first, at which a segment that ends at the cut with the index to may start.
// A short segment may lie between any two cuts. Each time its length doubles, both its ends need one more rank.
func (s *tiledSearch) startsFor(to int) []int {
	const effort = 1 << 19 // about how many steps the short segments have in all
	short := max(int64(math.Sqrt(effort/float64(s.row.Len()))), 24)
	var starts []int
	for from := to - 1; from >= 0 && int64(to-from) <= short<<s.ranks[to]; from-- {
		if int64(to-from) <= short<<s.ranks[from] {
			starts = append(starts, from)
		}
		if s.row.Cuts[s.cuts[from]].Forced {
			break
		}
	}
	return starts
}
