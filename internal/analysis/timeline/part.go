package timeline

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// Span is the steps from From up to, but not including, To.
type Span struct {
	From, To int
	Tiling   *model.Tiling
	// Fed are constants that a tiled segment takes as sliced inputs; Exports are those that it makes for later ones.
	Fed, Exports []ir.ValueID
}

// SpanOf is the shortest span that holds the steps among some nodes. If there are none, it ends before it starts.
func (t *Timeline) SpanOf(nodes []ir.NodeID) Span {
	span := Span{From: t.Len()}
	for _, id := range nodes {
		if p := int(t.Position[id]); p >= 0 {
			span.From, span.To = min(span.From, p), max(span.To, p+1)
		}
	}
	return span
}

// Part is the sub-model of a span.
func (t *Timeline) Part(s Span) *model.Part {
	m := t.Model
	part := &model.Part{Tiling: s.Tiling, Inputs: slices.Clone(s.Fed), Outputs: slices.Clone(s.Exports)}
	t.epoch++
	for _, v := range s.Fed {
		t.fed[v] = t.epoch
	}
	add := func(id ir.NodeID) {
		part.Nodes = append(part.Nodes, id)
		for _, v := range m.Reads(id, s.Tiling) {
			if t.comesFromBefore(v, s.From) {
				part.Inputs = append(part.Inputs, v)
			}
		}
	}
	for _, id := range t.Steps[s.From:s.To] {
		t.attach(m.Reads(id, s.Tiling), s.Tiling, add, nil)
		add(id)
		for _, v := range m.Node(id).Outputs {
			if v != ir.None && t.Leaves(v, s.To) {
				part.Outputs = append(part.Outputs, v)
			}
		}
	}
	t.attach(s.Exports, s.Tiling, add, nil)
	if s.To == t.Len() {
		t.attach(t.StaticOutputs, s.Tiling, add, nil)
		part.Outputs = append(part.Outputs, t.StaticOutputs...)
	}
	// The model's own inputs and outputs keep their order, and its outputs come last.
	slices.Sort(part.Inputs)
	slices.SortFunc(part.Outputs, func(a, b ir.ValueID) int {
		return cmp.Or(cmp.Compare(t.outputRank[a], t.outputRank[b]), cmp.Compare(a, b))
	})
	part.Inputs = slices.Compact(part.Inputs)
	part.Outputs = slices.Compact(part.Outputs)
	return part
}

// comesFromBefore reports whether v is an input of the model, or the result of a step before a position.
func (t *Timeline) comesFromBefore(v ir.ValueID, position int) bool {
	if t.Model.Static[v] || t.attachedBy[v] != ir.None {
		return false
	}
	producer := t.Model.Value(v).Producer
	return producer == ir.None || int(t.Position[producer]) < position
}

// frame is an attached node, with those of its operands that attach has yet to look at.
type frame struct {
	node    ir.NodeID
	pending []ir.ValueID
}

// attach calls add, in running order, for the attached nodes behind values that this epoch has not yet collected.
// If takeWhole is set, it is offered each node first, and may deal with it and all that is behind it.
func (t *Timeline) attach(values []ir.ValueID, tiling *model.Tiling, add func(ir.NodeID), takeWhole func(ir.NodeID) bool) {
	t.stack = append(t.stack[:0], frame{ir.None, values})
	for len(t.stack) > 0 {
		top := &t.stack[len(t.stack)-1]
		if len(top.pending) == 0 {
			t.stack = t.stack[:len(t.stack)-1]
			if top.node != ir.None {
				add(top.node)
			}
			continue
		}
		v := top.pending[0]
		top.pending = top.pending[1:]
		if id := t.attachedBy[v]; id != ir.None && t.collected[id] != t.epoch && t.fed[v] != t.epoch {
			t.collected[id] = t.epoch
			if takeWhole == nil || !takeWhole(id) {
				t.stack = append(t.stack, frame{id, t.Model.Reads(id, tiling)})
			}
		}
	}
}
