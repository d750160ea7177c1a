package targets

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/rank"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/onnxio"
)

// qnnRewrites are what Qualcomm's compiler needs. docs/guides/npu.md has the evidence for each.
func qnnRewrites() []onnxio.Pass {
	return named("unlist-weights", "unsequence", "unfuse", "rms-norm", "rotary", "constant-indices", "conv2d", "rank4",
		"constant-last", "nan-guard", "cache-join")
}

// qnnHTPTool leaves out If: the compiler takes the simplest, but fails on some and leaves others on the CPU.
var qnnHTPTool = npuTool{refusals: qnnHTPRefusals, types: []dtype.Type{dtype.Uint8, dtype.Uint32}, extras: []op.Name{
	{Op: "SimplifiedLayerNormalization"},
	{Domain: op.Microsoft, Op: "Gelu"}, {Domain: op.Microsoft, Op: "QuickGelu"},
	{Domain: op.Microsoft, Op: "FusedMatMul"}, {Domain: op.Microsoft, Op: "MatMulNBits"},
	{Domain: op.Microsoft, Op: "QuantizeLinear"}, {Domain: op.Microsoft, Op: "DequantizeLinear"},
}}

// qnnHTPRefusals are the nodes that were seen left on the CPU, where each parts one NPU context from the next.
// bench/npu_operators.py tries them.
var qnnHTPRefusals = []refusal{
	{isOneOf(`Acos Acosh Asin Asinh Atanh Celu Compress Cosh Det DFT EyeLike Hardmax IsInf Loop MeanVarianceNormalization
		Mod NonMaxSuppression NonZero RandomNormal RandomUniform ReduceL1 ReduceLogSum ReduceProd ReduceSumSquare RNN Shrink
		Sinh Softsign Trilu Unique`),
		"Qualcomm's compiler leaves {op} on the CPU"},
	{isErfOutsideGELU, "Qualcomm's compiler leaves an Erf outside a GELU on the CPU"},
	{isGatherNDOfBools, "Qualcomm's compiler leaves a GatherND of truth values on the CPU"},
	{isAboveRank5, "Qualcomm's compiler leaves tensors above rank 5 on the CPU"},
	dilatedDeconvolution,
	spareJoin,
}

var dilatedDeconvolution = refusal{isDilatedConvTranspose, "Qualcomm's compiler leaves a dilated ConvTranspose on the CPU"}

func isDilatedConvTranspose(m *model.Model, n *ir.Node) bool {
	if !n.IsOp("ConvTranspose") || n.Input(1) == ir.None {
		return false
	}
	dilations, _ := attr.Filled(n, "dilations", max(len(m.Info(n.Input(1)).Dims)-2, 0), 1)
	return slices.ContainsFunc(dilations, func(step int64) bool { return step > 1 })
}

// isErfOutsideGELU takes an Erf whose result only goes into an Add for part of a GELU, which adds 1 to it.
func isErfOutsideGELU(m *model.Model, n *ir.Node) bool {
	if !n.IsOp("Erf") || n.Output(0) == ir.None {
		return false
	}
	readers := m.Value(n.Output(0)).Readers
	return len(readers) != 1 || !m.Node(readers[0]).IsOp("Add")
}

func isGatherNDOfBools(m *model.Model, n *ir.Node) bool {
	return n.IsOp("GatherND") && n.Input(0) != ir.None && m.Info(n.Input(0)).DType == dtype.Bool
}

func isAboveRank5(m *model.Model, n *ir.Node) bool {
	return slices.ContainsFunc(rank.High(m, n), func(v ir.ValueID) bool { return len(m.Info(v).Dims) > 5 })
}
