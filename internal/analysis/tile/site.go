package tile

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// rule says whether the axis of a site can be sliced, and marks the operands that are sliced with it.
// Operands start out whole, and all results sliced along that same axis.
type rule func(*site) bool

// site is a node, with one axis of its first result.
type site struct {
	model *model.Model
	node  *ir.Node
	axis  int
	lane
}

func (s *site) has(operand int) bool { return s.node.Input(operand) != ir.None }

// dims is the shape of an operand, or nil if it is omitted.
func (s *site) dims(operand int) []int64 {
	if !s.has(operand) {
		return nil
	}
	return s.model.Info(s.node.Inputs[operand]).Dims
}

func (s *site) result() []int64 { return s.model.Info(s.node.Outputs[0]).Dims }
func (s *site) rank() int       { return len(s.result()) }
func (s *site) length() int64   { return s.result()[s.axis] }

// slice marks an operand as sliced. It fails if the operand has no such axis.
func (s *site) slice(operand, axis int) bool {
	if axis < 0 || axis >= len(s.dims(operand)) {
		return false
	}
	s.in[operand] = axis
	return true
}

// keep slices an operand along an axis that is as long as the result's.
func (s *site) keep(operand, axis int) bool {
	return s.slice(operand, axis) && s.dims(operand)[axis] == s.length()
}

// broadcast slices an operand that is aligned with the result at the last axis, unless it is broadcast along ours.
func (s *site) broadcast(operand int) bool {
	axis := s.axis - (s.rank() - len(s.dims(operand)))
	return !s.has(operand) || axis < 0 || s.dims(operand)[axis] == 1 || s.keep(operand, axis)
}

// isStatic reports whether an operand is a weight, which is never worth slicing along a product's output.
func (s *site) isStatic(operand int) bool {
	return s.has(operand) && s.model.Static[s.node.Inputs[operand]]
}

// axisAttribute reads an axis of the first operand, counted from the front.
func (s *site) axisAttribute(fallback int64) int {
	return fromFront(s.node.Int("axis", fallback), len(s.dims(0)))
}

func fromFront(axis int64, rank int) int {
	if axis < 0 {
		return int(axis) + rank
	}
	return int(axis)
}

// ints reads a list that older opsets give as an attribute and newer ones as an operand. It is nil if absent.
func (s *site) ints(attribute string, operand int) (values []int64, known bool) {
	if a := s.node.Attribute(attribute); a != nil || !s.has(operand) {
		return a.GetInts(), true
	}
	return s.model.Shapes.Ints(s.node.Inputs[operand])
}

// axes is ints for a list of axes, which it counts from the front.
func (s *site) axes(operand, rank int) ([]int, bool) {
	values, known := s.ints("axes", operand)
	var axes []int
	for _, axis := range values {
		axes = append(axes, fromFront(axis, rank))
	}
	return axes, known
}

func (s *site) text(attribute, fallback string) string {
	if a := s.node.Attribute(attribute); a != nil {
		return string(a.GetS())
	}
	return fallback
}

// spellShape has an operand replaced by the shape of a slice of the result.
func (s *site) spellShape(operand int) bool {
	s.rewrite = &model.Rewrite{Operand: operand, Values: s.result(), Index: s.axis}
	return s.has(operand)
}

// isDivisible checks what every rule takes for granted: that each sliced tensor has the axis, and something along it.
func (s *site) isDivisible() bool {
	values, axes := slices.Concat(s.node.Inputs, s.node.Outputs), slices.Concat(s.in, s.out)
	for i, v := range values {
		if v == ir.None || axes[i] == whole {
			continue
		}
		if info := s.model.Info(v); axes[i] >= len(info.Dims) || info.Dims[axes[i]] < 2 || info.Bytes == 0 {
			return false
		}
	}
	return true
}

// nthOutside is the axis that comes nth among those not listed.
func nthOutside(n int, listed []int) int {
	axis := 0
	for ; n > 0 || slices.Contains(listed, axis); axis++ {
		if !slices.Contains(listed, axis) {
			n--
		}
	}
	return axis
}
