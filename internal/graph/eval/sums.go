package eval

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// groups numbers the elements of a shape by what they have in common when some axes are ignored.
type groups struct {
	of    []int64 // for each element
	count int64
}

func groupsAlong(lengths []int64, axes []int) groups {
	kept := slices.Clone(lengths)
	for _, axis := range axes {
		kept[axis] = 1
	}
	count := dims.Count(kept)
	return groups{strided.Pick(lists.Range(0, count), strided.Dense(kept).Broadcast(lengths)), count}
}

// totals combines the values of each group into one.
func (g groups) totals(values []float64, start float64, combine func(total, x float64) float64) []float64 {
	totals := slices.Repeat([]float64{start}, int(g.count))
	for i, x := range values {
		totals[g.of[i]] = combine(totals[g.of[i]], x)
	}
	return totals
}

func plus(total, x float64) float64          { return total + x }
func plusMagnitude(total, x float64) float64 { return total + math.Abs(x) }
func plusSquare(total, x float64) float64    { return total + float64(x*x) }
func times(total, x float64) float64         { return total * x }

// reduction is an operator of the Reduce family. Its last step, finish, may be nil.
func reduction(start float64, combine, finish func(float64, float64) float64) evaluator {
	return func(c *call) []int64 {
		axes, err := attr.ReducedAxes(c, c.rank(0))
		if err != nil || len(axes) == 0 && c.rank(0) > 0 || len(c.data(0)) == 0 && finish != nil {
			return nil
		}
		totals := groupsAlong(c.dims(0), axes).totals(c.numbers(0), start, combine)
		for i := 0; finish != nil && i < len(totals); i++ {
			totals[i] = finish(totals[i], float64(len(c.data(0))/len(totals)))
		}
		return c.rounded(totals)
	}
}

func evalFloatCumSum(c *call) []int64 {
	if len(c.data(1)) != 1 {
		return nil
	}
	dims := c.dims(0)
	axis := c.axis(c.data(1)[0], len(dims))
	if c.failed || c.flag("exclusive") || c.flag("reverse") {
		return nil
	}
	values, step := c.numbers(0), strided.Dense(dims).Strides[axis]
	for i, at := range strided.Positions(dims) {
		if at[axis] > 0 {
			values[i] = c.typeOf(0).Round(values[i-step] + values[i])
		}
	}
	return c.rounded(values)
}

func evalSoftmax(c *call) []int64 {
	axes, err := attr.SoftmaxAxes(c, c.opset, c.rank(0))
	if err != nil {
		return nil
	}
	values := c.numbers(0)
	g := groupsAlong(c.dims(0), axes)
	largest := g.totals(values, math.Inf(-1), math.Max)
	for i, x := range values {
		values[i] = math.Exp(x - largest[g.of[i]])
	}
	totals := g.totals(values, 0, plus)
	for i := range values {
		values[i] /= totals[g.of[i]]
	}
	return c.rounded(values)
}

func evalLpNormalization(c *call) []int64 {
	axis := c.axis(c.node.Int("axis", -1), c.rank(0))
	combine, root := plusSquare, 0.5
	if c.node.Int("p", 2) == 1 {
		combine, root = plusMagnitude, 1
	}
	if c.failed {
		return nil
	}
	values := c.numbers(0)
	g := groupsAlong(c.dims(0), []int{axis})
	totals := g.totals(values, 0, combine)
	for i := range values {
		if norm := math.Pow(totals[g.of[i]], root); norm != 0 {
			values[i] /= norm
		}
	}
	return c.rounded(values)
}

func evalLayerNormalization(c *call) []int64 {
	first := c.axis(c.node.Int("axis", -1), c.rank(0))
	if c.failed || len(c.node.Outputs) > 1 {
		return nil
	}
	values := c.numbers(0)
	g := groupsAlong(c.dims(0), dims.AxesFrom(first, c.rank(0)))
	length := float64(dims.Count(c.dims(0)[first:]))
	totals := g.totals(values, 0, plus)
	for i := range values {
		values[i] -= totals[g.of[i]] / length
	}
	squares, epsilon := g.totals(values, 0, plusSquare), c.floatAttribute("epsilon", 1e-5)
	scales, biases := c.stretched(1), c.stretched(2)
	for i := range values {
		values[i] = float64(values[i]/math.Sqrt(squares[g.of[i]]/length+epsilon)*scales[i]) + biases[i]
	}
	return c.rounded(values)
}
