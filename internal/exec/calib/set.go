package calib

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/npy"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/partition"
)

// writeSet writes a set among the working files. It is only a copy, so an interrupted one starts again.
func (j *Job) writeSet(ctx context.Context, s task, files *spillFiles) error {
	file, err := os.Create(j.work.path(path.Base(s.set.File)))
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 64<<10)
	w := &setWriter{Job: j, segment: &j.chain.Segments[s.segment], files: files, workPerSample: j.workOf(s)}
	err = w.write(ctx, buffered, s.set.Arrays)
	if err == nil {
		err = errors.Join(buffered.Flush(), file.Sync())
	}
	return errors.Join(err, file.Close())
}

type setWriter struct {
	*Job
	segment       *partition.Segment
	files         *spillFiles
	workPerSample int64 // over all arrays
	written       int64 // samples, over all arrays
}

func (w *setWriter) write(ctx context.Context, to io.Writer, arrays []Array) error {
	if len(arrays) == 1 {
		array, err := npy.NewWriter(to, arrays[0].Type, arrays[0].Shape)
		if err != nil {
			return err
		}
		return w.writeArray(ctx, array, arrays[0])
	}
	archive := npy.NewArchive(to)
	for _, a := range arrays {
		array, err := archive.Create(a.Key, a.Type, a.Shape)
		if err != nil {
			return err
		}
		if err := w.writeArray(ctx, array, a); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (w *setWriter) writeArray(ctx context.Context, to *npy.Writer, a Array) error {
	whole, err := chain.Allocate(chain.Whole(w.segment, a.input))
	if err != nil {
		return err
	}
	forRun := a.arranger(w.segment, whole)
	values := newValueRange()
	for sample := range w.Samples {
		if err := cmp.Or(ctx.Err(), w.files.read(a.input.Name, whole, sample)); err != nil {
			return err
		}
		values.add(whole, sample)
		for run := range chain.Runs(w.segment) {
			if err := to.Append(forRun(run)); err != nil {
				return err
			}
		}
		w.written++
		if w.written%int64(len(w.segment.Inputs)) == 0 {
			w.progress.Add(w.workPerSample)
		}
	}
	if warning := values.warning(w.segment.Name, a.input.Name); warning != "" {
		w.work.warnOnce(a.input.Name, warning)
	}
	return nil
}

// arranger gives what one run of s gets of whole, in the order of the set. It reuses its buffers.
func (a Array) arranger(s *partition.Segment, whole *tensor.Tensor) func(run int) *tensor.Tensor {
	part := whole
	if chain.IsTiled(a.input) {
		part = tensor.New(whole.Type, a.input.Shape)
	}
	arranged := part
	if a.order != nil {
		arranged = tensor.New(whole.Type, part.Shape)
	}
	return func(run int) *tensor.Tensor {
		if part != whole {
			chain.Window(part, whole, s, a.input, run)
		}
		if arranged != part {
			tensor.Transpose(arranged, part, a.order)
		}
		return arranged
	}
}
