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
	err = j.writeArrays(ctx, buffered, s, files)
	if err == nil {
		err = errors.Join(buffered.Flush(), file.Sync())
	}
	return errors.Join(err, file.Close())
}

// writeArrays writes one array as an .npy file, and several as an .npz file.
func (j *Job) writeArrays(ctx context.Context, to io.Writer, s task, files *spillFiles) error {
	if path.Ext(s.set.File) == ".npy" {
		return j.writeArray(ctx, to, s, s.set.Arrays[0], files)
	}
	archive := npy.NewArchive(to)
	for _, a := range s.set.Arrays {
		member, err := archive.Create(a.Key)
		if err != nil {
			return err
		}
		if err := j.writeArray(ctx, member, s, a, files); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (j *Job) writeArray(ctx context.Context, to io.Writer, s task, a Array, files *spillFiles) error {
	segment := s.set.segment
	whole, err := chain.Allocate(chain.Whole(segment, a.input))
	if err != nil {
		return err
	}
	array, err := npy.NewWriter(to, a.Type, a.Shape)
	if err != nil {
		return err
	}
	forRun := a.arranger(segment, whole)
	values := newValueRange()
	for sample := range j.Samples {
		if err := cmp.Or(ctx.Err(), files.read(a.input.Name, whole, sample)); err != nil {
			return err
		}
		values.add(whole, sample)
		for run := range chain.Runs(segment) {
			if err := array.Append(forRun(run)); err != nil {
				return err
			}
		}
		if a.input.Name == s.set.Arrays[len(s.set.Arrays)-1].input.Name { // the last array counts for all
			j.progress.Add(j.workOf(s))
		}
	}
	if warning := values.warning(segment.Name, a.input.Name); warning != "" && !segment.Host {
		j.work.warnOnce(a.input.Name, warning)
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
