package shape

import (
	"slices"
	"strings"
)

// maxProducts bounds the multiply-adds of one evaluated product.
const maxProducts = 1 << 26

// evalConv serves the small convolutions through which some models pass a table of positions.
func evalConv(c *call) []int64 {
	x, w, result := c.dims(0), c.dims(1), c.resultDims()
	axes := len(x) - 2
	steps, dilations, pads := c.attrList("strides", axes, 1), c.attrList("dilations", axes, 1), c.attrList("pads", 2*axes, 0)
	filterLength, filtersInGroup := count(w[1:]), w[0]/max(c.attrInt("group", 1), 1)
	if c.attrString("auto_pad", "NOTSET") != "NOTSET" || filterLength > maxProducts/count(result) || filtersInGroup == 0 ||
		w[0]/filtersInGroup*w[1] != x[1] || w[0]%filtersInGroup != 0 {
		return nil
	}
	image, filters, biases, imageSteps := c.operandNumbers(0), c.operandNumbers(1), c.operandNumbers(2), strides(x)
	values := make([]float64, count(result))
	for i, at := range positions(result) {
		filter := at[1]
		if filter < int64(len(biases)) {
			values[i] = biases[filter]
		}
		for j, tap := range positions(w[1:]) {
			offset, inside := at[0]*imageSteps[0]+(filter/filtersInGroup*w[1]+tap[0])*imageSteps[1], true
			for axis := range axes {
				place := at[2+axis]*steps[axis] + tap[1+axis]*dilations[axis] - pads[axis]
				inside = inside && place >= 0 && place < x[2+axis]
				offset += place * imageSteps[2+axis]
			}
			if inside {
				values[i] += float64(image[offset] * filters[filter*filterLength+j])
			}
		}
	}
	return c.rounded(values)
}

func evalMatMul(c *call) []int64 {
	left, right, result := "...ik", "...kj", "...ij"
	if c.rank(0) == 1 {
		left, result = "k", strings.Replace(result, "i", "", 1)
	}
	if c.rank(1) == 1 {
		right, result = "k", strings.Replace(result, "j", "", 1)
	}
	return c.rounded(contract(c, left+","+right+"->"+result))
}

func evalGemm(c *call) []int64 {
	left, right := "ik", "kj"
	if c.flag("transA") {
		left = "ki"
	}
	if c.flag("transB") {
		right = "jk"
	}
	if c.rank(0) != 2 {
		return nil
	}
	values, biases := contract(c, left+","+right+"->ij"), c.stretchedNumbers(2)
	alpha, beta := c.floatAttribute("alpha", 1), c.floatAttribute("beta", 1)
	for i := range values {
		values[i] = float64(alpha*values[i]) + float64(beta*biases[i])
	}
	return c.rounded(values)
}

func evalEinsum(c *call) []int64 {
	return c.rounded(contract(c, strings.ReplaceAll(c.attrString("equation", ""), " ", "")))
}

// contract sums the products of an Einsum equation, which fits the operands. It returns nil if there are too many.
func contract(c *call, equation string) []float64 {
	left, right, explicit := strings.Cut(strings.ReplaceAll(equation, "...", "."), "->")
	if !explicit {
		right = implicitResult(left, slices.Compact(slices.Sorted(slices.Values([]byte(strings.ReplaceAll(left, ",", ""))))))
	}
	var space indexSpace
	resultSteps := space.enter(right, c.resultDims())
	var factors [][]float64
	var factorSteps [][]int64
	for i, term := range strings.Split(left, ",") {
		factors = append(factors, c.operandNumbers(i))
		factorSteps = append(factorSteps, space.enter(term, c.dims(i)))
	}
	work := 1.0
	for _, size := range space.sizes {
		work *= float64(size)
	}
	if work > maxProducts {
		return nil
	}
	totals := make([]float64, count(c.resultDims()))
	for _, at := range positions(space.sizes) {
		product := 1.0
		for i, factor := range factors {
			product *= factor[dot(at[:len(factorSteps[i])], factorSteps[i])]
		}
		totals[dot(at[:len(resultSteps)], resultSteps)] += float64(product)
	}
	return totals
}

// indexSpace has one axis for each label of an Einsum equation.
type indexSpace struct {
	labels []int // a letter, or for an axis under the ellipsis its negative place from the end
	sizes  []int64
}

// enter adds the labels of a term, and returns its tensor's step along each label so far.
func (s *indexSpace) enter(term string, dims []int64) []int64 {
	var labels []int
	for _, letter := range []byte(term) {
		if letter != '.' {
			labels = append(labels, int(letter))
			continue
		}
		for place := len(dims) - len(term) + 1; place > 0; place-- {
			labels = append(labels, -place)
		}
	}
	own, steps := broadcastSteps(dims, len(dims)), make([]int64, len(s.labels))
	for axis, label := range labels {
		index := slices.Index(s.labels, label)
		if index < 0 {
			index = len(s.labels)
			s.labels, s.sizes, steps = append(s.labels, label), append(s.sizes, 1), append(steps, 0)
		}
		if dims[axis] != 1 {
			s.sizes[index] = dims[axis]
		}
		steps[index] += own[axis]
	}
	return steps
}
