package calib

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"syscall"
	"time"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/partition"
)

// checkpointInterval bounds the work that is lost if the process is killed.
const checkpointInterval = 5 * time.Second

// Run does what is left of the job. Only when all sets are complete does it put them in their places and name them in
// the plan. The plan is the caller's to save.
func (j *Job) Run(ctx context.Context, runtime *ort.Runtime) error {
	j.meter = chain.Meter{Report: j.options.Progress}
	for at := j.work.Step; at < len(j.steps); at++ {
		j.meter.Total += j.workOf(j.steps[at]) * j.Passes
		if at == j.work.Step {
			j.meter.Total -= j.workOf(j.steps[at]) * j.work.Pass
		}
	}
	j.meter.Add(0)
	for j.work.Step < len(j.steps) {
		if err := j.doStep(ctx, runtime, j.work.Step); errors.Is(err, syscall.ENOSPC) {
			return stage.WriteError(j.loaded.Path(Folder), err)
		} else if err != nil {
			return err
		}
	}
	for _, set := range j.Sets {
		if err := os.Rename(j.work.path(path.Base(set.File)), j.loaded.Path(set.File)); err != nil {
			return stage.WriteError(j.loaded.Path(set.File), err)
		}
		j.loaded.Segments[set.Segment].Calibration = set.File
	}
	j.work.checkpoint = checkpoint{}
	return nil
}

// workOf stands for the time of one pass of a step.
func (j *Job) workOf(s step) int64 {
	if s.set != nil {
		return 1 + s.set.Bytes()/j.Passes>>8 // a byte to disk takes longer than one in memory
	}
	return chain.TotalWork(j.loaded.Segments[s.segment:][:1])
}

func (j *Job) doStep(ctx context.Context, runtime *ort.Runtime, at int) (err error) {
	files := &spillFiles{job: j, open: map[string]*os.File{}}
	if j.steps[at].set != nil {
		err = j.writeSet(ctx, j.steps[at], files)
	} else {
		err = j.runSegment(ctx, runtime, at, files)
	}
	if err = errors.Join(err, files.close()); err == nil {
		err = j.work.save(at+1, 0)
	}
	for _, spilled := range j.spillsAt(at) {
		if err == nil && spilled.spent == at {
			err = os.Remove(j.work.path(spilled.file))
		}
	}
	return err
}

func (j *Job) runSegment(ctx context.Context, runtime *ort.Runtime, at int, files *spillFiles) error {
	s := &j.loaded.Segments[j.steps[at].segment]
	staged, err := j.loaded.Load(ctx, runtime, j.steps[at].segment, ort.Options{Optimize: j.options.Optimize, Arena: true})
	if err != nil {
		return err
	}
	defer staged.Close()
	values := chain.Values{}
	for _, t := range s.Inputs {
		if values[t.Name], err = chain.Allocate(chain.Whole(s, t)); err != nil {
			return err
		}
	}
	saved := time.Now()
	for pass := j.work.Pass; pass < j.Passes; pass++ {
		if err := j.runPass(ctx, staged, s, values, files, pass); err != nil {
			if ctx.Err() == nil {
				err = fmt.Errorf("sample %d: %w", pass, err)
			}
			return errors.Join(err, j.work.save(at, pass, files.written...))
		}
		if time.Since(saved) >= checkpointInterval {
			if err := j.work.save(at, pass+1, files.written...); err != nil {
				return err
			}
			saved = time.Now()
		}
	}
	return j.work.save(at, j.Passes, files.written...)
}

func (j *Job) runPass(
	ctx context.Context, staged *chain.Stage, s *partition.Segment, values chain.Values, files *spillFiles, pass int64,
) error {
	for _, t := range s.Inputs {
		if err := files.read(t.Name, values[t.Name], pass); err != nil {
			return err
		}
	}
	if err := staged.Run(ctx, values, values, func() { j.meter.Add(chain.Work(s)) }); err != nil {
		return err
	}
	for _, t := range s.Outputs {
		if err := files.write(t.Name, values[t.Name], pass); err != nil {
			return err
		}
	}
	return nil
}

// spillFiles are the files that one step has opened.
type spillFiles struct {
	job     *Job
	open    map[string]*os.File // by tensor
	written []*os.File
}

// read fills to with a tensor of one pass, from the samples or from its spill.
func (f *spillFiles) read(name string, to *tensor.Tensor, pass int64) (err error) {
	if array := f.job.samples[name]; array != nil {
		return array.Read(to, pass*int64(to.Len()))
	}
	if f.open[name] == nil {
		if f.open[name], err = os.Open(f.job.work.path(f.job.spills[name].file)); err != nil {
			return err
		}
	}
	_, err = f.open[name].ReadAt(to.Data, pass*int64(len(to.Data)))
	return err
}

// write spills a tensor of one pass, if a later step reads it.
func (f *spillFiles) write(name string, from *tensor.Tensor, pass int64) (err error) {
	spilled := f.job.spills[name]
	if spilled == nil {
		return nil
	}
	if f.open[name] == nil {
		if f.open[name], err = os.OpenFile(f.job.work.path(spilled.file), os.O_WRONLY|os.O_CREATE, 0o666); err != nil {
			return err
		}
		f.written = append(f.written, f.open[name])
	}
	_, err = f.open[name].WriteAt(from.Data, pass*int64(len(from.Data)))
	return err
}

func (f *spillFiles) close() (err error) {
	for _, file := range f.open {
		if file != nil {
			err = errors.Join(err, file.Close())
		}
	}
	return err
}
