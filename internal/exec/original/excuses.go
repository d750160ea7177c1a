package original

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/onnxio"
)

// A folder does not say which release wrote it, and a pass may have changed since. This file tells the differences
// that such a change can explain, which only running can then judge, from those that it cannot.

// excuses is what is known of the passes that a folder went through.
type excuses struct {
	plain       *model.Model // the original before them
	sameReports bool         // they say of their work now what they said in the plan
}

// excuses is nil if the passes did nothing, then or now.
func (o *Original) excuses() *excuses {
	reports := func(passes []onnxio.AppliedPass) (list []string) {
		for _, pass := range passes {
			if pass.Changed != "" {
				list = append(list, pass.Name+": "+pass.Changed)
			}
		}
		return list
	}
	then, now, settings := reports(o.folder.Plan().Passes), reports(o.Model.Passes()), reports(o.Plain.Passes())
	if len(then) == len(settings) && len(now) == len(settings) {
		return nil
	}
	return &excuses{plain: model.Of(o.Plain), sameReports: slices.Equal(then, now)}
}

// Rewritten reports whether a pass had a hand in the segments.
func (o *Original) Rewritten() bool { return o.excuses() != nil }

// explainsAny reports whether a pass is known to have changed.
func (e *excuses) explainsAny() bool { return e != nil && !e.sameReports }

// stored is the weight that the original's own file has under a name, or nil.
func (e *excuses) stored(name string) *onnxpb.Tensor {
	if e == nil {
		return nil
	}
	v, known := e.plain.Graph.Lookup(name)
	if !known {
		return nil
	}
	return e.plain.Graph.Stored(v)
}

// excuse notes a difference that is explained, and passes the answer on.
func (c *comparer) excuse(isExplained bool) bool {
	c.excused = c.excused || isExplained
	return isExplained
}

// passExplainsNode holds for a node that differs, unless the passes leave that node alone, seem to be as they were,
// and give it the same operands.
func (c *comparer) passExplainsNode(n *ir.Node) bool {
	if c.excuses == nil {
		return false
	}
	source, copied := c.counterpart(n)
	if source == nil || c.excuses.explainsAny() {
		return true
	}
	sorted := func(names []string) []string { return slices.Sorted(slices.Values(names)) }
	unrewritten := &comparer{ctx: c.ctx, original: c.excuses.plain, segment: c.original}
	return !slices.Equal(sorted(source.Proto.GetInput()), sorted(copied.GetInput())) || !unrewritten.sameNode(source)
}

// mostComputed is the size of the largest weight that a pass computes. Larger ones are only rearranged.
const mostComputed = 16 << 20

// passExplainsWeight holds for a weight that differs, unless it is one of the original's own, which no pass changes
// under its name, or looks damaged.
func (c *comparer) passExplainsWeight(v ir.ValueID) bool {
	name, stored := c.segment.IR.Graph.Values[v].Name, c.segment.IR.Graph.Stored(v)
	if c.excuses == nil || stored == nil {
		return false
	}
	if own := c.excuses.stored(name); own != nil {
		unrewritten := &comparer{ctx: c.ctx, original: c.excuses.plain, segment: c.segment}
		isSame := unrewritten.sameTensor(own, stored)
		c.fail(unrewritten.err)
		return c.confirm(isSame, stored)
	}
	source, _ := c.original.Graph.Lookup(name) // sameWeight has found it
	made := c.original.Graph.Stored(source)
	if made.GetDataType() != stored.GetDataType() || !slices.Equal(made.GetDims(), stored.GetDims()) {
		return true
	}
	if size, sized := dtype.Type(stored.GetDataType()).Bytes(stored.GetDims()); !sized || size > mostComputed {
		return c.excuses.explainsAny()
	}
	return !c.looksDamaged(made, stored)
}

// looksDamaged tells damage to a weight of many elements from other arithmetic. Damage changes a single element or, where
// the passes seem to be as they were, changes several values by more than rounding. A mask's new filler is one value.
func (c *comparer) looksDamaged(source, copied *onnxpb.Tensor) bool {
	const many, rounding = 16, 1.0 / 64
	want, errWant := tensor.Stored(c.original.File, source)
	got, errGot := tensor.Stored(c.segment.File, copied)
	if errWant != nil || errGot != nil || want.Len() < many {
		return false
	}
	differing, changedValues, magnitude := 0, map[float64]bool{}, want.Largest()
	for i := range want.Len() {
		if want.Bits(i) != got.Bits(i) {
			differing++
		}
		if math.Abs(want.At(i)-got.At(i)) > rounding*magnitude && len(changedValues) < 2 {
			changedValues[want.At(i)] = true
		}
	}
	return differing == 1 || c.excuses.sameReports && len(changedValues) > 1
}

// confirm counts a weight that was found in the original, and passes the answer on.
func (c *comparer) confirm(isSame bool, t *onnxpb.Tensor) bool {
	if isSame {
		c.confirmed += floatElements(t)
	}
	return isSame
}

// floatElements is 0 for what says little about which model it is from: integers, scalars and nil.
func floatElements(t *onnxpb.Tensor) int64 {
	count, _ := dtype.Elements(t.GetDims())
	if count < 2 || !dtype.Type(t.GetDataType()).IsFloat() {
		return 0
	}
	return count
}

func floatWeights(m *model.Model) (elements int64) {
	for v := range m.Graph.Values {
		elements += floatElements(m.Graph.Stored(ir.ValueID(v)))
	}
	return elements
}
