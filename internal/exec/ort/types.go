package ort

import "github.com/onnxcut/onnxcut/internal/format/dtype"

// onnxType translates the type of a result. The runtime's header has the last three types in another order than
// ONNX, and results follow the header, although 1.24 takes ONNX's numbers for the tensors that it is given.
func onnxType(code int32) dtype.Type {
	last := []dtype.Type{dtype.Uint2, dtype.Int2, dtype.Float8E8M0}
	if i := int(code) - int(dtype.Float8E8M0); i >= 0 && i < len(last) {
		return last[i]
	}
	return dtype.Type(code)
}
