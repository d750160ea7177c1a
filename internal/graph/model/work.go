package model

import (
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// MACs counts the multiply-adds of a node, with those of its bodies or its function, in one run of a tiling or, if
// that is nil, on whole tensors. The count means something only where GapAt is nil. It stops at the largest int64, so
// add counts with op.Plus.
func (m *Model) MACs(id ir.NodeID, tiling *Tiling) int64 {
	n := m.Node(id)
	if n.Operator.Work == nil {
		return m.Shapes.Inner[id].MACs
	}
	dims := func(v ir.ValueID) []int64 {
		switch {
		case v == ir.None:
			return nil
		case tiling == nil:
			return m.Info(v).Dims
		}
		return m.DimsIn(v, tiling)
	}
	in := func(position int) []int64 { return dims(n.Input(position)) }
	out := func(position int) []int64 { return dims(n.Output(position)) }
	return n.Operator.Work(op.Use{In: in, Out: out, Int: n.Int, Text: n.Text})
}

// PartMACs counts the multiply-adds of one run of a part.
func (m *Model) PartMACs(p *Part) (sum int64) {
	for _, id := range p.Nodes {
		sum = op.Plus(sum, m.MACs(id, p.Tiling))
	}
	return sum
}
