package chain

import (
	"cmp"
	"fmt"

	running "github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/npy"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// Inputs is the data for the model's inputs. Floats are rounded to an input's type, and integers converted if they
// fit. An input that has no elements needs no data. Data for an input whose value was fixed when the model was cut,
// such as one with a default, is an error.
//
// Where samples are asked for, they are stacked along a first axis, which replaces a batch axis of 1.
type Inputs struct {
	// Arrays gives data by the input's name. They are only read.
	Arrays map[string]Array
	// Files names .npy and .npz files, from which samples are streamed. Each is "NAME=FILE" for one input, or a path
	// alone: that of an .npz file whose keys are the names of inputs, or of any file if the model has one input.
	Files []string
}

// SegmentError is a fault in one segment. Its field Segment is that segment's name, and Err is the cause.
type SegmentError = running.SegmentError

// ErrNoRuntime is matched by the error for a machine on which ONNX Runtime is not installed.
var ErrNoRuntime = ort.ErrNotFound

// openRuntime is replaced in tests.
var openRuntime = ort.Open

// open checks a folder's files against its plan, and opens the inputs, which the caller must close.
func open(folder *partition.Folder, inputs Inputs) (*running.Chain, *running.Inputs, error) {
	c, err := running.Open(folder)
	if err != nil {
		return nil, nil, err
	}
	arrays := map[string]*npy.Array{}
	for name, a := range inputs.Arrays {
		label := fmt.Sprintf("the array for %s", text.Quote(name))
		arrays[name], err = npy.InMemory(label, dtype.Parse(a.DType), a.Shape, a.Data)
		if err != nil {
			return nil, nil, err
		}
	}
	opened, err := c.OpenInputs(arrays, inputs.Files)
	return c, opened, err
}

func orDefaults[Options any](opts *Options) Options { return *cmp.Or(opts, new(Options)) }
