package training

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// isLayer reports whether n takes weights after its first operand.
func isLayer(n *ir.Node) bool {
	return n.Is(op.Convolution|op.Recurrent|op.Norm) || n.Is(op.Product) && !n.IsOp("Einsum") || n.IsOp("PRelu")
}

// differentiableOperands gives the number of leading operands that have a gradient, where the others are settings,
// tables, running statistics or quantised weights.
var differentiableOperands = op.Rules[int]{}.
	Add(op.Standard, map[string]int{
		"Resize Upsample Pad Clip Pow Dropout CastLike QuantizeLinear DequantizeLinear RotaryEmbedding": 1,

		"BatchNormalization": 3,
		"RNN GRU LSTM":       4,
	}).
	Add(op.Microsoft, map[string]int{
		"Pad QuantizeLinear DequantizeLinear RotaryEmbedding MatMulNBits": 1,

		"GroupQueryAttention": 3,
	})

type viewKind int

const (
	noView viewKind = iota
	aliasing
	reshaping
	striding
)

// viewKinds has the operators whose result shares the storage of their operand in a framework. That is more than
// op.View, since a framework's tensors have strides.
var viewKinds = op.Rules[viewKind]{}.Add(op.Standard, map[string]viewKind{
	"Identity Dropout Cast CastLike Squeeze Unsqueeze": aliasing,
	"Reshape Flatten":              reshaping,
	"Transpose Slice Split Expand": striding,
})

// rule saves what an operator needs for the backward pass.
type rule func(*forward, *ir.Node)

var rules = op.Rules[rule]{}.
	Add(op.Standard, map[string]rule{
		`Add Sub Sum Mean Neg Concat Tile Pad Resize Upsample ReduceMean ReduceSum CumSum Trilu GlobalAveragePool
		 DepthToSpace SpaceToDepth Col2Im Floor Ceil Round Sign DequantizeLinear RotaryEmbedding
		 SplitToSequence SequenceAt SequenceConstruct SequenceInsert ConcatFromSequence`: savesNothing,

		"Relu Sigmoid Tanh Softmax LogSoftmax Exp Sqrt Reciprocal Tan": savesResult,
		"ReduceMax ReduceMin ReduceL2 ReduceProd ReduceLogSumExp":      savesOperandsAndResult,
		"Gather GatherND ScatterND ScatterElements Where":              savesIndices,
		"MaxPool GlobalMaxPool TopK":                                   savesPooled,
		"Mul":                                                          savesOtherFactors,
		"Div":                                                          savesDivision,
	}).
	Add(op.Microsoft, map[string]rule{"DequantizeLinear MatMulNBits Pad RotaryEmbedding Trilu": savesNothing})

func ruleOf(n *ir.Node) rule {
	own, found := rules[n.OpName()]
	switch {
	case found:
		return own
	case n.Is(op.Product):
		return savesOtherFactors
	case n.Is(op.Attention):
		return savesOperandsAndResult
	case n.Is(op.Recurrent):
		return savesGates
	}
	return savesOperands // a guess
}

// gates is the number of tensors of the size of its output that a recurrent layer saves besides.
var gates = op.Rules[int64]{}.
	Add(op.Standard, map[string]int64{"GRU": 4, "LSTM": 5}).
	Add(op.Microsoft, map[string]int64{"DynamicQuantizeLSTM": 5})

const indexBytes = 8

func (p *forward) saveByRule(id ir.NodeID) {
	n := p.Node(id)
	if viewKinds[n.OpName()] != noView {
		return
	}
	if inner, ok := p.Shapes.Inner[id]; ok {
		p.add(inner.Total, inner.Gap == nil)
	}
	ruleOf(n)(p, n)
}

func savesNothing(*forward, *ir.Node)      {}
func savesOperands(p *forward, n *ir.Node) { p.save(n.Reads...) }
func savesResult(p *forward, n *ir.Node)   { p.save(n.Output(0)) }

func savesOperandsAndResult(p *forward, n *ir.Node) {
	p.save(n.Reads...)
	p.save(n.Output(0))
}

func savesDivision(p *forward, n *ir.Node) {
	p.save(n.Input(1))
	if p.isLearning(n.Input(1)) {
		p.save(n.Input(0))
	}
}

func savesIndices(p *forward, n *ir.Node) {
	p.save(slices.DeleteFunc(slices.Clone(n.Reads), func(v ir.ValueID) bool { return p.Info(v).DType.IsFloat() })...)
}

func savesPooled(p *forward, n *ir.Node) {
	p.save(n.Input(0))
	if n.Output(0) != ir.None {
		p.add(indexBytes*dims.Count(p.Info(n.Output(0)).Dims), p.Info(n.Output(0)).Gap == nil)
	}
}

func (p *forward) isLearning(v ir.ValueID) bool { return v != ir.None && p.learns[v] }

// savesOtherFactors is for a product, where the gradient of one factor needs the others.
func savesOtherFactors(p *forward, n *ir.Node) {
	factors := n.Inputs
	if n.Is(op.Product) && !n.IsOp("Einsum") { // what follows the matrices is a bias
		factors = factors[:min(len(factors), n.Operator.Weight+1)]
	}
	for i, v := range factors {
		if slices.ContainsFunc(factors[:i], p.isLearning) || slices.ContainsFunc(factors[i+1:], p.isLearning) {
			p.save(v)
		}
	}
}

func savesGates(p *forward, n *ir.Node) {
	p.save(n.Input(0), n.Output(0))
	if n.Output(0) != ir.None {
		p.saveLike(n.Output(0), gates[n.OpName()])
		return
	}
	// The layer returns only its last state, but a framework keeps that of every step.
	if n.Input(0) != ir.None && len(p.Info(n.Input(0)).Dims) == 3 {
		steps := p.Info(n.Input(0)).Dims[n.Int("layout", 0)&1]
		p.saveLike(n.Output(1), steps*(gates[n.OpName()]+1))
	}
}
