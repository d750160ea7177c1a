package rewrite

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// views gives the results of a node that only reshapes, transposes or slices a weight of any size. Else it is nil.
func (f *folder) views(n *ir.Node, operands []*constant) []*onnxpb.Tensor {
	weight, resultDims := operands[0].tensor, f.model.Info(n.Output(0)).Dims
	var view *onnxpb.Tensor
	var ok bool
	switch {
	case n.IsOp("Split"):
		return f.splitViews(n, weight)
	case len(n.Outputs) != 1:
	case n.Is(op.View), n.Is(op.Cast) && f.model.Info(n.Input(0)).DType == f.model.Info(n.Output(0)).DType:
		view, ok = f.Reshaped(weight, resultDims)
	case n.IsOp("Transpose"):
		view, ok = f.Transposed(weight, Permutation(n, len(resultDims)))
	case n.IsOp("Slice"):
		view, ok = f.sliceView(n, weight)
	case n.IsOp("Gather"):
		view, ok = f.gatherView(n, weight)
	}
	if !ok {
		return nil
	}
	return []*onnxpb.Tensor{view}
}

func (f *folder) splitViews(n *ir.Node, weight *onnxpb.Tensor) (views []*onnxpb.Tensor) {
	axis := ir.FromFront(n.Int("axis", 0), len(weight.GetDims()))
	var start int64
	for _, v := range n.Outputs {
		end := start + f.model.Info(v).Dims[axis]
		view, ok := f.Sliced(weight, axis, start, end)
		if !ok {
			return nil
		}
		views = append(views, view)
		start = end
	}
	return views
}

func (f *folder) sliceView(n *ir.Node, weight *onnxpb.Tensor) (*onnxpb.Tensor, bool) {
	starts, known := f.list(n, "starts", 1)
	axes, axesKnown := f.list(n, "axes", 3)
	if !known || !axesKnown || !f.stepsByOne(n) {
		return nil, false
	}
	for i, start := range starts {
		axis := i
		if len(axes) == len(starts) {
			axis = ir.FromFront(axes[i], len(weight.GetDims()))
		}
		length := weight.GetDims()[axis]
		if start < 0 {
			start += length
		}
		start = min(max(start, 0), length)
		var ok bool
		if weight, ok = f.Sliced(weight, axis, start, start+f.model.Info(n.Output(0)).Dims[axis]); !ok {
			return nil, false
		}
	}
	return weight, true
}

// gatherView serves a run of neighbouring rows, such as the first positions of a long table.
func (f *folder) gatherView(n *ir.Node, weight *onnxpb.Tensor) (*onnxpb.Tensor, bool) {
	if n.Input(1) == ir.None || f.values[n.Input(1)].raw == nil {
		return nil, false
	}
	indices, ok := f.Load(f.values[n.Input(1)].tensor)
	if !ok || len(indices.Elements) == 0 {
		return nil, false
	}
	first := indices.Elements[0]
	for i, index := range indices.Elements {
		if index != first+int64(i) {
			return nil, false
		}
	}
	rows, ok := f.Sliced(weight, ir.FromFront(n.Int("axis", 0), len(weight.GetDims())), first, first+int64(len(indices.Elements)))
	if !ok {
		return nil, false
	}
	return f.Reshaped(rows, f.model.Info(n.Output(0)).Dims)
}

// list reads integers that old opsets give as an attribute and newer ones as an operand. Absent ones are known.
func (e *Editor) list(n *ir.Node, attribute string, operand int) (values []int64, known bool) {
	if n.Input(operand) != ir.None {
		return e.Ints(n.Input(operand))
	}
	return n.Attribute(attribute).GetInts(), true
}

// stepsByOne reports whether a Slice is sure to take neighbouring elements, in their order.
func (e *Editor) stepsByOne(n *ir.Node) bool {
	steps, known := e.list(n, "steps", 4)
	return known && !slices.ContainsFunc(steps, func(step int64) bool { return step != 1 })
}
