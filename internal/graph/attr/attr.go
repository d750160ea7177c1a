// Package attr reads what a node means from its attributes and constant operands, whatever the opset. It fills in the
// defaults, counts axes from the front, and checks what it reads.
package attr

import (
	"errors"
	"fmt"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// Node has attributes, as an *ir.Node does.
type Node interface {
	// Attribute is nil if the node has none of that name.
	Attribute(name string) *onnxpb.Attribute
}

// Operands is a Node whose operands can be read too, since newer opsets moved many attributes there.
type Operands interface {
	Node
	// Operand gives the integers that an operand holds. They are known if it is given and constant.
	Operand(position int) (values []int64, given, known bool)
}

// With makes Operands of a node and a function that gives the integers of a constant.
func With(n *ir.Node, ints func(ir.ValueID) ([]int64, bool)) Operands { return inGraph{n, ints} }

type inGraph struct {
	*ir.Node
	ints func(ir.ValueID) ([]int64, bool)
}

func (n inGraph) Operand(position int) (values []int64, given, known bool) {
	if n.Input(position) == ir.None {
		return nil, false, false
	}
	values, known = n.ints(n.Input(position))
	return values, true, known
}

var errNotConstant = errors.New("an operand that it depends on is not constant")

// List reads integers that older opsets give as an attribute and newer ones as an operand. If the node has neither,
// they are nil and known.
func List(n Operands, name string, operand int) (values []int64, known bool) {
	values, given, known := n.Operand(operand)
	if given {
		return values, known
	}
	return n.Attribute(name).GetInts(), true
}

// Filled reads a list attribute of a known length, in which every entry is fallback if it is absent or wrong.
func Filled(n Node, name string, length int, fallback int64) ([]int64, error) {
	list := n.Attribute(name).GetInts()
	switch len(list) {
	case length:
		return list, nil
	case 0:
		return dims.Repeat(fallback, length), nil
	}
	return dims.Repeat(fallback, length), fmt.Errorf("attribute %s has %d entries, not %d", name, len(list), length)
}
