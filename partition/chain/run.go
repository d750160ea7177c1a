package chain

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	running "github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/partition"
)

// RunOptions adjust Run.
type RunOptions struct {
	// Until, if set, is the name or the number of the last segment to run. The results are then all that later
	// segments would read, the model's inputs included.
	Until string
	// Output, if set, is the path of an .npz file for the results. It is put in place whole.
	Output string
	// Optimize lets ONNX Runtime fuse nodes, which changes the rounding and is often faster.
	Optimize bool
	// Progress, if set, is told how much of the work is done.
	Progress func(done, total int64)
}

// RunResult is what Run computed. As JSON it is what `onnxcut run --json` prints.
type RunResult struct {
	// Arrays has the results by name. Types that NumPy lacks come wider: narrow floats as float32, narrow integers
	// in 8 bits. Strings, sequences and maps are left out, with a warning.
	Arrays map[string]Array `json:"-"`
	// File is RunOptions.Output.
	File string `json:"file"`
	// Tensors describes the Arrays, in the model's order.
	Tensors  []RunTensor `json:"tensors"`
	Warnings []string    `json:"warnings"`
}

// RunTensor describes one result.
type RunTensor struct {
	Name  string  `json:"name"`
	DType string  `json:"dtype"`
	Shape []int64 `json:"shape"`
	Bytes int64   `json:"bytes"`
}

// Run computes the model's outputs from one value for each of its inputs. opts may be nil.
//
// It fails with a *SegmentError if a segment is damaged or cannot run, and with an error that matches
// partition.ErrOptions if RunOptions.Until names no segment.
func Run(ctx context.Context, folder *partition.Folder, inputs Inputs, opts *RunOptions) (*RunResult, error) {
	c, opened, err := open(folder, inputs)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	options := orDefaults(opts)
	last := len(c.Segments) - 1
	if options.Until != "" {
		last, err = c.Find(options.Until)
		if err != nil {
			return nil, text.Messagef("%s: %w", option.Until, err).Matching(partition.ErrOptions)
		}
	}
	names := c.Results(last)
	if err := opened.Require(func(name string) bool { return c.IsRead(name) || slices.Contains(names, name) }); err != nil {
		return nil, err
	}
	values, err := opened.Read()
	if err == nil && options.Output != "" {
		err = checkOutput(options.Output, c, opened)
	}
	if err != nil {
		return nil, err
	}
	runtime, err := openRuntime(ctx)
	if err != nil {
		return nil, err
	}
	defer runtime.Close()
	if err := c.Run(ctx, runtime, values, last, running.RunOptions{Optimize: options.Optimize, Progress: options.Progress}); err != nil {
		return nil, err
	}
	result := &RunResult{Arrays: map[string]Array{}, File: options.Output, Tensors: []RunTensor{}, Warnings: append([]string{}, opened.Warnings...)}
	saved := result.add(names, values)
	if options.Output != "" {
		if err := save(options.Output, values, saved); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// add returns those of the names that are tensors of numbers.
func (r *RunResult) add(names []string, values running.Values) (added []string) {
	var leftOut []string
	for _, name := range names {
		if values[name].Digest != "" {
			leftOut = append(leftOut, name)
			continue
		}
		added = append(added, name)
		a := arrayOf(values[name])
		r.Arrays[name] = a
		r.Tensors = append(r.Tensors, RunTensor{Name: name, DType: a.DType, Shape: a.Shape, Bytes: int64(len(a.Data))})
	}
	if len(leftOut) > 0 {
		r.Warnings = append(r.Warnings, "outputs that are not tensors of numbers are left out: "+text.List(leftOut, 3))
	}
	return added
}

func save(path string, values running.Values, names []string) error {
	staged, err := stage.Begin(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer staged.Discard()
	name := filepath.Base(path)
	if err := staged.Create(name, func(file *os.File) error { return values.Save(file, names) }); err != nil {
		return err
	}
	return staged.Commit([]string{name})
}

// checkOutput keeps the output off the files that the run depends on, and finds out early if it cannot be written.
func checkOutput(path string, c *running.Chain, inputs *running.Inputs) error {
	if stat, err := os.Stat(path); err == nil && !stat.Mode().IsRegular() || os.IsPathSeparator(path[len(path)-1]) {
		return text.Messagef("%s is not a regular file; give %s the name of an .npz file", text.Safe(path), option.RunOutput)
	}
	if stage.IsAmong(path, inputs.Paths) || c.Uses(path) {
		return text.Messagef("%s is an input of this run, or belongs to the model; give %s another name", text.Safe(path), option.RunOutput)
	}
	trial, err := stage.Begin(filepath.Dir(path))
	if err != nil {
		return err
	}
	trial.Discard() // so that a kill during the run leaves nothing
	return nil
}
