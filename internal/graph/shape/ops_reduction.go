package shape

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
)

var reductionOps = family{
	"ReduceSum":  {reduce, addition.reduce},
	"ReduceProd": {reduce, multiplication.reduce},
	"ReduceMin":  {reduce, minimum.reduce},
	"ReduceMax":  {reduce, maximum.reduce},

	"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare": {infer: reduce},

	"ArgMax":               {argReduce, extreme(1)},
	"ArgMin":               {argReduce, extreme(-1)},
	"CumSum":               {same, evalCumSum},
	"CumProd LogCumSumExp": {infer: same},
}

func reduce(c *call) {
	keep := c.attrInt("keepdims", 1) != 0
	if !keep && len(c.list("axes", 1)) == 0 && !c.flag("noop_with_empty_axes") {
		c.set(0) // whatever the operand's shape
		return
	}
	c.set(0, reduced(c, reducedAxes(c), keep)...)
}

func reducedAxes(c *call) []int {
	axes, err := attr.ReducedAxes(c, c.rank(0))
	c.accept(err)
	return axes
}

func reduced(c *call, axes []int, keep bool) []int64 {
	dims := make([]int64, 0, c.rank(0))
	for axis := range c.rank(0) {
		if !slices.Contains(axes, axis) {
			dims = append(dims, c.dims(0)[axis])
		} else if keep {
			dims = append(dims, 1)
		}
	}
	return dims
}

func argReduce(c *call) {
	axis := c.axis(c.attrInt("axis", 0), max(c.rank(0), 1))
	c.setTyped(0, dtype.Int64, reduced(c, []int{axis}, c.attrInt("keepdims", 1) != 0)...)
}

// exactly is like apply, but fails if the result had to be rounded or wrapped, as then the order of a sum matters.
func (a arithmetic) exactly(t dtype.Type, x, y int64) (int64, bool) {
	result, ok := a.apply(t, x, y)
	if t.IsFloat() {
		return result, ok && ToFloat(result) == a.floats(ToFloat(x), ToFloat(y))
	}
	return result, ok && float64(result) == a.floats(float64(x), float64(y))
}

// reduce is the evaluator that folds the reduced axes with a.
func (a arithmetic) reduce(c *call) []int64 {
	axes, elements := reducedAxes(c), c.data(0)
	if len(elements) == 0 {
		return nil
	}
	totals := strided.Dense(reduced(c, axes, true)).Broadcast(c.dims(0))
	result := make([]int64, 0, dims.Count(c.resultDims()))
	for i, at := range strided.Positions(c.dims(0)) {
		to := totals.At(at)
		if to == int64(len(result)) {
			result = append(result, elements[i])
			continue
		}
		folded, ok := a.exactly(c.typeOf(0), result[to], elements[i])
		if !ok {
			return nil
		}
		result[to] = folded
	}
	return result
}

// extreme finds the position of the largest element along an axis, or with direction -1 the smallest.
func extreme(direction int) evaluator {
	return func(c *call) (result []int64) {
		x, axis := c.along(0)
		elements, step, compare := c.data(0), strided.Dense(x).Strides[axis], c.sorter(c.typeOf(0))
		if !c.ok() {
			return nil
		}
		lastWins := c.flag("select_last_index")
		for i, at := range strided.Positions(x) {
			if at[axis] > 0 {
				continue
			}
			var best int64
			for j := range x[axis] {
				if found := compare(elements[i+j*step], elements[i+best*step]); found == direction || found == 0 && lastWins {
					best = j
				}
			}
			result = append(result, best)
		}
		return result
	}
}

func evalCumSum(c *call) []int64 {
	x := c.atLeast(0, 1)
	axis := c.axis(c.int(1), len(x))
	if !c.ok() || c.flag("exclusive") || c.flag("reverse") {
		return nil
	}
	result, step := slices.Clone(c.data(0)), strided.Dense(x).Strides[axis]
	for i, at := range strided.Positions(x) {
		if at[axis] == 0 {
			continue
		}
		sum, ok := addition.exactly(c.typeOf(0), result[i-step], result[i])
		if !ok {
			return nil
		}
		result[i] = sum
	}
	return result
}
