package calib

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"path/filepath"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/host/machine"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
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
	j.work, err = openWorkFolder(j.chain.Path(Folder))
	if err != nil {
		return Start{}, err
	}
	start := Start{Resumed: j.work.Fingerprint == fingerprint && j.Unfinished() && j.checkpointHolds()}
	start.Discarded = j.Unfinished() && j.work.Fingerprint != fingerprint
	if !start.Resumed {
		j.work.checkpoint = checkpoint{Fingerprint: fingerprint}
	}
	err = j.work.save(j.work.Task, j.work.Sample)
	if err == nil {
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
}

// Unfinished reports whether another job could carry on from where this one stopped.
func (j *Job) Unfinished() bool { return j.work.Task > 0 || j.work.Sample > 0 }

func (j *Job) makeRoom() (need int64, err error) {
	need = j.peakFrom(j.work.Task)
	saved := j.savedFiles()
	for _, size := range saved {
		need -= size
	}
	if err := j.work.keepOnly(saved); err != nil {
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
	for _, s := range j.tasks[:j.work.Task] {
		if s.set != nil {
			sizes[path.Base(s.set.File)] = s.set.Bytes()
		}
	}
	for _, spilled := range j.spillsAt(j.work.Task) {
		if spilled.made < j.work.Task {
			sizes[spilled.file] = j.Samples * chain.Bytes(spilled.tensor)
		} else if j.work.Sample > 0 {
			sizes[spilled.file] = j.work.Sample * chain.Bytes(spilled.tensor)
		}
	}
	return sizes
}

func (j *Job) checkpointHolds() bool {
	if j.work.Task < 0 || j.work.Task > len(j.tasks) || j.work.Sample < 0 || j.work.Sample > j.Samples {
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
	_, _ = fmt.Fprintln(sum, j.Samples, j.options.ChannelsLast, j.options.Optimize)
	for _, t := range j.chain.Inputs {
		if j.inputs.Arrays[t.Name] == nil {
			continue
		}
		if err := j.sumSamples(ctx, sum, t); err != nil {
			return "", err
		}
	}
	j.digests = nil
	for _, s := range j.chain.Segments {
		digest, err := stage.Digest(ctx, j.chain.Folder.Dir(), s.File, s.DataFile)
		if err != nil {
			return "", err
		}
		j.digests = append(j.digests, digest)
		if err := json.NewEncoder(sum).Encode([]any{digest, s.Name, s.Host, s.Runs, s.Grid, s.Inputs, s.Outputs}); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

func (j *Job) sumSamples(ctx context.Context, sum io.Writer, t partition.Tensor) error {
	_, _ = fmt.Fprintf(sum, "%q", t.Name)
	value, err := chain.Allocate(t)
	if err != nil {
		return err
	}
	for sample := range j.Samples {
		if err := cmp.Or(ctx.Err(), j.inputs.ReadSample(t.Name, value, sample)); err != nil {
			return err
		}
		if value.Type.IsFloat() && value.Count(math.IsNaN) > 0 {
			return fmt.Errorf("%s has NaN in sample %d, which would spoil every range; remove that sample", j.inputs.Arrays[t.Name].Name, sample)
		}
		_, _ = sum.Write(value.Data)
	}
	return nil
}

// protect fails if the job would replace or remove a file of samples.
func (j *Job) protect(paths []string) error {
	sets := lists.Map(j.Sets, func(set *Set) string { return set.File })
	doomed := lists.Map(slices.Concat(sets, j.chain.Files), j.chain.Path)
	_ = filepath.WalkDir(j.chain.Path(Folder+"/"+workName), func(path string, _ fs.DirEntry, _ error) error {
		doomed = append(doomed, path)
		return nil
	})
	for _, samples := range paths {
		if stage.IsAmong(samples, doomed) {
			return fmt.Errorf("%s is where a set or a working file will be written; move the samples elsewhere", text.Safe(samples))
		}
	}
	return nil
}
