// Package mask replaces the huge negative number of an attention mask by one that a quantiser can hold.
//
// It changes a constant only where all that comes of it ends in a Softmax, along nodes that keep it a mask (flow.go).
// The tensors on the way change their values, and so their names. The Softmax's result keeps both, as long as each row
// has a score that is not masked, and no masked score is far above the highest of those.
package mask

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
)

// Huge is the highest number that counts as masking.
const Huge = -1e4

// use is one operand of a node that holds a huge number. The constant may have other uses, which stay.
type use struct {
	node     ir.NodeID
	position int // attributeValue for the number of a ConstantOfShape
	dims     []int64
	values   []float64
}

const attributeValue = -1

// Count is how many uses Run would change. It edits nothing.
func Count(e *rewrite.Editor, floor float64) int { return len(find(e, traceFlow(e), floor)) }

// Run raises the masks' numbers to floor, and returns how many uses it changed.
func Run(e *rewrite.Editor, floor float64) int {
	m := e.Model()
	flow := traceFlow(e)
	uses := find(e, flow, floor)
	changed := make([]bool, len(m.Graph.Nodes))
	for _, u := range uses {
		changed[u.node] = true
		u.raise(e, floor)
	}
	renamed := map[ir.ValueID]string{}
	for i := range m.Graph.Nodes {
		id := ir.NodeID(i)
		n := m.Node(id)
		for position, v := range n.Inputs {
			if name, ok := renamed[v]; ok {
				changed[id] = true
				e.Change(id).Input[position] = name
			}
		}
		for position, v := range n.Outputs {
			if changed[id] && v != ir.None && !flow.ends[id] {
				renamed[v] = e.Fresh(e.Name(v) + "_floored")
				e.Change(id).Output[position] = renamed[v]
			}
		}
	}
	return len(uses)
}

func (u use) raise(e *rewrite.Editor, floor float64) {
	values := make([]float64, len(u.values))
	for i, x := range u.values {
		values[i] = max(x, floor)
	}
	n := e.Model().Node(u.node)
	raised := rewrite.FloatTensor(e.Model().Info(n.Output(0)).DType, u.dims, values)
	if u.position == attributeValue {
		e.Change(u.node).Attribute = []*onnxpb.Attribute{rewrite.Attr("value", raised)}
		return
	}
	e.Change(u.node).Input[u.position] = e.AddWeight("mask_floor", raised)
}

func find(e *rewrite.Editor, f *flow, floor float64) []use {
	m := e.Model()
	var uses []use
	for i := range m.Graph.Nodes {
		id := ir.NodeID(i)
		n := m.Node(id)
		if !f.onlyMasks(n) || !m.Info(n.Output(0)).DType.IsFloat() || m.Info(n.Output(0)).DType.Bits() < 16 {
			continue
		}
		if n.IsOp("ConstantOfShape") && n.Attribute("value").GetT() != nil {
			if value, ok := e.Load(n.Attribute("value").GetT()); ok && isMask(value.Floats(), floor) {
				uses = append(uses, use{id, attributeValue, value.Dims, value.Floats()})
			}
		}
		for position, v := range n.Inputs {
			// What a Max compares with is a lower limit for the scores, and masks nothing.
			if v == ir.None || !m.IsWeight(v) || !m.Info(v).DType.IsFloat() || n.IsOp("Max") || !f.carries(n, position) {
				continue
			}
			values, ok := e.Floats(v)
			if !ok || !isMask(values, floor) {
				continue
			}
			if !adds(n) || !masksWholeRow(values, m.Info(v).Dims) {
				uses = append(uses, use{id, position, m.Info(v).Dims, values})
			}
		}
	}
	return uses
}

// isMask reports whether some values are huge, and all others small beside the floor. A bias that falls off steadily,
// as ALiBi's does, is no mask.
func isMask(values []float64, floor float64) bool {
	isHuge := func(x float64) bool { return x <= Huge && x < floor }
	inBetween := func(x float64) bool { return !isHuge(x) && !(math.Abs(x) <= -floor/4) }
	return slices.ContainsFunc(values, isHuge) && !slices.ContainsFunc(values, inBetween)
}

// masksWholeRow reports whether a constant leaves a Softmax no score to choose.
func masksWholeRow(values []float64, dims []int64) bool {
	width := 1
	if len(dims) > 0 {
		width = int(dims[len(dims)-1])
	}
	for row := range slices.Chunk(values, width) {
		if slices.Max(row) <= Huge {
			return true
		}
	}
	return false
}
