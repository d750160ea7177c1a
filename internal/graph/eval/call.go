package eval

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
)

// call is what an evaluator sees of a node, whose shapes inference has accepted.
type call struct {
	node     *ir.Node
	opset    int64
	operands []*shape.Array
	result   *shape.Array // without its elements
	failed   bool
}

// Attribute implements attr.Node.
func (c *call) Attribute(name string) *onnxpb.Attribute { return c.node.Attribute(name) }

// Operand implements attr.Operands.
func (c *call) Operand(i int) (values []int64, given, known bool) {
	return c.data(i), c.has(i), !c.typeOf(i).IsFloat()
}

func (c *call) has(i int) bool { return i < len(c.operands) && c.operands[i] != nil }

// operand is empty if it is omitted.
func (c *call) operand(i int) *shape.Array {
	if !c.has(i) {
		return &shape.Array{}
	}
	return c.operands[i]
}

func (c *call) dims(i int) []int64      { return c.operand(i).Dims }
func (c *call) rank(i int) int          { return len(c.dims(i)) }
func (c *call) data(i int) []int64      { return c.operand(i).Elements }
func (c *call) numbers(i int) []float64 { return c.operand(i).Floats() }
func (c *call) typeOf(i int) dtype.Type { return computedAs(c.operand(i).DType) }
func (c *call) flag(name string) bool   { return c.node.Int(name, 0) != 0 }

// computedAs has 16-bit floats computed in float32, as runtimes on a CPU do.
func computedAs(t dtype.Type) dtype.Type {
	if t.IsHalf() {
		return dtype.Float32
	}
	return t
}

func (c *call) floatAttribute(name string, fallback float32) float64 {
	if a := c.node.Attribute(name); a != nil {
		return float64(a.GetF())
	}
	return float64(fallback)
}

// axis counts an axis from the front. It fails, and is 0, if there is no such axis.
func (c *call) axis(axis int64, rank int) int {
	if !dims.HasAxis(axis, rank) {
		c.failed = true
		return 0
	}
	return dims.Axis(axis, rank)
}

// stretched is an operand broadcast to the result. It is zeros if the operand is omitted, or after a failure.
func (c *call) stretched(i int) []float64 {
	if c.has(i) && slices.Equal(c.dims(i), c.result.Dims) {
		return c.numbers(i)
	}
	if c.has(i) && c.rank(i) <= len(c.result.Dims) {
		if values := strided.Pick(c.numbers(i), strided.Dense(c.dims(i)).Broadcast(c.result.Dims)); values != nil {
			return values
		}
	}
	c.failed = c.failed || c.has(i)
	return make([]float64, dims.Count(c.result.Dims))
}

// rounded makes elements of the result's type. It returns nil if an integer would not be exact.
func (c *call) rounded(values []float64) []int64 {
	t := computedAs(c.result.DType)
	if t.IsFloat() {
		return shape.FloatArray(t, nil, values).Elements
	}
	elements := make([]int64, len(values))
	for i, x := range values {
		elements[i], _ = shape.Convert(dtype.Int64, t, int64(x))
		if math.Abs(x) > 1<<53 || float64(elements[i]) != x {
			return nil
		}
	}
	return elements
}
