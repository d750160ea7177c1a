package respell

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// longestFormula is how many nodes are followed back from a norm's result in search of its sum of squares.
const longestFormula = 12

// rmsNormOpset brought RMSNormalization into the standard.
const rmsNormOpset = 23

// magnitude says that a tensor holds scale * (sum of x² + epsilon)^power, summed over the axes from first to last.
type magnitude struct {
	x                     ir.ValueID
	first, last           int
	scale, epsilon, power float64
}

func (m magnitude) raised(power float64) magnitude {
	m.scale = math.Pow(m.scale, power)
	m.power *= power
	return m
}

// RMSNorm writes x / sqrt(mean(x²) + epsilon) as one operator, so that no tensor holds a square.
// LpNormalization has no epsilon, so each row gets one more element, whose square is the epsilon.
func RMSNorm(w Writer, n *ir.Node) bool {
	if !n.IsOp("Mul") && !n.IsOp("Div") || !emit.IsPlain(w.Model, n) || !w.isFloat(n.Output(0)) {
		return false
	}
	for _, p := range w.products(n) {
		m, ok := w.readMagnitude(p.factor, longestFormula)
		if n.IsOp("Div") {
			m = m.raised(-1)
		}
		if !ok || !w.normalises(m, p) {
			continue
		}
		result := w.scaledRows(w.Tensor(p.x), w.typeOf(p.x), m)
		if p.gain != ir.None {
			result = w.each("Mul", result, w.Tensor(p.gain))
		}
		w.Define(n.Output(0), result)
		return true
	}
	return false
}

// product is one way to read a Mul or Div: as x, a factor that may normalise it, and perhaps a gain.
type product struct{ x, factor, gain ir.ValueID }

func (w Writer) products(n *ir.Node) []product {
	var products []product
	for a, b := range eitherWay(n) {
		products = append(products, product{a, b, ir.None})
		if inner := w.maker(a); inner.IsOp("Mul") {
			for x, gain := range eitherWay(inner) {
				products = append(products, product{x, b, gain})
			}
		}
		if inner := w.maker(b); inner.IsOp("Mul") && n.IsOp("Mul") {
			for factor, gain := range eitherWay(inner) {
				products = append(products, product{a, factor, gain})
			}
		}
	}
	return products
}

// normalises reports whether the factor, which holds m, divides each row of p.x by its own length.
func (w Writer) normalises(m magnitude, p product) bool {
	if m.power != -0.5 || w.uncast(p.x) != m.x || !(m.scale > 0 && m.scale < 1e4 && m.epsilon >= 0 && m.epsilon < 1e8) {
		return false
	}
	rows := slices.Clone(w.Dims(m.x))
	for axis := m.first; axis <= m.last; axis++ {
		rows[axis] = 1
	}
	centring := w.maker(m.x) // a LayerNorm stays, since compilers recognise it as a whole
	subtractsMean := centring.IsOp("Sub") && w.maker(w.uncast(centring.Input(1))).IsOp("ReduceMean")
	return !subtractsMean && slices.Equal(dims.Padded(w.Dims(p.factor), len(rows)), rows)
}

// readMagnitude follows v back, through at most so many nodes, to a sum of squares.
func (w Writer) readMagnitude(v ir.ValueID, nodes int) (magnitude, bool) {
	n := w.maker(v)
	if nodes == 0 || n.Domain != op.Standard || !w.isSized(v) || !w.isFloat(v) {
		return magnitude{}, false
	}
	operand := n.Input(0)
	number, hasNumber := w.number(n.Input(1))
	first, numberIsFirst := w.number(operand)
	if numberIsFirst {
		operand, number, hasNumber = n.Input(1), first, !n.IsOp("Pow")
	}
	if m, ok := w.readSquares(n); ok {
		return m, true
	}
	m, ok := w.readMagnitude(operand, nodes-1)
	switch {
	case n.IsOp("Cast"), n.Is(op.View):
	case n.IsOp("Sqrt"):
		m = m.raised(0.5)
	case n.IsOp("Reciprocal"):
		m = m.raised(-1)
	case !hasNumber:
		return m, false
	case n.IsOp("Pow"):
		m = m.raised(number)
	case n.IsOp("Add") && m.power == 1:
		m.epsilon += number / m.scale
	case n.IsOp("Mul"):
		m.scale *= number
	case n.IsOp("Div") && numberIsFirst:
		m = m.raised(-1)
		m.scale *= number
	case n.IsOp("Div"):
		m.scale /= number
	default:
		return m, false
	}
	return m, ok && m.scale > 0
}

// readSquares reads a node that sums squares over neighbouring axes.
func (w Writer) readSquares(n *ir.Node) (magnitude, bool) {
	m := magnitude{x: n.Input(0), scale: 1, power: 1}
	switch n.Op {
	case "ReduceL2":
		m.power = 0.5
	case "ReduceSumSquare":
	case "ReduceMean", "ReduceSum":
		m.x = w.squared(m.x)
	default:
		return m, false
	}
	shape := w.Dims(n.Input(0))
	axes, err := attr.ReducedAxes(attr.With(n, w.Editor.Ints), len(shape))
	if m.x == ir.None || err != nil || len(axes) == 0 {
		return m, false
	}
	slices.Sort(axes)
	m.x, m.first, m.last = w.uncast(m.x), axes[0], axes[len(axes)-1]
	if n.Op == "ReduceMean" {
		m.scale /= float64(dims.Count(shape[m.first : m.last+1]))
	}
	return m, slices.Equal(axes, dims.AxesFrom(m.first, m.last+1)) && slices.Equal(shape, w.Dims(m.x))
}

// squared is the tensor whose square v is, or ir.None.
func (w Writer) squared(v ir.ValueID) ir.ValueID {
	n := w.maker(w.uncast(v))
	exponent, _ := w.number(n.Input(1))
	if n.IsOp("Pow") && exponent == 2 || n.IsOp("Mul") && w.uncast(n.Input(0)) == w.uncast(n.Input(1)) {
		return n.Input(0)
	}
	return ir.None
}

// scaledRows is x * m.scale / sqrt(sum of x² + epsilon).
func (w Writer) scaledRows(x emit.Tensor, t dtype.Type, m magnitude) emit.Tensor {
	axis, length := m.first, dims.Count(x.Dims[m.first:m.last+1])
	rows := x.Reshape(slices.Concat(x.Dims[:axis], []int64{length}, x.Dims[m.last+1:])...)
	if w.Model.Opset() >= rmsNormOpset && axis == len(rows.Dims)-1 {
		gain := w.Expand(w.scalar(t, m.scale/math.Sqrt(float64(length))), []int64{length})
		return w.Op("RMSNormalization", w.Names(rows, gain), rows.Dims, rewrite.Attr("epsilon", m.epsilon/float64(length))).Reshape(x.Dims...)
	}
	pads := dims.With(make([]int64, 2*len(rows.Dims)), len(rows.Dims)+axis, 1)
	longer, element := dims.With(rows.Dims, axis, length+1), math.Sqrt(m.epsilon)
	switch {
	case element == 0:
	case w.Model.Opset() < 11:
		rows = w.Op("Pad", w.Names(rows), longer, rewrite.Attr("pads", pads), rewrite.Attr("value", element))
	default:
		rows = w.Op("Pad", []string{w.Name(rows), w.Editor.AddInts(pads...), w.Name(w.scalar(t, element))}, longer)
	}
	unit := w.Op("LpNormalization", w.Names(rows), rows.Dims, rewrite.Attr("axis", axis), rewrite.Attr("p", 2))
	return w.times(w.part(unit, axis, 0, length).Reshape(x.Dims...), t, m.scale)
}
