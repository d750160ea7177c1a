// Package respell has the rules that look at one node, and at those that lead to it, and write its result in another way.
// The old nodes go if nothing else needs them.
package respell

import (
	"cmp"
	"iter"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// Rule defines the results of n anew, and reports whether it did. Nodes that it adds before it gives up are dropped.
type Rule func(w Writer, n *ir.Node) bool

// Run tries a rule on every node of the main graph, and returns how many it rewrote.
func Run(e *rewrite.Editor, rule Rule) int {
	w := Writer{emit.New(e)}
	if w.Model.Opset() < 7 { // before it, attributes steer the broadcasting
		return 0
	}
	rewritten := 0
	for i := range w.Model.Graph.Nodes {
		w.At(ir.NodeID(i))
		if n := w.Model.Node(ir.NodeID(i)); w.isSized(n.Output(0)) && w.Model.IR.Callee(n) == nil && rule(w, n) {
			rewritten++
		}
	}
	if rewritten > 0 {
		w.Flush()
	}
	return rewritten
}

// Writer adds to emit's what the rules share.
type Writer struct{ *emit.Writer }

// isSized reports whether v is given, and has a proved shape that is not empty.
func (w Writer) isSized(v ir.ValueID) bool { return v != ir.None && emit.HasElements(w.Model, v) }

func (w Writer) typeOf(v ir.ValueID) dtype.Type { return w.Model.Info(v).DType }

// isFloat reports whether v has a type that the operators which the rules write take in every opset.
func (w Writer) isFloat(v ir.ValueID) bool {
	t := w.typeOf(v)
	return t == dtype.Float32 || t == dtype.Float16 || t == dtype.Float64
}

// maker is the node that makes v. If there is none to rely on, it is a node that is no operator and has no operands.
func (w Writer) maker(v ir.ValueID) *ir.Node {
	if n := w.Model.Graph.Producer(v); n != nil && emit.IsPlain(w.Model, n) {
		return n
	}
	return &ir.Node{Proto: &onnxpb.Node{}, Operator: op.Lookup(op.Name{})}
}

// uncast is v as it was before any casts between floats.
func (w Writer) uncast(v ir.ValueID) ir.ValueID {
	for w.maker(v).IsOp("Cast") && w.isFloat(v) && w.isFloat(w.maker(v).Input(0)) {
		v = w.maker(v).Input(0)
	}
	return v
}

// values gives the numbers of a constant. Of a ConstantOfShape, it gives just one.
func (w Writer) values(v ir.ValueID) ([]float64, bool) {
	n := w.maker(v)
	if !n.IsOp("ConstantOfShape") {
		return w.Editor.Floats(v)
	}
	filling, ok := w.Editor.Load(cmp.Or(n.Attribute("value").GetT(), rewrite.FloatTensor(dtype.Float32, nil, []float64{0})))
	if !ok || len(filling.Elements) != 1 {
		return nil, false
	}
	return filling.Floats(), true
}

// number reads a constant that has one element.
func (w Writer) number(v ir.ValueID) (float64, bool) {
	if !w.isSized(v) || dims.Count(w.Dims(v)) != 1 {
		return 0, false
	}
	values, ok := w.values(w.uncast(v))
	if !ok {
		return 0, false
	}
	return values[0], true
}

// scalar stores a number of a float type.
func (w Writer) scalar(t dtype.Type, number float64) emit.Tensor {
	return emit.Named(w.Editor.AddWeight("number", rewrite.FloatTensor(t, nil, []float64{number})), nil)
}

// each adds an operator whose result has the shape to which its operands broadcast.
func (w Writer) each(operator string, operands ...emit.Tensor) emit.Tensor {
	var result []int64
	for _, x := range operands {
		result = dims.Padded(result, len(x.Dims))
		for axis, length := range dims.Padded(x.Dims, len(result)) {
			result[axis] = max(result[axis], length)
		}
	}
	return w.Op(operator, w.Names(operands...), result)
}

// times multiplies x, which has the type t, by a number.
func (w Writer) times(x emit.Tensor, t dtype.Type, factor float64) emit.Tensor {
	if factor == 1 {
		return x
	}
	return w.each("Mul", x, w.scalar(t, factor))
}

// eitherWay yields the two operands of n and, unless it is a Div, the same two swapped.
func eitherWay(n *ir.Node) iter.Seq2[ir.ValueID, ir.ValueID] {
	return func(yield func(a, b ir.ValueID) bool) {
		if yield(n.Input(0), n.Input(1)) && !n.IsOp("Div") {
			yield(n.Input(1), n.Input(0))
		}
	}
}

// cast converts x, unless the two types are one.
func (w Writer) cast(x emit.Tensor, from, to dtype.Type) emit.Tensor {
	if from == to {
		return x
	}
	return w.Op("Cast", w.Names(x), x.Dims, rewrite.Attr("to", int64(to)))
}

// part is count elements of x along an axis.
func (w Writer) part(x emit.Tensor, axis int, start, count int64) emit.Tensor {
	return w.Slice(x, emit.Range{Axis: axis, Start: start, Step: 1, Count: count})
}

// reduce adds an operator of the Reduce family that keeps its axes.
func (w Writer) reduce(operator string, x emit.Tensor, axes []int) emit.Tensor {
	result, list := x.Dims, []int64{}
	for _, axis := range axes {
		result = dims.With(result, axis, 1)
		list = append(list, int64(axis))
	}
	if opset := w.Model.Opset(); opset < 13 || opset < 18 && operator != "ReduceSum" {
		return w.Op(operator, w.Names(x), result, rewrite.Attr("axes", list))
	}
	return w.Op(operator, []string{w.Name(x), w.Editor.AddInts(list...)}, result)
}
