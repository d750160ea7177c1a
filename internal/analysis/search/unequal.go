package search

import "github.com/onnxcut/onnxcut/internal/lists"

// Each finds the best solution with one segment for each cap, or returns nil.
func (p *Problem) Each(caps []int64) *Solution {
	s := solver{Problem: p}
	if len(caps) > p.end() || s.fewestPossible(caps) == 0 {
		return nil
	}
	// No solution has a smaller largest segment than this bound, and as a rule one meets it.
	bound := s.bisect(NoCap, func(trial int64) bool { return s.fewestPossible(Lowered(caps, trial)) > 0 })
	if solution := s.cheapest(Lowered(caps, bound)); solution != nil {
		return solution
	}
	solution := s.cheapest(caps)
	if solution == nil {
		return nil
	}
	s.bisect(solution.Largest, func(trial int64) bool {
		better := s.cheapest(Lowered(caps, trial))
		if better != nil {
			solution = better
		}
		return better != nil
	})
	return solution
}

// Within finds the best solution whose segments keep to the caps in order, or returns nil. Trailing caps may go unused.
func (p *Problem) Within(caps []int64) *Solution {
	s := solver{Problem: p}
	fewest := s.fewestPossible(caps)
	if fewest == 0 {
		return nil
	}
	for count := fewest; count <= min(len(caps), p.end()); count++ {
		if solution := p.Each(caps[:count]); solution != nil {
			return solution
		}
	}
	return nil
}

// fewestPossible is a number of the caps below which there is no solution, or 0 if there is none with all of them.
// It takes one pass, since it lets each segment go as far as it can, and lets one stay empty.
func (s *solver) fewestPossible(caps []int64) int {
	far := 0
	for i, limit := range caps {
		far = s.reach(s.floors(), far, s.end(), limit)
		if far == s.end() {
			return i + 1
		}
	}
	return 0
}

// Lowered is caps, with none above most.
func Lowered(caps []int64, most int64) []int64 {
	return lists.Map(caps, func(limit int64) int64 { return min(limit, most) })
}
