package search

import "sort"

// evenRounds bounds the work; each round moves slack one segment further.
const evenRounds = 16

// even settles ties. When one segment must be large the others have slack, and the search leaves the last ones
// tiny. This moves each cut to the one of equal penalty that best balances its two segments.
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
				cuts[i] = balanced
				settled[i-1] = false
				settled[i+1] = false
			}
		}
	}
}

// spaceEvenly takes equally spaced cuts if they are just as good, as where the cost does not grow with length.
func (s *solver) spaceEvenly(solution *Solution) {
	count := len(solution.Cuts) - 1
	cuts := make([]int, count+1)
	var penalty Penalty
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
	for other := from + 1; other < to; other++ {
		if s.Penalties[other] == s.Penalties[cut] {
			equals = append(equals, other)
		}
	}
	larger := func(other int) int64 { return max(s.Cost(from, other), s.Cost(other, to)) }
	middle := sort.Search(len(equals), func(i int) bool { return s.Cost(from, equals[i]) >= s.Cost(equals[i], to) })
	for _, other := range equals[max(middle-1, 0):min(middle+1, len(equals))] {
		if cost := larger(other); cost < current {
			cut = other
			current = cost
		}
	}
	return cut
}
