package rewrite

import (
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// The opsets between which history is complete.
const (
	OldestOpset = 11
	newestOpset = 29
)

// revision is what one opset changed in an operator, beyond admitting bfloat16, float8 or a narrower type.
type revision struct {
	isNew      bool
	types      []dtype.Type // the element types that it newly takes or returns
	containers bool         // it newly takes sequences or optionals
	// attributes are the new ones, each with the value that means what the operator did before, or nil if any does.
	attributes map[string]any
	// undo turns a node into its earlier form, and reports whether there is one. It is for all other changes.
	undo func(l *lowering, n *onnxpb.Node) bool
}

var (
	introduced = revision{isNew: true}
	// reworked is for a change that we do not undo.
	reworked = revision{undo: func(*lowering, *onnxpb.Node) bool { return false }}

	narrowIntegers = []dtype.Type{dtype.Int8, dtype.Uint8, dtype.Int16, dtype.Uint16}
	allIntegers    = append([]dtype.Type{dtype.Int32, dtype.Uint32, dtype.Int64, dtype.Uint64}, narrowIntegers...)
)

func takes(types ...dtype.Type) revision { return revision{types: types} }

func gains(name string, neutral any) revision {
	return revision{attributes: map[string]any{name: neutral}}
}

func revisions(byOperator map[string]revision) op.Rules[revision] {
	return op.Rules[revision]{}.Add(op.Standard, byOperator)
}

// history has the revisions of each opset. The facts are those of the onnx package's operator schemas.
var history = map[int64]op.Rules[revision]{
	12: revisions(map[string]revision{
		"Celu Einsum GreaterOrEqual LessOrEqual NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss": introduced,

		"ArgMax ArgMin":               gains("select_last_index", 0),
		"GatherND":                    gains("batch_dims", 0),
		"Clip Max Min":                takes(allIntegers...),
		"MaxPool ReduceMax ReduceMin": takes(narrowIntegers...),
		"Pow":                         {types: allIntegers, undo: hasOneType},
		"Constant":                    {undo: undoScalarConstant},
		"Dropout":                     reworked,
	}),
	13: revisions(map[string]revision{
		"QuantizeLinear DequantizeLinear": {attributes: map[string]any{"axis": nil}, undo: hasOneScale},
		"Softmax LogSoftmax Hardmax":      {undo: undoSoftmaxAxis},
		"If Loop":                         {containers: true},
		"Pad":                             takes(dtype.Bool, dtype.String, dtype.Complex64, dtype.Complex128),
		"ReduceSum":                       {undo: undoReduceAxes},
		"Resize":                          {undo: undoOptionalScales},
		"Split":                           {undo: operandToAttribute("split")},
		"Squeeze Unsqueeze":               {undo: operandToAttribute("axes")},
	}),
	14: revisions(map[string]revision{
		"HardSwish Trilu":    introduced,
		"Add Sub Mul Div":    takes(narrowIntegers...),
		"Relu":               takes(allIntegers...),
		"CumSum":             takes(dtype.Float16),
		"Identity":           {containers: true},
		"GRU LSTM RNN":       gains("layout", 0),
		"BatchNormalization": {attributes: map[string]any{"training_mode": 0}, undo: hasOneType},
		"Reshape":            {undo: undoAllowZero},
	}),
	15: revisions(map[string]revision{
		"Bernoulli CastLike Optional OptionalGetElement OptionalHasElement": introduced,

		"BatchNormalization": {undo: hasOneType},
		"Shape":              {attributes: map[string]any{"start": 0}, undo: lacks("end")},
	}),
	16: revisions(map[string]revision{
		"GridSample":                introduced,
		"Identity If Loop":          {containers: true},
		"ScatterElements ScatterND": gains("reduction", "none"),
		"RoiAlign":                  {undo: undoHalfPixel},
	}),
	17: revisions(map[string]revision{
		"BlackmanWindow DFT HammingWindow HannWindow LayerNormalization MelWeightMatrix STFT SequenceMap": introduced,
	}),
	18: revisions(map[string]revision{
		"BitwiseAnd BitwiseNot BitwiseOr BitwiseXor CenterCropPad Col2Im GroupNormalization Mish": introduced,

		"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceSumSquare": {undo: undoReduceAxes},
		"ReduceMax ReduceMean ReduceMin ReduceProd":                      {undo: undoReduceAxes},
		"OptionalGetElement OptionalHasElement":                          reworked,

		"LpPool":                    {attributes: map[string]any{"ceil_mode": 0}, undo: undoDilations},
		"Pad":                       {undo: undoPadAxes},
		"Resize":                    {attributes: map[string]any{"antialias": 0, "keep_aspect_ratio_policy": "stretch"}, undo: lacks("axes")},
		"ScatterElements ScatterND": {undo: isNot("reduction", "max", "min")},
		"Split":                     {undo: undoNumOutputs},
	}),
	19: revisions(map[string]revision{
		"DeformConv":                      introduced,
		"AveragePool":                     {undo: undoAveragePool},
		"Cast CastLike":                   gains("saturate", nil),
		"QuantizeLinear DequantizeLinear": {types: []dtype.Type{dtype.Float16}, attributes: map[string]any{"saturate": nil}},
		"Equal":                           takes(dtype.String),
		"Pad":                             {undo: isNot("mode", "wrap")},
		"Resize":                          {undo: isNot("coordinate_transformation_mode", "half_pixel_symmetric")},
	}),
	20: revisions(map[string]revision{
		"AffineGrid ImageDecoder RegexFullMatch StringConcat StringSplit": introduced,

		"Gelu":                {isNew: true, undo: spellOutGelu},
		"DFT":                 reworked,
		"GridSample":          {undo: undoGridSampleModes},
		"IsInf":               takes(dtype.Float16),
		"ReduceMax ReduceMin": takes(dtype.Bool),
	}),
	21: revisions(map[string]revision{
		"QuantizeLinear DequantizeLinear": {
			types: []dtype.Type{dtype.Int16, dtype.Uint16}, attributes: map[string]any{"block_size": 0, "output_dtype": 0},
		},
		"GroupNormalization": reworked,
		"QLinearMatMul":      takes(dtype.Float16),
	}),
	22: revisions(map[string]revision{
		"AveragePool MaxPool": {undo: hasNoWindowInPadding},
	}),
	23: revisions(map[string]revision{
		"Attention RMSNormalization RotaryEmbedding": introduced,

		"DequantizeLinear": gains("output_dtype", 0),
		"QuantizeLinear":   {attributes: map[string]any{"precision": 0}, undo: scalesInOwnType},
	}),
	24: revisions(map[string]revision{
		"Swish TensorScatter": introduced,
		"Attention":           reworked,
		"Cast CastLike":       gains("round_mode", nil),
	}),
	25: revisions(map[string]revision{"Attention": reworked}),
	26: revisions(map[string]revision{"BitCast CumProd": introduced}),
	27: revisions(map[string]revision{
		"CausalConvWithState LinearAttention": introduced,

		"Range": {types: []dtype.Type{dtype.Float16}, attributes: map[string]any{"stash_type": nil}},
	}),
	28: revisions(map[string]revision{
		"SwiGLU":       introduced,
		"BitShift":     takes(dtype.Int8, dtype.Int16, dtype.Int32, dtype.Int64),
		"Celu":         takes(dtype.Float16, dtype.Float64),
		"Mod":          {undo: isOldMod},
		"SpaceToDepth": gains("mode", "DCR"),
	}),
	29: revisions(map[string]revision{
		"DequantizePacked Expm1 GeGLU GroupedMatMul Log1p LogCumSumExp Pack Unpack": introduced,

		"CausalConvWithState GatherND HammingWindow LinearAttention MeanVarianceNormalization": reworked,
		"ScatterElements ScatterND": reworked,
		"Gemm":                      {undo: multipliesMatrices},
	}),
}

// isSameOperator reports whether a node of a standard operator that is valid in both opsets means the same in both.
func isSameOperator(name string, a, b int64) bool {
	if min(a, b) < OldestOpset || max(a, b) > newestOpset {
		return false
	}
	for version := min(a, b) + 1; version <= max(a, b); version++ {
		if r := history[version][op.Name{Op: name}]; r.isNew || r.undo != nil {
			return false
		}
	}
	return true
}
