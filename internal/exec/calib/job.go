// Package calib makes the calibration set of each segment, by pushing samples through the segments before it.
//
// The job is a list of steps, each of which goes through all samples: it runs one segment, from files to files, or
// writes one set. A checkpoint records how far it has come.
package calib

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/npy"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// Folder holds the sets, inside the folder of the segments.
const Folder = "calibration"

// Options say how the sets are made.
type Options struct {
	// ChannelsLast asks for the layout of Hailo's tools. Without it, samples come first and nothing else changes.
	ChannelsLast bool
	Optimize     bool
	Progress     func(done, total int64) // may be nil
}

// Job is the making of all the sets of a folder.
type Job struct {
	Passes   int64 // how many inputs of the model the samples make
	Sets     []*Set
	Warnings []string

	loaded  *chain.Chain
	options Options
	samples map[string]*npy.Array
	steps   []step
	spills  map[string]*spill
	work    *workFolder
	meter   chain.Meter
}

// step writes a set or, if it has none, runs the segment.
type step struct {
	segment int
	set     *Set
}

// spill is a file that holds a tensor for every pass, from the step that makes it to the last that reads it.
type spill struct {
	file        string
	tensor      partition.Tensor // whole
	made, spent int
}

// New plans the job. It reads only the headers of the samples, and writes nothing.
func New(loaded *chain.Chain, inputs *chain.Inputs, options Options) (*Job, error) {
	j := &Job{loaded: loaded, options: options, samples: inputs.Arrays, spills: map[string]*spill{}}
	runs, read := j.trace()
	if len(read) == 0 {
		return nil, errors.New("no segment needs a calibration set: each is for the host or has no input")
	}
	if err := inputs.Require(func(name string) bool { return read[name] }); err != nil {
		return nil, err
	}
	if err := j.countPasses(); err != nil {
		return nil, err
	}
	for i := range loaded.Segments {
		if needsSet(&loaded.Segments[i]) {
			set, err := j.newSet(i)
			if err != nil {
				return nil, err
			}
			j.Sets = append(j.Sets, set)
			j.addStep(step{i, set}, read)
		}
		if runs[i] {
			j.addStep(step{segment: i}, read)
		}
	}
	return j, j.protectSamples(inputs.Paths)
}

func needsSet(s *partition.Segment) bool { return !s.Host && len(s.Inputs) > 0 }

// trace works back from the sets to the segments that must run and the tensors that are read.
func (j *Job) trace() (runs []bool, read map[string]bool) {
	runs, read = make([]bool, len(j.loaded.Segments)), map[string]bool{}
	for i, s := range slices.Backward(j.loaded.Segments) {
		runs[i] = slices.ContainsFunc(s.Outputs, func(t partition.Tensor) bool { return read[t.Name] })
		if runs[i] || needsSet(&s) {
			for _, t := range s.Inputs {
				read[t.Name] = true
			}
		}
	}
	return runs, read
}

func (j *Job) addStep(next step, read map[string]bool) {
	s, at := &j.loaded.Segments[next.segment], len(j.steps)
	j.steps = append(j.steps, next)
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

func (j *Job) countPasses() error {
	var counted *npy.Array
	for _, t := range j.loaded.Inputs {
		array := j.samples[t.Name]
		if array == nil {
			continue
		}
		wanted := "N samples, as " + strings.Replace(text.Shape(stack(0, t.Shape)), "0", "N", 1)
		fits := func(shape []int64) bool { return passes(shape, t.Shape) > 0 }
		if err := chain.CheckArray(array, t, fits, wanted); err != nil {
			return err
		}
		n := passes(array.Shape, t.Shape)
		if counted != nil && n != j.Passes {
			return fmt.Errorf("%s has %s, but %s has %d; give every input the same number",
				array.Name, text.Count(n, "sample"), counted.Name, j.Passes)
		}
		counted, j.Passes = array, n
	}
	if counted == nil {
		return errors.New("no samples are given; add --input NAME=SAMPLES.npy")
	}
	return nil
}

// passes is how many inputs of a shape are in an array: stacked along a new first axis, or along their own.
func passes(array, input []int64) int64 {
	switch {
	case len(array) == 0:
		return 0
	case slices.Equal(array[1:], input):
		return array[0]
	case len(input) > 0 && input[0] > 0 && array[0]%input[0] == 0 && slices.Equal(array[1:], input[1:]):
		return array[0] / input[0]
	}
	return 0
}

// spillsAt lists the files that exist during a step.
func (j *Job) spillsAt(at int) []*spill {
	return slices.DeleteFunc(slices.Collect(maps.Values(j.spills)), func(s *spill) bool { return s.made > at || s.spent < at })
}

// Bytes is the size of all the sets.
func (j *Job) Bytes() (total int64) {
	for _, set := range j.Sets {
		total += set.Bytes()
	}
	return total
}

// peakFrom is the most that the sets and the spills take on disk at one time, from a step on.
func (j *Job) peakFrom(first int) (peak int64) {
	var sets int64
	for at, s := range j.steps {
		if s.set != nil {
			sets += s.set.Bytes()
		}
		size := sets
		for _, spilled := range j.spillsAt(at) {
			size += j.Passes * chain.Bytes(spilled.tensor)
		}
		if at >= first {
			peak = max(peak, size)
		}
	}
	return max(peak, sets)
}
