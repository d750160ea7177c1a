package training

import (
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// byOp turns lists of operators into a table.
func byOp[T comparable](lists map[T]string) map[string]T {
	table := map[string]T{}
	for value, ops := range lists {
		for op := range strings.FieldsSeq(ops) {
			table[op] = value
		}
	}
	return table
}

func setOf(ops string) map[string]bool { return byOp(map[bool]string{true: ops}) }

const productOps = "MatMul FusedMatMul Gemm Einsum"

var (
	products   = setOf(productOps)
	reductions = setOf("ReduceMean ReduceSum ReduceSumSquare GlobalAveragePool")
	// layers take their weights after their first operand.
	layers = setOf(`MatMul Gemm Conv ConvTranspose PRelu RNN GRU LSTM
		BatchNormalization LayerNormalization RMSNormalization InstanceNormalization GroupNormalization`)
)

// differentiableOperands gives the number of leading operands that have a gradient, where the others are settings,
// tables or running statistics.
var differentiableOperands = byOp(map[int]string{
	0: "Shape Size EyeLike RandomNormalLike RandomUniformLike",
	1: "Resize Upsample Pad Clip Pow Dropout CastLike QuantizeLinear DequantizeLinear RotaryEmbedding MatMulNBits",
	3: "BatchNormalization GroupQueryAttention",
	4: "RNN GRU LSTM",
})

type viewKind int

const (
	noView viewKind = iota
	aliasing
	reshaping
	striding
)

var viewKinds = byOp(map[viewKind]string{
	aliasing:  "Identity Dropout Cast CastLike Squeeze Unsqueeze",
	reshaping: "Reshape Flatten",
	striding:  "Transpose Slice Split Expand",
})

// rule says what an operator saves.
type rule int

const (
	savesOperands rule = iota // also the guess for an operator without a rule
	savesNothing
	savesResult
	savesOperandsAndResult
	savesOtherFactors // the gradient of one factor needs the others
	savesDivision
	savesIndices
	savesPooled
	savesGates
)

var rules = byOp(map[rule]string{
	savesNothing: `Add Sub Sum Mean Neg Concat Tile Pad Resize Upsample ReduceMean ReduceSum CumSum Trilu GlobalAveragePool
		DepthToSpace SpaceToDepth Col2Im Floor Ceil Round Sign DequantizeLinear RotaryEmbedding MatMulNBits
		SplitToSequence SequenceAt SequenceConstruct SequenceInsert ConcatFromSequence`,
	savesResult:            "Relu Sigmoid Tanh Softmax LogSoftmax Exp Sqrt Reciprocal Tan",
	savesOperandsAndResult: "Attention MultiHeadAttention GroupQueryAttention ReduceMax ReduceMin ReduceL2 ReduceProd ReduceLogSumExp",
	savesOtherFactors:      "Mul " + productOps,
	savesDivision:          "Div",
	savesIndices:           "Gather GatherND ScatterND ScatterElements Where",
	savesPooled:            "MaxPool GlobalMaxPool TopK",
	savesGates:             "RNN GRU LSTM",
})

// gates is the number of tensors of the size of its output that a recurrent layer saves besides.
var gates = map[string]int64{"GRU": 4, "LSTM": 5}

const indexBytes = 8

func (p *pass) saveByRule(id ir.NodeID) {
	n := p.Node(id)
	if viewKinds[n.Op] != noView {
		return
	}
	if inner, ok := p.Shapes.Inner[id]; ok {
		p.add(inner.Total, inner.Gap == nil)
	}
	switch rules[n.Op] {
	case savesNothing:
	case savesOperands:
		p.save(n.Reads...)
	case savesResult:
		p.save(n.Output(0))
	case savesOperandsAndResult:
		p.save(n.Reads...)
		p.save(n.Output(0))
	case savesOtherFactors:
		p.saveOtherFactors(n)
	case savesDivision:
		if p.save(n.Input(1)); p.isLearning(n.Input(1)) {
			p.save(n.Input(0))
		}
	case savesIndices:
		p.save(slices.DeleteFunc(slices.Clone(n.Reads), func(v ir.ValueID) bool { return p.Info(v).DType.IsFloat() })...)
	case savesPooled:
		if p.save(n.Input(0)); n.Output(0) != ir.None {
			p.add(indexBytes*p.elements(n.Output(0)), p.Info(n.Output(0)).Gap == nil)
		}
	case savesGates:
		p.saveGates(n)
	}
}

func (p *pass) isLearning(v ir.ValueID) bool { return v != ir.None && p.learns[v] }

func (p *pass) saveOtherFactors(n *ir.Node) {
	factors := n.Inputs
	if n.Op == "Gemm" {
		factors = factors[:min(len(factors), 2)]
	}
	for i, v := range factors {
		if slices.ContainsFunc(factors[:i], p.isLearning) || slices.ContainsFunc(factors[i+1:], p.isLearning) {
			p.save(v)
		}
	}
}

func (p *pass) saveGates(n *ir.Node) {
	p.save(n.Input(0), n.Output(0))
	if n.Output(0) != ir.None {
		p.saveLike(n.Output(0), gates[n.Op])
		return
	}
	// The layer returns only its last state, but a framework keeps that of every step.
	if n.Input(0) != ir.None && len(p.Info(n.Input(0)).Dims) == 3 {
		steps := p.Info(n.Input(0)).Dims[n.Int("layout", 0)&1]
		p.saveLike(n.Output(1), steps*(gates[n.Op]+1))
	}
}
