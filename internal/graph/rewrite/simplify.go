package rewrite

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// maxRounds bounds Simplify, each round of which builds the graph again. Real models settle in two or three.
const maxRounds = 8

// Simplify drops what no output needs, bypasses nodes that change nothing or repeat an earlier one, and shortens chains
// of Reshape and Transpose, until nothing is left to do.
func Simplify(e *Editor) error {
	for range maxRounds {
		before := e.model
		for _, simplify := range []func(){e.bypassNeedless, e.shortenChains} {
			simplify()
			if err := e.Commit(); err != nil {
				return err
			}
		}
		if e.model == before {
			break
		}
	}
	return nil
}

func (e *Editor) bypassNeedless() {
	g := e.model.Graph
	if e.hasUnused() {
		e.Sweep()
	}
	earlier := map[string]*ir.Node{}
	choices := map[ir.ValueID]int{} // so that a mask that all layers share is loaded once
	for id, n := range g.All() {
		if !n.Operator.Known || n.IsRandom() || len(n.Bodies) > 0 || e.model.IR.Callee(n) != nil {
			continue
		}
		if source := e.unchangedOperand(n, choices); source != ir.None && e.bypass(n.Output(0), source) {
			continue
		}
		if n.IsOp("Concat") {
			e.dropEmptyOperands(id)
		}
		// Compilers want each quantised operator to have its own pair of these.
		isQuantiser := n.Is(op.Quantize | op.Dequantize)
		returnsJoin := n.IsOp("Concat") && e.IsPinned(e.Name(n.Output(0))) // cache-join repeats it for the host
		if !isQuantiser && !returnsJoin {
			e.mergeRepeated(n, earlier)
		}
	}
}

func (e *Editor) hasUnused() bool {
	g := e.model.Graph
	isUsed := func(v ir.ValueID) bool { return v != ir.None && (g.Values[v].IsOutput || len(g.Values[v].Readers) > 0) }
	if slices.ContainsFunc(g.Nodes, func(n ir.Node) bool { return !slices.ContainsFunc(n.Outputs, isUsed) }) {
		return true
	}
	if len(e.model.File.Model.GetGraph().GetQuantizationAnnotation()) > 0 {
		return false // they may name weights that no node reads
	}
	for v := range g.Values {
		if g.Values[v].Origin == ir.Weight && !isUsed(ir.ValueID(v)) {
			return true
		}
	}
	return false
}

// unchangedOperand is the operand that n returns as it is, or None.
func (e *Editor) unchangedOperand(n *ir.Node, choices map[ir.ValueID]int) ir.ValueID {
	result, operand := n.Output(0), n.Input(0)
	if len(n.Outputs) != 1 || operand == ir.None || !e.model.IsProved(result) {
		return ir.None
	}
	switch {
	case n.Is(op.View), n.IsOp("Expand"), n.IsOp("Tile"), n.IsOp("Split"):
	case n.IsOp("Slice"):
		if _, forward := e.forwardRanges(n); !forward {
			return ir.None
		}
	case n.IsOp("Transpose") && slices.IsSorted(attr.Perm(n, len(e.model.Info(result).Dims))):
	case n.IsOp("Pad") && e.padsNothing(n):
	case n.IsOp("Concat") && len(e.filledOperands(n)) == 1:
		operand = e.filledOperands(n)[0]
	case n.IsOp("Where"):
		if _, seen := choices[operand]; !seen {
			choices[operand] = e.choiceOf(operand)
		}
		if choices[operand] == 0 {
			return ir.None
		}
		operand = n.Input(choices[operand])
	default:
		return ir.None
	}
	if !e.model.IsProved(operand) || !slices.Equal(e.model.Info(operand).Dims, e.model.Info(result).Dims) {
		return ir.None
	}
	return operand
}

func (e *Editor) padsNothing(n *ir.Node) bool {
	pads, known := attr.List(attr.With(n, e.Ints), "pads", 1)
	return known && len(pads) > 0 && !slices.ContainsFunc(pads, func(pad int64) bool { return pad != 0 })
}

// choiceOf is the position of the operand that a condition always selects, or 0.
func (e *Editor) choiceOf(v ir.ValueID) int {
	if t, stored := e.Stored(v); stored && !e.file.IsAtHand(t) {
		return 0
	}
	condition, known := e.Ints(v)
	switch {
	case known && !slices.Contains(condition, 0):
		return 1
	case known && !slices.Contains(condition, 1):
		return 2
	}
	return 0
}

// filledOperands leaves out the operands that have no elements.
func (e *Editor) filledOperands(n *ir.Node) []ir.ValueID {
	return slices.DeleteFunc(slices.Clone(n.Inputs), func(v ir.ValueID) bool {
		return e.model.IsProved(v) && slices.Contains(e.model.Info(v).Dims, 0)
	})
}

func (e *Editor) dropEmptyOperands(id ir.NodeID) {
	n := e.model.Node(id)
	filled := e.filledOperands(n)
	if len(filled) == 0 || len(filled) == len(n.Inputs) {
		return
	}
	e.Change(id).Input = lists.Map(filled, e.Name)
}

// mergeRepeated rewires the results of n to those of an equal earlier node, or else notes n among those.
func (e *Editor) mergeRepeated(n *ir.Node, earlier map[string]*ir.Node) {
	if slices.Contains(n.Outputs, ir.None) {
		return
	}
	key := nodeKey(n.Proto, lists.Map(n.Proto.GetInput(), e.Resolve))
	first, repeated := earlier[key]
	if !repeated {
		earlier[key] = n
		return
	}
	for i, v := range n.Outputs {
		if !e.CanRewire(e.Name(v), e.Name(first.Outputs[i])) {
			return
		}
	}
	for i, v := range n.Outputs {
		e.Rewire(e.Name(v), e.Name(first.Outputs[i]))
	}
}
