package calib

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"path/filepath"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/host/machine"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Start says how a job begins.
type Start struct {
	Resumed   bool  // it carries on with an interrupted job
	Discarded bool  // it found one for other samples, segments or options
	DiskBytes int64 // the most that it will add to the disk
}

// Begin reads through the samples and segments, takes up what an interrupted job on the very same ones has left, and
// checks that the disk has room. Unless it fails, Close must follow.
func (j *Job) Begin(ctx context.Context) (Start, error) {
	fingerprint, err := j.fingerprint(ctx)
	if err != nil {
		return Start{}, err
	}
	if j.work, err = openWorkFolder(j.loaded.Path(Folder)); err != nil {
		return Start{}, err
	}
	start := Start{Resumed: j.work.Fingerprint == fingerprint && j.Unfinished() && j.checkpointHolds()}
	start.Discarded = j.Unfinished() && j.work.Fingerprint != fingerprint
	if !start.Resumed {
		j.work.checkpoint = checkpoint{Fingerprint: fingerprint}
	}
	if err = j.work.save(j.work.Step, j.work.Pass); err == nil {
		start.DiskBytes, err = j.makeRoom()
	}
	if err != nil {
		j.Close()
	}
	return start, err
}

// Close keeps the working files only if there is something to carry on from.
func (j *Job) Close() {
	if !j.Unfinished() {
		_ = j.work.remove() // the next job clears what stays
	}
	j.work.unlock()
}

// Unfinished reports whether another job could carry on from where this one stopped.
func (j *Job) Unfinished() bool { return j.work.Step > 0 || j.work.Pass > 0 }

func (j *Job) makeRoom() (need int64, err error) {
	need = j.peakFrom(j.work.Step)
	keep := map[string]bool{}
	for name, size := range j.savedFiles() {
		need, keep[name] = need-size, true
	}
	if err := j.work.keepOnly(keep); err != nil {
		return 0, err
	}
	if free, known := machine.FreeDisk(j.work.dir); known && free < need {
		return 0, fmt.Errorf("the sets need %s of disk, and %s is free; give fewer samples, or make %s a link to a larger disk",
			text.Bytes(need), text.Bytes(free), text.Safe(filepath.Dir(j.work.dir)))
	}
	return need, nil
}

// savedFiles gives the working files that the checkpoint counts on, each with its least size.
func (j *Job) savedFiles() map[string]int64 {
	sizes := map[string]int64{}
	for _, s := range j.steps[:j.work.Step] {
		if s.set != nil {
			sizes[path.Base(s.set.File)] = s.set.Bytes()
		}
	}
	for _, spilled := range j.spillsAt(j.work.Step) {
		if spilled.made < j.work.Step {
			sizes[spilled.file] = j.Passes * chain.Bytes(spilled.tensor)
		} else if j.work.Pass > 0 {
			sizes[spilled.file] = j.work.Pass * chain.Bytes(spilled.tensor)
		}
	}
	return sizes
}

func (j *Job) checkpointHolds() bool {
	if j.work.Step < 0 || j.work.Step > len(j.steps) || j.work.Pass < 0 || j.work.Pass > j.Passes {
		return false
	}
	for name, size := range j.savedFiles() {
		if j.work.size(name) < size {
			return false
		}
	}
	return true
}

// fingerprint sums up the content of everything that the sets depend on. On the way it finds any bad sample.
func (j *Job) fingerprint(ctx context.Context) (string, error) {
	sum := sha256.New()
	_, _ = fmt.Fprintln(sum, j.Passes, j.options.ChannelsLast, j.options.Optimize)
	for _, t := range j.loaded.Inputs {
		if j.samples[t.Name] == nil {
			continue
		}
		sample, err := chain.Allocate(t)
		for pass := int64(0); err == nil && pass < j.Passes; pass++ {
			err = j.checkSample(ctx, t.Name, sample, pass)
			_, _ = sum.Write(sample.Data)
		}
		if err != nil {
			return "", err
		}
		_, _ = fmt.Fprintf(sum, "%q", t.Name)
	}
	for _, s := range j.loaded.Segments {
		wiring, err := json.Marshal([]any{s.Name, s.Host, s.Runs, s.Inputs, s.Outputs})
		if err != nil {
			return "", err
		}
		_, _ = sum.Write(wiring)
		if err := sumModel(ctx, sum, j.loaded.Path(s.File)); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

func (j *Job) checkSample(ctx context.Context, name string, sample *tensor.Tensor, pass int64) error {
	array := j.samples[name]
	if err := array.Read(sample, pass*int64(sample.Len())); err != nil {
		return err
	}
	if sample.Type.IsFloat() && sample.Count(math.IsNaN) > 0 {
		return fmt.Errorf("%s has NaN in sample %d, which would spoil every range; remove that sample", array.Name, pass)
	}
	return ctx.Err()
}

// sumModel takes in a model's graph and weights, wherever those are stored.
func sumModel(ctx context.Context, sum io.Writer, path string) error {
	file, err := onnxfile.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	layout, err := file.Layout(file.Model, "data", onnxfile.InlineLimit)
	if err != nil {
		return err
	}
	advance := func(int64) error { return ctx.Err() }
	return errors.Join(layout.Model.Write(sum, advance), layout.Data.Write(sum, advance))
}

// protectSamples fails if the job would replace or remove a file of samples.
func (j *Job) protectSamples(paths []string) error {
	var own []string
	for _, set := range j.Sets {
		own = append(own, j.loaded.Path(set.File), j.loaded.Path(Folder+"/"+workName+"/"+path.Base(set.File)))
	}
	for _, samples := range paths {
		if chain.IsAmong(samples, own) {
			return fmt.Errorf("%s is where a set will be written; move the samples elsewhere", text.Safe(samples))
		}
	}
	return nil
}
