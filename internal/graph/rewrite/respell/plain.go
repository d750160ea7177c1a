package respell

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

const (
	widestBorder = 32   // that PadSlices writes, since each of its rows takes a Slice
	highestPower = 4    // that Powers writes
	largestBase  = 1000 // that a constant may add to the a of MaxByRelu
)

// PadSlices writes a Pad that mirrors or repeats the edge as single rows that are joined to its operand.
func PadSlices(w Writer, n *ir.Node) bool {
	mode := n.Text("mode", "constant")
	if !n.IsOp("Pad") || mode != "reflect" && mode != "edge" || !emit.IsPlain(w.Model, n) {
		return false
	}
	x := w.Tensor(n.Input(0))
	before, after, err := attr.Pads(attr.With(n, w.Editor.Ints), len(x.Dims))
	if err != nil {
		return false
	}
	for axis, length := range x.Dims {
		widest := max(before[axis], after[axis])
		if min(before[axis], after[axis]) < 0 || widest > widestBorder || widest >= length && mode != "edge" {
			return false
		}
		row := func(beyond int64) emit.Tensor {
			edge := min(max(beyond, 0), length-1)
			if mode == "reflect" {
				return w.part(x, axis, 2*edge-beyond, 1)
			}
			return w.part(x, axis, edge, 1)
		}
		parts := []emit.Tensor{x}
		for i := range before[axis] {
			parts = slices.Insert(parts, 0, row(-1-i))
		}
		for i := range after[axis] {
			parts = append(parts, row(length+i))
		}
		x = w.Concat(axis, parts...)
	}
	w.Define(n.Output(0), x)
	return true
}

// OutputPadding takes the output_padding from a ConvTranspose, and ends its filters with as many zeros. It stores the new
// filters itself: a parser wants a weight, and folding would not let one grow so much.
func OutputPadding(w Writer, n *ir.Node) bool {
	if !HasOutputPadding(n) || n.Attribute("output_shape") != nil || !emit.IsPlain(w.Model, n) || len(w.Dims(n.Input(1))) < 3 {
		return false
	}
	filters, isStored := w.Editor.Stored(n.Input(1))
	t, shape := w.typeOf(n.Input(1)), w.Dims(n.Input(1))
	kernel, kernelErr := attr.ReadKernel(n, shape[2:])
	extra, err := attr.Filled(n, "output_padding", len(shape)-2, 0)
	if !isStored || kernelErr != nil || err != nil || kernel.Same || kernel.IsDilated() || slices.Min(extra) < 0 {
		return false
	}
	padded := slices.Clone(shape)
	for axis, count := range extra {
		padded[2+axis] += count
	}
	size, isSized := t.Bytes(padded)
	if !isSized || size > rewrite.MaxConstant {
		return false
	}
	withZeros := w.Editor.File().Deferred(t, padded, []*onnxpb.Tensor{filters}, func(raw [][]byte) ([]byte, error) {
		result, places, width := make([]byte, size), strided.Dense(padded), int64(t.Bits()/8)
		for i, at := range strided.Positions(shape) {
			copy(result[places.At(at)*width:], raw[0][i*width:][:width])
		}
		return result, nil
	})
	operands := w.Operands(n, w.Tensor(n.Input(0)))
	operands[1] = w.Editor.AddWeight("filters", withZeros)
	attributes := append(emit.Without(n, "output_padding", "kernel_shape"), rewrite.Attr("kernel_shape", padded[2:]))
	w.Define(n.Output(0), w.Op(n.Op, operands, w.Dims(n.Output(0)), attributes...))
	return true
}

// HasOutputPadding reports whether n is a ConvTranspose whose output_padding adds something.
func HasOutputPadding(n *ir.Node) bool {
	return n.IsOp("ConvTranspose") && slices.ContainsFunc(n.Attribute("output_padding").GetInts(), func(count int64) bool { return count > 0 })
}

// Powers writes a Pow by a small multiple of a half with Mul, Sqrt and Reciprocal. Squares and square roots stay.
func Powers(w Writer, n *ir.Node) bool {
	if !n.IsOp("Pow") || !emit.IsPlain(w.Model, n) || !w.isFloat(n.Input(0)) {
		return false
	}
	exponent, _ := w.number(n.Input(1))
	whole, fraction := math.Modf(math.Abs(exponent))
	if slices.Contains([]float64{0, 0.5, 2}, exponent) || whole > highestPower || fraction != 0 && fraction != 0.5 {
		return false
	}
	x := w.Tensor(n.Input(0))
	factors := slices.Repeat([]emit.Tensor{x}, int(whole))
	if fraction != 0 {
		factors = append(factors, w.each("Sqrt", x))
	}
	result := factors[0]
	for _, factor := range factors[1:] {
		result = w.each("Mul", result, factor)
	}
	if exponent < 0 {
		result = w.each("Reciprocal", result)
	}
	w.Define(n.Output(0), result)
	return true
}

// MaxByRelu writes the Max of activations as a + Relu(b-a). A hugely negative a would swallow b, so it needs one operand
// that comes from layers. An input will not do: a running maximum starts at minus infinity.
func MaxByRelu(w Writer, n *ir.Node) bool {
	if !n.IsOp("Max") || !emit.IsPlain(w.Model, n) || !w.isFloat(n.Output(0)) || slices.Contains(n.Inputs, ir.None) {
		return false
	}
	mayBeHuge := emit.HugeValues(w.Editor, largestBase, func(maker *ir.Node) bool {
		return maker == nil || slices.ContainsFunc([]string{"Log", "LogSoftmax", "Exp", "Div", "Reciprocal", "Pow"}, maker.IsOp)
	})
	activations := slices.DeleteFunc(slices.Clone(n.Inputs), func(v ir.ValueID) bool { return w.Model.Static[v] })
	base := slices.IndexFunc(n.Inputs, func(v ir.ValueID) bool { return !w.Model.Static[v] && !mayBeHuge(v) })
	if len(activations) < 2 || base < 0 {
		return false
	}
	result := w.Tensor(n.Input(base))
	for _, v := range slices.Concat(n.Inputs[:base], n.Inputs[base+1:]) {
		result = w.each("Add", result, w.each("Relu", w.each("Sub", w.Tensor(v), result)))
	}
	w.Define(n.Output(0), result)
	return true
}

// ExpandByTile writes the Expand of an activation as a Tile.
func ExpandByTile(w Writer, n *ir.Node) bool {
	if !n.IsOp("Expand") || !emit.IsPlain(w.Model, n) || w.Model.Static[n.Input(0)] || !w.isFloat(n.Input(0)) {
		return false
	}
	w.Define(n.Output(0), w.Tile(w.Tensor(n.Input(0)), w.Dims(n.Output(0))))
	return true
}

// GELUOrder spells a GELU as PyTorch's older exporter does: x * (Erf(x/√2) + 1), and then the half.
// The newer one writes the operator Gelu, or applies the half sooner.
func GELUOrder(w Writer, n *ir.Node) bool {
	if n.IsOp("Gelu") && emit.IsPlain(w.Model, n) && w.isFloat(n.Input(0)) {
		w.Define(n.Output(0), gelu(w, n)[0])
		return true
	}
	if !n.IsOp("Mul") {
		return false
	}
	for last, product := range eitherWay(n) {
		for half, other := range eitherWay(w.maker(product)) {
			number, _ := w.number(half)
			x, curve := last, other
			if w.addsToErf(x) {
				x, curve = curve, x
			}
			if w.maker(product).IsOp("Mul") && number == 0.5 && w.addsToErf(curve) && w.isSized(x) {
				w.Define(n.Output(0), w.each("Mul", w.each("Mul", w.Tensor(x), w.Tensor(curve)), w.Tensor(half)))
				return true
			}
		}
	}
	return false
}

func (w Writer) addsToErf(v ir.ValueID) bool {
	sum := w.maker(v)
	return sum.IsOp("Add") && slices.ContainsFunc(sum.Inputs, func(term ir.ValueID) bool { return w.maker(term).IsOp("Erf") })
}
