package rewrite

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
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
		view, ok = onnxfile.Reshaped(weight, resultDims)
	case n.IsOp("Transpose"):
		view, ok = f.file.Transposed(weight, attr.Perm(n, len(resultDims)))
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
	axis := dims.Axis(n.Int("axis", 0), len(weight.GetDims()))
	var start int64
	for _, v := range n.Outputs {
		end := start + f.model.Info(v).Dims[axis]
		view, ok := f.file.Sliced(weight, axis, start, end)
		if !ok {
			return nil
		}
		views = append(views, view)
		start = end
	}
	return views
}

func (f *folder) sliceView(n *ir.Node, weight *onnxpb.Tensor) (*onnxpb.Tensor, bool) {
	ranges, ok := f.forwardRanges(n)
	for axis, r := range ranges {
		if ok && r.Count < weight.GetDims()[axis] {
			weight, ok = f.file.Sliced(weight, axis, r.Start, r.Start+r.Count)
		}
	}
	return weight, ok
}

// forwardRanges reads a Slice, and fails unless it takes neighbouring elements in their order.
func (e *Editor) forwardRanges(n *ir.Node) ([]attr.Range, bool) {
	ranges, err := attr.Slice(attr.With(n, e.Ints), e.model.Info(n.Input(0)).Dims)
	return ranges, err == nil && !slices.ContainsFunc(ranges, func(r attr.Range) bool { return r.Step != 1 })
}

// gatherView serves a run of neighbouring rows, such as the first positions of a long table.
func (f *folder) gatherView(n *ir.Node, weight *onnxpb.Tensor) (*onnxpb.Tensor, bool) {
	if n.Input(1) == ir.None || isUnseen(f.values[n.Input(1)]) {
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
	rows, ok := f.file.Sliced(weight, dims.Axis(n.Int("axis", 0), len(weight.GetDims())), first, first+int64(len(indices.Elements)))
	if !ok {
		return nil, false
	}
	return onnxfile.Reshaped(rows, f.model.Info(n.Output(0)).Dims)
}
