package model

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// tiledNode returns the message of a node as one run of the part needs it, and stores any new constant that it reads.
// It does not change the message that it is given.
func (a *assembler) tiledNode(id ir.NodeID, node *onnxpb.Node) *onnxpb.Node {
	lengths := a.part.Tiling.lengthsAt(id)
	if lengths == nil {
		return node
	}
	values := a.lengthsInOneRun(lengths, a.part.Tiling)
	node = onnxpb.ShallowCopy(node)
	if lengths.Operand == NoOperand {
		node.Attribute = withIntegers(node.GetAttribute(), lengths.Attribute, values)
		return node
	}
	name := a.FreshName(a.Value(a.Node(id).Outputs[0]).Name + "_slice_shape")
	a.addInitializer(integerTensor(name, dtype.Int64, []int64{int64(len(values))}, values))
	node.Input = slices.Clone(node.GetInput())
	node.Input[lengths.Operand] = name
	return node
}

func (m *Model) lengthsInOneRun(lengths *Lengths, tiling *Tiling) []int64 {
	whole := m.Info(lengths.Follows).Dims
	window := m.DimsIn(lengths.Follows, tiling)
	values := slices.Clone(lengths.Values)
	for i, axis := range lengths.Axes {
		if axis >= 0 {
			values[i] -= whole[axis] - window[axis]
		}
		values[i] /= max(lengths.Unit, 1)
	}
	return values
}

// withIntegers copies a list of attributes, with new values for one that is an integer or a list of them.
func withIntegers(attributes []*onnxpb.Attribute, name string, values []int64) []*onnxpb.Attribute {
	attributes = slices.Clone(attributes)
	for i, attribute := range attributes {
		if attribute.GetName() != name {
			continue
		}
		attributes[i] = onnxpb.ShallowCopy(attribute)
		if attribute.I != nil {
			attributes[i].I = &values[0]
		} else {
			attributes[i].Ints = values
		}
	}
	return attributes
}

// TilingWeights is the bytes of the constants that tiledNode stores for a node.
func (m *Model) TilingWeights(id ir.NodeID, tiling *Tiling) int64 {
	lengths := tiling.lengthsAt(id)
	if lengths == nil || lengths.Operand == NoOperand {
		return 0
	}
	return 8 * int64(len(lengths.Values))
}

// spelledLengths says which operand or attribute of each operator spells out lengths.
var spelledLengths = op.Rules[Lengths]{}.Add(op.Standard, map[string]Lengths{
	"Reshape Expand":     {Operand: 1},
	"ConstantOfShape":    {Operand: 0},
	"Resize":             {Operand: 3},
	"Slice":              {Operand: 2, Attribute: "ends"},
	"ConvTranspose":      {Operand: NoOperand, Attribute: "output_shape"},
	"GroupNormalization": {Operand: NoOperand, Attribute: "num_groups"},
})

// TilingMayChange gives the operand and the attribute in which a tiled segment's node may differ from the original's.
// They are NoOperand and "" where there is none.
func TilingMayChange(n *onnxpb.Node) (operand int, attribute string) {
	spelled, ok := spelledLengths[op.Name{Domain: ir.Domain(n.GetDomain()), Op: n.GetOpType()}]
	if !ok {
		return NoOperand, ""
	}
	return spelled.Operand, spelled.Attribute
}
