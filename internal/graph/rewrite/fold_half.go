package rewrite

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/eval"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
)

// A runtime may compute a run of float16 nodes in float32, so that a value between two of them can lie outside the range
// of float16. Such a value must not be stored.

// keepsRange has the arithmetic whose result fits float16 if its operands do.
var keepsRange = op.Rules[bool]{}.Add(op.Standard, map[string]bool{"Abs Neg Relu Min Max Clip Where Sqrt Tanh ConstantOfShape": true})

func (f *folder) mayLeaveHalfRange(n *ir.Node) bool {
	return f.model.Info(n.Output(0)).DType == dtype.Float16 && !n.Is(op.MovesData|op.Cast) && !keepsRange[n.OpName()]
}

// fitsHalf reports whether the first result of n is sure to neither overflow nor underflow. A cast may underflow, and that
// of a learned weight is not looked at.
func (f *folder) fitsHalf(n *ir.Node, node *onnxpb.Node, operands []*constant) bool {
	narrows := n.Is(op.Cast) && f.model.Info(n.Output(0)).DType == dtype.Float16 && !isUnseen(operands[0])
	if !narrows && !f.mayLeaveHalfRange(n) {
		return true
	}
	arrays, err := decodeOperands(operands)
	if err != nil {
		return false
	}
	if narrows {
		return !slices.ContainsFunc(arrays[0].Floats(), func(x float64) bool { return math.Abs(x) > 1 && isLost(x) })
	}
	if f.endsInMildScale(n, operands, arrays) {
		return true
	}
	if slices.ContainsFunc(operands, isUnseen) {
		return addsSmallNumber(n, operands, arrays)
	}
	for _, array := range arrays {
		if array != nil && array.DType == dtype.Float16 {
			array.DType = dtype.Float32
		}
	}
	results, err := eval.Evaluate(node, f.model.Opset(), arrays)
	return err == nil && !slices.ContainsFunc(results[0].Floats(), isLost)
}

func isLost(x float64) bool { return math.Abs(dtype.Float16.Round(x)-x) > math.Abs(x)/128 }

// addsSmallNumber accepts 1 + weight, which fits whatever the weight is: less than 16 is rounded off at the range's end.
func addsSmallNumber(n *ir.Node, operands []*constant, arrays []*shape.Array) bool {
	seen := slices.IndexFunc(operands, func(c *constant) bool { return c != nil && c.raw != nil })
	isLarge := func(x float64) bool { return math.Abs(x) >= 16 }
	return (n.IsOp("Add") || n.IsOp("Sub")) && seen >= 0 && !slices.ContainsFunc(arrays[seen].Floats(), isLarge)
}

// endsInMildScale accepts weight * 0.125. That only rounds the tiniest elements, if no more folding enlarges them again.
func (f *folder) endsInMildScale(n *ir.Node, operands []*constant, arrays []*shape.Array) bool {
	isConstant := func(reader ir.NodeID) bool { return f.model.Roles[reader] != model.Step }
	if slices.ContainsFunc(f.model.Value(n.Output(0)).Readers, isConstant) {
		return false
	}
	for i, array := range arrays {
		if array == nil || isUnseen(operands[i]) || dims.Count(array.Dims) != 1 {
			continue
		}
		size := math.Abs(array.Floats()[0])
		if n.IsOp("Mul") && 1.0/64 <= size && size <= 1 || n.IsOp("Div") && i == 1 && 1 <= size && size <= 64 {
			return true
		}
	}
	return false
}
