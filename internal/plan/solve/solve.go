// Package solve chooses the cuts: among rows, it finds the segments that best meet a goal. It tiles only if nothing
// else fits.
package solve

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/tile"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/plan/row"
)

// Goal is what the segments must meet.
type Goal struct {
	Caps Limits
	// SegmentCaps, if given, caps the memory of each segment in turn, and allows no more segments than it has.
	SegmentCaps []int64
	// Count is the exact number of segments, and Most the most. Each is 0 if it is left open.
	Count, Most int
	// Level is the finest level of cut. With Auto, coarser ones are preferred.
	Level structure.Level
	Auto  bool
	Tiles Tiles
	// Chips, if set, asks for the quickest slowest segment in place of the smallest largest.
	Chips *Chips
}

// Tiles says how a segment may divide its work among several runs.
type Tiles int

// Each kind allows the ones before it.
const (
	Untiled Tiles = iota
	Slices        // equal ones, along one axis
	Windows       // which may overlap, along several axes
)

// EachCap gives SegmentCaps, with none above the common cap.
func (g Goal) EachCap() []int64 { return search.Lowered(g.SegmentCaps, g.Caps[Memory]) }

// Solver searches the rows of one model. It is not safe for concurrent use.
type Solver struct {
	Rows   []*row.Row
	Meters Meters

	ctx       context.Context // once it is done, every search finds nothing
	stepsLeft int             // see Briefly
	tilers    map[tilerKey]*tile.Tiler
}

// New returns a Solver for some rows.
func New(ctx context.Context, rows []*row.Row, meters Meters) *Solver {
	return &Solver{Rows: rows, Meters: meters, ctx: ctx, stepsLeft: math.MaxInt, tilers: map[tilerKey]*tile.Tiler{}}
}

// Briefly runs a search whose answer is only a hint, and reports whether it finished. If not, its results mean nothing.
// It counts the steps that are measured, and not time, so that the same call always gives the same message.
func (s *Solver) Briefly(search func()) (finished bool) {
	const steps, passes = 2_000_000, 200 // about a second, and that many passes over the model
	s.stepsLeft = steps + passes*s.Rows[0].Len()
	search()
	finished = !s.stopped()
	s.stepsLeft = math.MaxInt
	return finished
}

func (s *Solver) stopped() bool { return s.stepsLeft < 0 || s.ctx.Err() != nil }

// Choice is a way to cut one row into segments.
type Choice struct {
	Row   *row.Row
	Spans []timeline.Span
	// Largest and Penalty rank untiled choices. Largest is a segment's memory or, with Goal.Chips, its time.
	Largest int64
	Penalty search.Penalty
}

// Choose finds the best choice over all rows, or returns nil.
func (s *Solver) Choose(g Goal) *Choice {
	best := s.chooseUntiled(g)
	if best == nil && g.Tiles != Untiled {
		return s.chooseTiled(g)
	}
	return best
}

// IsFeasible is Choose(g) != nil, but quicker.
func (s *Solver) IsFeasible(g Goal) bool {
	g.Chips = nil
	return slices.ContainsFunc(s.Rows, func(r *row.Row) bool { return s.isFeasibleUntiled(r, g) }) || g.Tiles != Untiled && s.isFeasibleTiled(g)
}

// autoTolerance is how much larger a largest segment Auto accepts for the sake of coarser cuts.
const autoTolerance = 1.2

func (s *Solver) chooseUntiled(g Goal) *Choice {
	if g.Auto && g.Count == 0 {
		// A later row is preferred only if it is better and needs no finer cuts.
		return s.best(func(r *row.Row) *Choice { return s.solveRow(r, g) },
			func(c, other *Choice) bool { return c.finest() <= other.finest() && c.isBetterThan(other) })
	}
	finest := s.best(func(r *row.Row) *Choice { return s.solveAmong(r, r.CutsAt(g.Level), g) }, (*Choice).isBetterThan)
	for level := structure.BlockLevel; g.Auto && finest != nil && level < g.Level; level++ {
		coarser := s.best(func(r *row.Row) *Choice { return s.solveFrom(r, level, g) }, (*Choice).isBetterThan)
		if coarser != nil && float64(coarser.Largest) <= autoTolerance*float64(finest.Largest) {
			return coarser
		}
	}
	return finest
}

// best leaves the first row for a later one only if that beats it.
func (s *Solver) best(solve func(*row.Row) *Choice, beats func(c, other *Choice) bool) *Choice {
	var best *Choice
	for _, r := range s.Rows {
		c := solve(r)
		if c != nil && (best == nil || beats(c, best)) {
			best = c
		}
	}
	return best
}

func (c *Choice) isBetterThan(other *Choice) bool {
	return cmp.Or(
		cmp.Compare(len(c.Spans), len(other.Spans)),
		cmp.Compare(c.Largest, other.Largest),
		cmp.Compare(c.Penalty.Bytes, other.Penalty.Bytes),
		cmp.Compare(c.Penalty.Formats, other.Penalty.Formats),
	) < 0
}

// finest is the finest level among the cuts that were free to choose.
func (c *Choice) finest() structure.Level {
	finest := structure.BlockLevel
	for _, span := range c.Spans {
		if cut := c.Row.Cuts[span.From]; !cut.Forced {
			finest = max(finest, cut.Level)
		}
	}
	return finest
}
