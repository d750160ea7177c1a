// Package tile proves along which axes a span of steps can be computed slice by slice.
//
// A rule for each operator says how an axis of its result passes to its operands. A [Proof] starts from the last step
// of a segment and works back, giving every value an axis or requiring it whole. It ends where a value would have to be
// both, or where an operator has no rule for the axis. Whatever is not proved is not tiled.
//
// A proof gives equal slices, or a direction in which overlapping windows can move. Several directions make a [Grid].
// Either way, a search sees a [Family] of candidates.
package tile

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// whole stands in place of an axis for a value that is not sliced.
const whole = -1

// Tiler analyses one timeline. It is not safe for concurrent use.
type Tiler struct {
	timeline *timeline.Timeline
	model    *model.Model
	windows  bool
	passages map[ir.NodeID][]*passage
	uniform  map[valueAxis]bool
}

type valueAxis struct {
	value ir.ValueID
	axis  int
}

// New returns a Tiler whose proofs give overlapping windows, or else equal slices.
func New(t *timeline.Timeline, windows bool) *Tiler {
	return &Tiler{timeline: t, model: t.Model, windows: windows, passages: map[ir.NodeID][]*passage{}, uniform: map[valueAxis]bool{}}
}

// passage is one way for slices to pass through a node: a slice of each result depends only on a slice of the sliced
// operands, and on the whole ones.
type passage struct {
	in, out  []int   // an axis, or whole, by position
	reach    []reach // by operand, for those that are sliced
	overlaps bool    // equal slices would not pass
	lengths  *model.Lengths
}

// passagesOf lists the passages of a node, at most one for each axis of its first result.
func (t *Tiler) passagesOf(id ir.NodeID) []*passage {
	passages, known := t.passages[id]
	if known {
		return passages
	}
	n := t.model.Node(id)
	if rule := t.ruleFor(n); rule != nil {
		for axis := range t.model.Info(n.Outputs[0]).Dims {
			q := &question{model: t.model, node: n, axis: axis, windows: t.windows}
			q.in = slices.Repeat([]int{whole}, len(n.Inputs))
			q.out = slices.Repeat([]int{axis}, len(n.Outputs))
			q.reach = make([]reach, len(n.Inputs))
			if rule(q) && q.isDivisible() {
				passages = append(passages, &q.passage)
			}
		}
	}
	t.passages[id] = passages
	return passages
}

func (t *Tiler) ruleFor(n *ir.Node) rule {
	if n.Output(0) == ir.None || len(n.Bodies) > 0 || t.model.IR.Callee(n) != nil {
		return nil
	}
	for _, v := range slices.Concat(n.Reads, n.Outputs) {
		if v != ir.None && (t.model.Info(v).Container || t.model.Info(v).Bounded) {
			return nil
		}
	}
	return rules[n.OpName()]
}

// CanSlice reports whether any axis passes through a node.
func (t *Tiler) CanSlice(id ir.NodeID) bool { return len(t.passagesOf(id)) > 0 }

// IsCheap reports whether a node costs about as much as copying its result. Every run may repeat such a node: the
// rearranging and scaling of K and V, but not the products that make them.
func (t *Tiler) IsCheap(id ir.NodeID) bool {
	n := t.model.Node(id)
	return n.Domain == op.Standard && cheap[n.OpName()] != nil && t.model.IR.Callee(n) == nil && !n.IsRandom()
}

// passageThrough finds the passage of a node that slices its result v along axis, or returns nil.
func (t *Tiler) passageThrough(id ir.NodeID, v ir.ValueID, axis int) *passage {
	position := slices.Index(t.model.Node(id).Outputs, v)
	for _, p := range t.passagesOf(id) {
		if p.out[position] == axis {
			return p
		}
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
		if p := t.passageThrough(id, v, axis); p != nil && !p.overlaps {
			uniform = true
			for i, operand := range t.model.Node(id).Inputs {
				uniform = uniform && (p.in[i] == whole || t.isUniform(operand, p.in[i], depth+1))
			}
		}
	}
	t.uniform[valueAxis{v, axis}] = uniform
	return uniform
}
