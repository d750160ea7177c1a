package eval

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
)

// groupsAlong numbers the elements of a shape by what they have in common when the given axes are ignored.
func groupsAlong(lengths []int64, axes []int) (groupOf []int64, groups int64) {
	kept := slices.Clone(lengths)
	for _, axis := range axes {
		kept[axis] = 1
	}
	view := strided.Dense(kept).Broadcast(lengths)
	groupOf = make([]int64, dims.Count(lengths))
	for i, at := range strided.Positions(lengths) {
		groupOf[i] = view.At(at)
	}
	return groupOf, dims.Count(kept)
}

func sums(values []float64, groupOf []int64, groups int64, term func(float64) float64) []float64 {
	totals := make([]float64, groups)
	for i, x := range values {
		totals[groupOf[i]] += term(x)
	}
	return totals
}

func itself(x float64) float64 { return x }
func square(x float64) float64 { return float64(x * x) }

func evalFloatSum(c *call) []int64 {
	axes, err := attr.ReducedAxes(c, c.rank(0))
	if err != nil || len(axes) == 0 && c.rank(0) > 0 || dims.Count(c.dims(0)) == 0 {
		return nil
	}
	term := itself
	switch c.node.Op {
	case "ReduceL1":
		term = math.Abs
	case "ReduceL2", "ReduceSumSquare":
		term = square
	}
	groupOf, groups := groupsAlong(c.dims(0), axes)
	totals := sums(c.numbers(0), groupOf, groups, term)
	for i := range totals {
		switch c.node.Op {
		case "ReduceMean":
			totals[i] /= float64(int64(len(groupOf)) / groups)
		case "ReduceL2":
			totals[i] = math.Sqrt(totals[i])
		}
	}
	return c.rounded(totals)
}

func evalFloatProduct(c *call) []int64 {
	axes, err := attr.ReducedAxes(c, c.rank(0))
	if err != nil {
		return nil
	}
	groupOf, groups := groupsAlong(c.dims(0), axes)
	products := slices.Repeat([]float64{1}, int(groups))
	for i, x := range c.numbers(0) {
		products[groupOf[i]] *= x
	}
	return c.rounded(products)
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
	groupOf, groups := groupsAlong(c.dims(0), axes)
	largest := slices.Repeat([]float64{math.Inf(-1)}, int(groups))
	for i, x := range values {
		largest[groupOf[i]] = max(largest[groupOf[i]], x)
	}
	for i, x := range values {
		values[i] = math.Exp(x - largest[groupOf[i]])
	}
	totals := sums(values, groupOf, groups, itself)
	for i := range values {
		values[i] /= totals[groupOf[i]]
	}
	return c.rounded(values)
}

func evalLpNormalization(c *call) []int64 {
	axis := c.axis(c.node.Int("axis", -1), c.rank(0))
	term, root := square, math.Sqrt
	if c.node.Int("p", 2) == 1 {
		term, root = math.Abs, itself
	}
	if c.failed {
		return nil
	}
	values := c.numbers(0)
	groupOf, groups := groupsAlong(c.dims(0), []int{axis})
	totals := sums(values, groupOf, groups, term)
	for i := range values {
		if norm := root(totals[groupOf[i]]); norm != 0 {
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
	groupOf, groups := groupsAlong(c.dims(0), dims.AxesFrom(first, c.rank(0)))
	length := float64(dims.Count(c.dims(0)[first:]))
	totals := sums(values, groupOf, groups, itself)
	for i := range values {
		values[i] -= totals[groupOf[i]] / length
	}
	squares, epsilon := sums(values, groupOf, groups, square), c.floatAttribute("epsilon", 1e-5)
	scales, biases := c.stretched(1), c.stretched(2)
	for i := range values {
		values[i] = float64(values[i]/math.Sqrt(squares[groupOf[i]]/length+epsilon)*scales[i]) + biases[i]
	}
	return c.rounded(values)
}
