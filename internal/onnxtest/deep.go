package onnxtest

import "github.com/onnxcut/onnxcut/internal/format/dtype"

// Deep builds a residual network with about so many nodes, in blocks of five, and small weights.
func Deep(nodes int) *Builder {
	b := New(17)
	x := b.Input("x", dtype.Float32, 16, 8)
	for range nodes / 5 {
		hidden := b.Op("Relu", b.Op("Add", b.Op("MatMul", x, b.Weight(8, 4)), b.Weight(4)))
		x = b.Op("Add", x, b.Op("MatMul", hidden, b.Weight(4, 8)))
	}
	b.Output(x)
	return b
}
