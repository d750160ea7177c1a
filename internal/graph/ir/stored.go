package ir

import "github.com/onnxcut/onnxcut/internal/format/onnxpb"

// Stored is the initializer of v, or the tensor in the Constant node that makes it. It is nil for any other value.
func (g *Graph) Stored(v ValueID) *onnxpb.Tensor {
	if v == None {
		return nil
	}
	if n := g.Producer(v); n != nil && n.IsConstant() {
		return n.Attribute("value").GetT()
	}
	return g.Values[v].Dense
}
