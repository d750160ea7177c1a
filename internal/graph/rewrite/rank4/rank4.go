// Package rank4 rewrites the nodes that touch tensors of more than four axes, so that they work on the same elements in
// shapes of at most four.
//
// Such nodes are taken in regions: all that high tensors connect. Within a region each high tensor is only remembered, as
// an emit.Tensor. A rule for each operator joins the neighbouring axes that the operator treats alike (axes.go).
package rank4

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Run lowers every region that gains by it, and returns how many nodes it rewrote. It leaves the nodes that keep marks,
// by ID; keep may be nil.
func Run(e *rewrite.Editor, keep []bool) (rewritten int) {
	w := emit.New(e)
	chosen := choose(e, keep)
	for i := range chosen {
		id := ir.NodeID(i)
		if !chosen[id] {
			w.FollowMove(id)
			continue
		}
		rewritten++
		n := w.Model.Node(id)
		w.At(id)
		if n.Is(op.ReadsShape) {
			values, _ := w.Model.Shapes.Ints(n.Output(0))
			e.DefineWeight(e.Name(n.Output(0)), rewrite.IntTensor(dtype.Int64, w.Dims(n.Output(0)), values))
			continue
		}
		for position, result := range ruleFor(w.Model, n).lower(call{w, n}) {
			if v := n.Output(position); v != ir.None {
				record(w, v, result, chosen)
			}
		}
	}
	w.Flush()
	return rewritten
}

// record remembers a result, and makes it under its old name if anything still reads that.
func record(w *emit.Writer, v ir.ValueID, result emit.Tensor, chosen []bool) {
	value := w.Model.Value(v)
	result = result.Reshape(w.Dims(v)...)
	needed := value.IsOutput || slices.ContainsFunc(value.Readers, func(id ir.NodeID) bool { return !chosen[id] })
	if sharesTranspose(w.Model, value, needed) {
		result = w.Ordered(result)
	}
	w.Remember(v, result)
	if needed {
		w.Define(v, result)
	}
}

// sharesTranspose reports whether several readers would each repeat a postponed Transpose. Readers that take a part
// of the tensor transpose only their part.
func sharesTranspose(m *model.Model, value *ir.Value, needed bool) bool {
	takesWhole := func(id ir.NodeID) bool { return !m.Node(id).IsOp("Slice") && !m.Node(id).IsOp("Gather") }
	if value.IsOutput {
		return len(value.Readers) > 0
	}
	return len(value.Readers) > 1 && (needed || slices.ContainsFunc(value.Readers, takesWhole))
}

// call is one node that a rule lowers.
type call struct {
	*emit.Writer
	node *ir.Node
}

func (c call) operand(position int) emit.Tensor { return c.Tensor(c.node.Input(position)) }

func (c call) operands() []emit.Tensor { return lists.Map(c.node.Inputs, c.Tensor) }

// resultDims is the shape of the first result.
func (c call) resultDims() []int64 { return c.Dims(c.node.Output(0)) }

// axis reads the attribute of that name, for the first operand.
func (c call) axis(fallback int64) int {
	return dims.Axis(c.node.Int("axis", fallback), len(c.operand(0).Dims))
}
