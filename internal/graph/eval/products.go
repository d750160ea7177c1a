package eval

import (
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/attr/einsum"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// maxProducts bounds the multiply-adds of one evaluated product.
const maxProducts = 1 << 26

// evalConv serves the small convolutions through which some models pass a table of positions.
func evalConv(c *call) []int64 {
	x, w, result := c.dims(0), c.dims(1), c.result.Dims
	axes := len(x) - 2
	kernel, err := attr.ReadKernel(c, w[2:])
	filterLength, filtersInGroup := dims.Count(w[1:]), w[0]/max(c.node.Int("group", 1), 1)
	if err != nil || kernel.Same || filterLength > maxProducts/dims.Count(result) || filtersInGroup == 0 ||
		w[0]/filtersInGroup*w[1] != x[1] || w[0]%filtersInGroup != 0 {
		return nil
	}
	image, filters, biases, imageSteps := c.numbers(0), c.numbers(1), c.numbers(2), strided.Dense(x).Strides
	values := make([]float64, dims.Count(result))
	for i, at := range strided.Positions(result) {
		filter := at[1]
		if filter < int64(len(biases)) {
			values[i] = biases[filter]
		}
		for j, tap := range strided.Positions(w[1:]) {
			offset, inside := at[0]*imageSteps[0]+(filter/filtersInGroup*w[1]+tap[0])*imageSteps[1], true
			for axis := range axes {
				place := at[2+axis]*kernel.Strides[axis] + tap[1+axis]*kernel.Dilations[axis] - kernel.Before[axis]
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
	return c.rounded(contract(c, left+","+right+"->"+result, 2))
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
	values, biases := contract(c, left+","+right+"->ij", 2), c.stretched(2)
	alpha, beta := c.floatAttribute("alpha", 1), c.floatAttribute("beta", 1)
	for i := range values {
		values[i] = float64(alpha*values[i]) + float64(beta*biases[i])
	}
	return c.rounded(values)
}

func evalEinsum(c *call) []int64 {
	return c.rounded(contract(c, c.node.Text("equation", ""), len(c.operands)))
}

// contract sums the products of an Einsum equation over the first operands. It returns nil if there are too many.
func contract(c *call, text string, operands int) []float64 {
	equation, err := einsum.Parse(text, operands, c.rank)
	if err != nil {
		return nil
	}
	var space indexSpace
	result := space.enter(equation.Result, c.result.Dims)
	var factors [][]float64
	var views []strided.View
	for i, term := range equation.Operands {
		factors = append(factors, c.numbers(i))
		views = append(views, space.enter(term, c.dims(i)))
	}
	if op.Times(space.lengths...) > maxProducts {
		return nil
	}
	totals := make([]float64, dims.Count(c.result.Dims))
	for _, at := range strided.Positions(space.lengths) {
		product := 1.0
		for i, factor := range factors {
			product *= factor[views[i].At(at[:len(views[i].Strides)])]
		}
		totals[result.At(at[:len(result.Strides)])] += float64(product)
	}
	return totals
}

// indexSpace has one axis for each label of an Einsum equation.
type indexSpace struct {
	labels  []byte
	lengths []int64
}

// enter adds the labels of a term, and returns its tensor's strides along all the labels so far.
func (s *indexSpace) enter(term string, lengths []int64) strided.View {
	own, strides := strided.Dense(lengths).Strides, make([]int64, len(s.labels))
	for axis, label := range []byte(term) {
		index := slices.Index(s.labels, label)
		if index < 0 {
			index = len(s.labels)
			s.labels = append(s.labels, label)
			s.lengths = append(s.lengths, 1)
			strides = append(strides, 0)
		}
		if lengths[axis] != 1 {
			s.lengths[index] = lengths[axis]
			strides[index] += own[axis]
		}
	}
	return strided.View{Strides: strides}
}
