package shape

import (
	"cmp"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
)

// attr finds an attribute, following a reference to the enclosing function's. It is nil if absent.
func (c *call) attr(name string) *onnxpb.Attribute { return c.scope.resolve(c.node.Attribute(name)) }

func (s *scope) resolve(a *onnxpb.Attribute) *onnxpb.Attribute {
	if reference := a.GetRefAttrName(); reference != "" {
		return s.attributes[reference]
	}
	return a
}

func (c *call) needAttr(name string) *onnxpb.Attribute {
	a := c.attr(name)
	if a == nil {
		c.fail("attribute %s is missing", name)
	}
	return a
}

func (c *call) attrInt(name string, fallback int64) int64 {
	if a := c.attr(name); a != nil {
		return a.GetI()
	}
	return fallback
}

func (c *call) flag(name string) bool { return c.attrInt(name, 0) != 0 }

// positive is an attribute that must be there and above zero, so it is safe to divide by.
func (c *call) positive(name string) int64 {
	value := c.needAttr(name).GetI()
	if value <= 0 {
		c.fail("attribute %s must be positive", name)
		return 1
	}
	return value
}

// Attribute implements attr.Node. It charges for a long list or string, and withholds one that costs too much.
func (c *call) Attribute(name string) *onnxpb.Attribute {
	a := c.attr(name)
	length := int64(len(a.GetInts()) + len(a.GetS()))
	if !c.spend(length) && length > tinyElements {
		return nil
	}
	return a
}

// Operand implements attr.Operands. One that is not known has already given the call its Gap.
func (c *call) Operand(i int) (values []int64, given, known bool) {
	if !c.has(i) {
		return nil, false, false
	}
	return c.ints(i), true, true
}

func (c *call) attrInts(name string) []int64 { return c.Attribute(name).GetInts() }

// attrList is a list attribute of a known length, in which every entry is fallback if it is absent.
func (c *call) attrList(name string, length int, fallback int64) []int64 {
	list, err := attr.Filled(c, name, length, fallback)
	c.accept(err)
	return list
}

func (c *call) attrString(name, fallback string) string {
	return cmp.Or(string(c.Attribute(name).GetS()), fallback)
}

func (c *call) attrType(name string, fallback dtype.Type) dtype.Type {
	return cmp.Or(dtype.Type(c.attrInt(name, 0)), fallback)
}

// list is a list of integers that old opsets give as an attribute and newer ones as an operand. It is nil if absent.
func (c *call) list(name string, operand int) []int64 {
	list, _ := attr.List(c, name, operand)
	return list
}
