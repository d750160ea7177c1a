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
	"Swish":       withAlpha(swish, 1),
	"Elu":         withAlpha(elu, 1),
	"Softsign":    ofEach(func(x float64) float64 { return x / (1 + math.Abs(x)) }),
	"HardSwish":   ofEach(func(x float64) float64 { return x * max(0, min(1, x/6+0.5)) }),
	"HardSigmoid": evalHardSigmoid,
	"LeakyRelu":   withAlpha(leaky, 0.01),
	"Gelu":        evalGelu,

	"Add Sum": ofPairs(plus),
	"Sub":     ofPairs(func(x, y float64) float64 { return x - y }),
	"Mul":     ofPairs(times),
	"Div":     ofPairs(func(x, y float64) float64 { return x / y }),
	"Min":     ofPairs(math.Min),
	"Max":     ofPairs(math.Max),
	"Pow":     ofPairs(math.Pow),
	"PRelu":   ofPairs(leaky),

	"QuantizeLinear": evalQuantize,

	"Cast":  evalFloatCast,
	"IsNaN": func(c *call) []int64 { return where(c, math.IsNaN) },
	"IsInf": evalIsInf,
	"Range": evalFloatRange,

	"ReduceSum":       reduction(0, plus, nil),
	"ReduceMean":      reduction(0, plus, func(total, count float64) float64 { return total / count }),
	"ReduceL1":        reduction(0, plusMagnitude, nil),
	"ReduceL2":        reduction(0, plusSquare, func(total, _ float64) float64 { return math.Sqrt(total) }),
	"ReduceSumSquare": reduction(0, plusSquare, nil),
	"ReduceProd":      reduction(1, times, nil),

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
