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
	return n.Operator.Work(sizedNode{m, n, tiling})
}

// PartMACs counts the multiply-adds of one run of a part.
func (m *Model) PartMACs(p *Part) (sum int64) {
	for _, id := range p.Nodes {
		sum = op.Plus(sum, m.MACs(id, p.Tiling))
	}
	return sum
}

// sizedNode shows a node to the table of operators.
type sizedNode struct {
	model  *Model
	node   *ir.Node
	tiling *Tiling
}

func (n sizedNode) In(position int) []int64  { return n.dims(n.node.Input(position)) }
func (n sizedNode) Out(position int) []int64 { return n.dims(n.node.Output(position)) }

func (n sizedNode) dims(v ir.ValueID) []int64 {
	switch {
	case v == ir.None:
		return nil
	case n.tiling == nil:
		return n.model.Info(v).Dims
	}
	return n.model.DimsIn(v, n.tiling)
}

func (n sizedNode) Int(attribute string, fallback int64) int64 {
	return n.node.Int(attribute, fallback)
}
func (n sizedNode) Text(attribute, fallback string) string { return n.node.Text(attribute, fallback) }
