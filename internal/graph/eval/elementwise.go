package eval

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/lists"
)

func ofEach(f func(float64) float64) evaluator {
	return func(c *call) []int64 {
		t := c.typeOf(0)
		return lists.Map(c.data(0), func(x int64) int64 { return shape.FromFloat(t.Round(f(shape.ToFloat(x)))) })
	}
}

func ofPairs(f func(x, y float64) float64) evaluator {
	return func(c *call) []int64 {
		if c.node.Attribute("axis") != nil { // the broadcasting of the opsets before 7
			return nil
		}
		t, values := c.typeOf(0), c.stretched(0)
		for operand := 1; operand < len(c.operands); operand++ {
			for i, other := range c.stretched(operand) {
				values[i] = t.Round(f(values[i], other))
			}
		}
		return c.rounded(values)
	}
}

// where marks the elements for which a test holds.
func where(c *call, test func(float64) bool) []int64 {
	marks := make([]int64, len(c.data(0)))
	for i, element := range c.data(0) {
		if test(shape.ToFloat(element)) {
			marks[i] = 1
		}
	}
	return marks
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func softplus(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

func leaky(x, slope float64) float64 {
	if x < 0 {
		return slope * x
	}
	return x
}

func swish(x, alpha float64) float64 { return x * sigmoid(alpha*x) }

func elu(x, alpha float64) float64 { return max(x, 0) + float64(alpha*math.Expm1(min(x, 0))) }

// withAlpha is ofEach for a function that the attribute alpha tunes.
func withAlpha(f func(x, alpha float64) float64, fallback float32) evaluator {
	return func(c *call) []int64 {
		alpha := c.floatAttribute("alpha", fallback)
		return ofEach(func(x float64) float64 { return f(x, alpha) })(c)
	}
}

func evalHardSigmoid(c *call) []int64 {
	alpha, beta := c.floatAttribute("alpha", 0.2), c.floatAttribute("beta", 0.5)
	return ofEach(func(x float64) float64 { return max(0, min(1, float64(alpha*x)+beta)) })(c)
}

func evalGelu(c *call) []int64 {
	if c.node.Text("approximate", "none") == "tanh" {
		return ofEach(func(x float64) float64 {
			return x * sigmoid(2*math.Sqrt(2/math.Pi)*(x+float64(0.044715*x*x*x)))
		})(c)
	}
	return ofEach(func(x float64) float64 { return x * math.Erfc(-x/math.Sqrt2) / 2 })(c)
}

// evalFloatCast gives the lowest int32 or int64 where the standard leaves the result undefined, as x86 does. T5 casts
// the logarithm of 0, and then discards it.
func evalFloatCast(c *call) []int64 {
	to, result := computedAs(c.result.DType), slices.Clone(c.data(0))
	for i, element := range result {
		converted, defined := shape.Convert(c.typeOf(0), to, element)
		switch {
		case defined:
			result[i] = converted
		case to == dtype.Int32 || to == dtype.Int64:
			result[i] = -1 << (to.Bits() - 1)
		default:
			return nil
		}
	}
	return result
}

func evalIsInf(c *call) []int64 {
	positive, negative := c.node.Int("detect_positive", 1) != 0, c.node.Int("detect_negative", 1) != 0
	return where(c, func(x float64) bool { return positive && math.IsInf(x, 1) || negative && math.IsInf(x, -1) })
}

// evalFloatRange adds the step again and again, as the standard's definition and ONNX Runtime do.
func evalFloatRange(c *call) []int64 {
	values, step := make([]float64, dims.Count(c.result.Dims)), c.numbers(2)[0]
	values[0] = c.numbers(0)[0]
	for i := 1; i < len(values); i++ {
		values[i] = c.typeOf(0).Round(values[i-1] + step)
	}
	return c.rounded(values)
}

func evalEyeLike(c *call) []int64 {
	values, diagonal := make([]float64, dims.Count(c.result.Dims)), c.node.Int("k", 0)
	if len(c.result.Dims) != 2 {
		return nil
	}
	for i, at := range strided.Positions(c.result.Dims) {
		if at[1]-at[0] == diagonal {
			values[i] = 1
		}
	}
	return c.rounded(values)
}

func evalOneHot(c *call) []int64 {
	lengths, indices, offAndOn := c.result.Dims, c.numbers(0), c.data(2)
	axis := c.axis(c.node.Int("axis", -1), len(lengths))
	if len(offAndOn) != 2 {
		return nil
	}
	source := strided.Dense(dims.With(lengths, axis, 1)).Broadcast(lengths)
	result := dims.Repeat(offAndOn[0], int(source.Count()))
	for i, at := range strided.Positions(lengths) {
		index := math.Trunc(indices[source.At(at)])
		if index == float64(at[axis]) || index == float64(at[axis]-lengths[axis]) {
			result[i] = offAndOn[1]
		}
	}
	return result
}

// evalQuantize serves integer types, with one scale or one for each slice along an axis.
func evalQuantize(c *call) []int64 {
	t, lengths := c.result.DType, c.result.Dims
	scales, zeros := c.numbers(1), c.numbers(2)
	if !t.IsInteger() || t.Bits() > 16 || c.flag("block_size") || c.flag("precision") || len(scales) == 0 {
		return nil
	}
	if !c.has(2) {
		zeros = make([]float64, len(scales))
	}
	step, lowest := dims.Count(lengths), 0.0
	if len(scales) > 1 && len(lengths) > 0 {
		step = strided.Dense(lengths).Strides[c.axis(c.node.Int("axis", 1), len(lengths))]
	}
	if t.IsSigned() {
		lowest = -math.Ldexp(1, t.Bits()-1)
	}
	if len(zeros) != len(scales) {
		return nil
	}
	values, highest := c.numbers(0), lowest+math.Ldexp(1, t.Bits())-1
	for i, x := range values {
		slice := int64(i) / step % int64(len(scales))
		values[i] = min(max(math.RoundToEven(c.typeOf(0).Round(x/scales[slice]))+zeros[slice], lowest), highest)
	}
	return c.rounded(values)
}
