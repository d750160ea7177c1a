package emit

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
)

// Infinities finds the tensors into which the graph itself may put an infinity or a NaN, as a mask does. A MatMul would
// spread that over the whole row.
type Infinities struct {
	e     *rewrite.Editor
	known map[ir.ValueID]bool
}

// FindInfinities starts a search in the editor's present model.
func FindInfinities(e *rewrite.Editor) Infinities { return Infinities{e, map[ir.ValueID]bool{}} }

// MayHold looks back from v as far as the layers that make it.
func (s Infinities) MayHold(v ir.ValueID) bool {
	m := s.e.Model()
	if v == ir.None || !m.Info(v).DType.IsFloat() {
		return false
	}
	holds, known := s.known[v]
	if known {
		return holds
	}
	source := s.e.Source(v)
	switch n := m.Graph.Producer(v); {
	case source != nil && m.File.IsAtHand(source):
		array, ok := s.e.Load(source)
		holds = ok && slices.ContainsFunc(array.Floats(), mayOverflow)
	case source != nil, n == nil, n.Is(op.Multiplies | op.Softmax | op.Norm), n.IsOp("Sin"), n.IsOp("Cos"):
	default:
		holds = n.IsOp("Log") || slices.ContainsFunc(n.Reads, s.MayHold)
	}
	s.known[v] = holds
	return holds
}

// mayOverflow also holds for a mask's huge number, which a sum or a cast makes infinite.
func mayOverflow(x float64) bool { return math.IsNaN(x) || math.Abs(x) >= 65504 }
