package op

// runtimeInStandard is what ONNX Runtime accepts in the standard domain, although today's standard lacks it.
var runtimeInStandard = family{
	"SimplifiedLayerNormalization":  {Traits: Norm},
	"ParametricSoftplus ScaledTanh": {Traits: activation},
	"Affine Scale":                  {Traits: Elementwise},
	"MemcpyFromHost MemcpyToHost":   {Traits: view},
	"Crop DynamicSlice":             {Traits: rearranges},

	"ConstantFill EfficientNMS_TRT GivenTensorFill GRUUnit ImageScaler": {},
}

// microsoft is what ONNX Runtime's optimisers and quantisers leave behind.
var microsoft = family{
	"FusedMatMul FusedMatMulActivation TransposeMatMul": {Traits: Product, Weight: 1, Work: gemmWork},

	"GemmFastGelu":         {Traits: Product, Weight: 1, Work: matMulWork},
	"FusedGemm GemmFloat8": {Traits: Product, Weight: 1, Work: gemmWork},
	"QGemm":                {Traits: Product | Quantized, Weight: 3, Work: gemmWork},

	`DynamicQuantizeMatMul MatMulBlockQuantizedFp4Weight MatMulBlockQuantizedFp8Weight MatMulBnb4 MatMulFpQ4
	 MatMulInteger16 MatMulIntegerToFloat MatMulNBits`: {Traits: Product | Quantized, Weight: 1, Work: matMulWork},

	"FusedConv NhwcConv NhwcFusedConv": {Traits: Convolution, Weight: 1, Work: convWork(1)},
	"ConvTransposeWithDynamicPads":     {Traits: Convolution, Weight: 1, Work: convTransposeWork},
	"CausalConvWithState":              {Traits: Convolution, Weight: 1, Work: convWork(1)},
	"QLinearConv":                      {Traits: Convolution | Quantized, Weight: 3, Work: convWork(3)},

	"DynamicQuantizeLSTM": {Traits: Recurrent | Quantized, Weight: 1, Work: recurrentWork},

	"Attention DecoderMaskedSelfAttention": {Traits: Attention, Weight: 1, Work: projectingWork(keysWithPast(4))},
	"PackedAttention":                      {Traits: Attention, Weight: 1, Work: projectingWork(keysWhenPacked(3))},
	"LongformerAttention":                  {Traits: Attention, Weight: 1, Work: projectingWork(keysInWindow)},
	"QAttention":                           {Traits: Attention | Quantized, Weight: 1, Work: projectingWork(keysWithPast(8))},
	"MultiHeadAttention":                   {Traits: Attention, Work: multiHeadWork(6, 8)},
	"DecoderMaskedMultiHeadAttention":      {Traits: Attention, Work: multiHeadWork(5, 7)},
	"PackedMultiHeadAttention":             {Traits: Attention, Work: equalHeadsWork(keysWhenPacked(4))},
	"GroupQueryAttention SparseAttention":  {Traits: Attention, Work: equalHeadsWork(keysInCache)},
	"PagedAttention":                       {Traits: Attention, Work: equalHeadsWork(keysInPages)},
	"LinearAttention":                      {Traits: Attention, Work: linearAttentionWork},

	"MoE":  {Traits: Experts, Weight: 2, Work: expertsWork(false, 2, 4, 6)},
	"QMoE": {Traits: Experts | Quantized, Weight: 2, Work: expertsWork(true, 2, 5, 8)},

	"BiasGelu FastGelu Gelu QuickGelu": {Traits: activation},
	"QLinearLeakyRelu QLinearSigmoid":  {Traits: activation | Quantized},

	"MulInteger QLinearAdd QLinearMul QLinearWhere": {Traits: Elementwise | Quantized},
	"BiasAdd ScaledSiLU":                            {Traits: Elementwise},

	"QLinearReduceMean ReduceSumInteger": {Traits: Reduction | Quantized},
	"QLinearGlobalAveragePool":           {Traits: Pool | Reduction | Quantized},
	"QLinearAveragePool":                 {Traits: Pool | Quantized},
	"MaxpoolWithMask NhwcMaxPool":        {Traits: Pool},

	"GatedRMSNorm GroupNorm SkipGroupNorm SkipLayerNormalization SkipSimplifiedLayerNormalization": {Traits: Norm},

	"BiasSoftmax":    {Traits: Softmax},
	"QLinearSoftmax": {Traits: Softmax | Quantized},

	"ExpandDims":              {Traits: view},
	"GatherND TorchEmbedding": {Traits: gathers},
	"UnfoldTensor":            {Traits: rearranges},
	"Pad Trilu":               {Traits: MovesData},
	"GatherBlockQuantized":    {Traits: Gathers | Quantized},

	"QuantizeLinear":                         {Traits: Quantize},
	"DequantizeLinear":                       {Traits: Dequantize},
	"QEmbedLayerNormalization QLinearConcat": {Traits: Quantized},

	"BiasDropout BitmaskBiasDropout BitmaskDropout": {Traits: Random},

	"DynamicTimeWarping Tokenizer Unique":       {Traits: SizeFromData},
	"BeamSearch GreedySearch WhisperBeamSearch": {Traits: SizeFromData | ControlFlow},
	"Sampling": {Traits: SizeFromData | ControlFlow | Random},

	`BiasSplitGelu CDist ComplexMul ComplexMulConj CropAndResize EmbedLayerNormalization GatedAdd
	 GatedRelativePositionBias GemmaRotaryEmbedding GridSample Inverse LinearAttentionGate MRotaryEmbedding MurmurHash3
	 NGramRepeatBlock Range RelativePositionBias RotaryEmbedding SwiGLU`: {},
}

// nchwc is ONNX Runtime's layout with channels in blocks.
var nchwc = family{
	"Conv":                            {Traits: Convolution, Weight: 1, Work: convWork(1)},
	"AveragePool MaxPool":             {Traits: Pool},
	"GlobalAveragePool GlobalMaxPool": {Traits: Pool | Reduction},
	"ReorderInput ReorderOutput":      {Traits: MovesData},
	"Upsample":                        {},
}

// brevitas is the Quant family of Brevitas and QONNX, which round floats and keep them as floats.
var brevitas = family{
	"BipolarQuant FloatQuant IntQuant Quant Trunc": {Traits: Elementwise},
	"MultiThreshold": {},
}
