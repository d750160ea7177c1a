// Package training works out what a framework with automatic differentiation keeps for the backward pass.
//
// It follows PyTorch: an operator saves tensors only if a gradient flows through it, a fused unit counts as the one
// operator that it was exported from, and a view shares the storage of the tensor behind it.
package training

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// Estimate is in bytes.
type Estimate struct {
	Parameters int64 // the weights that are trained
	Saved      int64
	Attention  int64 // the part of Saved that is attention matrices
	Sized      bool  // false if Saved rests on an unknown size
}

// Of estimates one forward pass of m.
func Of(m *model.Model) Estimate {
	values := len(m.Graph.Values)
	p := &forward{
		Model: m, estimate: Estimate{Sized: true},
		learns: make([]bool, values), saved: make([]bool, values), views: make([]view, values),
	}
	for v := range p.views {
		p.views[v] = view{storage: ir.ValueID(v)}
	}
	units := fusedOperators(m)
	for id, role := range m.Roles {
		if role == model.Unused || role == model.Folded {
			continue
		}
		n := m.Node(ir.NodeID(id))
		p.traceView(n)
		if !p.traceGradient(n, m.Shapes.Inner[ir.NodeID(id)].Weights) {
			continue
		}
		if unit := units[ir.NodeID(id)]; unit != nil {
			p.saveInUnit(n, unit)
		} else {
			p.saveByRule(ir.NodeID(id))
		}
	}
	return p.estimate
}

// forward is one walk over the nodes. Its slices are indexed by value.
type forward struct {
	*model.Model
	estimate Estimate
	learns   []bool // a gradient flows into it
	saved    []bool // its storage is counted
	views    []view
}

type view struct {
	storage ir.ValueID
	strided bool // its elements are not in order, so reshaping it takes a copy
}

// fusedOperators gives, by node, the unit that a framework runs as one operator. The other kinds of unit, such as a
// Conv with its BatchNorm, are fused only for inference.
func fusedOperators(m *model.Model) map[ir.NodeID]*structure.Unit {
	byNode := map[ir.NodeID]*structure.Unit{}
	for _, unit := range structure.Units(m) {
		switch unit.Kind {
		case structure.LayerNorm, structure.RMSNorm, structure.Activation, structure.Attention:
			for _, id := range unit.Nodes {
				if byNode[id] == nil || len(byNode[id].Nodes) < len(unit.Nodes) {
					byNode[id] = &unit
				}
			}
		}
	}
	return byNode
}

func (p *forward) traceView(n *ir.Node) {
	source, kind := n.Input(0), viewKinds[n.OpName()]
	if source == ir.None || n.Output(0) == ir.None {
		return
	}
	shared := p.views[source]
	switch {
	case kind == noView, kind == reshaping && shared.strided, p.Info(source).DType != p.Info(n.Output(0)).DType:
		return
	case kind == striding:
		shared.strided = true
	}
	for _, v := range n.Results() {
		if p.Info(v).DType == p.Info(source).DType {
			p.views[v] = shared
		}
	}
}

// traceGradient counts the parameters that n is the first to read, and reports whether a gradient flows through it.
func (p *forward) traceGradient(n *ir.Node, innerWeights int64) bool {
	p.estimate.Parameters += innerWeights
	flows := innerWeights > 0
	operands := n.Inputs
	if count, limited := differentiableOperands[n.OpName()]; limited || n.Is(op.ReadsShape) {
		operands = operands[:min(count, len(operands))]
	} else if len(n.Bodies) > 0 {
		operands = n.Reads
	}
	for position, v := range operands {
		if v == ir.None {
			continue
		}
		if !p.learns[v] && p.isParameter(n, position, v) {
			p.learns[v] = true
			p.estimate.Parameters += p.Info(v).Bytes
		}
		flows = flows || p.learns[v]
	}
	carried := innerWeights > 0 // a body may hold a whole network and return only tokens
	for _, v := range n.Results() {
		if flows && (p.Info(v).DType.IsFloat() || p.Info(v).DType == dtype.Undefined) {
			p.learns[v] = true
			carried = true
		}
	}
	return carried
}

// isParameter takes float initializers other than single numbers, and whatever else a layer has for its weights:
// some exporters put them in Constant nodes, and a quantised model computes them.
func (p *forward) isParameter(n *ir.Node, position int, v ir.ValueID) bool {
	info := p.Info(v)
	if !p.Static[v] || !info.DType.IsFloat() || info.Gap != nil || len(info.Dims) == 0 {
		return false
	}
	if position > 0 && isLayer(n) && n.Input(0) != ir.None && !p.Static[n.Input(0)] {
		return true
	}
	return p.Value(v).Origin == ir.Weight && dims.Count(info.Dims) > 1
}

func (p *forward) saveInUnit(n *ir.Node, unit *structure.Unit) {
	isAttention := unit.Kind == structure.Attention
	switch {
	case isAttention && n.Is(op.Softmax):
		before := p.estimate.Saved
		p.save(n.Output(0))
		p.estimate.Attention += p.estimate.Saved - before
	case isAttention && !n.Is(op.Product):
	case n.Is(op.Reduction):
		p.save(n.Output(0)) // a norm's mean or variance
		fallthrough
	default:
		for _, v := range n.Reads {
			if !p.Static[v] && !slices.Contains(unit.Nodes, p.Value(v).Producer) {
				p.save(v)
			}
		}
	}
}

// save counts the storage behind each value once. Parameters, and what is computed from them alone, are no activations.
func (p *forward) save(values ...ir.ValueID) {
	for _, v := range values {
		if v == ir.None {
			continue
		}
		storage := p.views[v].storage
		if !p.saved[storage] && !p.IsWeight(storage) && (!p.Static[storage] || !p.learns[storage] && !p.learns[v]) {
			p.saved[storage] = true
			p.saveLike(storage, 1)
		}
	}
}

// saveLike counts tensors that only the framework has, each of the size of v.
func (p *forward) saveLike(v ir.ValueID, count int64) {
	if v != ir.None {
		p.add(count*p.Info(v).Bytes, p.Info(v).Gap == nil)
	}
}

func (p *forward) add(bytes int64, known bool) {
	p.estimate.Saved += bytes
	p.estimate.Sized = p.estimate.Sized && known && bytes >= 0 && p.estimate.Saved >= bytes
}
