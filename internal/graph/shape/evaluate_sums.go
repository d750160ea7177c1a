package shape

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// Products in the evaluate files are wrapped in float64(), which keeps a compiler from fusing them with the sum that follows. The
// passes must give the same bytes on every machine.

// groupsAlong numbers the elements of a shape by what they have in common when the given axes are ignored.
func groupsAlong(dims []int64, axes []int) (groupOf []int64, groups int64) {
	kept := slices.Clone(dims)
	for _, axis := range axes {
		kept[axis] = 1
	}
	steps := broadcastSteps(kept, len(kept))
	groupOf = make([]int64, count(dims))
	for i, at := range positions(dims) {
		groupOf[i] = dot(at, steps)
	}
	return groupOf, count(kept)
}

// broadcastSteps are the strides of a shape that is stretched to a rank: 0 where it repeats.
func broadcastSteps(dims []int64, rank int) []int64 {
	steps := strides(dims)
	for axis, d := range dims {
		if d == 1 {
			steps[axis] = 0
		}
	}
	return append(make([]int64, rank-len(dims), rank), steps...)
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
	axes, term := reducedAxes(c), itself
	if !c.ok() || len(axes) == 0 && c.rank(0) > 0 || count(c.dims(0)) == 0 {
		return nil
	}
	switch c.node.Op {
	case "ReduceL1":
		term = math.Abs
	case "ReduceL2", "ReduceSumSquare":
		term = square
	}
	groupOf, groups := groupsAlong(c.dims(0), axes)
	totals := sums(c.operandNumbers(0), groupOf, groups, term)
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
	groupOf, groups := groupsAlong(c.dims(0), reducedAxes(c))
	products := slices.Repeat([]float64{1}, int(groups))
	for i, x := range c.operandNumbers(0) {
		products[groupOf[i]] *= x
	}
	return c.rounded(products)
}

func evalFloatCumSum(c *call) []int64 {
	dims := c.atLeast(0, 1)
	axis := c.axis(c.int(1), len(dims))
	if !c.ok() || c.flag("exclusive") || c.flag("reverse") {
		return nil
	}
	values, step := c.operandNumbers(0), strides(dims)[axis]
	for i, at := range positions(dims) {
		if at[axis] > 0 {
			values[i] = nearest(c.typeOf(0), values[i-step]+values[i])
		}
	}
	return c.rounded(values)
}

func evalSoftmax(c *call) []int64 {
	var axes []int
	if c.opset() >= 13 {
		axes = []int{c.axis(c.attrInt("axis", -1), c.rank(0))}
	} else {
		axes = ir.AxesFrom(c.axis(c.attrInt("axis", 1), c.rank(0)), c.rank(0))
	}
	if !c.ok() {
		return nil
	}
	values := c.operandNumbers(0)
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
	axis := c.axis(c.attrInt("axis", -1), c.rank(0))
	term, root := square, math.Sqrt
	if c.attrInt("p", 2) == 1 {
		term, root = math.Abs, itself
	}
	if !c.ok() {
		return nil
	}
	values := c.operandNumbers(0)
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
	first := c.axis(c.attrInt("axis", -1), c.rank(0))
	if !c.ok() || len(c.out) > 1 {
		return nil
	}
	values := c.operandNumbers(0)
	groupOf, groups := groupsAlong(c.dims(0), ir.AxesFrom(first, c.rank(0)))
	length := float64(count(c.dims(0)[first:]))
	totals := sums(values, groupOf, groups, itself)
	for i := range values {
		values[i] -= totals[groupOf[i]] / length
	}
	squares, epsilon := sums(values, groupOf, groups, square), c.floatAttribute("epsilon", 1e-5)
	scales, biases := c.stretchedNumbers(1), c.stretchedNumbers(2)
	for i := range values {
		values[i] = float64(values[i]/math.Sqrt(squares[groupOf[i]]/length+epsilon)*scales[i]) + biases[i]
	}
	return c.rounded(values)
}

// stretchedNumbers is an operand broadcast to the result. It is zeros if the operand is omitted, or after a failure.
func (c *call) stretchedNumbers(i int) []float64 {
	if c.has(i) {
		values := c.numbers(i, c.stretched(i))
		if c.require(int64(len(values)) == count(c.resultDims()), "an operand does not fit the result") {
			return values
		}
	}
	return make([]float64, count(c.resultDims()))
}
