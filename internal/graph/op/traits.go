package op

// Trait is a set of properties of an operator. Join several with |.
type Trait uint64

// The traits. A fused or quantised operator has those of the plain one: FusedConv and QLinearConv are a Convolution.
const (
	// Product multiplies matrices: MatMul, Gemm, Einsum.
	Product Trait = 1 << iota
	// Convolution slides filters over its first operand. ConvTranspose is one.
	Convolution
	// Recurrent is RNN, GRU or LSTM.
	Recurrent
	// Attention does both products of attention in one node.
	Attention
	// Experts runs a whole feed-forward layer, or a choice of them, in one node.
	Experts

	// Elementwise computes each element from those at the same place in its operands, after broadcasting.
	Elementwise
	// Activation is an elementwise function that compilers fuse into the layer before it.
	Activation
	// Logical compares, or combines truth values. Its result is bool.
	Logical
	// Cast converts its first operand to another element type.
	Cast
	// Reduction collapses axes: the Reduce family, ArgMax, ArgMin and the global pools.
	Reduction
	// Pool summarises windows of an image, or all of it.
	Pool
	// Norm normalises in one node: LayerNormalization, BatchNormalization and their kin.
	Norm
	// Softmax is Softmax, also fused or quantised.
	Softmax

	// MovesData does no arithmetic: it copies, reorders, joins, selects or pads.
	MovesData
	// Rearranges is MovesData whose results hold only elements of the first operand.
	Rearranges
	// View is Rearranges that keeps every element in its order, so that only the shape can change.
	View
	// Gathers picks rows or elements of its first operand by the indices in its second.
	Gathers
	// ReadsShape uses the shape of its operand, and none of its elements.
	ReadsShape

	// Quantize turns floats into integers or narrow floats.
	Quantize
	// Dequantize undoes Quantize.
	Dequantize
	// Quantized computes on quantised operands, or with quantised weights.
	Quantized

	// Random draws random numbers. Dropout does so only in training mode: see ir.Node.IsRandom.
	Random
	// SizeFromData returns a tensor whose size depends on the values of its operands, as NonZero does.
	SizeFromData
	// ControlFlow runs graphs that its attributes hold.
	ControlFlow
	// InPlace is written over its first operand by ONNX Runtime on the CPU, if nothing else reads that.
	InPlace
)

// Multiplies is any operator whose work is counted in multiply-adds.
const Multiplies = Product | Convolution | Recurrent | Attention | Experts

// Shorthands for the table, where one trait implies another.
const (
	activation = Elementwise | Activation
	logical    = Elementwise | Logical
	rearranges = MovesData | Rearranges
	view       = rearranges | View
	gathers    = rearranges | Gathers
)
