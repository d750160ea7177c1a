// Package search picks the best of a row of possible cuts. It knows nothing of graphs.
//
// It answers three questions in turn, each in a few passes over the costs:
//
//  1. How few segments? Let each go as far as the cap allows, and count them.
//  2. How small can the largest be? Lower the cap by bisection, until that many segments no longer suffice.
//  3. Which of the remaining plans has the least penalty? Take a shortest path through the cuts from which the end is
//     still in reach.
//
// A segment that starts later can cost more, because it must recompute a shared constant at a worse moment. So the
// search also tries earlier starts, until their floor rules them out. That keeps it exact.
package search

import (
	"iter"
	"math"
	"slices"
)

// NoCap is a cap that everything fits.
const NoCap = math.MaxInt64

// Problem is a row of possible cuts, numbered in order. Cut 0 is the start, and the last one is the end.
type Problem struct {
	Penalties []Penalty // by cut
	// Costs yields the cost of the segment from a cut to each later cut in turn. The costs never fall, and they end
	// where the segment may grow no further.
	Costs func(from int) iter.Seq[int64]
	// Floors is like Costs, but is also at most the cost of any segment that contains the one described.
	// It is nil if that holds of Costs itself.
	Floors func(from int) iter.Seq[int64]
}

// Penalty is the price of a cut. Penalties add up, and compare field by field.
type Penalty struct {
	Bytes    int64 // that cross the cut
	Formats  int64 // tensors among them whose layout a vendor's tool must be told
	Fineness int64 // the level of the cut
}

// Solution is a choice of cuts.
type Solution struct {
	Cuts    []int // with the start and the end
	Largest int64
	Penalty Penalty
}

// Fewest finds the best solution whose segments all cost at most limit, or returns nil.
func (p *Problem) Fewest(limit int64) *Solution {
	s := solver{Problem: p}
	count, ok := s.count(limit, p.end())
	if !ok {
		return nil
	}
	return s.cheapest(uniform(s.tightest(count, limit), count))
}

// Count is the number of segments that Fewest would give, or 0. It is quicker.
func (p *Problem) Count(limit int64) int {
	s := solver{Problem: p}
	count, _ := s.count(limit, p.end())
	return count
}

// Exactly finds the best solution with count segments that all cost at most limit, or returns nil.
func (p *Problem) Exactly(count int, limit int64) *Solution {
	s := solver{Problem: p}
	if _, ok := s.count(limit, count); !ok || count > p.end() {
		return nil
	}
	solution := s.cheapest(uniform(s.tightest(count, limit), count))
	if solution == nil { // fewer segments fit, but none of them can be divided
		solution = p.Each(uniform(limit, count))
	}
	if solution != nil {
		s.even(solution)
	}
	return solution
}

// Cost is the cost of the segment between two cuts, or NoCap if there can be no such segment.
func (p *Problem) Cost(from, to int) int64 {
	for cost := range p.Costs(from) {
		from++
		if from == to {
			return cost
		}
	}
	return NoCap
}

func (p *Problem) end() int { return len(p.Penalties) - 1 }

// floors is Floors, or Costs where those serve.
func (p *Problem) floors() func(int) iter.Seq[int64] {
	if p.Floors == nil {
		return p.Costs
	}
	return p.Floors
}

func uniform(limit int64, count int) []int64 { return slices.Repeat([]int64{limit}, count) }

// solver notes which costs a trial came across. Every cap from accepted up to, but not including, refused would have
// had the same outcome, so a bisection can jump to those.
type solver struct {
	*Problem
	accepted, refused int64
}

// reach is the furthest cut, up to last, that a segment can get to within limit.
func (s *solver) reach(costs func(int) iter.Seq[int64], from, last int, limit int64) int {
	to := from
	for cost := range costs(from) {
		if cost > limit {
			s.refused = min(s.refused, cost)
			break
		}
		s.accepted = max(s.accepted, cost)
		to++
		if to >= last {
			break
		}
	}
	return to
}

// earlierFallShort reports whether no segment that starts at or before from gets past the cut far,
// given that the one from there does not.
func (s *solver) earlierFallShort(from, far int, limit int64) bool {
	return s.Floors == nil || s.reach(s.Floors, from, far+1, limit) <= far
}

// count finds the fewest segments that fit, giving up beyond most.
func (s *solver) count(limit int64, most int) (int, bool) {
	first, last := 0, 0 // the cuts that take exactly the present number of segments to reach
	for count := 1; count <= most; count++ {
		far := last
		for from := last; from >= first; from-- {
			far = max(far, s.reach(s.Costs, from, s.end(), limit))
			if far == s.end() {
				return count, true
			}
			if from == first || s.earlierFallShort(from, far, limit) {
				break
			}
		}
		if far == last {
			break
		}
		first = last + 1
		last = far
	}
	return 0, false
}

// tightest is the smallest cap under which count segments suffice, given that they do under limit.
func (s *solver) tightest(count int, limit int64) int64 {
	return s.bisect(limit, func(trial int64) bool {
		_, ok := s.count(trial, count)
		return ok
	})
}

// bisect finds the smallest cap that fits, given one that does.
func (s *solver) bisect(high int64, fits func(int64) bool) int64 {
	low := int64(0)
	trial := high
	for low < high {
		s.accepted = 0
		s.refused = NoCap
		if fits(trial) {
			high = s.accepted
		} else {
			low = max(s.refused, trial+1) // a cost may have been refused by a lower cap of its own segment
		}
		trial = low + (high-low)/2
	}
	return high
}
