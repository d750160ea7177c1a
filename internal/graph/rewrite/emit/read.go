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
