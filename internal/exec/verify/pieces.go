package verify

import (
	"cmp"
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// This file divides the original for running. It shares nothing with the planner, whose faults it must not repeat:
// no node is folded, and shapes only guide where the pieces end.

// piece is some of the original's nodes that are loaded and run together.
type piece struct {
	model.Part
	steps []ir.NodeID  // those of its nodes that no other piece has
	spent []ir.ValueID // the inputs and outputs that no later piece reads
}

type divider struct {
	*model.Model
	// isStep marks the nodes whose results are handed from piece to piece. The others make constants, or what cannot be
	// fed, such as a sequence, and are run again in each piece that needs them.
	isStep  []bool
	weights []int64 // by node: the bytes that it brings into a piece
	placed  []bool  // by node: an earlier piece has it
}

// divide gives, for each list of goals, the pieces that compute it after those of the lists before. A piece ends once
// it has about budget bytes of weights.
func divide(m *model.Model, goals [][]ir.ValueID, budget int64) [][]*piece {
	d := newDivider(m)
	pieces := make([][]*piece, len(goals))
	for i := range goals {
		pieces[i] = d.group(d.placeSteps(goals[i]), budget)
	}
	readLater := map[ir.ValueID]bool{}
	for i := range slices.Backward(goals) {
		pieces[i][len(pieces[i])-1].Outputs = slices.Clone(goals[i])
		for _, p := range slices.Backward(pieces[i]) {
			d.complete(p, readLater)
		}
	}
	return pieces
}

func newDivider(m *model.Model) *divider {
	count := len(m.Graph.Nodes)
	d := &divider{Model: m, isStep: make([]bool, count), weights: make([]int64, count), placed: make([]bool, count)}
	varies := make([]bool, count)
	cannotBeFed := func(v ir.ValueID) bool {
		return v != ir.None && (m.Info(v).Container || !tensor.Holds(m.Info(v).DType))
	}
	for id := range m.Graph.Nodes {
		n := &m.Graph.Nodes[id]
		varies[id] = !m.IsRepeatable(n)
		d.weights[id] = m.Shapes.Inner[ir.NodeID(id)].Weights
		for _, v := range n.Reads {
			producer := m.Value(v).Producer
			varies[id] = varies[id] || m.Value(v).Origin == ir.Input || producer != ir.None && varies[producer]
			if m.IsWeight(v) {
				d.weights[id] = op.Plus(d.weights[id], m.Info(v).Bytes)
			} else if producer != ir.None && !d.isStep[producer] {
				d.weights[id] = op.Plus(d.weights[id], d.weights[producer])
			}
		}
		d.isStep[id] = varies[id] && !slices.ContainsFunc(n.Outputs, cannotBeFed)
	}
	return d
}

// makers lists, in order, the nodes that some values need. It goes no further back than the nodes that stop holds for.
func (d *divider) makers(values []ir.ValueID, stop func(ir.NodeID) bool) []ir.NodeID {
	found := map[ir.NodeID]bool{}
	for pending := slices.Clone(values); len(pending) > 0; pending = pending[1:] {
		id := d.Value(pending[0]).Producer
		if id != ir.None && !found[id] && !stop(id) {
			found[id] = true
			pending = append(pending, d.Node(id).Reads...)
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// placeSteps lists the steps that goals need and that no earlier piece has. A step that only takes the shape of a
// tensor comes right after it, so that the tensor is not held for that.
func (d *divider) placeSteps(goals []ir.ValueID) []ir.NodeID {
	var steps []ir.NodeID
	place := func(id ir.NodeID) {
		if d.isStep[id] && !d.placed[id] {
			d.placed[id] = true
			steps = append(steps, id)
		}
	}
	for _, id := range d.makers(goals, func(id ir.NodeID) bool { return d.placed[id] }) {
		place(id)
		for _, v := range results(d.Node(id)) {
			for _, reader := range d.Value(v).Readers {
				if n := d.Node(reader); n.IsOp("Shape") || n.IsOp("Size") {
					place(reader)
				}
			}
		}
	}
	return steps
}

func results(n *ir.Node) []ir.ValueID {
	return slices.DeleteFunc(slices.Clone(n.Outputs), func(v ir.ValueID) bool { return v == ir.None })
}

// group deals steps out to at least one piece. None ends where more would be handed on than its weights take, as in
// the middle of a long attention.
func (d *divider) group(steps []ir.NodeID, budget int64) []*piece {
	size := func(v ir.ValueID) int64 { return d.Info(v).Bytes }
	live := ir.LiveBytes(d.Graph.Lifetimes(ir.Program{Nodes: steps}), len(steps), size)
	last := &piece{}
	pieces := []*piece{last}
	var weights int64
	for i, id := range steps {
		weights = op.Plus(weights, d.weights[id])
		if i > 0 && d.weights[id] > 0 && weights > max(budget, live[i]) {
			last = &piece{}
			pieces = append(pieces, last)
			weights = d.weights[id]
		}
		last.steps = append(last.steps, id)
	}
	return pieces
}

// complete gives a piece its nodes and ends. It must be called on later pieces first, and adds to readLater.
func (d *divider) complete(p *piece, readLater map[ir.ValueID]bool) {
	own := map[ir.NodeID]bool{}
	for _, id := range p.steps {
		own[id] = true
		p.Outputs = append(p.Outputs, slices.DeleteFunc(results(d.Node(id)), func(v ir.ValueID) bool { return !readLater[v] })...)
	}
	isEarlier := func(id ir.NodeID) bool { return id != ir.None && d.isStep[id] && !own[id] }
	p.Nodes = d.makers(p.Outputs, isEarlier)
	read := slices.Clone(p.Outputs)
	for _, id := range p.Nodes {
		read = append(read, d.Node(id).Reads...)
	}
	isFed := func(v ir.ValueID) bool { return d.Value(v).Origin == ir.Input || isEarlier(d.Value(v).Producer) }
	p.Inputs = distinct(slices.DeleteFunc(read, func(v ir.ValueID) bool { return !isFed(v) }))
	p.Outputs = distinct(slices.DeleteFunc(p.Outputs, isFed))
	p.spent = slices.DeleteFunc(slices.Concat(p.Inputs, p.Outputs), func(v ir.ValueID) bool { return readLater[v] })
	for _, v := range p.Inputs {
		readLater[v] = true
	}
}

func distinct[T cmp.Ordered](values []T) []T {
	slices.Sort(values)
	return slices.Compact(values)
}
