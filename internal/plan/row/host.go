package row

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/placement"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/plan/demand"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// IsHostWork reports whether a span has the host's steps, or none at all and so only makes constants.
// Cuts are forced between the host's steps and the chip's, so the first step tells.
func (r *Row) IsHostWork(span timeline.Span) bool {
	return span.From == span.To || r.Host[r.Timeline.Steps[span.From]]
}

// OnHost says where a span runs as a segment. Where the host has work anyway, it also gets a segment that only moves
// data, unless another plan has settled the sides.
func (r *Row) OnHost(span timeline.Span) bool {
	takesMovers := r.demands.HasHostWork() && r.demands.SectionOption != option.CutsFrom
	return r.IsHostWork(span) || takesMovers && placement.OnlyMoveData(r.Model, r.Steps(span))
}

// Blocks lists the repeated blocks that a span holds some of.
func (r *Row) Blocks(span timeline.Span) []int {
	return r.demands.Numbering.Touched(slices.DeleteFunc(slices.Clone(r.Steps(span)), r.isHostsPreparation))
}

// isHostsBookkeeping reports whether a step is mask or index arithmetic on the host.
func (r *Row) isHostsBookkeeping(id ir.NodeID) bool {
	return r.Host[id] && r.demands.Placement.Bookkeeping[id]
}

// isHostsPreparation reports whether the host runs a step that is bookkeeping, or only looks up or moves data.
// Such a step belongs to no block.
func (r *Row) isHostsPreparation(id ir.NodeID) bool {
	return r.isHostsBookkeeping(id) || r.Host[id] && r.Model.Node(id).Is(op.MovesData)
}

// widenHostWork gives the host all the steps around its own, as far as the nearest cuts that are allowed or named.
func (r *Row) widenHostWork() {
	steps, outside := r.Timeline.Steps, r.demands.Placement.Outside
	from := 0
	for cut := 1; cut <= len(steps); cut++ {
		isNamed := r.Cuts[cut].Forced || outside[steps[cut-1]] != outside[steps[cut]]
		if !isNamed && r.Cuts[cut].Level > r.Rules.Level {
			continue
		}
		hasHostWork := slices.ContainsFunc(steps[from:cut], func(id ir.NodeID) bool { return r.Host[id] })
		for _, id := range steps[from:cut] {
			r.Host[id] = hasHostWork
		}
		from = cut
	}
}

// placeAsFirstReleased serves folders of the first release, whose host segments hold the named nodes and nothing else.
func placeAsFirstReleased(d *demand.Demands, steps []ir.NodeID) placement.Placement {
	host := slices.Clone(d.Placement.Host)
	return placement.Placement{Steps: timeline.GatherAtEnds(d.Model, steps, func(id ir.NodeID) bool { return host[id] }), Host: host}
}

// checkUnsizedIsOnHost fails unless the host has all the maps and strings, whose size no bound could give.
func (r *Row) checkUnsizedIsOnHost() error {
	m := r.Model
	err := m.CheckSizedExcept(func(id ir.NodeID, _ *shape.Gap) bool { return id != ir.None && r.Host[id] })
	for id, role := range m.Roles {
		if err != nil && role == model.Step && !r.Host[id] && m.GapAt(ir.NodeID(id)) != nil {
			return text.Messagef("%w, or leave that node to the host with %s %s", err, option.HostOps, text.ShellWord(m.Graph.Nodes[id].Op))
		}
	}
	return err
}
