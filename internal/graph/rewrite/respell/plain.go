package respell

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

const (
	widestBorder = 32 // that PadSlices writes, since each of its rows takes a Slice
	highestPower = 4  // that Powers writes
)

// PadSlices writes a Pad that mirrors, repeats the edge or wraps as single rows that are joined to its operand.
func PadSlices(w Writer, n *ir.Node) bool {
	mode := n.Text("mode", "constant")
	if !n.IsOp("Pad") || mode == "constant" || !emit.IsPlain(w.Model, n) {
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
		var parts []emit.Tensor
		for i := -before[axis]; i < 0; i++ {
			parts = append(parts, w.part(x, axis, borderSource(mode, i, length), 1))
		}
		parts = append(parts, x)
		for i := length; i < length+after[axis]; i++ {
			parts = append(parts, w.part(x, axis, borderSource(mode, i, length), 1))
		}
		x = w.Concat(axis, parts...)
	}
	w.Define(n.Output(0), x)
	return true
}

// borderSource is the row that a Pad copies to position i, which lies outside an axis.
func borderSource(mode string, i, length int64) int64 {
	edge := min(max(i, 0), length-1)
	switch mode {
	case "reflect":
		return 2*edge - i
	case "wrap":
		return (i + length) % length
	}
	return edge
}

// OutputPadding takes the output_padding from a ConvTranspose, and ends its filters with as many zeros.
func OutputPadding(w Writer, n *ir.Node) bool {
	hasOwnPads := n.Text("auto_pad", "NOTSET") == "NOTSET" && n.Attribute("output_shape") == nil
	if !HasOutputPadding(n) || !hasOwnPads || !emit.IsPlain(w.Model, n) || !w.isFloat(n.Input(1)) || len(w.Dims(n.Input(1))) < 3 {
		return false
	}
	filters := w.Tensor(n.Input(1))
	kernel, kernelErr := attr.ReadKernel(n, filters.Dims[2:])
	extra, err := attr.Filled(n, "output_padding", len(filters.Dims)-2, 0)
	if kernelErr != nil || err != nil || kernel.IsDilated() {
		return false
	}
	for axis, count := range extra {
		if count > 0 {
			zeros := w.Expand(w.scalar(w.typeOf(n.Input(1)), 0), dims.With(filters.Dims, 2+axis, count))
			filters = w.Concat(2+axis, filters, zeros)
		}
	}
	operands := w.Operands(n, w.Tensor(n.Input(0)))
	operands[1] = w.Name(filters)
	attributes := append(emit.Without(n, "output_padding", "kernel_shape"), rewrite.Attr("kernel_shape", filters.Dims[2:]))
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

// MaxByRelu writes the Max of activations as a + Relu(b-a). It declines a mask's huge numbers, which would swallow b.
func MaxByRelu(w Writer, n *ir.Node) bool {
	if !n.IsOp("Max") || !emit.IsPlain(w.Model, n) || !w.isFloat(n.Output(0)) || slices.Contains(n.Inputs, ir.None) {
		return false
	}
	activations := slices.DeleteFunc(slices.Clone(n.Inputs), func(v ir.ValueID) bool { return w.Model.Static[v] })
	if len(activations) < 2 || emit.FindInfinities(w.Editor).MayHold(n.Output(0)) {
		return false
	}
	result := w.Tensor(n.Input(0))
	for _, v := range n.Inputs[1:] {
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

// GELUOrder writes an exact GELU in the order of PyTorch's first exporter: x * (Erf(x/√2) + 1), and then the half.
func GELUOrder(w Writer, n *ir.Node) bool {
	v, found := n.Input(0), n.IsOp("Gelu") && n.Text("approximate", "none") == "none"
	if n.IsOp("Mul") {
		v, found = w.misorderedGELU(n)
	}
	if !found || !w.isSized(v) || !w.isFloat(v) {
		return false
	}
	x, t := w.Tensor(v), w.typeOf(v)
	curve := w.each("Erf", w.each("Div", x, w.scalar(t, math.Sqrt2)))
	w.Define(n.Output(0), w.times(w.each("Mul", x, w.each("Add", curve, w.scalar(t, 1))), t, 0.5))
	return true
}

// misorderedGELU finds the operand of a GELU that ends in the Mul n, unless it is in order.
func (w Writer) misorderedGELU(n *ir.Node) (ir.ValueID, bool) {
	for last, product := range eitherWay(n) {
		inner := w.maker(product)
		factors := []ir.ValueID{last, inner.Input(0), inner.Input(1)}
		half := slices.IndexFunc(factors, func(v ir.ValueID) bool { return w.isNear(v, 0.5) })
		if !inner.IsOp("Mul") || half < 0 {
			continue
		}
		for _, factor := range factors {
			erf := w.maker(w.before(factor, "Add", 1))
			x := w.before(erf.Input(0), "Div", math.Sqrt2)
			inOrder := half == 0 && x != ir.None
			if x == ir.None {
				x = w.before(erf.Input(0), "Mul", 1/math.Sqrt2)
			}
			if erf.IsOp("Erf") && slices.Contains(factors, x) {
				return x, !inOrder
			}
		}
	}
	return ir.None, false
}

// before is the tensor from which an operator and a number make v, or None.
func (w Writer) before(v ir.ValueID, operator string, number float64) ir.ValueID {
	for operand, constant := range eitherWay(w.maker(v)) {
		if w.maker(v).IsOp(operator) && w.isNear(constant, number) {
			return operand
		}
	}
	return ir.None
}

// isNear reports whether v is a number, up to the rounding of float32.
func (w Writer) isNear(v ir.ValueID, number float64) bool {
	value, _ := w.number(v)
	return math.Abs(value-number) < 1e-6
}
