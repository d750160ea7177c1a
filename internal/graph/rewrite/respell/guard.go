package respell

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// deepestMask is how many nodes are followed back from a Softmax, to learn how large its operand can be.
const deepestMask = 8

// NaNGuard removes the IsNaN from Where(IsNaN(softmax), 0, softmax), which gives zeros for a row that is all minus infinity.
// If there can be such rows, they are found in the mask instead, once for all layers. It takes the scores for finite.
func NaNGuard(w Writer, n *ir.Node) bool {
	if !n.IsOp("Where") || !emit.IsPlain(w.Model, n) {
		return false
	}
	weights := n.Input(2)
	test, softmax := w.maker(n.Input(0)), w.maker(w.uncast(weights))
	if !test.IsOp("IsNaN") || !softmax.IsOp("Softmax") || w.uncast(test.Input(0)) != softmax.Output(0) {
		return false
	}
	logits, t := softmax.Input(0), w.typeOf(softmax.Output(0))
	axes, err := attr.SoftmaxAxes(softmax, w.Model.Opset(), len(w.Dims(logits)))
	if err != nil || !w.isFloat(logits) || w.peak(n.Input(1), deepestMask) != 0 || !slices.Equal(w.Dims(logits), w.Dims(n.Output(0))) {
		return false
	}
	scores, mask := w.scoresAndMask(logits)
	if w.isFinite(logits) || w.opensEveryRow(mask, axes, len(w.Dims(logits))) {
		w.Define(n.Output(0), w.Tensor(weights))
		return true
	}
	if w.isFinite(mask) { // only its sum with the scores can overflow, as in float16
		scores, mask = ir.None, logits
	}
	isOpen := w.openRows(mask, axes, len(w.Dims(logits)))
	safe, factor := w.each("Where", isOpen, w.Tensor(mask), w.scalar(t, 0)), w.cast(isOpen, dtype.Bool, t)
	safe = w.plus(safe, scores)
	result := w.each("Mul", emit.Named(w.Repeat(softmax, w.Names(safe)), safe.Dims), factor)
	w.Define(n.Output(0), w.cast(result, t, w.typeOf(weights)))
	return true
}

// openRows tells for each row of a mask whether it has anything but minus infinity.
func (w Writer) openRows(mask ir.ValueID, axes []int, rank int) emit.Tensor {
	t, n := w.typeOf(mask), w.maker(mask)
	anyAbove := func(x emit.Tensor, limit float64) emit.Tensor {
		return w.each("Greater", w.reduce("ReduceMax", x.Reshape(dims.Padded(x.Dims, rank)...), axes), w.scalar(t, limit))
	}
	// Chips have no true infinity to compare with, so the condition of a Where is the better witness.
	closes := func(branch int) bool {
		number, _ := w.number(n.Input(branch))
		return n.IsOp("Where") && math.IsInf(number, -1) && w.isSmall(n.Input(3-branch))
	}
	switch {
	case closes(1):
		return anyAbove(w.each("Sub", w.scalar(t, 1), w.cast(w.Tensor(n.Input(0)), dtype.Bool, t)), 0)
	case closes(2):
		return anyAbove(w.cast(w.Tensor(n.Input(0)), dtype.Bool, t), 0)
	}
	return anyAbove(w.Tensor(mask), math.Inf(-1))
}

// scoresAndMask takes a sum apart into a finite term and the other. Failing that, all of it counts as the mask.
func (w Writer) scoresAndMask(logits ir.ValueID) (scores, mask ir.ValueID) {
	sum := w.maker(logits)
	for scores, mask := range eitherWay(sum) {
		if sum.IsOp("Add") && w.isSmall(scores) {
			return scores, mask
		}
	}
	return ir.None, logits
}

// opensEveryRow reports whether a mask is a constant that leaves a key open in each row of the last axis.
func (w Writer) opensEveryRow(mask ir.ValueID, axes []int, rank int) bool {
	values, ok := w.Editor.Floats(mask)
	if !ok || !slices.Contains(axes, rank-1) || !(slices.Max(values) < math.Inf(1)) {
		return false
	}
	for row := range slices.Chunk(values, int(dims.Last(dims.Padded(w.Dims(mask), 1)))) {
		if slices.Max(row) <= lowest(w.typeOf(mask))/2 {
			return false
		}
	}
	return true
}

const largestFloat16 = 65504

// lowest is the finite number that masks most.
func lowest(t dtype.Type) float64 {
	if t == dtype.Float16 {
		return -largestFloat16
	}
	return -math.MaxFloat32
}

func (w Writer) isSmall(v ir.ValueID) bool { return w.peak(v, deepestMask) < largestFloat16/2 }

func (w Writer) isFinite(v ir.ValueID) bool { return w.peak(v, deepestMask) < math.Inf(1) }

// peak is a bound on the size of the elements of v, from at most so many nodes back. It is infinite or NaN if there is none.
// Scores count as 1, since beside a mask's number they are nothing.
func (w Writer) peak(v ir.ValueID, nodes int) float64 {
	if !w.isSized(v) || nodes == 0 {
		return math.Inf(1)
	}
	n := w.maker(v)
	of := func(position int) float64 { return w.peak(n.Input(position), nodes-1) }
	peak := math.Inf(1)
	switch values, isConstant := w.values(v); {
	case isConstant:
		peak = max(slices.Max(values), -slices.Min(values))
	case w.typeOf(v) == dtype.Bool, n.Is(op.Product) && len(n.Inputs) == 2, n.IsOp("Tanh"): // a third operand may be a mask
		peak = 1
	case n.IsOp("Cast"), n.Is(op.Rearranges):
		peak = of(0)
	case n.IsOp("Where"):
		peak = max(of(1), of(2))
	case n.IsOp("Add"), n.IsOp("Sub"):
		peak = of(0) + of(1)
	case n.IsOp("Mul"):
		peak = of(0) * of(1)
	case n.IsOp("Div"):
		divisor, _ := w.number(n.Input(1))
		peak = of(0) / math.Abs(divisor)
	}
	if peak > math.MaxFloat32 || w.typeOf(v) == dtype.Float16 && peak > largestFloat16 {
		return math.Inf(1)
	}
	return peak
}
