package tile

import (
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// Proof shows one way to slice every span that ends at a given position and starts no earlier than From.
type Proof struct {
	tiler         *Tiler
	to            int
	feedConstants bool

	// Going back only ever adds to these, so they also serve the shorter spans.
	axes     map[ir.ValueID]int
	rewrites map[ir.NodeID]*model.Rewrite
	fed      []ir.ValueID

	current marks
	history []marks // after each step, from the last one back
}

type marks struct {
	length   int64 // the number of runs must divide it
	fed      int
	repeated int64
}

// From is the earliest start that is proved.
func (p *Proof) From() int { return p.to - len(p.history) }

// MostRuns is the number that the runs of the span starting at from must divide.
func (p *Proof) MostRuns(from int) int64 { return p.history[p.to-from-1].length }

// Repeated is the size of the results that every run of the span starting at from computes again.
func (p *Proof) Repeated(from int) int64 { return p.history[p.to-from-1].repeated }

// Span is the span starting at from, in so many runs.
func (p *Proof) Span(from int, runs int64) timeline.Span {
	return timeline.Span{
		From: from, To: p.to, Fed: slices.Clip(p.fed[:p.history[p.to-from-1].fed]),
		Tiling: &model.Tiling{
			Runs: runs,
			Axis: func(v ir.ValueID) (int, bool) {
				axis, ok := p.axes[v]
				return axis, ok && axis != whole
			},
			Rewrite: func(id ir.NodeID) (model.Rewrite, bool) {
				if rewrite := p.rewrites[id]; rewrite != nil {
					return *rewrite, true
				}
				return model.Rewrite{}, false
			},
		},
	}
}

func (p *Proof) clone() *Proof {
	clone := *p
	clone.axes, clone.rewrites = maps.Clone(p.axes), maps.Clone(p.rewrites)
	clone.fed, clone.history = slices.Clip(p.fed), slices.Clip(p.history)
	return &clone
}

// lanesFor gives the lanes of the next step back that agree with what the proof needs of its results.
// A nil lane stands for running the step whole.
func (p *Proof) lanesFor(id ir.NodeID) []*lane {
	t := p.tiler
	n := t.model.Node(id)
	agrees := func(l *lane) bool {
		for i, v := range n.Outputs {
			if v == ir.None {
				continue
			}
			axis, needed := p.axes[v]
			if l == nil && (needed && axis != whole || t.timeline.Leaves(v, p.to)) || l != nil && needed && axis != l.out[i] {
				return false
			}
		}
		return true
	}
	if agrees(nil) && isCheapToRepeat(t, n) {
		return []*lane{nil}
	}
	var lanes []*lane
	for i := range t.lanesOf(id) {
		if l := &t.lanesOf(id)[i]; agrees(l) {
			lanes = append(lanes, l)
		}
	}
	return lanes
}

// isCheapToRepeat admits the rearranging and scaling of K and V, but not the products that make them.
func isCheapToRepeat(t *Tiler, n *ir.Node) bool {
	return n.Domain == "" && t.model.IR.Callee(n) == nil && cheapRules[n.Op] != nil && !model.IsRandom(n)
}

// step extends the proof back over a node, through a lane or whole.
func (p *Proof) step(id ir.NodeID, l *lane) bool {
	if l == nil {
		for _, v := range p.tiler.model.Node(id).Outputs {
			if v != ir.None {
				p.current.repeated += p.tiler.model.Info(v).Bytes
			}
		}
	}
	for pending := []passage{{id, l}}; len(pending) > 0; {
		next, ok := p.pass(pending[len(pending)-1], pending[:len(pending)-1])
		if !ok {
			return false
		}
		pending = next
	}
	if p.current.length < 2 {
		return false
	}
	p.current.fed = len(p.fed)
	p.history = append(p.history, p.current)
	return true
}

type passage struct {
	node ir.NodeID
	lane *lane
}

// pass settles the results and operands of one node, and adds the attached nodes behind it to pending.
func (p *Proof) pass(through passage, pending []passage) (_ []passage, ok bool) {
	n, l := p.tiler.model.Node(through.node), through.lane
	for i, v := range n.Outputs {
		axis := whole
		if l != nil {
			axis = l.out[i]
		}
		if _, ok := p.require(v, axis); !ok {
			return nil, false
		}
	}
	operands := n.Reads
	if l != nil {
		operands = n.Inputs
		if l.rewrite != nil {
			p.rewrites[through.node] = l.rewrite
		}
	}
	for i, v := range operands {
		axis := whole
		if l != nil {
			if axis = l.in[i]; l.rewrite != nil && l.rewrite.Operand == i {
				continue
			}
		}
		isNew, ok := p.require(v, axis)
		if ok && isNew {
			pending, ok = p.trace(v, axis, pending)
		}
		if !ok {
			return nil, false
		}
	}
	return pending, true
}

// require notes that v is needed along axis, or whole, and fails if it is already needed otherwise.
func (p *Proof) require(v ir.ValueID, axis int) (isNew, ok bool) {
	if v == ir.None {
		return false, true
	}
	if earlier, known := p.axes[v]; known {
		return false, earlier == axis
	}
	p.axes[v] = axis
	if axis != whole {
		p.current.length = gcd(p.current.length, p.tiler.model.Info(v).Dims[axis])
	}
	return true, true
}

// trace accounts for an operand that no step makes: a constant, or a dequantised tensor.
func (p *Proof) trace(v ir.ValueID, axis int, pending []passage) ([]passage, bool) {
	t := p.tiler
	producer := t.timeline.AttachedProducer(v)
	switch {
	case axis != whole && t.model.Static[v] && !t.isUniform(v, axis, 0):
		p.fed = append(p.fed, v)
		value, maker := t.model.Value(v), t.model.Graph.Producer(v)
		return pending, p.feedConstants && value.Sparse == nil && !value.IsOutput && (maker == nil || len(maker.Outputs) == 1)
	case producer == ir.None:
		return pending, true
	case axis == whole:
		return append(pending, passage{producer, nil}), true
	}
	l := t.laneThrough(producer, v, axis)
	return append(pending, passage{producer, l}), l != nil
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
