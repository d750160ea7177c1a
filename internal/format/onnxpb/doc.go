// Package onnxpb holds the protobuf messages of an ONNX file.
package onnxpb

//go:generate protoc --proto_path=../../.. --go_out=../../.. --go_opt=paths=source_relative internal/format/onnxpb/schema.proto

// Values of Attribute.Type.
const (
	AttributeFloat   int32 = 1
	AttributeInt     int32 = 2
	AttributeString  int32 = 3
	AttributeTensor  int32 = 4
	AttributeGraph   int32 = 5
	AttributeFloats  int32 = 6
	AttributeInts    int32 = 7
	AttributeStrings int32 = 8
)

// LocationExternal is the Tensor.DataLocation of a tensor whose bytes lie in another file.
const LocationExternal int32 = 1
