package tile

import (
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

func elementwise(s *site) bool {
	if s.model.Opset() < 7 && len(s.node.Reads) > 1 && s.node.Domain == "" { // broadcasting had other rules then
		return false
	}
	for operand := range s.in {
		if !s.broadcast(operand) {
			return false
		}
	}
	return true
}

// castLike looks only at the type of its second operand, but giving it whole could clash with its other readers.
func castLike(s *site) bool {
	if slices.Equal(s.dims(1), s.result()) && !s.isStatic(1) {
		s.slice(1, s.axis)
	}
	return s.keep(0, s.axis)
}

func dropout(s *site) bool { return !model.IsRandom(s.node) && s.keep(0, s.axis) }

func quantize(s *site) bool {
	perAxis := s.node.Int("block_size", 0) == 0 && s.axis != s.axisAttribute(1)
	return (s.isScalar(1) || perAxis) && s.keep(0, s.axis)
}

func (s *site) isScalar(operand int) bool {
	count, _ := dtype.Elements(s.dims(operand))
	return count == 1
}

// quantizedMatMul is matMul(0, b) where the scales and zero points do not vary along the axis. The operands in
// perColumn may have a value for each column.
func quantizedMatMul(b int, perColumn ...int) rule {
	return func(s *site) bool {
		for operand := 1; operand < len(s.in); operand++ {
			columns := slices.Contains(perColumn, operand) && len(s.dims(operand)) == 1 && s.axis < s.rank()-1
			if operand != b && !s.isScalar(operand) && !columns {
				return false
			}
		}
		return matMul(0, b)(s)
	}
}

func reduce(s *site) bool {
	axes, known := s.axes(1, len(s.dims(0)))
	return known && (len(axes) > 0 || s.node.Int("noop_with_empty_axes", 0) == 1) && s.passOutside(axes)
}

func argExtreme(s *site) bool { return s.passOutside([]int{s.axisAttribute(0)}) }

// passOutside slices the first operand of a reduction over axes.
func (s *site) passOutside(axes []int) bool {
	if s.rank() < len(s.dims(0)) {
		return s.keep(0, nthOutside(s.axis, axes))
	}
	return !slices.Contains(axes, s.axis) && s.keep(0, s.axis)
}

func softmax(s *site) bool {
	if s.model.Opset() < 13 { // it flattened everything from its axis on
		return s.axis < s.axisAttribute(1) && s.keep(0, s.axis)
	}
	return acrossOtherAxes(s)
}

func acrossOtherAxes(s *site) bool { return s.axis != s.axisAttribute(-1) && s.keep(0, s.axis) }

func cumulative(s *site) bool {
	axes, known := s.axes(1, s.rank())
	return known && len(axes) == 1 && s.axis != axes[0] && s.keep(0, s.axis)
}

func layerNorm(s *site) bool { return s.axis < s.axisAttribute(-1) && elementwise(s) }

func skipNorm(s *site) bool { return s.axis < s.rank()-1 && elementwise(s) }

func batchNorm(s *site) bool {
	training := s.node.Int("training_mode", 0) != 0 || len(s.out) > 1
	return !training && (s.axis == 0 || s.axis > 1 && len(s.dims(1)) == 1) && s.keep(0, s.axis)
}

// matMul is the rule for a product of the operands a and b.
func matMul(a, b int) rule {
	return func(s *site) bool {
		rankA, rankB := len(s.dims(a)), len(s.dims(b))
		switch {
		case rankB == 1:
			return s.keep(a, s.axis)
		case rankA < 2 || rankB < 2:
			return false
		case s.axis == s.rank()-1:
			return !s.isStatic(b) && s.keep(b, rankB-1)
		case s.axis == s.rank()-2:
			return !s.isStatic(a) && s.keep(a, rankA-2)
		}
		return s.broadcast(a) && s.broadcast(b)
	}
}

func fusedMatMul(s *site) bool {
	rankA, rankB := len(s.dims(0)), len(s.dims(1))
	switch {
	case s.node.Int("transBatchA", 0) != 0 || s.node.Int("transBatchB", 0) != 0 || rankA < 2 || rankB < 2:
		return false
	case s.axis == s.rank()-1:
		return !s.isStatic(1) && s.keep(1, rankB-1-s.flag("transB"))
	case s.axis == s.rank()-2:
		return !s.isStatic(0) && s.keep(0, rankA-2+s.flag("transA"))
	}
	return s.broadcast(0) && s.broadcast(1)
}

func gemm(s *site) bool { return fusedMatMul(s) && s.broadcast(2) }

func (s *site) flag(attribute string) int {
	if s.node.Int(attribute, 0) != 0 {
		return 1
	}
	return 0
}

// rows is for a product with packed weights.
func rows(s *site) bool { return s.axis < s.rank()-1 && s.keep(0, s.axis) }

// einsum passes a label of the result to every operand that has it. An ellipsis counts as labels of its own.
func einsum(s *site) bool {
	operands, result, explicit := strings.Cut(strings.ReplaceAll(s.text("equation", ""), " ", ""), "->")
	terms := strings.Split(operands, ",")
	labels := expandEllipsis(result, s.rank())
	if !explicit || len(terms) != len(s.in) || len(labels) != s.rank() {
		return false
	}
	for operand, term := range terms {
		own := expandEllipsis(term, len(s.dims(operand)))
		axis := slices.Index(own, labels[s.axis])
		switch {
		case len(own) != len(s.dims(operand)) || axis >= 0 && slices.Contains(own[axis+1:], own[axis]):
			return false
		case axis >= 0 && s.dims(operand)[axis] > 1 && !s.keep(operand, axis):
			return false
		}
	}
	return true
}

// expandEllipsis gives the axes under "..." negative labels, counted from the last of them.
func expandEllipsis(term string, rank int) []rune {
	before, after, found := strings.Cut(term, "...")
	labels := []rune(before)
	for hidden := rank - len(before) - len(after); found && hidden > 0; hidden-- {
		labels = append(labels, rune(-hidden))
	}
	return append(labels, []rune(after)...)
}

// attention is the standard operator without a cache: independent for each sample and, unless causal, each query.
func attention(s *site) bool {
	if slices.ContainsFunc(s.node.Outputs[1:], func(v ir.ValueID) bool { return v != ir.None }) || s.has(4) || s.has(5) || s.has(6) {
		return false
	}
	maskAxis := len(s.dims(3)) - 4
	switch {
	case s.axis == 0:
		if !s.keep(1, 0) || !s.keep(2, 0) {
			return false
		}
	case s.axis == s.rank()-2 && s.node.Int("is_causal", 0) == 0:
		maskAxis += 2
	default:
		return false
	}
	return s.keep(0, s.axis) && (maskAxis < 0 || s.dims(3)[maskAxis] == 1 || s.keep(3, maskAxis))
}
