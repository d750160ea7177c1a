package onnxpb

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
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
