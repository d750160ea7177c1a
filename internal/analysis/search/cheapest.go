package search

import (
	"cmp"
	"container/heap"
	"math"
	"sort"
)

// Plus is the sum of two penalties. It saturates at the largest number.
func (p Penalty) Plus(q Penalty) Penalty {
	return Penalty{saturatingSum(p.Bytes, q.Bytes), p.Formats + q.Formats, p.Fineness + q.Fineness}
}

// Compare orders penalties, the lower first.
func (p Penalty) Compare(q Penalty) int {
	return cmp.Or(cmp.Compare(p.Bytes, q.Bytes), cmp.Compare(p.Formats, q.Formats), cmp.Compare(p.Fineness, q.Fineness))
}

// route is the cheapest way to a cut in a given number of segments.
type route struct {
	cut      int
	penalty  Penalty
	previous *route
	// The next segment is known to get as far as reach and, if exhausted, no further.
	reach     int
	exhausted bool
}

// cheapest finds the solution of least penalty with one segment for each cap, or returns nil.
func (s *solver) cheapest(caps []int64) *Solution {
	earliest := s.earliestCuts(caps)
	budgets := s.budgets(caps, earliest)
	routes := []*route{{}}
	for i, limit := range caps {
		segmentsLeft := len(caps) - 1 - i
		routes = s.extend(routes, limit, budgets[i+1], earliest[i+1], s.end()-segmentsLeft)
		if len(routes) == 0 {
			return nil
		}
	}
	solution := &Solution{Cuts: make([]int, len(caps)+1), Penalty: routes[0].penalty}
	r := routes[0]
	for i := len(caps); i > 0; i-- {
		solution.Cuts[i] = r.cut
		solution.Largest = max(solution.Largest, s.Cost(r.previous.cut, r.cut))
		r = r.previous
	}
	return solution
}

// earliestCuts gives, for the end of each segment, a cut before which the remaining segments cannot get to the end.
func (s *solver) earliestCuts(caps []int64) []int {
	earliest := make([]int, len(caps)+1)
	earliest[len(caps)] = s.end()
	for i := len(caps) - 1; i > 0; i-- {
		to := earliest[i+1]
		earliest[i] = to - Gallop(to-i, func(back int) bool { return s.reach(s.floors(), to-back, to, caps[i]) == to })
	}
	return earliest
}

// budgets gives, for the end of each segment, the most bytes that a route may have crossed and still beat the earliest
// cuts, if those are a solution. Where ever more crosses, as in an unrolled RNN, that spares nearly the whole search.
func (s *solver) budgets(caps []int64, earliest []int) []int64 {
	budgets := uniform(math.MaxInt64, len(earliest))
	var known Penalty
	for i, limit := range caps {
		if earliest[i] >= earliest[i+1] || s.reach(s.Costs, earliest[i], earliest[i+1], limit) < earliest[i+1] {
			return budgets
		}
		known = known.Plus(s.Penalties[earliest[i+1]])
	}
	if known.Bytes == math.MaxInt64 {
		return budgets
	}
	budgets[len(caps)] = known.Bytes
	least := s.Penalties[s.end()].Bytes // the least that the next cut can cross
	cut := s.end() - 1
	for i := len(caps) - 1; i > 0; i-- {
		budgets[i] = budgets[i+1] - least
		if i == len(caps)-1 {
			least = math.MaxInt64
		}
		for ; cut >= earliest[i]; cut-- {
			least = min(least, s.Penalties[cut].Bytes)
		}
	}
	return budgets
}

// Gallop finds how far, from 0 to most, holds stays true. It tries short distances first, which cost less to test.
func Gallop(most int, holds func(distance int) bool) int {
	good, bad := 0, 1
	for bad <= most && holds(bad) {
		good = bad
		bad *= 4
	}
	bad = max(min(bad, most+1), good+1)
	return good + sort.Search(bad-good-1, func(i int) bool { return !holds(good + 1 + i) })
}

// extend adds one segment to routes, which are in the order of their cuts, ending at a cut from first to last.
func (s *solver) extend(routes []*route, limit, budget int64, first, last int) []*route {
	var extended []*route
	open := &routeHeap{}
	hopeless := -1 // no segment from this cut or an earlier one gets as far as to
	for to := max(first, routes[0].cut+1); to <= last && len(routes)+open.Len() > 0; to++ {
		for len(routes) > 0 && routes[0].cut < to {
			heap.Push(open, routes[0])
			routes = routes[1:]
		}
		for open.Len() > 0 {
			best := (*open)[0]
			if best.penalty.Plus(s.Penalties[to]).Bytes > budget {
				break
			}
			if best.cut > hopeless {
				if best.reach < to && !best.exhausted { // look only a few times as far as needed: a better route may come
					horizon := min(last, to+3*(to-best.cut-1))
					best.reach = s.reach(s.Costs, best.cut, horizon, limit)
					best.exhausted = best.reach < horizon
				}
				if best.reach >= to {
					extended = append(extended, &route{cut: to, penalty: best.penalty.Plus(s.Penalties[to]), previous: best})
					break
				}
				if s.earlierFallShort(best.cut, to-1, limit) {
					hopeless = best.cut
				}
			}
			heap.Pop(open)
		}
	}
	return extended
}

// routeHeap has the cheapest route on top, and of equals the one that has come furthest.
type routeHeap []*route

func (h *routeHeap) Len() int      { return len(*h) }
func (h *routeHeap) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *routeHeap) Push(r any)    { *h = append(*h, r.(*route)) }

func (h *routeHeap) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	return cmp.Or(a.penalty.Compare(b.penalty), cmp.Compare(b.cut, a.cut)) < 0
}

func (h *routeHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
