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
	logits := softmax.Input(0)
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
	safe, isOpen := w.openRows(mask, axes, len(w.Dims(logits)))
	if scores != ir.None {
		safe = w.each("Add", w.Tensor(scores), safe)
	}
	result := emit.Named(w.Repeat(softmax, w.Names(safe)), safe.Dims)
	w.Define(n.Output(0), w.cast(w.each("Mul", result, isOpen), w.typeOf(logits), w.typeOf(weights)))
	return true
}

// openRows gives a mask that acts alike but has no row of minus infinity, and for each row 0 if it was such a row, or 1.
func (w Writer) openRows(mask ir.ValueID, axes []int, rank int) (safe, isOpen emit.Tensor) {
	t, n := w.typeOf(mask), w.maker(mask)
	padded := func(v ir.ValueID) emit.Tensor { return w.Tensor(v).Reshape(dims.Padded(w.Dims(v), rank)...) }
	// Chips have no true infinity to compare with, so the condition of a Where is the better witness.
	for closed := 1; closed <= 2 && n.IsOp("Where"); closed++ {
		number, _ := w.number(n.Input(closed))
		if !math.IsInf(number, -1) || !w.isSmall(n.Input(3-closed)) {
			continue
		}
		operands := []emit.Tensor{padded(n.Input(0)), w.Tensor(n.Input(1)), w.Tensor(n.Input(2))}
		operands[closed] = w.scalar(t, lowest(t)/2) // leaves room for the scores
		isOpen = w.cast(operands[0], dtype.Bool, t)
		if closed == 1 {
			isOpen = w.each("Sub", w.scalar(t, 1), isOpen)
		}
		return w.each("Where", operands...), w.reduce("ReduceMax", isOpen, axes)
	}
	isOpen = w.each("Greater", w.reduce("ReduceMax", padded(mask), axes), w.scalar(t, math.Inf(-1)))
	return w.each("Where", isOpen, padded(mask), w.scalar(t, 0)), w.cast(isOpen, dtype.Bool, t)
}

// scoresAndMask takes a sum apart into a finite term and the other. Failing that, all of it counts as the mask.
func (w Writer) scoresAndMask(logits ir.ValueID) (scores, mask ir.ValueID) {
	if sum := w.maker(logits); sum.IsOp("Add") {
		for scores, mask := range eitherWay(sum) {
			if w.isSmall(scores) {
				return scores, mask
			}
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
	switch values, isConstant := w.Editor.Floats(v); {
	case isConstant:
		peak = max(slices.Max(values), -slices.Min(values))
	case w.typeOf(v) == dtype.Bool, n.Is(op.Product), n.IsOp("Tanh"):
		peak = 1
	case n.IsOp("ConstantOfShape"):
		peak = w.filling(n)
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

// filling is the size of the number with which a ConstantOfShape fills its result.
func (w Writer) filling(n *ir.Node) float64 {
	value := n.Attribute("value").GetT()
	if value == nil {
		return 0
	}
	if array, ok := w.Editor.Load(value); ok && len(array.Elements) == 1 {
		return math.Abs(array.Floats()[0])
	}
	return math.Inf(1)
}
