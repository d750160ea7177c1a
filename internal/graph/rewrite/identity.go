package rewrite

import (
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// RemoveIdentities bypasses Identity, Dropout outside training, and casts that change nothing. It returns how many.
func RemoveIdentities(e *Editor) (removed int) {
	g := e.model.Graph
	guessed := guessedTypes(e)
	for _, n := range g.All() {
		if n.Input(0) == ir.None || n.Output(0) == ir.None || e.model.IR.Callee(n) != nil {
			continue
		}
		source := ir.ValueID(ir.None)
		switch {
		case n.IsOp("Identity"), n.IsOp("Dropout") && e.dropsNothing(n):
			source = n.Input(0)
		case isCast(n):
			source = e.castSource(n, guessed)
		}
		if source != ir.None && e.bypass(n.Output(0), source) {
			removed++
		}
	}
	return removed
}

// bypass rewires a value to an equal one, unless that would take an Identity.
func (e *Editor) bypass(from, to ir.ValueID) bool {
	if !e.CanRewire(e.Name(from), e.Name(to)) {
		return false
	}
	e.Rewire(e.Name(from), e.Name(to))
	return true
}

func isCast(n *ir.Node) bool { return n != nil && (n.IsOp("Cast") || n.IsOp("CastLike")) }

func (e *Editor) dropsNothing(n *ir.Node) bool {
	if mask := n.Output(1); mask != ir.None && (len(e.model.Value(mask).Readers) > 0 || e.model.Value(mask).IsOutput) {
		return false
	}
	if e.model.Opset() < 7 {
		return n.Int("is_test", 0) != 0
	}
	if n.Input(2) == ir.None {
		return true
	}
	training, known := e.Ints(n.Input(2))
	return known && len(training) == 1 && training[0] == 0
}

// castSource is the value that a cast returns unchanged: its operand, or what that was widened from. It may be None.
func (e *Editor) castSource(n *ir.Node, guessed []bool) ir.ValueID {
	typeOf := func(v ir.ValueID) dtype.Type {
		if v == ir.None || guessed[v] {
			return dtype.Undefined
		}
		return e.model.Info(v).DType
	}
	to, through := typeOf(n.Output(0)), typeOf(n.Input(0))
	switch earlier := e.model.Graph.Producer(n.Input(0)); {
	case to == dtype.Undefined || to.IsFloat() && to.Bits() < 16: // a cast to these also clips infinities
	case to == through:
		return n.Input(0)
	case isCast(earlier) && typeOf(earlier.Input(0)) == to && holdsAll(through, to):
		return earlier.Input(0)
	}
	return ir.None
}

// holdsAll reports whether every value of the type narrow is one of wide too.
func holdsAll(wide, narrow dtype.Type) bool {
	switch {
	case narrow == dtype.Bool:
		return (wide.IsInteger() && wide.Bits() >= 8) || (wide.IsFloat() && wide.Bits() >= 16)
	case narrow.IsFloat():
		return wide.IsFloat() && wide.Bits() > narrow.Bits()
	}
	return narrow.IsInteger() && wide.IsInteger() && wide.Bits() > narrow.Bits() && (wide.IsSigned() || !narrow.IsSigned())
}

// guessedTypes marks the values whose element type rests on an operator that we do not know.
func guessedTypes(e *Editor) []bool {
	g := e.model.Graph
	guessed := make([]bool, len(g.Values))
	for _, n := range g.All() {
		doubt := !n.Operator.Known && e.model.IR.Callee(n) == nil
		for _, v := range n.Reads {
			doubt = doubt || guessed[v] && !n.IsOp("Cast") && !n.Is(op.ReadsShape|op.Logical)
		}
		for _, v := range n.Results() {
			guessed[v] = doubt
		}
	}
	return guessed
}
