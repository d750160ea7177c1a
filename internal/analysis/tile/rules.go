package tile

import "github.com/onnxcut/onnxcut/internal/graph/op"

// rules has a rule for every operator that can be tiled.
var rules = op.Rules[rule]{}.Add(op.Standard, cheapRules, costlyRules).Add(op.Microsoft, runtimeRules)

// cheap holds the operators that cost about as much as copying their result, so that every run may repeat them.
var cheap = op.Rules[rule]{}.Add(op.Standard, cheapRules)

var cheapRules = map[string]rule{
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
}

var costlyRules = map[string]rule{
	`ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
	 ReduceSumSquare`: reduce,
	"ArgMax ArgMin":              argExtreme,
	"Softmax LogSoftmax Hardmax": softmax,
	"LpNormalization TopK":       acrossOtherAxes,
	"CumSum":                     cumulative,
	"LayerNormalization RMSNormalization SimplifiedLayerNormalization": layerNorm,
	"BatchNormalization":    batchNorm,
	"InstanceNormalization": instanceNorm,
	"GroupNormalization":    groupNorm,

	"MatMul":        matMul(0, 1),
	"MatMulInteger": quantizedMatMul(1, 3),
	"QLinearMatMul": quantizedMatMul(3, 4, 5),
	"Gemm":          gemm,
	"Einsum":        sumOfProducts,
	"Attention":     attention,

	"Conv ConvInteger":           convolution(1),
	"QLinearConv":                convolution(3),
	"AveragePool MaxPool LpPool": pool,
	"Resize Upsample":            resize,
	"GridSample":                 batchOf(0, 1),
	"RNN GRU LSTM":               recurrent,
	"ConvTranspose":              transposedConvolution,
	"DepthToSpace SpaceToDepth":  pixelShuffle,
	"LRN":                        localResponseNorm,

	"GlobalAveragePool GlobalMaxPool GlobalLpPool": globalPool,
}

// runtimeRules are for ONNX Runtime's own operators.
var runtimeRules = map[string]rule{
	"Gelu QuickGelu FastGelu BiasGelu": elementwise,
	"QuantizeLinear DequantizeLinear":  quantize,
	"MatMulNBits":                      rows,
	"FusedMatMul":                      fusedMatMul,
	"FusedGemm":                        gemm,
	"FusedConv":                        fusedConvolution,
	"SkipLayerNormalization SkipSimplifiedLayerNormalization": skipNorm,

	"QLinearAdd QLinearMul QLinearLeakyRelu QLinearSigmoid": inWindows(elementwise),
	"QLinearAveragePool":       inWindows(channelsFirst(pool)),
	"QLinearGlobalAveragePool": inWindows(channelsFirst(globalPool)),
	"QLinearConcat":            inWindows(quantizedConcat),
}

// inWindows limits a rule to grids, so that a plan of equal slices stays as it has been released.
func inWindows(r rule) rule {
	return func(q *question) bool { return q.windows && r(q) }
}

// channelsFirst declines a node that has its channels last.
func channelsFirst(r rule) rule {
	return func(q *question) bool { return q.node.Int("channels_last", 0) == 0 && r(q) }
}
