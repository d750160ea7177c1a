package tile

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// rule answers a question, and fills in its passage: it marks the operands that are sliced with the result.
// Operands start out whole, and all results sliced along that same axis.
type rule func(*question) bool

// question asks whether a node can be computed slice by slice along one axis of its first result.
type question struct {
	model *model.Model
	node  *ir.Node
	axis  int
	// windows is true if the slices may be overlapping windows, and false if they must be equal slices.
	windows bool
	passage
}

func (q *question) has(operand int) bool { return q.node.Input(operand) != ir.None }

// dims is the shape of an operand, or nil if it is omitted.
func (q *question) dims(operand int) []int64 {
	if !q.has(operand) {
		return nil
	}
	return q.model.Info(q.node.Inputs[operand]).Dims
}

func (q *question) result() []int64 { return q.model.Info(q.node.Outputs[0]).Dims }
func (q *question) rank() int       { return len(q.result()) }
func (q *question) length() int64   { return q.result()[q.axis] }

// slice marks an operand as sliced in proportion to the result. It fails if the operand has no such axis.
func (q *question) slice(operand, axis int) bool {
	if axis < 0 || axis >= len(q.dims(operand)) {
		return false
	}
	q.in[operand] = axis
	q.reach[operand] = proportional(q.dims(operand)[axis], q.length())
	return true
}

// slide marks an operand as taken in windows along the result's axis, of which each element needs what r says.
func (q *question) slide(operand int, r reach) bool {
	if !q.windows || len(q.dims(operand)) != q.rank() || !r.isSane() {
		return false
	}
	q.in[operand] = q.axis
	q.reach[operand] = r
	q.overlaps = true
	return true
}

// keep slices an operand along an axis that is as long as the result's.
func (q *question) keep(operand, axis int) bool {
	return q.slice(operand, axis) && q.dims(operand)[axis] == q.length()
}

// broadcast slices an operand that is aligned with the result at the last axis, unless it is broadcast along ours.
func (q *question) broadcast(operand int) bool {
	axis := q.axis - (q.rank() - len(q.dims(operand)))
	return !q.has(operand) || axis < 0 || q.dims(operand)[axis] == 1 || q.keep(operand, axis)
}

// isStatic reports whether an operand is a weight, which is never worth slicing along a product's output.
func (q *question) isStatic(operand int) bool {
	return q.has(operand) && q.model.Static[q.node.Inputs[operand]]
}

// axisAttribute reads an axis of the first operand, counted from the front.
func (q *question) axisAttribute(fallback int64) int {
	return dims.Axis(q.node.Int("axis", fallback), len(q.dims(0)))
}

// operands lets attr read the node's constant operands.
func (q *question) operands() attr.Operands { return attr.With(q.node, q.model.Shapes.Ints) }

// ints reads a list that older opsets give as an attribute and newer ones as an operand. It is nil if absent.
func (q *question) ints(attribute string, operand int) (values []int64, known bool) {
	return attr.List(q.operands(), attribute, operand)
}

// axes is ints for a list of axes, which it counts from the front.
func (q *question) axes(operand, rank int) ([]int, bool) {
	values, known := q.ints("axes", operand)
	var axes []int
	for _, axis := range values {
		axes = append(axes, dims.Axis(axis, rank))
	}
	return axes, known
}

// spellShape has an operand replaced by the shape of a slice of the result.
func (q *question) spellShape(operand int) bool {
	q.lengths = q.lengthsOf(dims.AxesFrom(0, q.rank()))
	q.lengths.Operand = operand
	return q.has(operand)
}

// lengthsOf starts a model.Lengths whose values are those of some axes of the result.
func (q *question) lengthsOf(axes []int) *model.Lengths {
	values := lists.Map(axes, func(axis int) int64 { return q.result()[axis] })
	return &model.Lengths{Operand: model.NoOperand, Follows: q.node.Outputs[0], Axes: axes, Values: values}
}

// isDivisible checks what every rule takes for granted: that each sliced tensor has the axis, and something along it.
func (q *question) isDivisible() bool {
	values := slices.Concat(q.node.Inputs, q.node.Outputs)
	axes := slices.Concat(q.in, q.out)
	for i, v := range values {
		if v == ir.None || axes[i] == whole {
			continue
		}
		if info := q.model.Info(v); axes[i] >= len(info.Dims) || info.Dims[axes[i]] < 2 || info.Bytes == 0 {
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
