package chain

import (
	"bufio"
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
	r := &runCall{RunOptions: orDefaults(opts), chain: c, inputs: opened}
	if err := r.prepare(); err != nil {
		return nil, err
	}
	if r.Output == "" {
		return r.compute(ctx)
	}
	return r.computeAndSave(ctx)
}

// runCall is one call to Run.
type runCall struct {
	RunOptions
	chain  *running.Chain
	inputs *running.Inputs

	last   int      // the number of the last segment to run
	names  []string // of the results
	values running.Values
}

func (r *runCall) prepare() (err error) {
	r.last = len(r.chain.Segments) - 1
	if r.Until != "" {
		r.last, err = r.chain.Find(r.Until)
		if err != nil {
			return optionError{text.Messagef("%s: %w", option.Until, err)}
		}
	}
	r.names = r.chain.Results(r.last)
	if err := r.inputs.Require(func(name string) bool { return r.chain.IsRead(name) || slices.Contains(r.names, name) }); err != nil {
		return err
	}
	r.values, err = r.inputs.Read()
	return err
}

func (r *runCall) compute(ctx context.Context) (*RunResult, error) {
	runtime, err := openRuntime(ctx)
	if err != nil {
		return nil, err
	}
	defer runtime.Close()
	if err := r.chain.Run(ctx, runtime, r.values, r.last, running.RunOptions{Optimize: r.Optimize, Progress: r.Progress}); err != nil {
		return nil, err
	}
	result := &RunResult{Arrays: map[string]Array{}, File: r.Output, Tensors: []RunTensor{}, Warnings: append([]string{}, r.inputs.Warnings...)}
	var saved, leftOut []string
	for _, name := range r.names {
		if r.values[name].Digest != "" {
			leftOut = append(leftOut, name)
			continue
		}
		saved = append(saved, name)
		a := arrayOf(r.values[name])
		result.Arrays[name] = a
		result.Tensors = append(result.Tensors, RunTensor{Name: name, DType: a.DType, Shape: a.Shape, Bytes: int64(len(a.Data))})
	}
	r.names = saved
	if len(leftOut) > 0 {
		result.Warnings = append(result.Warnings, "outputs that are not tensors of numbers are left out: "+text.List(leftOut, 3))
	}
	return result, nil
}

func (r *runCall) computeAndSave(ctx context.Context) (*RunResult, error) {
	if err := r.checkOutput(); err != nil {
		return nil, err
	}
	result, err := r.compute(ctx)
	if err != nil {
		return nil, err
	}
	staged, err := stage.Begin(filepath.Dir(r.Output))
	if err != nil {
		return nil, err
	}
	defer staged.Discard()
	name := filepath.Base(r.Output)
	err = staged.Create(name, func(file *os.File) error {
		w := bufio.NewWriter(file)
		if err := r.values.Save(w, r.names); err != nil {
			return err
		}
		return w.Flush()
	})
	if err != nil {
		return nil, err
	}
	if err := staged.Commit([]string{name}); err != nil {
		return nil, err
	}
	return result, nil
}

// checkOutput keeps the output off the files that the run depends on, and finds out early if it cannot be written.
func (r *runCall) checkOutput() error {
	path := r.Output
	if stat, err := os.Stat(path); err == nil && !stat.Mode().IsRegular() || os.IsPathSeparator(path[len(path)-1]) {
		return text.Messagef("%s is not a regular file; give %s the name of an .npz file", text.Safe(path), option.RunOutput)
	}
	if stage.IsAmong(path, r.inputs.Paths) || r.chain.Uses(path) {
		return text.Messagef("%s is an input of this run, or belongs to the model; give %s another name", text.Safe(path), option.RunOutput)
	}
	trial, err := stage.Begin(filepath.Dir(path))
	if err != nil {
		return err
	}
	trial.Discard() // so that a kill during the run leaves nothing
	return nil
}
