package tile

import (
	"maps"
	"strings"
)

// table spreads rules, each under a list of operators.
func table(groups map[string]rule) map[string]rule {
	rules := map[string]rule{}
	for ops, r := range groups {
		for op := range strings.FieldsSeq(ops) {
			rules[op] = r
		}
	}
	return rules
}

// cheapRules are for operators that cost about as much as copying their result.
var cheapRules = table(map[string]rule{
	`Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast Ceil Celu Clip
	 Cos Cosh Div Elu Equal Erf Exp Floor Gelu Greater GreaterOrEqual HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu
	 Less LessOrEqual Log Max Mean Min Mish Mod Mul Neg Not Or Pow PRelu Reciprocal Relu Round Selu Shrink Sigmoid Sign
	 Sin Sinh Softplus Softsign Sqrt Sub Sum Swish Tan Tanh ThresholdedRelu Where Xor`: elementwise,
	"CastLike":                        castLike,
	"Dropout":                         dropout,
	"QuantizeLinear DequantizeLinear": quantize,

	"Reshape":           reshape,
	"Flatten Unsqueeze": regroup,
	"Squeeze":           squeeze,
	"Transpose":         transpose,
	"Expand":            expand,
	"ConstantOfShape":   constantOfShape,
	"Tile":              repeat,
	"Concat":            concat,
	"Split":             split,
	"Slice":             slice,
	"Pad":               pad,
	"Gather":            gather,
	"GatherElements":    gatherElements,
	"Trilu":             triangle,
})

var standardRules = withCheapRules(table(map[string]rule{
	`ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
	 ReduceSumSquare`: reduce,
	"ArgMax ArgMin":              argExtreme,
	"Softmax LogSoftmax Hardmax": softmax,
	"LpNormalization TopK":       acrossOtherAxes,
	"CumSum":                     cumulative,
	"LayerNormalization RMSNormalization SimplifiedLayerNormalization": layerNorm,
	"BatchNormalization": batchNorm,

	"MatMul":        matMul(0, 1),
	"MatMulInteger": quantizedMatMul(1, 3),
	"QLinearMatMul": quantizedMatMul(3, 4, 5),
	"Gemm":          gemm,
	"Einsum":        einsum,
	"Attention":     attention,

	"Conv ConvInteger":           convolution(1),
	"QLinearConv":                convolution(3),
	"AveragePool MaxPool LpPool": pool,
	"Resize Upsample":            resize,
	"GridSample":                 batchOf(0, 1),
	"RNN GRU LSTM":               recurrent,
	"GlobalAveragePool GlobalMaxPool GlobalLpPool":                                         globalPool,
	"ConvTranspose InstanceNormalization GroupNormalization LRN DepthToSpace SpaceToDepth": batchOf(0),
}))

// runtimeRules are for ONNX Runtime's own operators.
var runtimeRules = table(map[string]rule{
	"Gelu QuickGelu FastGelu BiasGelu": elementwise,
	"QuantizeLinear DequantizeLinear":  quantize,
	"MatMulNBits":                      rows,
	"FusedMatMul":                      fusedMatMul,
	"FusedGemm":                        gemm,
	"FusedConv":                        batchOf(0, 3),
	"SkipLayerNormalization SkipSimplifiedLayerNormalization": skipNorm,
})

func withCheapRules(rules map[string]rule) map[string]rule {
	maps.Copy(rules, cheapRules)
	return rules
}
