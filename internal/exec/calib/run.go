package calib

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"syscall"
	"time"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/partition"
)

// checkpointInterval bounds the work that is lost if the process is killed.
const checkpointInterval = 5 * time.Second

// Run does what is left of the job. Only when all sets are complete does it put them in their places. It returns a
// copy of the plan that names them, which is the caller's to save.
func (j *Job) Run(ctx context.Context, runtime *ort.Runtime) (*partition.Plan, error) {
	left := j.tasks[j.work.Task:]
	j.progress = chain.Progress{Total: j.Samples * lists.Sum(left, j.workOf), Report: j.options.Progress}
	if len(left) > 0 {
		j.progress.Total -= j.work.Sample * j.workOf(left[0])
	}
	j.progress.Add(0)
	for j.work.Task < len(j.tasks) {
		err := j.doTask(ctx, runtime, j.work.Task)
		if errors.Is(err, syscall.ENOSPC) {
			return nil, stage.WriteError(j.chain.Path(Folder), err)
		}
		if err != nil {
			return nil, err
		}
	}
	return j.finish()
}

func (j *Job) finish() (*partition.Plan, error) {
	plan := *j.chain.Plan
	plan.ChannelsLast = j.options.ChannelsLast
	plan.Segments = slices.Clone(plan.Segments)
	for i := range plan.Segments {
		plan.Segments[i].CalibratedFor = j.digests[i]
	}
	for _, t := range lists.Filter(j.tasks, func(t task) bool { return t.set != nil }) {
		if err := os.Rename(j.work.path(path.Base(t.set.File)), j.chain.Path(t.set.File)); err != nil {
			return nil, stage.WriteError(j.chain.Path(t.set.File), err)
		}
	}
	for _, set := range j.Sets {
		plan.Segments[set.Segment].Calibration = set.File
	}
	j.Warnings = j.work.Warnings
	j.work.checkpoint = checkpoint{}
	return &plan, nil
}

// workOf stands for the time of one sample of a task.
func (j *Job) workOf(s task) int64 {
	if s.set != nil {
		return 1 + s.set.Bytes()/j.Samples>>8 // a byte to disk takes longer than one in memory
	}
	return chain.TotalWork(j.chain.Segments[s.segment:][:1])
}

func (j *Job) doTask(ctx context.Context, runtime *ort.Runtime, at int) (err error) {
	files := &spillFiles{job: j, open: map[string]*os.File{}}
	if j.tasks[at].set != nil {
		err = j.writeSet(ctx, j.tasks[at], files)
	} else {
		err = j.runSegment(ctx, runtime, at, files)
	}
	err = errors.Join(err, files.close())
	if err == nil {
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
	s := &j.chain.Segments[j.tasks[at].segment]
	segment, err := j.chain.Load(ctx, runtime, j.tasks[at].segment, ort.Options{Optimize: j.options.Optimize, Arena: true})
	if err != nil {
		return err
	}
	defer segment.Close()
	values := chain.Values{}
	for _, t := range s.Inputs {
		values[t.Name], err = chain.Allocate(chain.Whole(s, t))
		if err != nil {
			return err
		}
	}
	saved := time.Now()
	for sample := j.work.Sample; sample < j.Samples; sample++ {
		if err := j.runSample(ctx, segment, s, values, files, sample); err != nil {
			if ctx.Err() == nil {
				err = fmt.Errorf("sample %d: %w", sample, err)
			}
			return errors.Join(err, j.work.save(at, sample, files.written...))
		}
		if time.Since(saved) >= checkpointInterval {
			if err := j.work.save(at, sample+1, files.written...); err != nil {
				return err
			}
			saved = time.Now()
		}
	}
	return j.work.save(at, j.Samples, files.written...)
}

func (j *Job) runSample(
	ctx context.Context, segment *chain.Loaded, s *partition.Segment, values chain.Values, files *spillFiles, sample int64,
) error {
	for _, t := range s.Inputs {
		if err := files.read(t.Name, values[t.Name], sample); err != nil {
			return err
		}
	}
	if err := segment.Run(ctx, values, values, j.progress.Counter(s)); err != nil {
		return err
	}
	for _, t := range s.Outputs {
		if err := files.write(t.Name, values[t.Name], sample); err != nil {
			return err
		}
	}
	return nil
}

// spillFiles are the files that one task has opened.
type spillFiles struct {
	job     *Job
	open    map[string]*os.File // by tensor
	written []*os.File
}

// read fills to with a tensor of one sample, from the samples or from its spill.
func (f *spillFiles) read(name string, to *tensor.Tensor, sample int64) (err error) {
	if f.job.inputs.Arrays[name] != nil || to.Len() == 0 {
		return f.job.inputs.ReadSample(name, to, sample)
	}
	if f.open[name] == nil {
		f.open[name], err = os.Open(f.job.work.path(f.job.spills[name].file))
		if err != nil {
			return err
		}
	}
	_, err = f.open[name].ReadAt(to.Data, sample*int64(len(to.Data)))
	return err
}

// write spills a tensor of one sample, if a later task reads it.
func (f *spillFiles) write(name string, from *tensor.Tensor, sample int64) (err error) {
	spilled := f.job.spills[name]
	if spilled == nil {
		return nil
	}
	if f.open[name] == nil {
		f.open[name], err = os.OpenFile(f.job.work.path(spilled.file), os.O_WRONLY|os.O_CREATE, 0o666)
		if err != nil {
			return err
		}
		f.written = append(f.written, f.open[name])
	}
	_, err = f.open[name].WriteAt(from.Data, sample*int64(len(from.Data)))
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
