package shape

import (
	"fmt"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
)

// peek returns the elements of an operand if they can be had. The rule goes on either way.
func (c *call) peek(i int) ([]int64, bool) {
	if !c.has(i) {
		return nil, false
	}
	return c.scope.elementsOf(c.in[i])
}

func (in *inference) elementsOf(v *Info) ([]int64, bool) {
	if v.contents == nil || v.Container {
		return nil, false
	}
	in.force(v.contents)
	if v.contents.rounded {
		in.acquired |= onAssumption
	}
	return v.contents.elements, v.contents.ready()
}

// elements returns the elements of an operand on which the shape of the results depends.
func (c *call) elements(i int) []int64 {
	v := c.tensor(i)
	elements, ok := c.peek(i)
	holdsData := v.shaped && v.contents == nil && c.has(i) && dims.Count(v.Dims) > 0
	c.ownsGap = c.ownsGap || holdsData || v.Gap != nil && v.basis&onData != 0
	switch {
	case holdsData && c.scope.trial != nil && c.ok() && dims.Count(v.Dims) <= 2*ir.MaxRank:
		c.usedStandIns = true // any elements let the rule tell the rank of its results
		return Ones(v.DType, v.Dims).Elements
	case holdsData:
		c.inherit(c.dependsOn(i))
	case !c.ok() || dims.Count(v.Dims) == 0:
	case !ok:
		c.unknown(UnreadableValue, fmt.Sprintf("it needs the values in %s, but %v", c.operandName(i), v.contents.err))
	case c.spend(int64(len(elements))):
		c.bounded = c.bounded || v.contents.bounded
		if v.Bounded { // the length of a list, such as a shape, may decide a rank
			c.scope.acquired |= onAssumption
		}
		return elements
	}
	return nil
}

func (c *call) dependsOn(i int) *Gap {
	return c.newGap(DependsOnData, "it depends on the values in "+c.operandName(i))
}

func (c *call) operandName(i int) string { return text.Quote(c.node.Proto.GetInput()[i]) }

// ints is like elements, and truncates floats.
func (c *call) ints(i int) []int64 {
	elements := c.elements(i)
	if !c.typeOf(i).IsFloat() {
		return elements
	}
	return lists.Map(elements, func(e int64) int64 { return c.truncate(ToFloat(e)) })
}

// floats is like elements, and converts integers.
func (c *call) floats(i int) []float64 {
	operand := Array{DType: c.typeOf(i), Elements: c.elements(i)}
	return operand.Floats()
}

func (c *call) int(i int) int64     { return only(c, i, c.ints(i)) }
func (c *call) float(i int) float64 { return only(c, i, c.floats(i)) }

func only[N int64 | float64](c *call, operand int, elements []N) N {
	if len(elements) != 1 {
		c.fail("operand %d must hold one number", operand)
		return 1
	}
	return elements[0]
}

func fromBool(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
