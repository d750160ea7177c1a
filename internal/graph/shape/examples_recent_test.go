package shape

const (
	linearHeads    = " f32[2,5,12] f32[2,5,6] f32[2,5,14] "
	groupedQueries = "ms.GroupQueryAttention f32[1,1,64] f32[1,1,32] f32[1,1,32] "
	groupedHeads   = " num_heads=4 kv_num_heads=2"
	brevitasFamily = "brevitas.Quant|brevitas.IntQuant|brevitas.FloatQuant|brevitas.Trunc|brevitas.BipolarQuant|" +
		"finn.Quant|finn.IntQuant|finn.FloatQuant|finn.Trunc|finn.BipolarQuant|" +
		"qonnx.Quant|qonnx.IntQuant|qonnx.FloatQuant|qonnx.Trunc|qonnx.BipolarQuant"
)

// recentExamples are of operators that few runtimes have yet.
var recentExamples = []example{
	{"Expm1|Log1p|LogCumSumExp f32[2,3]", "f32[2,3]"},
	{"GeGLU|SwiGLU|ms.SwiGLU f16[2,3] f16[2,3]", "f16[2,3]"},
	{"ms.SwiGLU f16[2,6]", "f16[2,3]"},
	{"ms.GatedAdd|ms.GatedRMSNorm|ms.MRotaryEmbedding|ms.ScaledSiLU f32[2,3]", "f32[2,3]"},
	{"opset 29; Gemm f32[3] f32[3,7]", "f32[7]"},
	{"opset 29; Gemm f32[5,4,3,2] f32[7,3] transA=1 transB=1", "f32[5,4,2,7]"},
	{"GroupedMatMul f32[5,3] f32[8,7,3] i64[5,2] transB=1", "f32[5,2,7]"},
	{"ms.MatMulBlockQuantizedFp4Weight|ms.MatMulBlockQuantizedFp8Weight f16[2,32] u8[7,16]", "f16[2,7]"},
	{"CausalConvWithState|ms.CausalConvWithState f32[2,4,9] f32[4,1,3] dilation=2", "f32[2,4,9] f32[2,4,4]"},
	{"ms.CausalConvWithState f32[2,9,4] f32[4,1,3] channels_last=1", "f32?operator"},
	{"LinearAttention|ms.LinearAttention" + linearHeads + "q_num_heads=4 kv_num_heads=2", "f32[2,5,28] f32[2,2,3,7]"},
	{"LinearAttention f16[2,5,6] f16[2,5,6] f16[2,5,8] f32[2,4,3,2] q_num_heads=2 kv_num_heads=2 v_num_heads=4",
		"f16[2,5,8] f32[2,4,3,2] f32[2,5,4,3,2]"},
	{"ms.LinearAttentionGate f16[2,5,4] f32[4] f32[4] f16[2,5,4]", "f16[2,5,4] f16[2,5,4]"},
	{"preview.FlexAttention f32[1,4,5,8] f32[1,2,9,8] f32[1,2,9,6] score_mod=( s -> t = Neg s; return t )", "f32[1,4,5,6]"},
	{"training.Adagrad|training.Momentum f32[] i64[] f32[2] f32[3] f32[2] f32[3] f32[2] f32[3]", "f32[2] f32[3] f32[2] f32[3]"},
	{"training.Adam f32[] i64[] f32[2] f32[2] f32[2] f32[2]", "f32[2] f32[2] f32[2]"},
	{"DequantizePacked u8[36] shape=[2,32] output_dtype=f16", "f16[2,32]"},
	{"opset 29; Pack u8[2,3] bits=5", "u8[2,2]"},
	{"opset 29; Pack u8[11,2] radix=3 group_size=5 axis=0", "u8[3,2]"},
	{"opset 29; Pack u8[7] bits=5 output_type=u32", "u32[2]"},
	{"opset 29; Unpack u32[4,2] 7 bits=5", "u8[4,7]"},
	{"Cast f32[5] to=27", "float6_e2m3fn[5]"},

	{groupedQueries + "i8[1,2,8,16] i8[1,2,8,16] i32[1] i32{9}" + groupedHeads, "f32[1,1,64] i8[1,2,9,16] i8[1,2,9,16]"},
	{groupedQueries + "u8[1,2,8,8] u8[1,2,8,8] i32[1] i32{9} kv_cache_bit_width=4" + groupedHeads, "f32[1,1,64] u8[1,2,9,8] u8[1,2,9,8]"},
	{groupedQueries + "f32[1,2,8,16] f32[1,2,8,16] i32[1] i32[] sliding_window_cache=1 local_window_size=8" + groupedHeads,
		"f32[1,1,64] f32[1,2,8,16] f32[1,2,8,16]"},

	{brevitasFamily + " f32[1,4,2,2] f32[4,1,1] f32[] f32[]", "f32[1,4,2,2]"},
	{"brevitas.MultiThreshold|finn.MultiThreshold|qonnx.MultiThreshold f32[1,4,2,2] f32[4,7]", "f32[1,4,2,2]"},
}

// overruledExamples have a declaration that contradicts a rule.
var overruledExamples = []example{
	{"declare y f16[2,7]; y = ms.GatedAdd f32[2,3]", "f16[2,7]"},
	{"declare y f32[n,7]; y = ms.GatedAdd f32[2,3]", "f32[2,7]"},
	{"declare y f32[n]; y = ms.GatedAdd f32[2,3]", "f32?operator"},
	{"declare y f32[2,7]; y = Relu f32[2,3]", "f32[2,3]"},
	{"declare x f32[1,3]; declare y f32[1,3]; x = Relu f32[2,3]; y = ms.GatedAdd x", "f32[2,3]"},
}

var selfBoundedExamples = []example{
	{"Compress f32[7,3] bool[4] axis=0", "~f32[4,3]"},
	{"c = Compress f32[7,3] bool[7] axis=0; ReduceSum c {0}", "f32[1,3]"},
	{"n = NonZero f32[9]; NonZero n", "~i64[2,9]"},
	{"n = NonZero f32[9]; i = Transpose n; u = GatherND f32[9] i; ScatterND f32[9] i u", "f32[9]"},
	{"n = NonZero f32[9]; Add n i64[3]", "i64?data"},
}
