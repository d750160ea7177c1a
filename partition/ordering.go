package partition

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/placement"
	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/tile"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// ordering is one running order of the steps, with what the structure and the user say of each cut in it.
// The cut at position p falls just before step p, so cut 0 is the start and cut Len is the end.
type ordering struct {
	*planner
	*timeline.Timeline
	order  string // its name in plan.json
	onHost []bool // by node

	levels   []structure.Level // by cut, as are the next two
	forced   []bool
	crossing []int64 // bytes
	ties     []tie
	kept     map[int]*Segment // by the position at which each starts
	tiler    *tile.Tiler      // made when first needed

	formats map[structure.Level][]int64 // what formatsAcross has counted
}

// tie is a span in which no cut may fall, with the reason in words.
type tie struct {
	span   timeline.Span
	reason string
}

// orders are the two orders that are searched.
var orders = []struct {
	name  string
	steps func(*model.Model) []ir.NodeID
}{{"file", timeline.FileOrder}, {"branches", timeline.BranchOrder}}

// layOutOrderings makes an ordering of each distinct order in which the demands can be met.
func (p *planner) layOutOrderings() error {
	var firstErr error
	var previous []ir.NodeID
	for _, order := range orders {
		if !p.mayUseOrder(order.name) {
			continue
		}
		steps := order.steps(p.model)
		placed := placement.Place(p.model, steps, p.demands.Request)
		if slices.Equal(placed.Steps, previous) {
			continue
		}
		previous = placed.Steps
		o, err := p.newOrdering(order.name, steps, placed)
		if err != nil {
			o, err = p.retryAsFirstReleased(order.name, steps, err)
		}
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		p.orderings = append(p.orderings, o)
	}
	if len(p.orderings) > 0 {
		return nil
	}
	return cmp.Or(firstErr, errStaleKeep)
}

func (p *planner) newOrdering(order string, unplaced []ir.NodeID, placed placement.Placement) (*ordering, error) {
	t := timeline.New(p.model, placed.Steps)
	o := &ordering{
		planner: p, Timeline: t, order: order, onHost: placed.Host,
		forced:   make([]bool, t.Len()+1),
		crossing: t.Across(func(v ir.ValueID) int64 { return p.model.Info(v).Bytes }),
	}
	o.forced[0] = true
	o.forced[t.Len()] = true
	o.gradeCuts(unplaced)
	o.forbidUnsizedCrossings()
	o.keepTogether()
	for _, apply := range []func() error{o.cutAfterNames, o.cutBetweenSections, o.cutRoundHostWork, o.keepSegments} {
		if err := apply(); err != nil {
			return nil, err
		}
	}
	o.leaveSettledSegmentsWhole()
	return o, nil
}

func (o *ordering) isHost(id ir.NodeID) bool { return o.onHost[id] }

// countAcross gives, by cut, how many of the tensors that cross it are of some kind.
func (o *ordering) countAcross(counts func(ir.ValueID) bool) []int64 {
	return o.Across(func(v ir.ValueID) int64 {
		if counts(v) {
			return 1
		}
		return 0
	})
}

// penalty ranks a cut among those that give equally good segments.
func (o *ordering) penalty(cut int) search.Penalty {
	return search.Penalty{Bytes: o.crossing[cut], Formats: o.formatsAcross(cut), Fineness: int64(o.levels[cut])}
}

// forbid rules out the cuts inside a span.
func (o *ordering) forbid(span timeline.Span, reason string) {
	for cut := span.From + 1; cut < span.To; cut++ {
		o.levels[cut] = structure.Uncuttable
	}
	o.ties = append(o.ties, tie{span, reason})
}

// force makes a cut compulsory, on behalf of an option.
func (o *ordering) force(cut int, option string) error {
	if o.levels[cut] != structure.Uncuttable {
		o.forced[cut] = true
		return nil
	}
	return &InfeasibleError{
		Nodes: []string{o.Step(cut - 1).Name, o.Step(cut).Name},
		message: fmt.Sprintf("%s needs a cut after %s, but %s; cut elsewhere, or drop one of the two demands%s",
			option, o.Step(cut-1), o.whyUncuttable(cut), bullets(o.extractRemedy(cut))),
	}
}

const unfixedWouldCross = "a sequence, or a tensor whose size depends on data, would cross"

func (o *ordering) whyUncuttable(cut int) string {
	for _, tie := range o.ties {
		if tie.span.From < cut && cut < tie.span.To {
			return tie.reason
		}
	}
	return unfixedWouldCross
}
