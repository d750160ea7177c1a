// Package calib makes the calibration set of each segment, by pushing samples through the segments before it.
//
// The job is a list of tasks, each of which goes through all samples: it runs one segment, from files to files, or
// writes one set. A checkpoint records how far it has come.
package calib

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/partition"
)

// Folder holds the sets, inside the folder of the segments.
const Folder = "calibration"

// InputsFile keeps the samples themselves, on which convert measures, and calibrates the segments of a new cut.
// It is an .npz file, under a name that no search for sets finds.
const InputsFile = Folder + "/model-inputs.zip"

// Options say how the sets are made.
type Options struct {
	// ChannelsLast asks for the layout of Hailo's tools. Without it, samples come first and nothing else changes.
	ChannelsLast bool
	Optimize     bool
	Progress     func(done, total int64) // may be nil
}

// Job is the making of all the sets of a folder, whose lock the caller holds.
type Job struct {
	Samples  int64 // how many inputs of the model are given
	Sets     []*Set
	Warnings []string

	chain    *chain.Chain
	options  Options
	inputs   *chain.Inputs
	digests  []string // of each segment's bytes
	tasks    []task
	spills   map[string]*spill
	work     *workFolder
	progress chain.Progress
}

// task writes a set or, if it has none, runs the segment.
type task struct {
	segment int
	set     *Set
}

// spill is a working file that holds a tensor for every sample, from the task that makes it to the last that reads it.
type spill struct {
	file        string
	tensor      partition.Tensor // whole
	made, spent int
}

// New plans the job. It reads only the headers of the samples, and writes nothing.
func New(c *chain.Chain, inputs *chain.Inputs, options Options) (*Job, error) {
	j := &Job{chain: c, options: options, inputs: inputs, spills: map[string]*spill{}}
	runs, read := j.trace()
	if len(read) == 0 {
		return nil, errors.New("no segment needs a calibration set: each is for the host or has no input")
	}
	if err := inputs.Require(func(name string) bool { return read[name] }); err != nil {
		return nil, err
	}
	var err error
	j.Samples, err = inputs.CountSamples()
	if err != nil {
		return nil, err
	}
	for i := range c.Segments {
		if needsSet(&c.Segments[i]) {
			set, err := j.newSet(i)
			if err != nil {
				return nil, err
			}
			j.Sets = append(j.Sets, set)
			j.addTask(task{i, set}, read)
		}
		if runs[i] {
			j.addTask(task{segment: i}, read)
		}
	}
	if !options.ChannelsLast && !stage.IsAmong(c.Path(InputsFile), inputs.Paths) { // Hailo's steps wait for their sets instead
		j.tasks = append(j.tasks, task{set: j.inputsSet()})
	}
	return j, j.protect(inputs.Paths)
}

func needsSet(s *partition.Segment) bool { return !s.Host && len(s.Inputs) > 0 }

// trace works back from the sets to the segments that must run and the tensors that are read.
func (j *Job) trace() (runs []bool, read map[string]bool) {
	runs = make([]bool, len(j.chain.Segments))
	read = map[string]bool{}
	for i, s := range slices.Backward(j.chain.Segments) {
		runs[i] = slices.ContainsFunc(s.Outputs, func(t partition.Tensor) bool { return read[t.Name] })
		if runs[i] || needsSet(&s) {
			for _, t := range s.Inputs {
				read[t.Name] = true
			}
		}
	}
	return runs, read
}

func (j *Job) addTask(next task, read map[string]bool) {
	s := &j.chain.Segments[next.segment]
	at := len(j.tasks)
	j.tasks = append(j.tasks, next)
	for _, t := range s.Inputs {
		if spilled := j.spills[t.Name]; spilled != nil {
			spilled.spent = at
		}
	}
	for _, t := range s.Outputs {
		if next.set == nil && read[t.Name] {
			j.spills[t.Name] = &spill{file: fmt.Sprintf("%d.raw", len(j.spills)), tensor: chain.Whole(s, t), made: at}
		}
	}
}

// spillsAt lists the files that exist during a task.
func (j *Job) spillsAt(at int) []*spill {
	return slices.DeleteFunc(slices.Collect(maps.Values(j.spills)), func(s *spill) bool { return s.made > at || s.spent < at })
}

// Bytes is the size of all the sets.
func (j *Job) Bytes() int64 { return lists.Sum(j.Sets, (*Set).Bytes) }

// peakFrom is the most that the sets and the spills take on disk at one time, from a task on.
func (j *Job) peakFrom(first int) (peak int64) {
	var sets int64
	for at, t := range j.tasks {
		if t.set != nil {
			sets += t.set.Bytes()
		}
		size := sets + j.Samples*lists.Sum(j.spillsAt(at), func(s *spill) int64 { return chain.Bytes(s.tensor) })
		if at >= first {
			peak = max(peak, size)
		}
	}
	return max(peak, sets)
}
