package calib

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/npy"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// writeSet writes a set among the working files. It is only a copy, so an interrupted one starts again.
func (j *Job) writeSet(ctx context.Context, s step, files *spillFiles) error {
	file, err := os.Create(j.work.path(path.Base(s.set.File)))
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 64<<10)
	w := &setWriter{Job: j, segment: &j.loaded.Segments[s.segment], files: files, work: j.workOf(s)}
	if err = w.write(ctx, buffered, s.set.Arrays); err == nil {
		err = errors.Join(buffered.Flush(), file.Sync())
	}
	return errors.Join(err, file.Close())
}

type setWriter struct {
	*Job
	segment *partition.Segment
	files   *spillFiles
	work    int64 // of one pass over all arrays
	written int64 // passes, over all arrays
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
	sample, finite := a.sampler(whole), true
	for pass := range w.Passes {
		if err := cmp.Or(ctx.Err(), w.files.read(a.input.Name, whole, pass)); err != nil {
			return err
		}
		if finite && whole.Type.IsFloat() && whole.Count(tensor.NonFinite) > 0 {
			finite = false
			w.Warnings = append(w.Warnings, fmt.Sprintf("the set of %s has NaN or infinity in %s, first from sample %d; "+
				"no quantiser can find a range for that", text.Quote(w.segment.Name), text.Quote(a.input.Name), pass))
		}
		for run := range chain.Runs(w.segment) {
			if err := to.Append(sample(run)); err != nil {
				return err
			}
		}
		if w.written++; w.written%int64(len(w.segment.Inputs)) == 0 {
			w.meter.Add(w.work)
		}
	}
	return nil
}

// sampler gives what one run of the segment gets of whole, in the order of the set. It reuses its buffers.
func (a Array) sampler(whole *tensor.Tensor) func(run int) *tensor.Tensor {
	part := whole
	if a.input.Axis != nil {
		part = tensor.New(whole.Type, a.input.Shape)
	}
	arranged := part
	if a.channelsLast {
		arranged = tensor.New(whole.Type, slices.Concat(part.Shape[:1], a.Shape[1:]))
	}
	return func(run int) *tensor.Tensor {
		if part != whole {
			tensor.Slice(part, whole, *a.input.Axis, run)
		}
		if arranged != part {
			tensor.ChannelsLast(arranged, part)
		}
		return arranged
	}
}
