package tile

import "github.com/onnxcut/onnxcut/internal/graph/op"

// rules has a rule for every operator that can be tiled.
var rules = elementwiseRules().Add(op.Standard, cheapRules, costlyRules).Add(op.Microsoft, runtimeRules)

// cheap holds the operators that every run may repeat, as far as they are standard.
var cheap = elementwiseRules().Add(op.Standard, cheapRules)

// elementwiseRules covers all that the table of operators calls elementwise. The lists below may override it.
func elementwiseRules() op.Rules[rule] {
	found := op.Rules[rule]{}
	for _, name := range op.All() {
		if op.Lookup(name).Is(op.Elementwise) {
			found[name] = elementwise
		}
	}
	return found
}

// cheapRules are for the operators that, like the elementwise ones, cost about as much as copying their result.
var cheapRules = map[string]rule{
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
	"QuantizeLinear DequantizeLinear": quantize,
	"MatMulNBits":                     rows,
	"FusedMatMul":                     fusedMatMul,
	"FusedGemm":                       gemm,
	"FusedConv":                       fusedConvolution,
	"BiasAdd":                         wholeRows, // its CUDA kernel takes only certain numbers of channels

	"SkipLayerNormalization SkipSimplifiedLayerNormalization": wholeRows,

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
