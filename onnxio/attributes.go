package onnxio

import (
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Attributes are those of a node, by name. A value is an int64, a float32, a string or a slice of one of them. Any other,
// such as a tensor or a graph, is opaque, and good only for handing to an Editor of the same model.
//
// An Editor also takes an int or a float64.
type Attributes map[string]any

// opaque is an attribute that has no plain Go value.
type opaque struct{ message *onnxpb.Attribute }

// Attributes returns a copy of the attributes that the file gives a node; defaults are not filled in. It is nil for a
// node that the model lacks.
func (m *Model) Attributes(n Node) Attributes {
	id, found := findNode(m.core(), n)
	if !found {
		return nil
	}
	attributes := Attributes{}
	for _, a := range m.core().Node(id).Proto.GetAttribute() {
		attributes[a.GetName()] = attributeValue(a)
	}
	return attributes
}

func findNode(m *model.Model, n Node) (ir.NodeID, bool) {
	for _, output := range n.Outputs {
		v, found := m.Graph.Lookup(output)
		if found && m.Graph.Producer(v) != nil && m.Graph.Producer(v).Name == n.Name {
			return m.Value(v).Producer, true
		}
	}
	index := slices.IndexFunc(m.Graph.Nodes, func(other ir.Node) bool { return other.Name == n.Name })
	return ir.NodeID(index), index >= 0
}

// attributeValue goes by the field that is set where the type is missing, as it is in the oldest files.
func attributeValue(a *onnxpb.Attribute) any {
	is := func(kind int32, isSet bool) bool { return a.GetType() == kind || a.GetType() == 0 && isSet }
	switch {
	case is(onnxpb.AttributeInt, a.I != nil):
		return a.GetI()
	case is(onnxpb.AttributeFloat, a.F != nil):
		return a.GetF()
	case is(onnxpb.AttributeString, a.S != nil):
		return string(a.GetS())
	case is(onnxpb.AttributeInts, a.Ints != nil):
		return slices.Clone(a.Ints)
	case is(onnxpb.AttributeFloats, a.Floats != nil):
		return slices.Clone(a.Floats)
	case is(onnxpb.AttributeStrings, a.Strings != nil):
		return lists.Map(a.Strings, func(s []byte) string { return string(s) })
	}
	return opaque{a}
}

// messages converts the attributes, in the order of their names.
func (attributes Attributes) messages() ([]*onnxpb.Attribute, error) {
	var messages []*onnxpb.Attribute
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if kept, isOpaque := attributes[name].(opaque); isOpaque {
			renamed := onnxpb.ShallowCopy(kept.message)
			renamed.Name = &name
			messages = append(messages, renamed)
			continue
		}
		message, err := onnxpb.NewAttribute(name, attributes[name])
		if err != nil {
			return nil, err
		}
		messages = append(messages, message)
	}
	return messages, nil
}
