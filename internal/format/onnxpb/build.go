package onnxpb

import (
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/onnxcut/onnxcut/internal/text"
)

// ShallowCopy returns a message that shares the fields of m. Assign to its fields; never change them in place.
func ShallowCopy[M proto.Message](m M) M {
	from := m.ProtoReflect()
	to := from.New()
	from.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		to.Set(field, value)
		return true
	})
	to.SetUnknown(from.GetUnknown())
	return to.Interface().(M)
}

// StaticType is the type of a tensor whose dimensions are all numbers.
func StaticType(elemType int32, dims []int64) *Type {
	shape := &Shape{Dim: make([]*Dimension, len(dims))}
	for i, d := range dims {
		shape.Dim[i] = &Dimension{DimValue: &d}
	}
	return &Type{TensorType: &TensorType{ElemType: &elemType, Shape: shape}}
}

// NewAttribute makes an attribute of the type that its value suggests.
func NewAttribute(name string, value any) (*Attribute, error) {
	a := &Attribute{Name: &name}
	switch value := value.(type) {
	case int:
		return NewAttribute(name, int64(value))
	case float64:
		return NewAttribute(name, float32(value))
	case int64:
		a.Type, a.I = new(AttributeInt), &value
	case float32:
		a.Type, a.F = new(AttributeFloat), &value
	case string:
		a.Type, a.S = new(AttributeString), []byte(value)
	case []int64:
		a.Type, a.Ints = new(AttributeInts), append(a.Ints, value...)
	case []float32:
		a.Type, a.Floats = new(AttributeFloats), append(a.Floats, value...)
	case []string:
		a.Type = new(AttributeStrings)
		for _, s := range value {
			a.Strings = append(a.Strings, []byte(s))
		}
	case *Tensor:
		a.Type, a.T = new(AttributeTensor), value
	case *Graph:
		a.Type, a.G = new(AttributeGraph), value
	default:
		return nil, fmt.Errorf("attribute %s is a %T; give an int64, a float32, a string or a slice of one of them",
			text.Quote(name), value)
	}
	return a, nil
}
