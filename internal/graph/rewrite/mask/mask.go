// Package mask replaces the huge negative number of an attention mask by one that a quantiser can hold.
//
// It changes a constant only where all that comes of it ends in a Softmax, along nodes that keep it a mask (flow.go).
// The tensors on the way change their values, and so their names. The Softmax's result keeps both, as long as each row
// has a score that is not masked, and no masked score is far above the highest of those.
package mask

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Huge is the highest number that counts as masking.
const Huge = -1e4

// Count is how many uses of huge numbers Run would change. It edits nothing.
func Count(e *rewrite.Editor, floor float64) (uses int) {
	f := traceFlow(e, floor)
	for _, n := range f.m.Graph.All() {
		uses += len(f.uses(n))
	}
	return uses
}

// Run raises the masks' numbers to floor, and returns how many uses it changed. A constant's other uses stay.
func Run(e *rewrite.Editor, floor float64) (count int) {
	f := traceFlow(e, floor)
	renamed := map[ir.ValueID]string{} // results whose values change
	raised := map[ir.ValueID]string{}  // constants
	for id, n := range f.m.Graph.All() {
		uses := f.uses(n)
		if len(uses) == 0 && !slices.ContainsFunc(n.Inputs, func(v ir.ValueID) bool { return renamed[v] != "" }) {
			continue
		}
		count += len(uses)
		changed := e.Change(id)
		for position, v := range n.Inputs {
			changed.Input[position] = cmp.Or(renamed[v], changed.Input[position])
		}
		for _, position := range uses {
			f.raise(id, position, raised)
		}
		for position, v := range n.Outputs {
			if v != ir.None && !f.ends[id] {
				renamed[v] = e.Fresh(e.Name(v) + "_floored")
				changed.Output[position] = renamed[v]
			}
		}
	}
	return count
}

// inAttribute is the position of the number of a ConstantOfShape.
const inAttribute = -1

// uses lists the positions of the operands of n that are masks to raise.
func (f *flow) uses(n *ir.Node) (positions []int) {
	// What a Max compares with is a lower limit for the scores, and masks nothing.
	if !f.onlyMasks(n) || !f.m.Info(n.Output(0)).DType.IsFloat() || f.m.Info(n.Output(0)).DType.Bits() < 16 || n.IsOp("Max") {
		return nil
	}
	if n.IsOp("ConstantOfShape") && f.contentsOf(n.Output(0)).isMask {
		return []int{inAttribute}
	}
	for position, v := range n.Inputs {
		if v == ir.None || !f.m.IsWeight(v) || !f.m.Info(v).DType.IsFloat() || !f.carries(n, position) {
			continue
		}
		if f.contentsOf(v).isMask && !f.mayCloseRow(n, position) {
			positions = append(positions, position)
		}
	}
	return positions
}

func (f *flow) raise(id ir.NodeID, position int, raised map[ir.ValueID]string) {
	n, changed := f.m.Node(id), f.e.Change(id)
	if position == inAttribute {
		changed.Attribute = []*onnxpb.Attribute{rewrite.Attr("value", f.floored(n.Output(0)))}
		return
	}
	v := n.Input(position)
	if raised[v] == "" {
		raised[v] = f.e.AddWeight("mask_floor", f.floored(v))
	}
	changed.Input[position] = raised[v]
	if f.fillsScores(n, position) {
		scores := changed.Input[3-position] // the Where's other branch
		changed.Input[position] = f.e.At(id).Op("Add", []string{scores, raised[v]})
	}
}

// floored is a constant with nothing below the floor.
func (f *flow) floored(v ir.ValueID) *onnxpb.Tensor {
	array, ok := f.e.Load(f.e.Source(v))
	if !ok {
		f.e.Fail(fmt.Errorf("the mask %s can no longer be read; try again", text.Quote(f.e.Name(v))))
		return &onnxpb.Tensor{}
	}
	values := array.Floats()
	for i, x := range values {
		values[i] = max(x, f.floor)
	}
	return rewrite.FloatTensor(array.DType, array.Dims, values)
}
