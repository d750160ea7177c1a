package chain

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/exec/npy"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/partition"
)

// Inputs are the user's arrays for inputs of the model.
type Inputs struct {
	Arrays   map[string]*npy.Array // by input
	Paths    []string              // of their files
	Warnings []string

	chain *Chain
	files []*npy.File
}

// OpenInputs takes arrays in memory, by input, and opens those in files. Each of files is NAME=FILE; or FILE alone,
// if the model has one input or the file is an .npz whose keys are names of inputs.
func (c *Chain) OpenInputs(arrays map[string]*npy.Array, files []string) (*Inputs, error) {
	in := &Inputs{Arrays: map[string]*npy.Array{}, chain: c}
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		if !slices.Contains(Names(c.Inputs), name) {
			return nil, c.noSuchInput(name)
		}
		in.Arrays[name] = arrays[name]
	}
	for _, given := range files {
		if err := in.open(given); err != nil {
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

func (in *Inputs) open(given string) error {
	name, path, err := in.chain.splitNameAndPath(given)
	if err != nil {
		return err
	}
	file, err := npy.Open(path)
	if err != nil {
		return err
	}
	in.files = append(in.files, file)
	in.Paths = append(in.Paths, path)
	inputs := Names(in.chain.Inputs)
	switch {
	case name != "" && len(file.Keys) == 1:
		return in.add(name, file, file.Keys[0])
	case name != "":
		return in.addByKey(file, path, []string{name})
	}
	strangers := slices.DeleteFunc(slices.Clone(file.Keys), func(key string) bool { return key == "" || slices.Contains(inputs, key) })
	if err := in.chain.refuseFixedInputs(strangers); err != nil {
		return err
	}
	switch {
	case len(inputs) == 1 && len(file.Keys) == 1:
		return in.add(inputs[0], file, file.Keys[0])
	case file.Keys[0] == "":
		return fmt.Errorf("%s names no input; write NAME=FILE, with one of %s", text.Quote(given), text.List(inputs, 8))
	case len(strangers) > 0:
		in.Warnings = append(in.Warnings, fmt.Sprintf("%s also has %s, which the segments do not take", text.Safe(path), text.List(strangers, 3)))
	}
	return in.addByKey(file, path, inputs)
}

func (in *Inputs) addByKey(file *npy.File, path string, inputs []string) error {
	before := len(in.Arrays)
	for _, key := range file.Keys {
		if !slices.Contains(inputs, key) {
			continue
		}
		if err := in.add(key, file, key); err != nil {
			return err
		}
	}
	if len(in.Arrays) == before {
		return fmt.Errorf("%s has the arrays %s; save them under the names of the inputs: %s",
			text.Safe(path), text.List(file.Keys, 8), text.List(inputs, 8))
	}
	return nil
}

// splitNameAndPath goes by the known names, since both a name and a path may contain "=".
func (c *Chain) splitNameAndPath(given string) (name, path string, err error) {
	path = given
	for _, input := range Names(c.Inputs) {
		if rest, found := strings.CutPrefix(given, input+"="); found && len(input) > len(name) {
			name, path = input, rest
		}
	}
	if unknown, _, named := strings.Cut(given, "="); name == "" && named {
		if _, err := os.Stat(given); err != nil {
			return "", "", c.noSuchInput(unknown)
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

// Require fails if an input that has elements, and for which needed holds, has no array.
func (in *Inputs) Require(needed func(name string) bool) error {
	missing := slices.DeleteFunc(slices.Clone(in.chain.Inputs), func(t partition.Tensor) bool {
		return in.Arrays[t.Name] != nil || !needed(t.Name) || isEmpty(t)
	})
	if len(missing) == 0 {
		return nil
	}
	first := missing[0]
	return text.Messagef("no data is given for %s; add %s %s, of %s", text.List(Names(missing), 8), option.InputFiles,
		text.Safe(text.ShellWord(first.Name+"=FILE.npy")), tensor.Describe(Type(first), first.Shape))
}

// Read reads each array as one input of the model.
func (in *Inputs) Read() (Values, error) {
	for _, t := range in.chain.Inputs {
		array := in.Arrays[t.Name]
		if array == nil {
			continue
		}
		fits := func(shape []int64) bool { return slices.Equal(shape, t.Shape) }
		if err := checkArray(array, t, fits, text.Shape(t.Shape)); err != nil {
			return nil, err
		}
	}
	return in.Sample(0)
}

// checkArray fails unless an array has a shape that fits, which wanted words, and a type that converts to that of t.
func checkArray(array *npy.Array, t partition.Tensor, fits func(shape []int64) bool, wanted string) error {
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
