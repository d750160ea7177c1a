package targets

import (
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/onnxio"
)

// rknnRewrites are what RKNN's build needs. It fuses some spellings of an RMSNorm itself, but the one with a
// Reciprocal overflows in its simulator.
func rknnRewrites() []onnxio.Pass {
	return named("unsequence", "unfuse", "rms-norm", "constant-indices", "idle-taps", "conv2d", "rank4", "nan-guard", "cache-join")
}

// rknnTool lacks uint8, on which the toolkit aborts unless it is dequantised.
var rknnTool = npuTool{refusals: rknnRefusals, types: []dtype.Type{dtype.Int8, dtype.Float64}}

// rknnRefusals leaves out the operators that RKNN's own runtime runs on the CPU, which need no segment of their own.
// bench/npu_operators.py tries them.
var rknnRefusals = []refusal{
	{isOneOf("Compress If Loop NonMaxSuppression NonZero RandomNormal RandomNormalLike RandomUniform RandomUniformLike Scan Unique"),
		"RKNN's build stops at {op}"},
	// The build succeeds with these, and leaves them to the CPU, but Rockchip lists them as not supported.
	{isOneOf(`Acos Acosh Asin Asinh Atan Atanh Bernoulli Ceil Celu Cosh Det DFT EyeLike GatherND GridSample IsInf IsNaN Mean Not
		OneHot Or ReduceL1 ReduceLogSum ReduceLogSumExp ReduceProd ReduceSumSquare RNN Round ScatterElements Selu Shrink Sign
		Sinh Softsign Tan TopK Trilu Xor`), "RKNN has no {op} for the NPU, and does not list it for the CPU"},
	{isFlatScatter, "RKNN's build stops at a ScatterND whose updates are a flat list"},
	spareJoin,
}

// isFlatScatter holds for what rank4 makes of an assignment to a slice, if constant-indices could not take it.
func isFlatScatter(m *model.Model, n *ir.Node) bool {
	return n.IsOp("ScatterND") && n.Input(2) != ir.None && len(m.Info(n.Input(2)).Dims) == 1
}
