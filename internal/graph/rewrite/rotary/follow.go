package rotary

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// maxGrowth bounds a formula, as a multiple of the root's width.
const maxGrowth = 4

// tracer finds the formulas of the tensors that come from one root. It looks at one row, whatever their number.
type tracer struct {
	e        *rewrite.Editor
	m        *model.Model
	root     ir.ValueID
	leading  []int64 // the root's axes but the last
	width    int64
	formulas map[ir.ValueID]formula
}

func (t *tracer) shape(v ir.ValueID) []int64 { return t.m.Info(v).Dims }

// rowAxes is how many leading axes of v number the root's rows. The others lie within a row.
func (t *tracer) rowAxes(v ir.ValueID) (int, bool) {
	shape := t.shape(v)
	for axes := range len(shape) + 1 {
		if dims.Count(shape[:axes]) == dims.Count(t.leading) {
			return axes, dims.Count(shape[axes:]) <= maxGrowth*t.width
		}
	}
	return 0, false
}

// isWholeRow reports whether v holds a row as the root does: in its last axis, or in pairs.
func (t *tracer) isWholeRow(v ir.ValueID) bool {
	last, readsPairs := dims.Last(dims.Padded(t.shape(v), 1)), dims.Last(t.shape(t.root)) != t.width
	return int64(len(t.formulas[v])) == t.width && (last == t.width || last == 2 && readsPairs)
}

// follow works out the formulas of n's results, and returns those results. It returns none if n does anything else than
// move, negate, scale and add within rows.
func (t *tracer) follow(n *ir.Node) []ir.ValueID {
	if !emit.IsPlain(t.m, n) || slices.Contains(n.Outputs, ir.None) {
		return nil
	}
	rowAxes, ok := t.rowAxes(n.Output(0))
	if !ok {
		return nil
	}
	for i, v := range n.Outputs {
		t.formulas[v] = t.formulaOf(n, rowAxes, i)
		if t.formulas[v] == nil {
			return nil
		}
	}
	return n.Outputs
}

func (t *tracer) formulaOf(n *ir.Node, rowAxes, result int) formula {
	switch {
	case n.IsOp("Mul"):
		return t.multiply(n, rowAxes)
	case n.IsOp("Add"), n.IsOp("Sub"):
		return t.add(n, rowAxes)
	case !t.canMove(n):
		return nil
	case n.Is(op.View), n.Is(op.Cast) && t.m.Info(n.Output(0)).DType == t.m.Info(t.root).DType:
		return t.formulas[n.Input(0)]
	case n.IsOp("Neg"):
		return t.formulas[n.Input(0)].negated()
	}
	return t.move(n, rowAxes, result)
}

// canMove reports whether the first operand has a formula. It is false if the operand still has the root's elements in
// their places, as after a normalisation's scale, because the search should then start from the operand.
func (t *tracer) canMove(n *ir.Node) bool {
	v := n.Input(0)
	f := t.formulas[v]
	return f != nil && (v == t.root || n.Is(op.Cast) || !t.isWholeRow(v) || !f.keepsPlaces())
}

// broadcast gives the formula of an operand at the shape of a result. It fails if the operand's rows are repeated.
func (t *tracer) broadcast(v, result ir.ValueID, rowAxes int) formula {
	to := t.shape(result)
	from := dims.Padded(t.shape(v), len(to))
	if t.formulas[v] == nil || !slices.Equal(from[:rowAxes], to[:rowAxes]) {
		return nil
	}
	return strided.Pick(t.formulas[v], strided.Dense(from[rowAxes:]).Broadcast(to[rowAxes:]))
}

func (t *tracer) add(n *ir.Node, rowAxes int) formula {
	sum := t.broadcast(n.Input(0), n.Output(0), rowAxes)
	other := t.broadcast(n.Input(1), n.Output(0), rowAxes)
	if sum == nil || other == nil {
		return nil
	}
	if n.IsOp("Sub") {
		other = other.negated()
	}
	for i := range sum {
		if sum[i].count > 1 || other[i].count > 1 {
			return nil
		}
		sum[i].terms[1] = other[i].terms[0]
		sum[i].count = 2
	}
	return sum
}

func (t *tracer) multiply(n *ir.Node, rowAxes int) formula {
	x, factor := n.Input(0), n.Input(1)
	if t.formulas[x] == nil {
		x, factor = factor, x
	}
	scaled := t.broadcast(x, n.Output(0), rowAxes)
	if scaled == nil || t.formulas[factor] != nil {
		return nil
	}
	to := t.shape(n.Output(0))
	from := dims.Padded(t.shape(factor), len(to))
	leading, ok := t.againstRoot(from[:rowAxes], to[:rowAxes])
	if !ok {
		return nil
	}
	factors := &table{value: factor, shape: append(leading, dims.Count(from[rowAxes:]))}
	columns := strided.Dense(from[rowAxes:]).Broadcast(to[rowAxes:])
	for i, at := range strided.Positions(columns.Dims) {
		only := &scaled[i].terms[0]
		if scaled[i].count > 1 || only.table != nil {
			return nil
		}
		only.table = factors
		only.column = int32(columns.At(at))
	}
	return scaled
}

// againstRoot carries a table's leading axes from a tensor's row axes over to the root's. It fails if the two number
// their rows by other axes.
func (t *tracer) againstRoot(tableDims, rowDims []int64) ([]int64, bool) {
	leading := dims.Padded(nil, len(t.leading))
	next := 0
	for axis, length := range t.leading {
		if length == 1 {
			continue
		}
		for rowDims[next] == 1 {
			next++
		}
		if rowDims[next] != length {
			return nil, false
		}
		leading[axis] = tableDims[next]
		next++
	}
	return leading, true
}
