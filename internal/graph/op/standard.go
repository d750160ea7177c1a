package op

// family is a part of the table. A key names one or more operators, separated by spaces.
type family = map[string]*Operator

var standard = family{
	"MatMul":        {Traits: Product, Weight: 1, Work: matMulWork},
	"Gemm":          {Traits: Product, Weight: 1, Work: gemmWork},
	"GroupedMatMul": {Traits: Product, Weight: 1, Work: matMulWork},
	"Einsum":        {Traits: Product, Weight: 1, Work: einsumWork},
	"MatMulInteger": {Traits: Product | Quantized, Weight: 1, Work: matMulWork},
	"QLinearMatMul": {Traits: Product | Quantized, Weight: 3, Work: matMulWork},

	"Conv DeformConv":     {Traits: Convolution, Weight: 1, Work: convWork(1)},
	"ConvTranspose":       {Traits: Convolution, Weight: 1, Work: convTransposeWork},
	"CausalConvWithState": {Traits: Convolution, Weight: 1, Work: convWork(1)},
	"ConvInteger":         {Traits: Convolution | Quantized, Weight: 1, Work: convWork(1)},
	"QLinearConv":         {Traits: Convolution | Quantized, Weight: 3, Work: convWork(3)},

	"RNN GRU LSTM":    {Traits: Recurrent, Weight: 1, Work: recurrentWork},
	"Attention":       {Traits: Attention, Work: attentionWork},
	"LinearAttention": {Traits: Attention, Work: linearAttentionWork},

	"Clip Relu Sigmoid Tanh": {Traits: activation | InPlace},
	`Celu Elu Gelu HardSigmoid HardSwish LeakyRelu Mish PRelu Selu Softplus Softsign Swish
	 ThresholdedRelu`: {Traits: activation},
	`Abs Acos Acosh Add Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Ceil Cos Cosh Div Erf
	 Exp Expm1 Floor Log Log1p Max Mean Min Mod Mul Neg Pow Reciprocal Round Shrink Sign Sin Sinh Sqrt Sub Sum Tan
	 Where`: {Traits: Elementwise},
	"And Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual Not Or Xor": {Traits: logical},

	"Cast CastLike": {Traits: Elementwise | Cast},

	`ArgMax ArgMin ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
	 ReduceSumSquare`: {Traits: Reduction},
	"GlobalAveragePool GlobalLpPool GlobalMaxPool": {Traits: Pool | Reduction},
	"AveragePool LpPool MaxPool":                   {Traits: Pool},

	`BatchNormalization GroupNormalization InstanceNormalization LayerNormalization LpNormalization LRN
	 MeanVarianceNormalization RMSNormalization`: {Traits: Norm},
	"Softmax": {Traits: Softmax | InPlace},

	"Identity":                          {Traits: view | Elementwise | InPlace},
	"Flatten Reshape Squeeze Unsqueeze": {Traits: view | InPlace},
	"Gather GatherElements GatherND":    {Traits: gathers},
	"Compress":                          {Traits: rearranges | SizeFromData},

	"DepthToSpace Expand ReverseSequence Slice SpaceToDepth Split Tile Transpose": {Traits: rearranges},
	"CenterCropPad Concat Pad TensorScatter Trilu":                                {Traits: MovesData},

	"Shape Size EyeLike": {Traits: ReadsShape},

	"QuantizeLinear DynamicQuantizeLinear": {Traits: Quantize},
	"DequantizeLinear DequantizePacked":    {Traits: Dequantize},

	"Bernoulli Multinomial RandomNormal RandomUniform": {Traits: Random},
	"RandomNormalLike RandomUniformLike":               {Traits: Random | ReadsShape},
	"Dropout":                                          {Traits: Random},

	"ImageDecoder NonMaxSuppression NonZero StringNormalizer StringSplit Unique": {Traits: SizeFromData},

	"If Loop Scan SequenceMap": {Traits: ControlFlow},

	"Optional OptionalHasElement SequenceEmpty SequenceLength": {},
	`ConcatFromSequence OptionalGetElement SequenceAt SequenceConstruct SequenceErase SequenceInsert
	 SplitToSequence`: {Traits: MovesData},

	`AffineGrid BitCast BlackmanWindow Col2Im Constant ConstantOfShape CumProd CumSum Det DFT GeGLU GridSample
	 HammingWindow HannWindow Hardmax LogCumSumExp LogSoftmax MaxRoiPool MaxUnpool MelWeightMatrix
	 NegativeLogLikelihoodLoss OneHot Pack Range RegexFullMatch Resize RoiAlign RotaryEmbedding Scatter ScatterElements
	 ScatterND SoftmaxCrossEntropyLoss STFT StringConcat SwiGLU TfIdfVectorizer TopK Unpack Upsample`: {},
}

var traditionalML = family{
	`ArrayFeatureExtractor Binarizer CastMap CategoryMapper DictVectorizer FeatureVectorizer Imputer LabelEncoder
	 LinearClassifier LinearRegressor Normalizer OneHotEncoder Scaler SVMClassifier SVMRegressor TreeEnsemble
	 TreeEnsembleClassifier TreeEnsembleRegressor ZipMap`: {},
}

var preview = family{
	"FlexAttention": {Traits: Attention, Work: attentionWork},
}

var optimizers = family{
	"Adagrad Adam Momentum": {},
}
