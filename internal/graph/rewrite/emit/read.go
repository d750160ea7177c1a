package emit

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
)

// Ints reads a list that newer opsets give as an operand and older ones as an attribute. It is nil if the node has
// neither, and not ok if the operand is no constant.
func Ints(e *rewrite.Editor, n *ir.Node, position int, attribute string) (values []int64, ok bool) {
	if v := n.Input(position); v != ir.None {
		return e.Ints(v)
	}
	return n.Attribute(attribute).GetInts(), true
}

// Perm is the permutation of a Transpose node.
func Perm(n *ir.Node, rank int) []int64 {
	given := n.Attribute("perm").GetInts()
	perm := make([]int64, rank)
	for i := range perm {
		perm[i] = int64(rank - 1 - i)
		if len(given) == rank {
			perm[i] = int64(Axis(given[i], rank))
		}
	}
	return perm
}

// Range is the elements that a Slice takes along one axis.
type Range struct {
	Axis               int
	Start, Step, Count int64
}

// Ranges reads a Slice node whose shapes are known. Axes that it takes whole are left out.
func Ranges(e *rewrite.Editor, n *ir.Node) ([]Range, bool) {
	starts, hasStarts := Ints(e, n, 1, "starts")
	axes, hasAxes := Ints(e, n, 3, "axes")
	steps, hasSteps := Ints(e, n, 4, "steps")
	if !hasStarts || !hasAxes || !hasSteps {
		return nil, false
	}
	before := e.Model().Info(n.Input(0)).Dims
	after := e.Model().Info(n.Output(0)).Dims
	var ranges []Range
	for i, start := range starts {
		r := Range{Axis: i, Step: 1}
		if i < len(axes) {
			r.Axis = Axis(axes[i], len(before))
		}
		r.Count = after[r.Axis]
		if i < len(steps) && r.Count > 1 {
			r.Step = steps[i]
		}
		if start < 0 {
			start += before[r.Axis]
		}
		r.Start = min(max(start, 0), before[r.Axis]-1)
		if r.Step != 1 || r.Count != before[r.Axis] {
			ranges = append(ranges, r)
		}
	}
	return ranges, true
}

// IsElementwise reports whether n computes one result element by element, from operands that broadcast freely.
// That includes quantising with one scale.
func IsElementwise(m *model.Model, n *ir.Node) bool {
	switch {
	case len(n.Outputs) != 1, m.Opset() < 7: // before opset 7, attributes steer the broadcasting
		return false
	case n.IsOp("QuantizeLinear"), n.IsOp("DequantizeLinear"):
		return HasElements(m, n.Input(1)) && Count(m.Info(n.Input(1)).Dims) == 1 && n.Int("block_size", 0) == 0
	case n.IsOp("CastLike"):
		return false
	}
	return n.Is(op.Elementwise) && (n.Domain == "" || len(n.Inputs) == 1) // a fused operator wants its bias in one shape
}

// IsScalar reports whether dims is that of one number, which broadcasts to any tensor.
func IsScalar(dims []int64) bool { return len(dims) <= 1 && Count(dims) == 1 }

// Without lists the attributes of n but the named ones.
func Without(n *ir.Node, names ...string) []*onnxpb.Attribute {
	return slices.DeleteFunc(slices.Clone(n.Proto.GetAttribute()), func(a *onnxpb.Attribute) bool {
		return slices.Contains(names, a.GetName())
	})
}
