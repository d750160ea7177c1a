// Package row lays the steps of a model out in running order, and settles all that a search must take as given: which
// steps the host runs, how good each cut is, and which cuts are forced or forbidden.
package row

import (
	"cmp"
	"errors"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/placement"
	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/plan/demand"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Rules say how the demands become rows.
type Rules struct {
	// Level is the finest level of cut that is allowed. The host's work grows to the nearest such cuts.
	Level structure.Level
	// ExemptHost means that no cap applies to the host's segments.
	ExemptHost bool
	// PinSections means that each section of the demands is one segment.
	PinSections bool
	// Keep lists the segments of an earlier plan that stay as they are.
	Keep []Kept
	// Supplied are the constants that kept segments without steps make, before all the others run.
	Supplied []ir.ValueID
	// NeedsFormat, if set, picks the tensors whose axes a vendor's parser misreads unless it is told them.
	NeedsFormat func(ir.ValueID) bool
}

// Row is one running order of the steps. Cut p falls just before step p, so cut 0 is the start and cut Len the end.
type Row struct {
	Order    string // its name in plan.json
	Model    *model.Model
	Timeline *timeline.Timeline
	Rules    Rules
	Host     []bool // by node
	Cuts     []Cut

	demands *demand.Demands
	pins    map[int]pin                 // by the cut at which each starts
	formats map[structure.Level][]int64 // what formatsAcross has counted
}

// Cut is a place between two steps.
type Cut struct {
	Level  structure.Level
	Forced bool
	Bytes  int64         // that cross it
	why    *text.Message // a demand forbids it
}

// orders are the two running orders that are searched.
var orders = []struct {
	name  string
	steps func(*model.Model) []ir.NodeID
}{{"file", timeline.FileOrder}, {"branches", timeline.BranchOrder}}

// Build makes a row of each distinct order in which the demands can be met. There is at least one, or an error.
func Build(d *demand.Demands, rules Rules) ([]*Row, error) {
	request := d.Placement
	if rules.Level != structure.AnyLevel {
		request.Units = d.Units
	}
	var rows []*Row
	var firstErr error
	var previous []ir.NodeID
	for _, order := range orders {
		if slices.ContainsFunc(rules.Keep, func(k Kept) bool { return k.Order != order.name }) {
			continue
		}
		steps := order.steps(d.Model)
		placed := placement.Place(d.Model, steps, request)
		if slices.Equal(placed.Steps, previous) {
			continue
		}
		previous = placed.Steps
		r, err := newRow(d, rules, steps, placed)
		if errors.Is(err, errStaleKeep) && d.HasHostWork() {
			r, err = newRow(d, rules, steps, placeAsFirstReleased(d, steps))
		}
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		r.Order = order.name
		rows = append(rows, r)
	}
	if len(rows) == 0 {
		return nil, cmp.Or(firstErr, errStaleKeep)
	}
	return rows, rows[0].checkUnsizedIsOnHost()
}

// newRow takes the steps as they were placed. unplaced is their order before the host's were moved together.
func newRow(d *demand.Demands, rules Rules, unplaced []ir.NodeID, placed placement.Placement) (*Row, error) {
	r := &Row{
		Model: d.Model, Timeline: timeline.New(d.Model, placed.Steps), Rules: rules, Host: placed.Host,
		demands: d, pins: map[int]pin{}, formats: map[structure.Level][]int64{},
	}
	bytes := r.Timeline.Across(func(v ir.ValueID) int64 { return d.Model.Info(v).Bytes })
	for cut, level := range r.gradeCuts(unplaced) {
		r.Cuts = append(r.Cuts, Cut{Level: level, Forced: cut == 0 || cut == r.Len(), Bytes: bytes[cut]})
	}
	r.forbidCuts()
	if err := r.forceCuts(); err != nil {
		return nil, err
	}
	return r, r.pinSegments()
}

// Len is the number of steps.
func (r *Row) Len() int { return r.Timeline.Len() }

// Steps lists those of a span.
func (r *Row) Steps(span timeline.Span) []ir.NodeID { return r.Timeline.Steps[span.From:span.To] }

// ForcedSegments is the number of segments that the forced cuts alone make.
func (r *Row) ForcedSegments() int {
	return len(lists.Filter(r.Cuts, func(c Cut) bool { return c.Forced })) - 1
}

// CutsAt lists the cuts that a level allows and the forced ones, with the start and the end.
func (r *Row) CutsAt(level structure.Level) []int {
	return append(r.AppendCuts(nil, 0, r.Len(), level), r.Len())
}

// AppendCuts appends from, and the cuts before to that are forced or that a level allows.
func (r *Row) AppendCuts(cuts []int, from, to int, level structure.Level) []int {
	for cut := from; cut < to; cut++ {
		if cut == from || r.Cuts[cut].Forced || r.Cuts[cut].Level <= level {
			cuts = append(cuts, cut)
		}
	}
	return cuts
}

// Penalty ranks a cut among those that give equally good segments.
func (r *Row) Penalty(cut int) search.Penalty {
	return search.Penalty{Bytes: r.Cuts[cut].Bytes, Formats: r.formatsAcross(cut), Fineness: int64(r.Cuts[cut].Level)}
}

// formatsAcross counts the tensors across a cut that Rules.NeedsFormat picks. That takes a search for each, and most
// plans never look at the finer cuts. So the cuts of a level are counted when the first of them is asked for.
func (r *Row) formatsAcross(cut int) int64 {
	if r.Rules.NeedsFormat == nil {
		return 0
	}
	level := r.Cuts[cut].Level
	if r.formats[level] == nil {
		before := make([]int, len(r.Cuts)+1) // by cut: how many earlier cuts have the level
		for i, other := range r.Cuts {
			before[i+1] = before[i]
			if other.Level == level {
				before[i+1]++
			}
		}
		r.formats[level] = r.Timeline.CountAcross(func(v ir.ValueID) bool {
			made, lastUse := r.Timeline.Position[r.Model.Value(v).Producer], r.Timeline.LastUse[v]
			return before[lastUse+1] > before[made+1] && r.Rules.NeedsFormat(v)
		})
	}
	return r.formats[level][cut]
}
