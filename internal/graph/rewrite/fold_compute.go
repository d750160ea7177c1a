package rewrite

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/eval"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// computedResults folds a node of a standard operator, or returns nil.
func (f *folder) computedResults(n *ir.Node) []*constant {
	inputs := n.Inputs
	if n.IsOp("CastLike") { // only the type of its second operand matters
		inputs = inputs[:1]
	}
	varies := func(v ir.ValueID) bool { return v != ir.None && f.values[v] == nil && f.model.Value(v).Dense == nil }
	if slices.ContainsFunc(inputs, varies) || f.roundsUncertainly(n) {
		return nil
	}
	operands, ids := make([]*constant, len(inputs)), make([]string, len(inputs))
	for i, v := range inputs {
		if v != ir.None {
			operands[i] = f.constantOf(v)
			if operands[i].raw == nil && f.mayLeaveHalfRange(n) && f.file.IsAtHand(operands[i].tensor) {
				operands[i] = f.adopt(operands[i].tensor, true)
			}
			ids[i] = strconv.Itoa(operands[i].id)
		}
	}
	node := f.selfContained(n)
	if node == nil {
		return nil
	}
	key := nodeKey(node, ids)
	results, seen := f.byRecipe[key]
	if !seen {
		for _, t := range f.compute(n, node, operands) {
			results = append(results, f.adopt(t, operands[0].raw != nil))
		}
		f.byRecipe[key] = results
	}
	return results
}

func (f *folder) roundsUncertainly(n *ir.Node) bool {
	t := f.model.Info(n.Output(0)).DType
	return t.IsHalf() && f.sensitive[n.Output(0)] && !n.Is(op.MovesData|op.Cast) && !n.IsOp("ConstantOfShape")
}

// selfContained is n in a form that needs nothing but its constant operands, or nil.
func (f *folder) selfContained(n *ir.Node) *onnxpb.Node {
	node := &onnxpb.Node{OpType: &n.Op, Output: n.Proto.GetOutput()}
	if n.IsOp("CastLike") {
		node.OpType = new("Cast")
		node.Attribute = append(node.Attribute, Attr("to", int64(f.model.Info(n.Output(0)).DType)))
		return node
	}
	for _, a := range n.Proto.GetAttribute() {
		if a.T != nil {
			array, loaded := f.Load(a.T)
			if !loaded {
				return nil
			}
			a = Attr(a.GetName(), array.Tensor())
		}
		node.Attribute = append(node.Attribute, a)
	}
	return node
}

// compute makes the results of n: as views if it only selects from a weight, else now if that is cheap, else deferred.
func (f *folder) compute(n *ir.Node, node *onnxpb.Node, operands []*constant) []*onnxpb.Tensor {
	if operands[0].raw == nil && (n.Is(op.View) || f.file.IsCheapToView(operands[0].tensor)) {
		if views := f.views(n, operands); views != nil {
			return views
		}
	}
	if !f.canCompute(n, operands) || f.growth(n) > max(f.spareBytes, maxRepeated) {
		return nil
	}
	if !f.fitsHalf(n, node, operands) {
		return nil
	}
	hidden := slices.ContainsFunc(operands, isUnseen)
	if hidden && f.alwaysSucceeds(n) {
		return f.deferAll(n, node, operands)
	}
	arrays, err := evaluate(node, f.model.Opset(), operands)
	switch {
	case err != nil || !slices.EqualFunc(arrays, n.Outputs, f.isAsInferred):
		return nil
	case hidden || f.resultBytes(n) > min(maxEager, max(f.budget, 1<<10)):
		return f.deferAll(n, node, operands)
	}
	return lists.Map(arrays, (*shape.Array).Tensor)
}

// canCompute checks the operator, the types and the sizes.
func (f *folder) canCompute(n *ir.Node, operands []*constant) bool {
	for _, v := range slices.Concat(n.Inputs[:len(operands)], n.Outputs) {
		if v != ir.None && (f.model.Info(v).Bytes > MaxConstant || !shape.IsEvaluable(f.model.Info(v).DType)) {
			return false
		}
	}
	from, to := f.model.Info(n.Input(0)).DType, f.model.Info(n.Output(0)).DType
	if n.Is(op.Cast) && operands[0].raw == nil && from.IsFloat() && to.IsInteger() && to != dtype.Int32 && to != dtype.Int64 {
		return false // one element out of range would leave the result undefined, and only the write would find out
	}
	return eval.CanEvaluate(n.OpName(), from)
}

// alwaysSucceeds spares the commonest nodes on weights a trial.
func (f *folder) alwaysSucceeds(n *ir.Node) bool {
	return f.model.Info(n.Output(0)).DType.IsFloat() &&
		(n.Is(op.Cast) || n.Is(op.Elementwise) && len(n.Proto.GetAttribute()) == 0 && !n.IsOp("Mod"))
}

func isUnseen(c *constant) bool { return c != nil && c.raw == nil }

// decodeOperands has ones in place of the operands that folding does not look at.
func decodeOperands(operands []*constant) (arrays []*shape.Array, err error) {
	arrays = make([]*shape.Array, len(operands))
	for i, operand := range operands {
		switch {
		case operand == nil:
		case operand.raw == nil:
			arrays[i] = shape.Ones(dtype.Type(operand.tensor.GetDataType()), operand.tensor.GetDims())
		default:
			arrays[i], err = shape.DecodeArray(dtype.Type(operand.tensor.GetDataType()), operand.tensor.GetDims(), operand.raw)
		}
		if err != nil {
			return nil, err
		}
	}
	return arrays, nil
}

func evaluate(node *onnxpb.Node, opset int64, operands []*constant) ([]*shape.Array, error) {
	arrays, err := decodeOperands(operands)
	if err != nil {
		return nil, err
	}
	return eval.Evaluate(node, opset, arrays)
}

func (f *folder) isAsInferred(result *shape.Array, v ir.ValueID) bool {
	return result.DType == f.model.Info(v).DType && slices.Equal(result.Dims, f.model.Info(v).Dims)
}

// deferAll makes the results of a node tensors that are computed when they are written.
func (f *folder) deferAll(n *ir.Node, node *onnxpb.Node, operands []*constant) (results []*onnxpb.Tensor) {
	opset, shown := f.model.Opset(), n.String() // so that the tensors hold on to no model
	// The positions of the operands that are not omitted.
	given := lists.Filter(lists.Range(0, len(operands)), func(position int) bool { return operands[position] != nil })
	tensors := lists.Map(given, func(position int) *onnxpb.Tensor { return operands[position].tensor })
	for index, v := range n.Outputs {
		compute := func(raw [][]byte) ([]byte, error) {
			loaded := slices.Clone(operands)
			for i, position := range given {
				loaded[position] = &constant{tensor: tensors[i], raw: raw[i]}
			}
			arrays, err := evaluate(node, opset, loaded)
			if err != nil {
				return nil, fmt.Errorf("%s cannot be folded on the model's weights: %w; check that the model runs, or do not fold it",
					shown, err)
			}
			return arrays[index].Encode(), nil
		}
		results = append(results, f.file.Deferred(f.model.Info(v).DType, f.model.Info(v).Dims, tensors, compute))
	}
	return results
}
