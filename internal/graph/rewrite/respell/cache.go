package respell

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// CacheJoin gives a decoder's layer its own copy of the Concat that extends a cache. The one that makes the model's
// output then serves nothing else, and can run on the host.
func CacheJoin(w Writer, n *ir.Node) bool {
	readers := w.Model.Value(n.Output(0)).Readers
	hasBodies := func(id ir.NodeID) bool { return len(w.Model.Node(id).Bodies) > 0 }
	if !extendsCache(w.Model, n) || len(readers) == 0 || slices.ContainsFunc(readers, hasBodies) {
		return false
	}
	copied := w.Repeat(n, n.Proto.GetInput())
	for _, id := range readers {
		for position, v := range w.Model.Node(id).Inputs {
			if v == n.Output(0) {
				w.Editor.Change(id).Input[position] = copied
			}
		}
	}
	return true
}

// IsSpareJoin reports whether n is a Concat that CacheJoin has left for the host.
func IsSpareJoin(m *model.Model, n *ir.Node) bool {
	isCopy := func(id ir.NodeID) bool {
		return m.Node(id) != n && m.Node(id).IsOp("Concat") && slices.Equal(m.Node(id).Inputs, n.Inputs)
	}
	return extendsCache(m, n) && len(m.Value(n.Output(0)).Readers) == 0 && slices.ContainsFunc(m.Value(n.Input(0)).Readers, isCopy)
}

// extendsCache reports whether n makes a model output by appending a computed tensor to a model input.
func extendsCache(m *model.Model, n *ir.Node) bool {
	if !n.IsOp("Concat") || len(n.Inputs) != 2 || slices.Contains(n.Inputs, ir.None) || n.Output(0) == ir.None {
		return false
	}
	return m.Value(n.Output(0)).IsOutput && m.Value(n.Input(0)).Origin == ir.Input && m.Value(n.Input(1)).Origin == ir.Computed
}
