package mask

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// flow knows where a mask's number may go.
type flow struct {
	e       *rewrite.Editor
	m       *model.Model
	whole   []bool // by value: all its elements are whole numbers, as those of 1 - attention_mask are
	escapes []bool // by value: something depends on how negative its huge elements are
	masks   []bool // by value: it reaches a Softmax
	turned  []bool // by value: a row along its last axis may not be one that the Softmax normalises
	ends    []bool // by node: its result is the same for any number that masks

	floor    float64
	contents map[ir.ValueID]contents // the answers so far of contentsOf
	scores   map[ir.ValueID]bool     // of holdsScores
	erased   map[ir.ValueID]bool     // of hasErasedScores
}

func traceFlow(e *rewrite.Editor, floor float64) *flow {
	m := e.Model()
	values := len(m.Graph.Values)
	f := &flow{
		e: e, m: m, ends: make([]bool, len(m.Graph.Nodes)),
		whole: make([]bool, values), masks: make([]bool, values), turned: make([]bool, values),
		floor: floor, contents: map[ir.ValueID]contents{}, scores: map[ir.ValueID]bool{}, erased: map[ir.ValueID]bool{},
	}
	f.markWhole()
	f.escapes = lists.Map(m.Graph.Values, func(v ir.Value) bool { return e.IsPinned(v.Name) })
	for id := range slices.Backward(m.Graph.Nodes) {
		f.passBack(ir.NodeID(id))
	}
	return f
}

// passBack tells the operands of a node what becomes of them.
func (f *flow) passBack(id ir.NodeID) {
	n := f.m.Node(id)
	f.ends[id] = n.IsOp("Softmax") || n.Is(op.ReadsShape) || f.testsForZero(n)
	switch {
	case n.IsOp("Softmax") && n.Input(0) != ir.None:
		f.masks[n.Input(0)] = f.holdsScores(n.Input(0))
		f.turned[n.Input(0)] = f.turned[n.Input(0)] || !f.keepsRows(n)
	case f.ends[id]:
	case len(n.Bodies) > 0:
		for _, v := range n.Reads {
			f.escapes[v] = true
		}
	default:
		for position, v := range n.Inputs {
			if v == ir.None {
				continue
			}
			carried := !anyOf(n.Outputs, f.escapes) && f.carries(n, position)
			f.escapes[v] = f.escapes[v] || !carried
			f.masks[v] = f.masks[v] || carried && anyOf(n.Outputs, f.masks)
			f.turned[v] = f.turned[v] || carried && (anyOf(n.Outputs, f.turned) || !f.keepsRows(n))
		}
	}
}

// keepsRows reports whether n works on the rows along its operand's last axis, or passes them on whole.
func (f *flow) keepsRows(n *ir.Node) bool {
	before := dims.Padded(f.m.Info(n.Input(0)).Dims, 1)
	last := len(before) - 1
	switch {
	case n.IsOp("Softmax"):
		return f.m.Opset() < 13 || dims.Axis(n.Int("axis", -1), len(before)) == last
	case n.IsOp("Transpose"):
		return slices.Index(attr.Perm(n, len(before)), int64(last)) == last
	}
	return !n.Is(op.Rearranges) || before[last] == dims.Last(dims.Padded(f.m.Info(n.Output(0)).Dims, 1))
}

func anyOf(values []ir.ValueID, marked []bool) bool {
	return slices.ContainsFunc(values, func(v ir.ValueID) bool { return v != ir.None && marked[v] })
}

// onlyMasks reports whether the results of n reach a Softmax, and nothing that could tell one huge number from another.
func (f *flow) onlyMasks(n *ir.Node) bool {
	return n.Output(0) != ir.None && anyOf(n.Outputs, f.masks) && !anyOf(n.Outputs, f.escapes)
}

// carries reports whether a masked element of an operand stays masked in the result, or is dropped.
func (f *flow) carries(n *ir.Node, position int) bool {
	switch {
	case n.Domain != "" || n.Output(0) == ir.None:
		return false
	case f.replacesScores(n, position):
		return position > 0 && f.fillsScores(n, position)
	case adds(n):
		return (!n.IsOp("Sub") || position == 0) && !slices.ContainsFunc(n.Inputs, f.hasErasedScores)
	case n.IsOp("Concat"):
		return true
	case n.IsOp("Where"):
		return position > 0
	case n.IsOp("Max"): // a clamp that keeps the sum of two masks finite
		return len(n.Inputs) == 2 && f.isHugeNumber(n.Input(1-position))
	case n.IsOp("Mul"):
		return len(n.Inputs) == 2 && n.Input(1-position) != ir.None && f.whole[n.Input(1-position)]
	case n.IsOp("Pad"), n.IsOp("ScatterND"), n.IsOp("ScatterElements"):
		reduction := n.Text("reduction", "")
		return (position == 0 || position == 2) && (reduction == "" || reduction == "none")
	case n.Is(op.Cast):
		to := f.m.Info(n.Output(0)).DType
		return position == 0 && to.IsFloat() && to.Bits() >= 16
	}
	return position == 0 && (n.Is(op.Rearranges) || n.IsOp("Trilu"))
}

func adds(n *ir.Node) bool { return n.IsOp("Add") || n.IsOp("Sum") || n.IsOp("Sub") }

// testsForZero reports whether n only asks which elements are 0, as exporters do to combine two masks.
func (f *flow) testsForZero(n *ir.Node) bool {
	if n.IsOp("Cast") && n.Output(0) != ir.None {
		return f.m.Info(n.Output(0)).DType == dtype.Bool
	}
	if !n.IsOp("Equal") {
		return false
	}
	number, ok := f.number(n.Input(1))
	return ok && number == 0
}

func (f *flow) isHugeNumber(v ir.ValueID) bool {
	number, ok := f.number(v)
	return ok && number <= Huge
}

// number reads a constant that has one element. The default of an input is none, since a caller may replace it.
func (f *flow) number(v ir.ValueID) (float64, bool) {
	if v == ir.None || !f.m.IsWeight(v) || f.m.Info(v).Bytes > 8 || f.m.Value(v).Listed && f.m.File.Model.GetIrVersion() > 3 {
		return 0, false
	}
	values, ok := f.e.Floats(v)
	if !ok || len(values) != 1 {
		return 0, false
	}
	return values[0], true
}

func (f *flow) markWhole() {
	for i := range f.m.Graph.Values {
		v := ir.ValueID(i)
		elementType := f.m.Info(v).DType
		f.whole[v] = elementType.IsInteger() || elementType == dtype.Bool
		if elementType.IsFloat() {
			number, ok := f.number(v)
			f.whole[v] = ok && (number == 0 || number == 1)
		}
	}
	for _, n := range f.m.Graph.All() {
		var operands []ir.ValueID
		switch {
		case n.Domain != "" || len(n.Inputs) == 0:
			continue
		case n.Is(op.Cast | op.Rearranges), n.IsOp("Trilu"):
			operands = n.Inputs[:1]
		case adds(n), n.IsOp("Mul"), n.IsOp("Concat"), n.IsOp("Where"):
			operands = n.Inputs
		default:
			continue
		}
		allWhole := !slices.ContainsFunc(operands, func(v ir.ValueID) bool { return v == ir.None || !f.whole[v] })
		for _, v := range n.Results() {
			f.whole[v] = f.whole[v] || allWhole
		}
	}
}
