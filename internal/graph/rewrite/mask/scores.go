package mask

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// A huge number masks whatever the scores are. The floor masks only if it is added to a score: one that takes a score's
// place would win over open scores that lie below it.

// contents is what is kept of a constant, so that its readers need not load it again.
type contents struct {
	isMask                  bool // some values are huge, and all others small beside the floor. A steady slope, as ALiBi's, is no mask
	isBare                  bool // it is a mask, or holds only small whole numbers
	allHuge                 bool
	hasHugeRow              bool // along the last axis
	hasFalseRow, hasTrueRow bool // likewise, for a condition
}

func describe(values []float64, lengths []int64, floor float64) contents {
	if len(values) == 0 {
		return contents{isBare: true}
	}
	isHuge := func(x float64) bool { return x <= Huge && x < floor }
	fits := !slices.ContainsFunc(values, func(x float64) bool { return !isHuge(x) && !(math.Abs(x) <= -floor/4) })
	c := contents{isMask: fits && slices.ContainsFunc(values, isHuge), allHuge: isHuge(slices.Max(values))}
	c.isBare = c.isMask || fits && !slices.ContainsFunc(values, func(x float64) bool { return x != math.Trunc(x) })
	for row := range slices.Chunk(values, int(dims.Last(dims.Padded(lengths, 1)))) {
		c.hasHugeRow = c.hasHugeRow || slices.Max(row) <= Huge
		c.hasFalseRow = c.hasFalseRow || slices.Max(row) == 0
		c.hasTrueRow = c.hasTrueRow || slices.Min(row) == 1
	}
	return c
}

// contentsOf describes a weight, or the result of a ConstantOfShape. It is the zero value for any other tensor.
func (f *flow) contentsOf(v ir.ValueID) contents {
	c, known := f.contents[v]
	if !known {
		if array, ok := f.e.Load(f.e.Source(v)); ok {
			c = describe(array.Floats(), array.Dims, f.floor)
		}
		f.contents[v] = c
	}
	return c
}

// mayCloseRow reports whether the constants of n may mask every score of a row. A huge number makes such a row's
// weights even, and the floor would not.
func (f *flow) mayCloseRow(n *ir.Node, position int) bool {
	c, turned := f.contentsOf(n.Input(position)), f.turned[n.Output(0)]
	switch {
	case adds(n) || !c.allHuge:
		return turned || c.hasHugeRow
	case n.IsOp("Where") && n.Input(0) != ir.None && f.m.IsWeight(n.Input(0)):
		condition := f.contentsOf(n.Input(0))
		return turned || position == 1 && condition.hasTrueRow || position == 2 && condition.hasFalseRow
	}
	return false
}

// holdsScores is false for a bare mask: a tensor that is made only of huge numbers and whole ones.
func (f *flow) holdsScores(v ir.ValueID) bool {
	if v == ir.None || f.whole[v] {
		return false
	}
	holds, known := f.scores[v]
	if known {
		return holds
	}
	switch n := f.m.Graph.Producer(v); {
	case n == nil, n.IsConstant(), n.IsOp("ConstantOfShape"):
		holds = !f.contentsOf(v).isBare
	case n.Is(op.Cast):
		holds = f.holdsScores(n.Input(0))
	case n.Is(op.MovesData), adds(n), overwrites(n), n.IsOp("Mul"), n.IsOp("Max"), n.IsOp("Trilu"):
		holds = slices.ContainsFunc(n.Inputs, f.holdsScores)
	default:
		holds = true
	}
	f.scores[v] = holds
	return holds
}

// overwrites reports whether each element of the result of n comes from one of several operands.
func overwrites(n *ir.Node) bool {
	return n.IsOp("Where") || n.IsOp("Concat") || n.IsOp("Pad") || n.IsOp("ScatterND") || n.IsOp("ScatterElements")
}

// replacesScores reports whether n puts a bare mask where scores would be.
func (f *flow) replacesScores(n *ir.Node, position int) bool {
	return overwrites(n) && slices.ContainsFunc(n.Inputs, f.holdsScores) && !f.holdsScores(n.Input(position))
}

// fillsScores reports whether n is a Where that replaces scores by a huge constant. Run has it add the floor instead.
func (f *flow) fillsScores(n *ir.Node, position int) bool {
	v := n.Input(position)
	return n.IsOp("Where") && len(n.Inputs) == 3 && f.replacesScores(n, position) && f.m.IsWeight(v) && f.contentsOf(v).allHuge
}

// hasErasedScores reports whether some scores of v were set to 0, as in scores*open + (1-open)*huge.
func (f *flow) hasErasedScores(v ir.ValueID) bool {
	n := f.m.Graph.Producer(v)
	erased, known := f.erased[v]
	if known || n == nil || !n.Is(op.MovesData|op.Elementwise) && !overwrites(n) && !n.IsOp("Trilu") || !f.holdsScores(v) {
		return erased
	}
	erased = n.IsOp("Trilu") || n.IsOp("Pad")
	for position, operand := range n.Inputs {
		if operand == ir.None || !f.m.Info(operand).DType.IsFloat() {
			continue
		}
		selects := n.IsOp("Mul") && dims.Count(f.m.Info(operand).Dims) != 1 && !f.holdsScores(operand)
		erased = erased || selects || f.replacesScores(n, position) && !f.fillsScores(n, position) || f.hasErasedScores(operand)
	}
	f.erased[v] = erased
	return erased
}
