package op

import (
	"math"
	"math/bits"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/attr/einsum"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
)

// Use is what a count of multiply-adds needs to know of a node. An omitted operand or result has the shape nil.
type Use struct {
	In, Out func(position int) []int64
	Int     func(attribute string, fallback int64) int64
	Text    func(attribute, fallback string) string
}

// Work counts the multiply-adds of one node. It counts products alone: no bias, scale or activation, and nothing is
// taken off for a mask. It must bear any shapes, since a file may declare those of a vendor's operator wrongly.
type Work func(Use) int64

// Times multiplies counts, and stops at the largest int64.
func Times(factors ...int64) int64 {
	product := uint64(1)
	for _, factor := range factors {
		high, low := bits.Mul64(product, uint64(max(factor, 0)))
		product = min(low, math.MaxInt64)
		if high != 0 {
			product = math.MaxInt64
		}
	}
	return int64(product)
}

// Plus adds counts, and stops at the largest int64.
func Plus(terms ...int64) (sum int64) {
	for _, term := range terms {
		sum += min(term, math.MaxInt64-sum)
	}
	return sum
}

// elements is 0 for an omitted tensor.
func elements(shape []int64) int64 {
	if shape == nil {
		return 0
	}
	return Times(shape...)
}

// size is the length of an axis, counted from the end if negative. It is 0 if there is no such axis.
func size(shape []int64, axis int64) int64 {
	if !dims.HasAxis(axis, len(shape)) {
		return 0
	}
	return shape[dims.Axis(axis, len(shape))]
}

// perRow is the number of elements in one slice along the first axis: one filter, or one expert's matrix.
func perRow(shape []int64) int64 {
	if len(shape) == 0 {
		return 0
	}
	return Times(shape[1:]...)
}

func matMulWork(u Use) int64 { return Times(elements(u.Out(0)), size(u.In(0), -1)) }

// gemmWork is for products that may transpose their first operand.
func gemmWork(u Use) int64 {
	a, inner := u.In(0), int64(-1)
	if len(a) > 1 && u.Int("transA", 0) != 0 {
		inner = -2
		if u.Int("transBatchA", 0) != 0 {
			inner = 0
		}
	}
	return Times(elements(u.Out(0)), size(a, inner))
}

func convWork(filters int) Work {
	return func(u Use) int64 { return Times(elements(u.Out(0)), perRow(u.In(filters))) }
}

func convTransposeWork(u Use) int64 { return Times(elements(u.In(0)), perRow(u.In(1))) }

// recurrentWork uses every input weight and recurrent weight once for each step of each sequence.
func recurrentWork(u Use) int64 {
	x := u.In(0)
	return Times(size(x, 0), size(x, 1), Plus(elements(u.In(1)), elements(u.In(2))))
}

// expertsWork sends each token through k experts. Quantised matrices pack several weights into a byte.
func expertsWork(quantized bool, matrices ...int) Work {
	return func(u Use) int64 {
		var weights int64
		for _, position := range matrices {
			weights = Plus(weights, perRow(u.In(position)))
		}
		if quantized {
			weights = Times(weights, 8) / max(u.Int("expert_weight_bits", 4), 1)
		}
		return Times(tokens(u.In(0)), u.Int("k", 1), weights)
	}
}

// tokens is the number of vectors along the last axis.
func tokens(shape []int64) int64 { return Times(shape[:max(len(shape)-1, 0)]...) }

// einsumWork multiplies the operands from left to right, two at a time, as runtimes do.
func einsumWork(u Use) (work int64) {
	text := u.Text("equation", "")
	equation, err := einsum.Parse(text, strings.Count(text, ",")+1, func(i int) int { return len(u.In(i)) })
	if err != nil {
		return 0
	}
	lastTerm := map[rune]int{} // the last that has each label
	for i, term := range equation.Operands {
		for _, label := range term {
			lastTerm[label] = i
		}
	}
	held := map[rune]int64{} // the axes of the product so far
	for i, term := range equation.Operands {
		for axis, label := range term {
			if before, ok := held[label]; !ok || before == 1 {
				held[label] = u.In(i)[axis]
			}
		}
		if i == 0 {
			continue
		}
		pair := int64(1)
		for label, length := range held {
			pair = Times(pair, length)
			if lastTerm[label] <= i && !strings.ContainsRune(equation.Result, label) {
				delete(held, label)
			}
		}
		work = Plus(work, pair)
	}
	return work
}
