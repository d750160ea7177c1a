package shape

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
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

	"Add Sum": ofPairs(addition.floats),
	"Sub":     ofPairs(subtraction.floats),
	"Mul":     ofPairs(multiplication.floats),
	"Div":     ofPairs(division.floats),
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

// passEvaluators serve Evaluate for any type.
var passEvaluators = op.Rules[evaluator]{}.Add(op.Standard, map[string]evaluator{
	"Identity": unchanged,
	"MatMul":   evalMatMul,
	"Gemm":     evalGemm,
	"Einsum":   evalEinsum,
	"EyeLike":  evalEyeLike,
	"OneHot":   evalOneHot,
	"Resize":   evalResize,
})

// numbers converts the elements of an operand.
func (c *call) numbers(i int, elements []int64) []float64 {
	return (&Array{DType: c.typeOf(i), Elements: elements}).Floats()
}

func (c *call) operandNumbers(i int) []float64 { return c.numbers(i, c.data(i)) }

// rounded makes elements of the result's type. It returns nil if an integer would not be exact.
func (c *call) rounded(values []float64) []int64 {
	t := c.out[c.result].DType
	if t.IsFloat() {
		return FloatArray(t, nil, values).Elements
	}
	elements := make([]int64, len(values))
	for i, x := range values {
		wrapped, _ := wrap(t, int64(x))
		if math.Abs(x) > 1<<53 || float64(wrapped) != x {
			return nil
		}
		elements[i] = wrapped
	}
	return elements
}

func (c *call) floatAttribute(name string, fallback float32) float64 {
	if a := c.attr(name); a != nil {
		return float64(a.GetF())
	}
	return float64(fallback)
}

func ofEach(f func(float64) float64) evaluator {
	return func(c *call) []int64 {
		t, result := c.typeOf(0), slices.Clone(c.data(0))
		for i, element := range result {
			result[i] = fromFloat(nearest(t, f(toFloat(element))))
		}
		return result
	}
}

func ofPairs(f func(x, y float64) float64) evaluator {
	return func(c *call) []int64 {
		t, result := c.typeOf(0), slices.Clone(c.stretched(0))
		for operand := 1; operand < len(c.in); operand++ {
			others := c.numbers(operand, c.stretched(operand))
			if len(others) != len(result) {
				return nil
			}
			for i, element := range result {
				result[i] = fromFloat(nearest(t, f(toFloat(element), others[i])))
			}
		}
		return result
	}
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func softplus(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

func leaky(x, slope float64) float64 {
	if x < 0 {
		return slope * x
	}
	return x
}

func evalSwish(c *call) []int64 {
	alpha := c.floatAttribute("alpha", 1)
	return ofEach(func(x float64) float64 { return x * sigmoid(alpha*x) })(c)
}

func evalElu(c *call) []int64 {
	alpha := c.floatAttribute("alpha", 1)
	return ofEach(func(x float64) float64 { return max(x, 0) + float64(alpha*math.Expm1(min(x, 0))) })(c)
}

func evalHardSigmoid(c *call) []int64 {
	alpha, beta := c.floatAttribute("alpha", 0.2), c.floatAttribute("beta", 0.5)
	return ofEach(func(x float64) float64 { return max(0, min(1, float64(alpha*x)+beta)) })(c)
}

func evalLeakyRelu(c *call) []int64 {
	alpha := c.floatAttribute("alpha", 0.01)
	return ofEach(func(x float64) float64 { return leaky(x, alpha) })(c)
}

func evalGelu(c *call) []int64 {
	if c.attrString("approximate", "none") == "tanh" {
		return ofEach(func(x float64) float64 {
			return x * sigmoid(2*math.Sqrt(2/math.Pi)*(x+float64(0.044715*x*x*x)))
		})(c)
	}
	return ofEach(func(x float64) float64 { return x * math.Erfc(-x/math.Sqrt2) / 2 })(c)
}

// evalFloatCast gives the lowest int32 or int64 where the standard leaves the result undefined, as x86 does. T5 casts
// the logarithm of 0, and then discards it.
func evalFloatCast(c *call) []int64 {
	to := c.out[0].DType
	return each(c.data(0), func(x int64) (int64, bool) {
		converted, defined := convert(c.typeOf(0), to, x)
		if !defined && (to == dtype.Int32 || to == dtype.Int64) {
			return -1 << (to.Bits() - 1), true
		}
		return converted, defined
	})
}

func evalIsNaN(c *call) []int64 {
	return each(c.data(0), func(x int64) (int64, bool) { return fromBool(math.IsNaN(toFloat(x))), true })
}

func evalIsInf(c *call) []int64 {
	positive, negative := c.attrInt("detect_positive", 1) != 0, c.attrInt("detect_negative", 1) != 0
	return each(c.data(0), func(x int64) (int64, bool) {
		return fromBool(positive && math.IsInf(toFloat(x), 1) || negative && math.IsInf(toFloat(x), -1)), true
	})
}

// evalFloatRange adds the step again and again, as the standard's definition and ONNX Runtime do.
func evalFloatRange(c *call) []int64 {
	values, step := make([]float64, count(c.resultDims())), c.float(2)
	values[0] = c.float(0)
	for i := 1; i < len(values); i++ {
		values[i] = nearest(c.typeOf(0), values[i-1]+step)
	}
	return c.rounded(values)
}

func evalEyeLike(c *call) []int64 {
	values, diagonal := make([]float64, count(c.resultDims())), c.attrInt("k", 0)
	for i, at := range positions(c.resultDims()) {
		values[i] = float64(fromBool(at[1]-at[0] == diagonal))
	}
	return c.rounded(values)
}

func evalOneHot(c *call) []int64 {
	dims, indices := c.resultDims(), c.ints(0)
	axis := c.axis(c.attrInt("axis", -1), len(dims))
	steps := inserted(strides(c.dims(0)), axis, 0)
	return c.pick(c.data(2), func(at []int64) int64 {
		index := indices[dot(at, steps)]
		return fromBool(index == at[axis] || index+dims[axis] == at[axis])
	})
}

// evalQuantize serves integer types, with one scale or one for each slice along an axis.
func evalQuantize(c *call) []int64 {
	t, dims := c.out[0].DType, c.resultDims()
	scales, zeros := c.operandNumbers(1), c.operandNumbers(2)
	if !t.IsInteger() || t.Bits() > 16 || c.flag("block_size") || c.flag("precision") || len(scales) == 0 {
		return nil
	}
	if !c.has(2) {
		zeros = make([]float64, len(scales))
	}
	step, lowest := count(dims), 0.0
	if len(scales) > 1 && len(dims) > 0 {
		step = strides(dims)[c.axis(c.attrInt("axis", 1), len(dims))]
	}
	if t.IsSigned() {
		lowest = -math.Ldexp(1, t.Bits()-1)
	}
	if len(zeros) != len(scales) {
		return nil
	}
	values, highest := c.operandNumbers(0), lowest+math.Ldexp(1, t.Bits())-1
	for i, x := range values {
		slice := int64(i) / step % int64(len(scales))
		values[i] = min(max(math.RoundToEven(nearest(c.typeOf(0), x/scales[slice]))+zeros[slice], lowest), highest)
	}
	return c.rounded(values)
}
