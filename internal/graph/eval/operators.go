package eval

import (
	"math"

	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// floatEvaluators serve Evaluate where the first operand is a float. None fails on an infinity or a NaN.
var floatEvaluators = op.Rules[evaluator]{}.Add(op.Standard, map[string]evaluator{
	"Sin": ofEach(math.Sin), "Cos": ofEach(math.Cos), "Tan": ofEach(math.Tan),
	"Asin": ofEach(math.Asin), "Acos": ofEach(math.Acos), "Atan": ofEach(math.Atan),
	"Sinh": ofEach(math.Sinh), "Cosh": ofEach(math.Cosh), "Tanh": ofEach(math.Tanh),
	"Asinh": ofEach(math.Asinh), "Acosh": ofEach(math.Acosh), "Atanh": ofEach(math.Atanh),
	"Expm1": ofEach(math.Expm1), "Log1p": ofEach(math.Log1p),
	"Exp": ofEach(math.Exp), "Log": ofEach(math.Log), "Erf": ofEach(math.Erf), "Sqrt": ofEach(math.Sqrt),
	"Abs": ofEach(math.Abs), "Floor": ofEach(math.Floor), "Ceil": ofEach(math.Ceil), "Round": ofEach(math.RoundToEven),

	"Neg":         ofEach(func(x float64) float64 { return -x }),
	"Reciprocal":  ofEach(func(x float64) float64 { return 1 / x }),
	"Relu":        ofEach(func(x float64) float64 { return max(x, 0) }),
	"Sigmoid":     ofEach(sigmoid),
	"Softplus":    ofEach(softplus),
	"Mish":        ofEach(func(x float64) float64 { return x * math.Tanh(softplus(x)) }),
	"Swish":       evalSwish,
	"Elu":         evalElu,
	"Softsign":    ofEach(func(x float64) float64 { return x / (1 + math.Abs(x)) }),
	"HardSwish":   ofEach(func(x float64) float64 { return x * max(0, min(1, x/6+0.5)) }),
	"HardSigmoid": evalHardSigmoid,
	"LeakyRelu":   evalLeakyRelu,
	"Gelu":        evalGelu,

	"Add Sum": ofPairs(func(x, y float64) float64 { return x + y }),
	"Sub":     ofPairs(func(x, y float64) float64 { return x - y }),
	"Mul":     ofPairs(func(x, y float64) float64 { return x * y }),
	"Div":     ofPairs(func(x, y float64) float64 { return x / y }),
	"Min":     ofPairs(math.Min),
	"Max":     ofPairs(math.Max),
	"Pow":     ofPairs(math.Pow),
	"PRelu":   ofPairs(leaky),

	"QuantizeLinear": evalQuantize,

	"Cast":  evalFloatCast,
	"IsNaN": evalIsNaN,
	"IsInf": evalIsInf,
	"Range": evalFloatRange,

	"ReduceSum ReduceMean ReduceL1 ReduceL2 ReduceSumSquare": evalFloatSum,

	"ReduceProd":         evalFloatProduct,
	"Conv":               evalConv,
	"CumSum":             evalFloatCumSum,
	"Softmax":            evalSoftmax,
	"LpNormalization":    evalLpNormalization,
	"LayerNormalization": evalLayerNormalization,
})

// anyTypeEvaluators serve Evaluate for any type.
var anyTypeEvaluators = op.Rules[evaluator]{}.Add(op.Standard, map[string]evaluator{
	"Identity": func(c *call) []int64 { return c.data(0) },
	"MatMul":   evalMatMul,
	"Gemm":     evalGemm,
	"Einsum":   evalEinsum,
	"EyeLike":  evalEyeLike,
	"OneHot":   evalOneHot,
	"Resize":   evalResize,
})
