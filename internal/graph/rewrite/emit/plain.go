package emit

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// HasElements reports whether the shape of v is proved, and is not empty.
func HasElements(m *model.Model, v ir.ValueID) bool { return m.IsProved(v) && m.Info(v).Bytes > 0 }

// IsPlain reports whether a pass can rely on what it reads of n: an operator without bodies that has its operands, whose
// axis exists, and whose tensors all have proved shapes and elements.
// Shape inference lets through some nodes that no runtime would load.
func IsPlain(m *model.Model, n *ir.Node) bool {
	tensors := slices.Concat(n.Outputs, n.Inputs)
	if n.IsOp("Resize") && len(n.Inputs) > 0 { // older opsets omit its other operands by leaving them empty
		tensors = tensors[:len(n.Outputs)+1]
	}
	for _, v := range tensors {
		if v != ir.None && !HasElements(m, v) {
			return false
		}
	}
	if n.Output(0) == ir.None || len(n.Bodies) > 0 || m.IR.Callee(n) != nil || !hasOperands(n) {
		return false
	}
	if n.Attribute("axis") == nil || n.Is(op.View) || IsElementwise(m, n) { // these make no use of one, or count otherwise
		return true
	}
	return dims.HasAxis(n.Int("axis", 0), len(m.Info(n.Input(0)).Dims))
}

// operandCounts has the operators that take a fixed number of operands, more than one.
var operandCounts = op.Rules[int]{}.Add(op.Standard, map[string]int{
	"Add Sub Mul CumSum MatMul Gather GatherElements GatherND": 2,
	"ScatterElements ScatterND Where":                          3,
})

func hasOperands(n *ir.Node) bool {
	count, fixed := operandCounts[n.OpName()]
	if fixed || n.IsOp("Concat") || n.IsOp("Einsum") {
		return (!fixed || len(n.Inputs) == count) && len(n.Inputs) > 0 && !slices.Contains(n.Inputs, ir.None)
	}
	return n.Input(0) != ir.None && n.Input(n.Operator.Weight) != ir.None
}
