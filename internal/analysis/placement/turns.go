package placement

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// side is where a group runs.
type side uint8

const (
	onHost side = iota
	onChip
	// onEither is for a group that only moves data. It never earns the chip a turn.
	onEither
)

// schedule is a number of turns, counted from 0, and for each group the turns that it could take.
type schedule struct {
	*grouping
	sides     []side // by group
	firstSide side
	turns     int
	earliest  []int // by group
}

// schedule finds the fewest turns. It is exact: once it is settled who begins, running every group as early as it can
// is never worse than waiting.
func (g *grouping) schedule(isHost func(ir.NodeID) bool) *schedule {
	sides := make([]side, len(g.groups))
	for i, group := range g.groups {
		switch {
		case slices.ContainsFunc(group.steps, isHost):
			sides[i] = onHost
		case OnlyMoveData(g.model, group.steps):
			sides[i] = onEither
		default:
			sides[i] = onChip
		}
	}
	hostFirst, chipFirst := g.scheduleFrom(onHost, sides), g.scheduleFrom(onChip, sides)
	if chipFirst.turns < hostFirst.turns {
		return chipFirst
	}
	// Two independent branches can run in either order, but what lies beyond the chip's end belongs after it.
	if chipFirst.turns == hostFirst.turns && chipFirst.turns%2 == 0 && g.hasOutside {
		return chipFirst
	}
	return hostFirst
}

// OnlyMoveData reports whether steps do no arithmetic.
func OnlyMoveData(m *model.Model, steps []ir.NodeID) bool {
	return !slices.ContainsFunc(steps, func(id ir.NodeID) bool { return !m.Node(id).Is(op.MovesData | op.Cast) })
}

func (g *grouping) scheduleFrom(firstSide side, sides []side) *schedule {
	s := &schedule{grouping: g, sides: slices.Clone(sides), firstSide: firstSide, earliest: make([]int, len(g.groups))}
	for i := range g.groups {
		ready := s.lastBefore(i, s.earliest)
		// Integer arithmetic after the host's work stays there: a chip's narrow numbers would spoil an index.
		if sides[i] == onChip && len(g.groups[i].before) > 0 && s.sideOf(ready) == onHost && onlyComputeIndices(g.model, g.groups[i].steps) {
			s.sides[i] = onHost
		}
		s.earliest[i] = s.firstTurnFrom(ready, i)
		s.turns = max(s.turns, s.earliest[i]+1)
	}
	return s
}

func (s *schedule) sideOf(turn int) side { return (s.firstSide + side(turn%2)) % 2 }

func (s *schedule) suits(turn, group int) bool {
	return s.sides[group] == onEither || s.sides[group] == s.sideOf(turn)
}

// firstTurnFrom is the first turn from the given one on that suits a group.
func (s *schedule) firstTurnFrom(turn, group int) int {
	if s.suits(turn, group) {
		return turn
	}
	return turn + 1
}

// lastBefore is the last turn of the groups that a group reads from, or 0.
func (s *schedule) lastBefore(group int, turnOf []int) int {
	last := 0
	for _, before := range s.groups[group].before {
		last = max(last, turnOf[before])
	}
	return last
}

// firstAfter is the first turn of the groups that read from a group, or the last turn of all.
func (s *schedule) firstAfter(group int, turnOf []int) int {
	first := s.turns - 1
	for _, after := range s.groups[group].after {
		first = min(first, turnOf[after])
	}
	return first
}

// latestTurns gives the last turn that each group can take.
func (s *schedule) latestTurns() []int {
	latest := make([]int, len(s.groups))
	for i := range slices.Backward(s.groups) {
		latest[i] = s.firstAfter(i, latest)
		if !s.suits(latest[i], i) {
			latest[i]--
		}
	}
	return latest
}

// assignTurns picks a turn for each group. One that has a choice stays with its neighbours in the given order, so that
// few tensors cross.
func (s *schedule) assignTurns() []int {
	latest := s.latestTurns()
	nearby := s.nearbyTurns(latest)
	turnOf := make([]int, len(s.groups))
	for i := range s.groups {
		wanted := nearby[i]
		isOnlyForTheEnd := s.sides[i] == onHost && latest[i] == s.turns-1 && s.groups[i].isOutside
		switch {
		case isOnlyForTheEnd:
			wanted = latest[i]
		case s.sides[i] == onEither, s.sides[i] == onHost && s.earliest[i] == 0:
			wanted = 0
		}
		turnOf[i] = min(s.firstTurnFrom(max(wanted, s.lastBefore(i, turnOf)), i), latest[i])
	}
	s.placeMovers(turnOf)
	return turnOf
}

// nearbyTurns gives each group the turn of the last group before it, in the given order, that has no choice.
func (s *schedule) nearbyTurns(latest []int) []int {
	nearby := make([]int, len(s.groups))
	current := 0
	for _, i := range s.groupAt {
		if s.sides[i] != onEither && s.earliest[i] == latest[i] {
			current = latest[i]
		}
		nearby[i] = current
	}
	return nearby
}

// placeMovers settles the groups that only move data, once the others have their turns. Such a group stays with the
// chip's work that it follows, or else joins the chip's work that it leads to. Indices and masks stay with the host.
func (s *schedule) placeMovers(turnOf []int) {
	sideOfStrays := onHost // of those that touch no other work of the chip
	if s.hasOutside {
		sideOfStrays = onChip // the user has named them as within its part
	}
	last := slices.Clone(turnOf)
	feedsChip := make([]bool, len(s.groups))
	for i, group := range slices.Backward(s.groups) {
		if s.sides[i] != onEither {
			feedsChip[i] = s.sides[i] == onChip
			continue
		}
		last[i] = s.firstAfter(i, last)
		feedsChip[i] = slices.ContainsFunc(group.after, func(after int) bool { return feedsChip[after] && last[after] == last[i] })
	}
	for i, group := range s.groups {
		if s.sides[i] != onEither {
			continue
		}
		first := s.lastBefore(i, turnOf)
		followsChip := len(group.before) > 0 && s.sideOf(first) == onChip
		followsHost := len(group.before) > 0 && !followsChip
		readsIndices := slices.ContainsFunc(group.steps, func(id ir.NodeID) bool { return readsOnlyIndices(s.model, id) })
		switch {
		case followsChip, followsHost && (readsIndices || !feedsChip[i]):
			turnOf[i] = first
		case feedsChip[i], last[i] == first, s.sideOf(last[i]) == sideOfStrays:
			turnOf[i] = last[i]
		default:
			turnOf[i] = last[i] - 1
		}
	}
}
