package search

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
)

// Timing says how long segments take when they run side by side, as a pipeline. The unit of time is what the fastest
// chip needs for one unit of work.
type Timing struct {
	// Work is, for each place where a cut may fall, all the work before it.
	Work []int64
	// Slowness is the time that a unit of work takes in the segment with an index and a start. It is at least 1.
	Slowness func(segment, from int) float64
	// Traffic yields the time to move the inputs and outputs of the segment from a place to each later one in turn.
	// Unlike costs and work, it can fall as a segment grows. With it comes a time that no longer segment falls below.
	Traffic func(from int) iter.Seq2[int64, int64]
	// Floor, if set, is at most the traffic of any segment that does work, at such a place in the pipeline.
	Floor func(isFirst, isLast bool) int64
}

// Quickest finds the solution with the quickest slowest segment, then the least penalty, then the evenest times, among
// those with one segment for each cap. Its Largest is the time of that segment. It returns nil if there is none.
//
// Since traffic can fall, no greedy pass will do: every segment that could be part of the solution is tried. A limit on
// time keeps those few, so the limit starts at an equal share of the work, with the least traffic, and rises until it
// can be met.
func (p *Problem) Quickest(caps []int64, timing Timing) *Solution {
	s := pipelineSearch{Problem: p, Timing: timing, caps: caps}
	share := timing.Work[p.end()] / int64(len(caps))
	start := saturatingSum(share, max(s.floor(0), s.floor(len(caps)/2), s.floor(len(caps)-1)))
	var quickest *pipeline
	// A limit far above the best one lets in many segments, so it rises by at most a quarter at a time.
	for slack := share/256 + 1; quickest == nil; slack = saturatingSum(slack, min(slack, saturatingSum(start, slack)/12+1)*3) {
		s.overLimit = false
		s.hops = map[hopKey][]hop{}
		s.hopsKept = 0
		quickest = s.bestWithin(saturatingSum(start, slack), func(a, b *pipeline) int { return cmp.Compare(a.slowest, b.slowest) })
		if quickest == nil && !s.overLimit {
			return nil
		}
	}
	best := s.bestWithin(quickest.slowest, func(a, b *pipeline) int {
		return cmp.Or(a.penalty.Compare(b.penalty), cmp.Compare(a.squaredTimes, b.squaredTimes))
	})
	if best == nil { // the costs ended early, as they do when the search is interrupted
		return nil
	}
	solution := &Solution{Largest: best.slowest, Penalty: best.penalty}
	for ; best != nil; best = best.before {
		solution.Cuts = append(solution.Cuts, best.end)
	}
	slices.Reverse(solution.Cuts)
	return solution
}

// pipeline is some first segments, which get as far as end.
type pipeline struct {
	end          int
	before       *pipeline // without the last segment
	slowest      int64
	penalty      Penalty
	squaredTimes float64
}

type pipelineSearch struct {
	*Problem
	Timing
	caps      []int64
	overLimit bool             // the limit on time ruled something out
	hops      map[hopKey][]hop // the answers of hopsFrom, which also serve any lower limit
	hopsKept  int
}

// hop is a segment from some place, whichever chip runs it.
type hop struct {
	to            int
	cost, traffic int64
}

type hopKey struct {
	from   int
	isLast bool
}

func (s *pipelineSearch) floor(segment int) int64 {
	if s.Floor == nil {
		return 0
	}
	return s.Floor(segment == 0, segment == len(s.caps)-1)
}

// bestWithin finds the best whole pipeline in which no segment takes longer than limit, or returns nil.
func (s *pipelineSearch) bestWithin(limit int64, compare func(a, b *pipeline) int) *pipeline {
	byEnd := map[int]*pipeline{0: {}}
	room := make([]int64, len(s.caps)+1) // the most work that the segments from each one on can do
	for segment := range slices.Backward(s.caps) {
		room[segment] = saturatingSum(room[segment+1], max(limit-s.floor(segment), 0))
		if limit == math.MaxInt64 { // it can rise no further, and times too long to count are within it
			room[segment] = limit
		}
	}
	for segment := range s.caps {
		longer := map[int]*pipeline{}
		for _, from := range slices.Sorted(maps.Keys(byEnd)) {
			before := byEnd[from]
			for to, time := range s.segmentsFrom(segment, from, limit, room[segment+1]) {
				candidate := pipeline{
					end: to, before: before, slowest: max(before.slowest, time), penalty: before.penalty.Plus(s.Penalties[to]),
					squaredTimes: before.squaredTimes + float64(float64(time)*float64(time)),
				}
				if longer[to] == nil || compare(&candidate, longer[to]) < 0 {
					longer[to] = new(candidate)
				}
			}
		}
		byEnd = longer
	}
	return byEnd[s.end()]
}

// segmentsFrom yields the end and the time of each segment from a place that keeps to its cap and to limit, and that
// leaves no more work than the later segments can do.
func (s *pipelineSearch) segmentsFrom(segment, from int, limit, laterRoom int64) iter.Seq2[int, int64] {
	return func(yield func(int, int64) bool) {
		later := len(s.caps) - 1 - segment
		if from >= s.end()-later {
			return
		}
		slowness := s.Slowness(segment, from)
		for _, h := range s.hopsFrom(segment, from, limit) {
			if h.to > s.end()-later || h.cost > s.caps[segment] {
				return
			}
			time := saturatingSum(Rounded(float64(s.Work[h.to]-s.Work[from])*slowness), h.traffic)
			if time > limit || s.Work[s.end()]-s.Work[h.to] > laterRoom {
				s.overLimit = true
			} else if !yield(h.to, time) {
				return
			}
		}
	}
}

// hopsFrom lists the segments from a place that the fastest chip would run within limit. That walks the graph twice, so
// they are kept for the other segments that may start there.
func (s *pipelineSearch) hopsFrom(segment, from int, limit int64) []hop {
	key := hopKey{from, segment == len(s.caps)-1}
	if hops, known := s.hops[key]; known {
		return hops
	}
	var quick, hops []hop
	to, floor := from, s.floor(segment)
	for traffic, least := range s.Traffic(from) {
		to++
		work := s.Work[to] - s.Work[from]
		if saturatingSum(work, traffic) > limit {
			s.overLimit = true
		} else if key.isLast == (to == s.end()) {
			quick = append(quick, hop{to: to, traffic: traffic})
		}
		if saturatingSum(work, least) > limit || work > 0 && saturatingSum(work, floor) > limit {
			s.overLimit = true
			break
		}
	}
	to = from
	for cost := range s.Costs(from) {
		to++
		if len(hops) == len(quick) {
			break
		}
		if next := quick[len(hops)]; next.to == to {
			hops = append(hops, hop{to, cost, next.traffic})
		}
	}
	const mostKept = 1 << 20
	if s.hopsKept < mostKept {
		s.hops[key] = hops
		s.hopsKept += len(hops)
	}
	return hops
}

// Rounded is a time as a whole number. It saturates at the largest one.
func Rounded(time float64) int64 {
	if time >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(math.Round(time))
}

func saturatingSum(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }
