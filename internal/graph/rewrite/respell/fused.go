package respell

import (
	"math"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// fusion spells out an operator. It gives the results by position, or nil for a form that it does not know.
type fusion struct {
	spell    func(w Writer, n *ir.Node) []emit.Tensor
	required []int // the operands that it cannot do without
}

var fusions = op.Rules[fusion]{}.Add(op.Microsoft, map[string]fusion{
	"Gelu BiasGelu FastGelu QuickGelu": {gelu, []int{0}},
	"FusedConv FusedGemm":              {fusedLayer, []int{0, 1}},
	"FusedMatMul":                      {fusedMatMul, []int{0, 1}},

	"SkipLayerNormalization SkipSimplifiedLayerNormalization": {skipNorm, []int{0, 1, 2}},

	"EmbedLayerNormalization": {embedNorm, []int{0, 2, 3, 5}},
	"Attention":               {projectingAttention, []int{0, 1}},
	"MultiHeadAttention":      {multiHeadAttention, []int{0, 1, 2}},
}).Add(op.Standard, map[string]fusion{
	"LayerNormalization SimplifiedLayerNormalization RMSNormalization": {plainNorm, []int{0, 1}},
})

// Fused spells out the common operators that ONNX Runtime's optimisers add to the standard.
func Fused(w Writer, n *ir.Node) bool {
	f, known := fusions[n.OpName()]
	isUnproved := func(v ir.ValueID) bool { return v != ir.None && !w.Model.IsProved(v) }
	isMissing := func(position int) bool { return !w.isSized(n.Input(position)) }
	if !known || w.Model.Opset() < 9 || !w.isFloat(n.Output(0)) ||
		slices.ContainsFunc(n.Inputs, isUnproved) || slices.ContainsFunc(f.required, isMissing) {
		return false
	}
	results := f.spell(w, n)
	var wanted []int
	for i, v := range n.Outputs {
		if v == ir.None || i > 0 && len(w.Model.Value(v).Readers) == 0 && !w.Model.Value(v).IsOutput {
			continue
		}
		if i >= len(results) || results[i].Dims == nil || !w.isSized(v) || dims.Count(results[i].Dims) != dims.Count(w.Dims(v)) {
			return false
		}
		wanted = append(wanted, i)
	}
	for _, i := range wanted {
		w.Define(n.Output(i), results[i])
	}
	return true
}

// plus adds an operand that may be omitted.
func (w Writer) plus(x emit.Tensor, v ir.ValueID) emit.Tensor {
	if !w.isSized(v) {
		return x
	}
	return w.each("Add", x, w.Tensor(v))
}

// gelu keeps PyTorch's order of nodes, which compilers recognise.
func gelu(w Writer, n *ir.Node) []emit.Tensor {
	x, t := w.plus(w.Tensor(n.Input(0)), n.Input(1)), w.typeOf(n.Output(0))
	var curve emit.Tensor
	switch {
	case n.Op == "QuickGelu":
		return []emit.Tensor{w.each("Mul", x, w.each("Sigmoid", w.times(x, t, floatAttribute(n, "alpha", 1.702))))}
	case n.Op == "FastGelu", n.Text("approximate", "none") == "tanh":
		cube := w.each("Mul", x, w.each("Mul", x, x))
		curve = w.each("Tanh", w.times(w.each("Add", x, w.times(cube, t, 0.044715)), t, math.Sqrt(2/math.Pi)))
	default:
		curve = w.each("Erf", w.each("Div", x, w.scalar(t, math.Sqrt2)))
	}
	return []emit.Tensor{w.times(w.each("Mul", x, w.each("Add", curve, w.scalar(t, 1))), t, 0.5)}
}

// activationParameters names the attributes of the activations that can end a fused layer.
var activationParameters = map[string][]string{
	"": nil, "Relu": nil, "Sigmoid": nil, "Tanh": nil, "LeakyRelu": {"alpha"}, "HardSigmoid": {"alpha", "beta"}, "Clip": {"min", "max"},
}

// fusedLayer is a Conv or Gemm, perhaps a sum with a fourth operand, and perhaps an activation.
func fusedLayer(w Writer, n *ir.Node) []emit.Tensor {
	activation, parameters := n.Text("activation", ""), n.Attribute("activation_params").GetFloats()
	if n.Op == "FusedGemm" {
		parameters = []float32{n.Attribute("activation_alpha").GetF(), n.Attribute("activation_beta").GetF()}
	}
	names, known := activationParameters[activation]
	needsBias := n.Op == "FusedGemm" && w.Model.Opset() < 11
	if !known || len(parameters) < len(names) || needsBias && n.Input(2) == ir.None {
		return nil
	}
	operands := w.Operands(n, w.Tensor(n.Input(0)))
	own := emit.Without(n, "activation", "activation_params", "activation_alpha", "activation_beta", "activation_gamma")
	x := w.Op(strings.TrimPrefix(n.Op, "Fused"), operands[:min(len(operands), 3)], w.Dims(n.Output(0)), own...)
	x = w.plus(x, n.Input(3))
	if activation == "" {
		return []emit.Tensor{x}
	}
	operands = w.Names(x)
	var attributes []*onnxpb.Attribute
	for i, name := range names {
		if activation == "Clip" && w.Model.Opset() >= 11 {
			operands = append(operands, w.Name(w.scalar(w.typeOf(n.Output(0)), float64(parameters[i]))))
		} else {
			attributes = append(attributes, rewrite.Attr(name, parameters[i]))
		}
	}
	return []emit.Tensor{w.Op(activation, operands, x.Dims, attributes...)}
}

func fusedMatMul(w Writer, n *ir.Node) []emit.Tensor {
	operands := []emit.Tensor{w.Tensor(n.Input(0)), w.Tensor(n.Input(1))}
	for i, side := range []string{"A", "B"} {
		rank := len(operands[i].Dims)
		perm := lists.Range(0, int64(rank))
		if rank > 2 && n.Int("transBatch"+side, 0) != 0 { // the rows come first, and the batch after them
			perm = dims.Inserted(perm[1:], rank-2, 0)
		}
		if rank > 1 && n.Int("trans"+side, 0) != 0 {
			slices.Reverse(perm[rank-2:])
		}
		operands[i] = w.Transpose(operands[i], perm...)
	}
	product := w.Op("MatMul", w.Names(operands...), w.Dims(n.Output(0)))
	return []emit.Tensor{w.times(product, w.typeOf(n.Output(0)), floatAttribute(n, "alpha", 1))}
}

func floatAttribute(n *ir.Node, name string, fallback float64) float64 {
	if a := n.Attribute(name); a != nil {
		return float64(a.GetF())
	}
	return fallback
}
