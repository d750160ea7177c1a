package ort

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

// typeCodes translates element types to and from the runtime's numbers for them.
//
// Those are ONNX's, except for three types that the runtime's header lists in another order. Some releases follow the
// header only for results, and others for inputs too.
type typeCodes struct {
	inputs, results []dtype.Type // the types whose codes begin at firstDisputed
}

const firstDisputed = int32(dtype.Float8E8M0)

var (
	onnxOrder   = []dtype.Type{dtype.Float8E8M0, dtype.Uint2, dtype.Int2}
	headerOrder = []dtype.Type{dtype.Uint2, dtype.Int2, dtype.Float8E8M0}
)

func (c typeCodes) codeOf(t dtype.Type) int32 {
	if i := slices.Index(c.inputs, t); i >= 0 {
		return firstDisputed + int32(i)
	}
	return int32(t)
}

func (c typeCodes) typeOf(code int32) dtype.Type {
	if i := int(code - firstDisputed); i >= 0 && i < len(c.results) {
		return c.results[i]
	}
	return dtype.Type(code)
}

// probeTypeCodes asks the library itself, since its version number does not tell.
func (l *library) probeTypeCodes() typeCodes {
	codes := typeCodes{inputs: onnxOrder, results: onnxOrder}
	// Four elements fit in one byte only if they have 2 bits each.
	if _, fits := l.codeAsResult(firstDisputed); fits {
		codes.inputs = headerOrder
	}
	if code, fits := l.codeAsResult(codes.codeOf(dtype.Uint2)); fits && code == firstDisputed {
		codes.results = headerOrder
	}
	return codes
}

// codeAsResult makes four elements of one byte under a code, and reads their code back.
func (l *library) codeAsResult(code int32) (result int32, fits bool) {
	var value handle
	if l.lend(tensor.New(dtype.Uint2, []int64{4}), code, &value) != nil {
		return 0, false
	}
	defer l.api.release(releaseValue, value)
	result, _, err := l.describe(value)
	return result, err == nil
}
