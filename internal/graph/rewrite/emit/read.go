package emit

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
)

// Range is the elements that a Slice takes along one axis.
type Range struct {
	Axis               int
	Start, Step, Count int64
}

// Ranges reads a Slice node whose shapes are known. Axes that it takes whole are left out.
func Ranges(e *rewrite.Editor, n *ir.Node) ([]Range, bool) {
	shape := e.Model().Info(n.Input(0)).Dims
	all, err := attr.Slice(attr.With(n, e.Ints), shape)
	var ranges []Range
	for axis, r := range all {
		if r.Count == 1 {
			r.Step = 1
		}
		if r.Step != 1 || r.Count != shape[axis] {
			ranges = append(ranges, Range{axis, r.Start, r.Step, r.Count})
		}
	}
	return ranges, err == nil
}

// IsElementwise reports whether n computes one result element by element, from operands that broadcast freely.
// That includes quantising with one scale.
func IsElementwise(m *model.Model, n *ir.Node) bool {
	switch {
	case len(n.Outputs) != 1, m.Opset() < 7: // before opset 7, attributes steer the broadcasting
		return false
	case n.IsOp("QuantizeLinear"), n.IsOp("DequantizeLinear"):
		return HasElements(m, n.Input(1)) && dims.Count(m.Info(n.Input(1)).Dims) == 1 && n.Int("block_size", 0) == 0
	case n.IsOp("CastLike"):
		return false
	}
	return n.Is(op.Elementwise) && (n.Domain == "" || len(n.Inputs) == 1) // a fused operator wants its bias in one shape
}

// IsScalar reports whether shape is that of one number, which broadcasts to any tensor.
func IsScalar(shape []int64) bool { return len(shape) <= 1 && dims.Count(shape) == 1 }

// Without lists the attributes of n but the named ones.
func Without(n *ir.Node, names ...string) []*onnxpb.Attribute {
	return slices.DeleteFunc(slices.Clone(n.Proto.GetAttribute()), func(a *onnxpb.Attribute) bool {
		return slices.Contains(names, a.GetName())
	})
}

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
