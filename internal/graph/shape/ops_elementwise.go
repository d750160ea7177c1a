package shape

import (
	"math"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

var elementwiseOps = family{
	// Runtimes differ in the last bit of these, so they are not evaluated.
	"Acos Acosh Asin Asinh Atan Atanh Cos Cosh Erf Exp Expm1 Log Log1p Sin Sinh Tan Tanh": {infer: same},
	"Celu Elu Gelu HardSigmoid HardSwish LeakyRelu Mish PRelu Selu Shrink":                {infer: same},
	"GeGLU Sigmoid Softplus Softsign SwiGLU Swish ThresholdedRelu":                        {infer: same},
	"Affine ImageScaler ParametricSoftplus Scale ScaledTanh":                              {infer: same},

	"Abs":        {same, unary(func(x int64) int64 { return max(x, -x) }, math.Abs)},
	"Neg":        {same, unary(func(x int64) int64 { return -x }, func(x float64) float64 { return -x })},
	"Relu":       {same, unary(func(x int64) int64 { return max(x, 0) }, func(x float64) float64 { return max(x, 0) })},
	"Sign":       {same, unary(sign[int64], sign[float64])},
	"Not":        {same, unary(func(x int64) int64 { return x ^ 1 }, nil)},
	"BitwiseNot": {same, unary(func(x int64) int64 { return ^x }, nil)},
	"Ceil":       {same, unary(nil, math.Ceil)},
	"Floor":      {same, unary(nil, math.Floor)},
	"Round":      {same, unary(nil, math.RoundToEven)},
	"Sqrt":       {same, unary(nil, math.Sqrt)},
	"Reciprocal": {same, unary(nil, func(x float64) float64 { return 1 / x })},
	"Clip":       {same, evalClip},

	"Add Sum":        {broadcastAll, addition.elementwise},
	"Sub":            {broadcastAll, subtraction.elementwise},
	"Mul":            {broadcastAll, multiplication.elementwise},
	"Div":            {broadcastAll, division.elementwise},
	"Min":            {broadcastAll, minimum.elementwise},
	"Max":            {broadcastAll, maximum.elementwise},
	"Mod":            {broadcastAll, evalMod},
	"Pow":            {broadcastAll, evalPow},
	"And BitwiseAnd": {broadcastAll, bitwise(func(x, y int64) int64 { return x & y })},
	"Or BitwiseOr":   {broadcastAll, bitwise(func(x, y int64) int64 { return x | y })},
	"Xor BitwiseXor": {broadcastAll, bitwise(func(x, y int64) int64 { return x ^ y })},
	"BitShift":       {broadcastAll, evalBitShift},
	"Mean":           {infer: broadcastAll},
	"Where":          {typedAs(1, broadcastAll), evalWhere},

	"Equal":          {typed(dtype.Bool, broadcastAll), comparison(0)},
	"Less":           {typed(dtype.Bool, broadcastAll), comparison(-1)},
	"LessOrEqual":    {typed(dtype.Bool, broadcastAll), comparison(-1, 0)},
	"Greater":        {typed(dtype.Bool, broadcastAll), comparison(1)},
	"GreaterOrEqual": {typed(dtype.Bool, broadcastAll), comparison(1, 0)},
	"IsInf IsNaN":    {infer: typed(dtype.Bool, same)},

	"Identity": {infer: identity},
	"Cast":     {cast, evalCast},
	"CastLike": {castLike, evalCast},
	"BitCast":  {infer: cast},
	"Dropout":  {infer: dropout},
}

func identity(c *call) { c.forward(0, *c.operand(0)) }

func broadcastAll(c *call) {
	dims := c.dims(0)
	// Before opset 7 the second operand was stretched to the first, from an axis of choice.
	for i := 1; i < len(c.in) && !c.flag("broadcast"); i++ {
		dims = c.broadcast(dims, c.dims(i))
	}
	c.set(0, dims...)
}

func cast(c *call) {
	to := dtype.Type(c.needAttr("to").GetI())
	if name := c.attrString("to", ""); name != "" { // opset 1
		to = legacyTypes[name]
	}
	c.setTyped(0, to, c.dims(0)...)
}

var legacyTypes = map[string]dtype.Type{
	"FLOAT": dtype.Float32, "DOUBLE": dtype.Float64, "FLOAT16": dtype.Float16, "BOOL": dtype.Bool,
	"INT8": dtype.Int8, "INT16": dtype.Int16, "INT32": dtype.Int32, "INT64": dtype.Int64,
	"UINT8": dtype.Uint8, "UINT16": dtype.Uint16, "UINT32": dtype.Uint32, "UINT64": dtype.Uint64,
}

func castLike(c *call) {
	c.setTyped(0, c.operand(1).DType, c.dims(0)...)
	c.in = c.in[:min(len(c.in), 1)] // the values of the second operand do not matter
}

func dropout(c *call) {
	c.varies = true
	c.set(0, c.dims(0)...)
	c.set(1, c.dims(0)...)
	if c.opset() >= 10 {
		c.setType(1, dtype.Bool)
	}
}
