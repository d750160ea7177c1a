package rewrite

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// SetInputs makes constants of inputs, also of those that have a default. A value is one element, which fills the
// tensor, or all of them with commas between.
func SetInputs(e *Editor, values map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		v, found := e.model.Graph.Lookup(name)
		if !found || e.model.Value(v).Origin != ir.Input && !e.model.Value(v).Listed {
			return text.Messagef("%s names %s, but the model has no such input; its inputs are %s",
				option.SetInputs, text.Quote(name), text.List(e.nearestInputs(name), 10))
		}
		t, err := e.parseInput(v, values[name])
		if err != nil {
			return text.Messagef("%s cannot set %s, which is %s, to %s: %w",
				option.SetInputs, text.Quote(name), e.model.Describe(v), text.Quote(values[name]), err)
		}
		e.DefineWeight(name, t)
	}
	return nil
}

// nearestInputs lists the inputs, with those first that may have been meant.
func (e *Editor) nearestInputs(name string) []string {
	inputs := e.model.Graph.Names(e.model.Graph.Inputs)
	nearest := text.Nearest(name, inputs, 3)
	return append(nearest, slices.DeleteFunc(inputs, func(input string) bool { return slices.Contains(nearest, input) })...)
}

func (e *Editor) parseInput(v ir.ValueID, written string) (*onnxpb.Tensor, error) {
	info := e.model.Info(v)
	if !e.model.IsProved(v) || !shape.IsEvaluable(info.DType) || info.Bytes > MaxConstant {
		return nil, fmt.Errorf("only numbers and bools of up to %s can be set; feed this input instead", text.Bytes(MaxConstant))
	}
	count := dims.Count(info.Dims)
	words := strings.FieldsFunc(written, func(r rune) bool { return strings.ContainsRune(",[] \t", r) })
	if len(words) != 1 && int64(len(words)) != count {
		return nil, fmt.Errorf("give one value, or all %s with commas between", text.Number(count))
	}
	elements := make([]int64, len(words))
	for i, word := range words {
		element, err := parseElement(info.DType, word)
		if err != nil {
			return nil, err
		}
		elements[i] = element
	}
	if len(elements) == 1 {
		elements = slices.Repeat(elements, int(count))
	}
	return (&shape.Array{DType: info.DType, Dims: info.Dims, Elements: elements}).Tensor(), nil
}

// parseElement returns an element as a shape.Array holds it.
func parseElement(t dtype.Type, word string) (int64, error) {
	switch {
	case t == dtype.Bool:
		truth, err := strconv.ParseBool(strings.ToLower(word))
		if err != nil {
			return 0, errors.New("give true or false")
		}
		if truth {
			return 1, nil
		}
		return 0, nil
	case t.IsFloat():
		x, err := strconv.ParseFloat(word, 64)
		if err != nil || math.IsInf(t.Round(x), 0) && !math.IsInf(x, 0) {
			return 0, errors.New("give a number that this type holds")
		}
		return shape.FromFloat(t.Round(x)), nil
	}
	var x int64
	var err error
	if t.IsSigned() {
		x, err = strconv.ParseInt(word, 10, t.Bits())
	} else {
		var unsigned uint64
		unsigned, err = strconv.ParseUint(word, 10, t.Bits())
		x = int64(unsigned)
	}
	if err != nil {
		return 0, errors.New("give a whole number that this type holds")
	}
	return x, nil
}
