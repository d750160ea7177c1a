// Package timeline puts the steps of a model in a running order, so that a segment is a range of positions.
//
// Step p lies between the cuts at p and p+1. Attached nodes have no position: in each segment they run just before
// the first step that needs them.
package timeline

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// Timeline is one order of the steps. It has scratch space, so it is not safe for concurrent use.
type Timeline struct {
	Model    *model.Model
	Steps    []ir.NodeID
	Position []int32 // by node; -1 unless it is a step
	// LastUse is, by value, the position of the last step that needs it, or -1.
	// A value that is dequantised is needed for as long as its float form is.
	LastUse []int32
	// StaticOutputs are model outputs that no step makes. The last segment returns them.
	StaticOutputs []ir.ValueID

	attachedBy []ir.NodeID // by value: its producer, if that is attached
	shared     []bool      // by attached node: more than one step needs it
	hasShared  bool
	trees      []tree // by node; nil until needed
	outputRank map[ir.ValueID]int

	epoch     uint32   // counts the segments that have been put together
	fed       []uint32 // by value: the epoch in which it was a constant taken in slices
	collected []uint32 // by node: the epoch in which it was attached
	stack     []frame
}

// New lays out steps, which must be a topological order of all the steps of m.
func New(m *model.Model, steps []ir.NodeID) *Timeline {
	nodes, values := len(m.Graph.Nodes), len(m.Graph.Values)
	t := &Timeline{
		Model: m, Steps: steps, Position: slices.Repeat([]int32{-1}, nodes), LastUse: slices.Repeat([]int32{-1}, values),
		attachedBy: make([]ir.NodeID, values), collected: make([]uint32, nodes), fed: make([]uint32, values),
		outputRank: map[ir.ValueID]int{},
	}
	for v := range t.attachedBy {
		t.attachedBy[v] = m.Graph.Values[v].Producer
		if t.attachedBy[v] != ir.None && m.Roles[t.attachedBy[v]] != model.Attached {
			t.attachedBy[v] = ir.None
		}
	}
	for p, id := range steps {
		t.Position[id] = int32(p)
		for _, v := range m.Node(id).Reads {
			t.LastUse[m.Carrier(v)] = int32(p)
		}
	}
	for rank, v := range m.Graph.Outputs {
		t.outputRank[v] = rank + 1
		if m.Static[v] {
			t.StaticOutputs = append(t.StaticOutputs, v)
		}
	}
	t.findShared()
	return t
}

// Len is the number of steps, and so the position of the end.
func (t *Timeline) Len() int { return len(t.Steps) }

// Step is the node at a position.
func (t *Timeline) Step(p int) *ir.Node { return t.Model.Node(t.Steps[p]) }

// AttachedProducer is the attached node that makes v, or ir.None.
func (t *Timeline) AttachedProducer(v ir.ValueID) ir.NodeID { return t.attachedBy[v] }

func (t *Timeline) findShared() {
	const nobody, several = -1, -2
	m := t.Model
	t.shared = make([]bool, len(m.Roles))
	user := slices.Repeat([]int32{nobody}, len(m.Roles))
	use := func(v ir.ValueID, by int32) {
		switch id := t.attachedBy[v]; {
		case id == ir.None || user[id] == by:
		case user[id] == nobody:
			user[id] = by
		default:
			user[id] = several
		}
	}
	for _, v := range t.StaticOutputs {
		use(v, int32(t.Len()))
	}
	for id, n := range slices.Backward(m.Graph.Nodes) {
		by := t.Position[id]
		if m.Roles[id] == model.Attached {
			by = user[id]
			t.shared[id] = by == several
			t.hasShared = t.hasShared || t.shared[id] && !n.IsConstant()
		}
		if by != nobody {
			for _, v := range n.Reads {
				use(v, by)
			}
		}
	}
}

// Leaves reports whether a segment that ends at the position end returns v, which one of its steps makes.
func (t *Timeline) Leaves(v ir.ValueID, end int) bool {
	return int(t.LastUse[v]) >= end || t.Model.Value(v).IsOutput
}

// CountAcross gives, by cut, how many of the tensors that cross it are of some kind.
func (t *Timeline) CountAcross(counts func(ir.ValueID) bool) []int64 {
	return t.Across(func(v ir.ValueID) int64 {
		if counts(v) {
			return 1
		}
		return 0
	})
}

// Across sums weight over the results of steps that cross each cut, from 0 to Len.
func (t *Timeline) Across(weight func(ir.ValueID) int64) []int64 {
	sums := make([]int64, t.Len()+2)
	for p := range t.Steps {
		for _, v := range t.Step(p).Outputs {
			if v != ir.None && t.LastUse[v] >= 0 {
				w := weight(v)
				sums[p+1] += w
				sums[t.LastUse[v]+1] -= w
			}
		}
	}
	for p := 1; p < len(sums); p++ {
		sums[p] += sums[p-1]
	}
	return sums[:t.Len()+1]
}
