package emit

import (
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// FollowMove rewrites a Reshape or Transpose of a remembered tensor, if it is the only reader and the two
// reorderings can be one. It reports whether it did.
func (w *Writer) FollowMove(id ir.NodeID) bool {
	n := w.Model.Node(id)
	v := n.Input(0)
	if !w.Remembers(v) || !n.Is(op.View) && !n.IsOp("Transpose") || !IsPlain(w.Model, n) {
		return false
	}
	x := w.Tensor(v)
	if value := w.Model.Value(v); x.InOrder() || value.IsOutput || len(value.Readers) > 1 {
		return false
	}
	moved := x
	if n.IsOp("Transpose") {
		var ok bool
		moved, ok = x.Transposed(attr.Perm(n, len(x.Dims)))
		if !ok || moved.Transposes() > x.Transposes() {
			return false
		}
	}
	w.At(id)
	w.Remember(n.Output(0), moved)
	w.Define(n.Output(0), moved)
	return true
}

// OnSources applies an elementwise node to the sources of its operands, before they are reshaped or reordered.
// That needs sources of at most MaxRank axes, and operands that are scalars or read alike.
func (w *Writer) OnSources(n *ir.Node) (Tensor, bool) {
	var first Tensor
	for _, v := range n.Inputs {
		if v == ir.None || IsScalar(w.Dims(v)) {
			continue
		}
		x := w.Tensor(v)
		if first.Dims == nil {
			first = x
		}
		if !x.ReadsLike(first) || dims.Count(x.Dims) != dims.Count(w.Dims(n.Output(0))) || len(x.source.shape) > MaxRank {
			return Tensor{}, false
		}
	}
	if len(first.source.shape) == 0 {
		return Tensor{}, false
	}
	inputs := make([]string, len(n.Inputs))
	for i, v := range n.Inputs {
		if v == ir.None || IsScalar(w.Dims(v)) {
			inputs[i] = w.NameOf(v)
		} else {
			inputs[i] = w.Name(w.Tensor(v).Source())
		}
	}
	return first.Over(w.Repeat(n, inputs)), true
}
