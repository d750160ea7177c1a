package onnxio

import (
	"errors"

	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
)

// FormatError reports a file that is not an ONNX model, or is damaged.
type FormatError struct {
	Offset  int64 // of the first byte that made no sense
	message string
}

func (e *FormatError) Error() string { return e.message }

// UnboundError lists what Options must give before the inputs have a size.
type UnboundError struct {
	Dims    []string // symbolic dimensions, for Options.Dims
	Inputs  []string // inputs with a dimension that has no name, for Options.Shapes
	message string
}

func (e *UnboundError) Error() string { return e.message }

// UnknownSizeError names the first place where a size is unknown: it depends on data, or the operator is a custom one.
type UnknownSizeError struct {
	Node    string // empty if the tensor is an input or a weight
	Tensor  string // empty if the tensor lies inside a body of the node
	message string
}

func (e *UnknownSizeError) Error() string { return e.message }

// NameError reports a node or tensor name that the model lacks.
type NameError struct {
	Name    string
	Nearest []string // what may have been meant
	message string
}

func (e *NameError) Error() string { return e.message }

// OpenCutError reports tensors that cross a cut but were not named in it.
type OpenCutError struct {
	Missing []string
	message string
}

func (e *OpenCutError) Error() string { return e.message }

func init() { model.Publish = publicError }

func publicError(err error) error {
	if e, ok := errors.AsType[*onnxfile.FormatError](err); ok {
		return &FormatError{e.Offset, err.Error()}
	}
	if e, ok := errors.AsType[*shape.UnboundError](err); ok {
		return &UnboundError{e.Dims, e.Inputs, err.Error()}
	}
	if e, ok := errors.AsType[*model.UnknownSizeError](err); ok {
		return &UnknownSizeError{e.Node, e.Tensor, err.Error()}
	}
	if e, ok := errors.AsType[*model.NameError](err); ok {
		return &NameError{e.Name, e.Nearest, err.Error()}
	}
	if e, ok := errors.AsType[*model.OpenCutError](err); ok {
		return &OpenCutError{e.Missing, err.Error()}
	}
	return err
}
