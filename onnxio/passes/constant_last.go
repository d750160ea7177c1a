package passes

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

// ConstantLast turns constant*x into x*constant, which is the same to the last bit. Qualcomm's compiler fails on an
// RMSNorm that multiplies by a Reciprocal and then has its scale first, as torch.export writes it.
func ConstantLast() onnxio.Pass {
	return onnxio.Pass{
		Name:        "constant-last",
		Description: "Make the constant operand of a Mul its second",
		Run: builtin(func(e *rewrite.Editor) error {
			products := constantFirstProducts(e.Model())
			for _, id := range products {
				slices.Reverse(e.Change(id).Input)
			}
			e.Describe("put the constant last in %s", text.Count(len(products), "Mul node"))
			return nil
		}),
		Preview: func(public *onnxio.Model) string {
			m := model.Of(public)
			norms := slices.DeleteFunc(constantFirstProducts(m), func(id ir.NodeID) bool { return !scalesByReciprocal(m, m.Node(id)) })
			return around("put the scale last in ", count(len(norms), "RMSNorm"), "")
		},
	}
}

func constantFirstProducts(m *model.Model) []ir.NodeID {
	var products []ir.NodeID
	for id := range m.Graph.Nodes {
		n := &m.Graph.Nodes[id]
		if !n.IsOp("Mul") || len(n.Inputs) != 2 || slices.Contains(n.Inputs, ir.None) {
			continue
		}
		if m.Static[n.Inputs[0]] && !m.Static[n.Inputs[1]] {
			products = append(products, ir.NodeID(id))
		}
	}
	return products
}

// scalesByReciprocal reports whether a Mul's second operand is itself a product with a Reciprocal.
func scalesByReciprocal(m *model.Model, n *ir.Node) bool {
	isMadeBy := func(v ir.ValueID, operator string) bool {
		return v != ir.None && m.Graph.Producer(v) != nil && m.Graph.Producer(v).IsOp(operator)
	}
	return isMadeBy(n.Inputs[1], "Mul") &&
		slices.ContainsFunc(m.Graph.Producer(n.Inputs[1]).Inputs, func(v ir.ValueID) bool { return isMadeBy(v, "Reciprocal") })
}
