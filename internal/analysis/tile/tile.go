// Package tile proves along which axes a run of steps can be computed slice by slice.
//
// A rule for each operator says how an axis of its result passes to its operands. A proof starts from the last step
// of a segment and works back, giving every value an axis or requiring it whole. It ends where a value would have to be
// both, or where an operator has no rule for the axis. Whatever is not proved is not tiled.
package tile

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// whole stands in place of an axis for a value that is not sliced.
const whole = -1

// Tiler analyses one timeline. It is not safe for concurrent use.
type Tiler struct {
	timeline *timeline.Timeline
	model    *model.Model
	lanes    map[ir.NodeID][]lane
	uniform  map[valueAxis]bool
}

type valueAxis struct {
	value ir.ValueID
	axis  int
}

// New returns a Tiler for t.
func New(t *timeline.Timeline) *Tiler {
	return &Tiler{timeline: t, model: t.Model, lanes: map[ir.NodeID][]lane{}, uniform: map[valueAxis]bool{}}
}

// lane is one way for slices to pass through a node: slice k of each result depends only on slice k of the sliced
// operands, and on the whole ones.
type lane struct {
	in, out []int // an axis, or whole, by position
	rewrite *model.Rewrite
}

// lanesOf lists the lanes of a node, at most one for each axis of its first result.
func (t *Tiler) lanesOf(id ir.NodeID) []lane {
	lanes, known := t.lanes[id]
	if known {
		return lanes
	}
	n := t.model.Node(id)
	if rule := t.ruleFor(n); rule != nil {
		for axis := range t.model.Info(n.Outputs[0]).Dims {
			s := &site{model: t.model, node: n, axis: axis, lane: lane{
				in: slices.Repeat([]int{whole}, len(n.Inputs)), out: slices.Repeat([]int{axis}, len(n.Outputs)),
			}}
			if rule(s) && s.isDivisible() {
				lanes = append(lanes, s.lane)
			}
		}
	}
	t.lanes[id] = lanes
	return lanes
}

func (t *Tiler) ruleFor(n *ir.Node) rule {
	if n.Output(0) == ir.None || len(n.Bodies) > 0 || t.model.IR.Callee(n) != nil {
		return nil
	}
	if slices.ContainsFunc(slices.Concat(n.Reads, n.Outputs), func(v ir.ValueID) bool {
		return v != ir.None && (t.model.Info(v).Container || t.model.Info(v).Bounded)
	}) {
		return nil
	}
	switch n.Domain {
	case "":
		return standardRules[n.Op]
	case "com.microsoft":
		return runtimeRules[n.Op]
	}
	return nil
}

// laneThrough finds the lane of a node that slices its result v along axis.
func (t *Tiler) laneThrough(id ir.NodeID, v ir.ValueID, axis int) *lane {
	position, lanes := slices.Index(t.model.Node(id).Outputs, v), t.lanesOf(id)
	if i := slices.IndexFunc(lanes, func(l lane) bool { return l.out[position] == axis }); i >= 0 {
		return &lanes[i]
	}
	return nil
}

// deepestUniform bounds the recursion through the nodes that make a constant.
const deepestUniform = 32

// isUniform reports whether the static value v is merely broadcast along axis, so that a segment can make its own
// slice of it.
func (t *Tiler) isUniform(v ir.ValueID, axis, depth int) bool {
	uniform, known := t.uniform[valueAxis{v, axis}]
	if known {
		return uniform
	}
	if id := t.timeline.AttachedProducer(v); id != ir.None && depth < deepestUniform {
		if l := t.laneThrough(id, v, axis); l != nil {
			uniform = true
			for i, operand := range t.model.Node(id).Inputs {
				uniform = uniform && (l.in[i] == whole || t.isUniform(operand, l.in[i], depth+1))
			}
		}
	}
	t.uniform[valueAxis{v, axis}] = uniform
	return uniform
}
