package emit

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
)

// HugeValues makes a test of whether a tensor may hold a NaN, or a number as large as limit. It looks back as far as the
// layers that make the tensor, for such a constant or for a risky maker. That of a model's input is nil.
func HugeValues(e *rewrite.Editor, limit float64, isRisky func(maker *ir.Node) bool) (mayBeHuge func(ir.ValueID) bool) {
	m, known := e.Model(), map[ir.ValueID]bool{}
	return func(v ir.ValueID) bool {
		if holds, isKnown := known[v]; isKnown || v == ir.None || !m.Info(v).DType.IsFloat() {
			return holds
		}
		switch n, source := m.Graph.Producer(v), e.Source(v); {
		case source != nil && m.File.IsAtHand(source):
			array, ok := e.Load(source)
			known[v] = ok && slices.ContainsFunc(array.Floats(), func(x float64) bool { return math.IsNaN(x) || math.Abs(x) >= limit })
		case source != nil: // learned weights
		case isRisky(n):
			known[v] = true
		case n != nil && !n.Is(op.Multiplies|op.Softmax|op.Norm) && !n.IsOp("Sin") && !n.IsOp("Cos"):
			known[v] = slices.ContainsFunc(n.Reads, mayBeHuge)
		}
		return known[v]
	}
}
