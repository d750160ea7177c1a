package chain

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/exec/npy"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// Inputs are the user's arrays for inputs of the model.
type Inputs struct {
	Arrays map[string]*npy.Array // by input
	Paths  []string              // of their files

	loaded *Chain
	files  []*npy.File
}

// OpenInputs opens the arrays of some --input flags. Each is NAME=FILE; or FILE alone, if the model has one input or
// the file is an .npz whose keys are names of inputs.
func (c *Chain) OpenInputs(flags []string) (*Inputs, error) {
	in := &Inputs{Arrays: map[string]*npy.Array{}, loaded: c}
	for _, flag := range flags {
		if err := in.open(flag); err != nil {
			in.Close()
			return nil, err
		}
	}
	return in, nil
}

// Close releases the files.
func (in *Inputs) Close() {
	for _, file := range in.files {
		file.Close()
	}
}

func (in *Inputs) open(flag string) error {
	inputs := Names(in.loaded.Inputs)
	name, path, err := splitFlag(flag, inputs)
	if err != nil {
		return err
	}
	file, err := npy.Open(path)
	if err != nil {
		return err
	}
	in.files, in.Paths = append(in.files, file), append(in.Paths, path)
	if name == "" && len(inputs) == 1 {
		name = inputs[0]
	}
	switch {
	case name != "" && len(file.Keys) == 1:
		return in.add(name, file, file.Keys[0])
	case name != "":
		inputs = []string{name}
	case file.Keys[0] == "":
		return fmt.Errorf("--input %s names no input; write NAME=FILE, with one of %s", text.Quote(flag), text.List(inputs, 8))
	}
	before := len(in.Arrays)
	for _, key := range file.Keys {
		if slices.Contains(inputs, key) {
			if err := in.add(key, file, key); err != nil {
				return err
			}
		}
	}
	if len(in.Arrays) == before {
		return fmt.Errorf("%s has the arrays %s; save them under the names of the inputs: %s",
			text.Safe(path), text.List(file.Keys, 8), text.List(inputs, 8))
	}
	return nil
}

// splitFlag goes by the known names, since both a name and a path may contain "=".
func splitFlag(flag string, inputs []string) (name, path string, err error) {
	path = flag
	for _, input := range inputs {
		if rest, found := strings.CutPrefix(flag, input+"="); found && len(input) > len(name) {
			name, path = input, rest
		}
	}
	if unknown, _, named := strings.Cut(flag, "="); name == "" && named {
		if _, err := os.Stat(flag); err != nil {
			return "", "", fmt.Errorf("the model has no input %s; its inputs are %s", text.Quote(unknown), text.List(inputs, 8))
		}
	}
	return name, path, nil
}

func (in *Inputs) add(name string, file *npy.File, key string) (err error) {
	if in.Arrays[name] != nil {
		return fmt.Errorf("input %s is given twice; give it once", text.Quote(name))
	}
	in.Arrays[name], err = file.Array(key)
	return err
}

// Require fails if an input for which needed holds has no array.
func (in *Inputs) Require(needed func(name string) bool) error {
	missing := slices.DeleteFunc(slices.Clone(in.loaded.Inputs), func(t partition.Tensor) bool {
		return in.Arrays[t.Name] != nil || !needed(t.Name)
	})
	if len(missing) == 0 {
		return nil
	}
	first := missing[0]
	return fmt.Errorf("no data is given for %s; add --input %s, of %s", text.List(Names(missing), 8),
		text.Safe(text.ShellWord(first.Name+"=FILE.npy")), tensor.Describe(Type(first), first.Shape))
}

// Read reads each array as one input of the model.
func (in *Inputs) Read() (Values, error) {
	values := Values{}
	for _, t := range in.loaded.Inputs {
		array := in.Arrays[t.Name]
		if array == nil {
			continue
		}
		fits := func(shape []int64) bool { return slices.Equal(shape, t.Shape) }
		if err := CheckArray(array, t, fits, text.Shape(t.Shape)); err != nil {
			return nil, err
		}
		value, err := Allocate(t)
		if err != nil {
			return nil, err
		}
		if err := array.Read(value, 0); err != nil {
			return nil, err
		}
		values[t.Name] = value
	}
	return values, nil
}

// CheckArray fails unless an array has a shape that fits, which wanted words, and a type that converts to that of t.
func CheckArray(array *npy.Array, t partition.Tensor, fits func(shape []int64) bool, wanted string) error {
	if !fits(array.Shape) {
		return fmt.Errorf("%s has shape %s, but input %s needs %s; %s",
			array.Name, text.Shape(array.Shape), text.Quote(t.Name), wanted, shapeRemedy(array.Shape, fits))
	}
	// Whole numbers for a float input are most often pixels that have not been scaled.
	if array.Type.IsFloat() != Type(t).IsFloat() && array.Type != dtype.Bool {
		return fmt.Errorf("%s holds %s, but input %s is %s; preprocess the data as the model expects, and convert it with astype",
			array.Name, array.Type, text.Quote(t.Name), t.DType)
	}
	return nil
}

func shapeRemedy(shape []int64, fits func([]int64) bool) string {
	const moveAxis = "it looks like channels-last data, so move the channels forward with numpy.moveaxis(x, -1, %d)"
	for axis := range len(shape) - 2 {
		moved := slices.Insert(slices.Clone(shape[:len(shape)-1]), axis, shape[len(shape)-1])
		if fits(moved) {
			return fmt.Sprintf(moveAxis, axis)
		}
		if fits(slices.Insert(moved, 0, 1)) {
			return fmt.Sprintf(moveAxis, axis) + " and add a first axis"
		}
	}
	if fits(slices.Concat([]int64{1}, shape)) {
		return "add a first axis with x[None]"
	}
	return "save the data in that shape, or split the model again for this one"
}

// IsAmong reports whether the file at path is one of others, under any name.
func IsAmong(path string, others []string) bool {
	stat, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(others, func(other string) bool {
		otherStat, err := os.Stat(other)
		return err == nil && os.SameFile(stat, otherStat)
	})
}
