package partition

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/tile"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// isFeasibleTiled is chooseTiled(r) != nil, but quicker.
func (p *planner) isFeasibleTiled(r request) bool {
	for _, uniform := range r.withOneCap() {
		if slices.ContainsFunc(p.orderings, func(o *ordering) bool { return o.isFeasibleOnGrids(uniform) }) {
			return true
		}
	}
	return false
}

// withOneCap turns the caps of the segments into requests that each have one cap for all: the smallest among as many
// caps as the request allows segments. So a cap that goes unused binds nothing.
func (r request) withOneCap() []request {
	caps := r.segmentCaps()
	r.caps = nil
	if len(caps) == 0 {
		return []request{r}
	}
	if r.count > 0 {
		r.memory = slices.Min(caps[:r.count])
		return []request{r}
	}
	var requests []request
	for i, limit := range caps {
		r.memory = min(r.memory, limit)
		r.most = i + 1
		if r.most == len(caps) || caps[i+1] < r.memory {
			requests = append(requests, r)
		}
	}
	return requests
}

// tiledProblem is the input of the tiled search. That goes from the last step to the
// first, because what can be sliced is decided by a segment's outputs.
type tiledProblem struct {
	*ordering
	caps limits
	grid bool
	// feedConstants lets a constant that varies along a sliced axis be made by an earlier segment.
	feedConstants bool
	feedable      map[ir.ValueID]bool // the answers of canFeed so far
	cuts          []int               // the positions at which a cut is allowed, with the start and the end
	finestCuts    []int               // those that a request for more segments may come to
	exactCount    int                 // the number of segments that is asked for, or 0
	mostSegments  int                 // 0 if there is no limit
}

func (o *ordering) tiledProblem(r request, feedConstants bool) tiledProblem {
	t := tiledProblem{
		ordering:      o,
		caps:          r.limits(),
		grid:          r.grid,
		feedConstants: feedConstants,
		feedable:      map[ir.ValueID]bool{},
		finestCuts:    o.cutsAt(r.finestTiled()),
		exactCount:    r.count,
		mostSegments:  cmp.Or(r.count, r.most),
	}
	t.cuts = t.finestCuts
	if r.level == Auto {
		t.cuts = o.openOversized(structure.BlockLevel, t.caps)
	}
	return t
}

// finestTiled is the finest level of a tiled plan, which never cuts inside a fused unit.
func (r request) finestTiled() structure.Level { return min(r.finest(), structure.SafeLevel) }

func (t *tiledProblem) fits(span timeline.Span) bool { return t.ordering.fits(span, t.caps) }

// canFeed reports whether an earlier segment can supply a constant: one that makes only that would fit, or one is kept.
func (t *tiledProblem) canFeed(v ir.ValueID) bool {
	if _, known := t.feedable[v]; !known {
		t.feedable[v] = t.fits(constantSpan(0, v)) || t.keptSegmentMakes(v)
	}
	return t.feedable[v]
}

func (t *tiledProblem) keptSegmentMakes(v ir.ValueID) bool {
	for i := 1; i < len(t.cuts) && t.isCuttingAgain(); i++ {
		if span := t.between(i-1, i); t.isKept(span) {
			if _, makes := t.keptConstants(span); slices.Contains(makes, v) {
				return true
			}
		}
	}
	return slices.Contains(t.constantsMadeFirst(), v)
}

// between is the untiled span from one of the cuts to another.
func (t *tiledProblem) between(from, to int) timeline.Span {
	return timeline.Span{From: t.cuts[from], To: t.cuts[to]}
}

func (t *tiledProblem) allows(count int) bool {
	if t.exactCount > 0 {
		return count == t.exactCount
	}
	return t.mostSegments == 0 || count <= t.mostSegments
}

func (t *tiledProblem) choiceOf(spans []timeline.Span) *choice {
	c := &choice{ordering: t.ordering, spans: spans}
	for _, span := range spans {
		c.penalty = c.penalty.Plus(t.penalty(span.From))
		if !t.isExempt(span) {
			c.largest = max(c.largest, t.memoryBytes(t.Measure(span, t.memory)))
		}
	}
	return c
}

// tilerFor gives the ordering's tiler for windows, or for equal slices.
func (o *ordering) tilerFor(grid bool) *tile.Tiler {
	if o.tiler == nil {
		o.tiler = tile.New(o.Timeline)
	}
	if grid {
		return o.tiler.ForWindows()
	}
	return o.tiler
}

// prove finds the ways to slice a span.
func (o *ordering) prove(span timeline.Span, grid, feedConstants bool) *tile.Prover {
	prover := o.tilerFor(grid).Prove(span.To, feedConstants)
	prover.BackTo(span.From)
	return prover
}

// hasSlicedInput reports whether the runs of a part differ in what they are given, as plan.json requires.
func hasSlicedInput(part *model.Part) bool {
	return slices.ContainsFunc(part.Inputs, func(v ir.ValueID) bool {
		_, sliced := part.Tiling.SlicedAlong(v)
		return sliced
	})
}
