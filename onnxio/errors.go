package onnxio

import (
	"errors"
	"fmt"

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
	message error
}

func (e *UnboundError) Error() string { return fmt.Sprint(e.message) }

// Unwrap leads to the message, which holds the options that it names.
func (e *UnboundError) Unwrap() error { return e.message }

// UnknownSizeError names the first place where a size is unknown: it depends on data, or the operator is a custom one.
// Its field Node is empty if the tensor is an input or a weight, and Tensor is empty if it lies inside a body of the node.
type UnknownSizeError model.UnknownSizeError

func (e *UnknownSizeError) Error() string { return (*model.UnknownSizeError)(e).Error() }

// Unwrap leads to the message, which holds the options that it names.
func (e *UnknownSizeError) Unwrap() error { return (*model.UnknownSizeError)(e).Unwrap() }

// NameError reports a node or tensor name that the model lacks. Its fields are that Name, and the Nearest ones.
type NameError model.NameError

func (e *NameError) Error() string { return (*model.NameError)(e).Error() }

// OpenCutError reports tensors that cross a cut but were not named in it.
type OpenCutError struct {
	Missing []string
	message error
}

func (e *OpenCutError) Error() string { return fmt.Sprint(e.message) }

// Unwrap leads to the message, which holds the options that it names.
func (e *OpenCutError) Unwrap() error { return e.message }

func publicError(err error) error {
	if e, ok := errors.AsType[*onnxfile.FormatError](err); ok {
		return &FormatError{e.Offset, err.Error()}
	}
	if e, ok := errors.AsType[*shape.UnboundError](err); ok {
		return &UnboundError{e.Dims, e.Inputs, err}
	}
	if e, ok := errors.AsType[*model.UnknownSizeError](err); ok {
		return (*UnknownSizeError)(e.WordedAs(err))
	}
	if e, ok := errors.AsType[*model.NameError](err); ok {
		return (*NameError)(e)
	}
	if e, ok := errors.AsType[*model.OpenCutError](err); ok {
		return &OpenCutError{e.Missing, err}
	}
	return err
}
