package chain

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/npy"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
)

// RunOptions say how Run runs.
type RunOptions struct {
	Optimize bool
	Progress func(done, total int64) // may be nil
}

// Results lists what there is to keep after the segments up to number last: the tensors that later segments read or,
// after the last one, the model's outputs.
func (c *Chain) Results(last int) (names []string) {
	if last == len(c.Segments)-1 {
		return Names(c.Outputs)
	}
	names = Names(c.Inputs)
	for _, s := range c.Segments[:last+1] {
		names = append(names, Names(s.Outputs)...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !c.ReadAfter(name, last) })
}

// Run runs the segments up to number last. It takes the model's inputs from values, and leaves the Results there.
// Every other tensor is dropped after its last reader.
func (c *Chain) Run(ctx context.Context, runtime *ort.Runtime, values Values, last int, options RunOptions) error {
	results := c.Results(last)
	progress := Progress{Total: TotalWork(c.Segments[:last+1]), Report: options.Progress}
	progress.Add(0)
	for i := range last + 1 {
		segment, err := c.Load(ctx, runtime, i, ort.Options{Optimize: options.Optimize, Arena: true})
		if err != nil {
			return err
		}
		err = segment.Run(ctx, values, values, progress.Counter(&c.Segments[i]))
		segment.Close()
		if err != nil {
			return err
		}
		maps.DeleteFunc(values, func(name string, _ *tensor.Tensor) bool {
			return !c.ReadAfter(name, i) && !slices.Contains(results, name)
		})
	}
	return nil
}

// Save writes the named tensors as an .npz file.
func (v Values) Save(w io.Writer, names []string) error {
	archive := npy.NewArchive(w)
	for _, name := range names {
		if err := archive.Add(name, v[name]); err != nil {
			return err
		}
	}
	return archive.Close()
}
