package chain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/exec/npy"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// CountSamples takes each array for a stack of samples, and returns how many inputs of the model they make.
func (in *Inputs) CountSamples() (int64, error) {
	var counted *npy.Array
	var count int64
	for _, t := range in.chain.Inputs {
		array := in.Arrays[t.Name]
		if array == nil {
			continue
		}
		wanted := "N samples, as " + strings.Replace(text.Shape(Stacked(0, t.Shape)), "0", "N", 1)
		fits := func(shape []int64) bool { return samplesIn(shape, t.Shape) > 0 }
		if err := checkArray(array, t, fits, wanted); err != nil {
			return 0, err
		}
		if isEmpty(t) {
			continue // any number of samples are alike
		}
		n := samplesIn(array.Shape, t.Shape)
		if counted != nil && n != count {
			return 0, fmt.Errorf("%s has %s, but %s has %d; give every input the same number",
				array.Name, text.Count(n, "sample"), counted.Name, count)
		}
		counted, count = array, n
	}
	if counted == nil {
		return 0, text.Messagef("no samples are given; add %s NAME=SAMPLES.npy", option.InputFiles)
	}
	return count, nil
}

// samplesIn is how many inputs of a shape are in an array: stacked along a new first axis, or along their own.
func samplesIn(array, input []int64) int64 {
	switch {
	case slices.Equal(array, input):
		return 1
	case len(array) == 0:
		return 0
	case slices.Equal(array[1:], input):
		return array[0]
	case len(input) > 0 && input[0] > 0 && array[0]%input[0] == 0 && slices.Equal(array[1:], input[1:]):
		return array[0] / input[0]
	}
	return 0
}

// Stacked is the shape of n tensors along a first axis, which replaces a batch axis of 1.
func Stacked(n int64, shape []int64) []int64 {
	if len(shape) > 0 && shape[0] == 1 {
		shape = shape[1:]
	}
	return slices.Concat([]int64{n}, shape)
}

// ReadSample fills to with one sample of an input.
func (in *Inputs) ReadSample(name string, to *tensor.Tensor, sample int64) error {
	if to.Len() == 0 {
		return nil
	}
	return in.Arrays[name].Read(to, sample*int64(to.Len()))
}

// Sample reads one sample of every input that is given, or has no elements.
func (in *Inputs) Sample(sample int64) (Values, error) {
	values := Values{}
	for _, t := range in.chain.Inputs {
		if in.Arrays[t.Name] == nil && !isEmpty(t) {
			continue
		}
		value, err := Allocate(t)
		if err != nil {
			return nil, err
		}
		if err := in.ReadSample(t.Name, value, sample); err != nil {
			return nil, err
		}
		values[t.Name] = value
	}
	return values, nil
}
