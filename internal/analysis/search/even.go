package search

import "sort"

// evenRounds bounds the work; each round moves slack one segment further.
const evenRounds = 16

// even settles ties. When one segment must be large the others have slack, and the search leaves the last ones
// tiny. This moves each cut to the stop of equal penalty that best balances its two segments.
func (s *solver) even(solution *Solution) {
	s.spaceEvenly(solution)
	cuts := solution.Cuts
	settled := make([]bool, len(cuts))
	for range evenRounds {
		for i := len(cuts) - 2; i > 0; i-- {
			if settled[i] {
				continue
			}
			settled[i] = true
			if balanced := s.balance(cuts[i-1], cuts[i], cuts[i+1]); balanced != cuts[i] {
				cuts[i], settled[i-1], settled[i+1] = balanced, false, false
			}
		}
	}
}

// spaceEvenly takes equally spaced cuts if they are just as good, as in a line whose cost does not grow with length.
func (s *solver) spaceEvenly(solution *Solution) {
	count := len(solution.Cuts) - 1
	cuts, penalty := make([]int, count+1), Penalty{}
	for i := 1; i <= count; i++ {
		cuts[i] = i * s.end() / count
		penalty = penalty.Plus(s.Penalties[cuts[i]])
	}
	if penalty != solution.Penalty {
		return
	}
	for i := range count {
		if s.Cost(cuts[i], cuts[i+1]) > solution.Largest {
			return
		}
	}
	solution.Cuts = cuts
}

func (s *solver) balance(from, cut, to int) int {
	before, after := s.Cost(from, cut), s.Cost(cut, to)
	current := max(before, after)
	if current-min(before, after) <= current/16 {
		return cut
	}
	var equals []int
	for stop := from + 1; stop < to; stop++ {
		if s.Penalties[stop] == s.Penalties[cut] {
			equals = append(equals, stop)
		}
	}
	larger := func(stop int) int64 { return max(s.Cost(from, stop), s.Cost(stop, to)) }
	middle := sort.Search(len(equals), func(i int) bool { return s.Cost(from, equals[i]) >= s.Cost(equals[i], to) })
	for _, stop := range equals[max(middle-1, 0):min(middle+1, len(equals))] {
		if cost := larger(stop); cost < current {
			cut, current = stop, cost
		}
	}
	return cut
}
