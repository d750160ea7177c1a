package calib

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
)

const (
	workName       = ".work"
	checkpointName = "checkpoint.json"
)

// checkpoint is a point up to which the working files are safely on disk.
type checkpoint struct {
	Fingerprint string `json:"fingerprint"`
	Task        int    `json:"task"`
	Sample      int64  `json:"sample"` // how many that task has done
	// Warned names the tensors that Warnings is about. A resumed job would not see their values again.
	Warned   []string `json:"warned"`
	Warnings []string `json:"warnings"`
}

// warnOnce spares the user a warning for each segment that reads the same mask.
func (c *checkpoint) warnOnce(tensor, warning string) {
	if !slices.Contains(c.Warned, tensor) {
		c.Warned = append(c.Warned, tensor)
		c.Warnings = append(c.Warnings, warning)
	}
}

// workFolder holds the files of an unfinished job.
type workFolder struct {
	checkpoint
	dir string
}

func openWorkFolder(sets string) (*workFolder, error) {
	w := &workFolder{dir: filepath.Join(sets, workName)}
	if stat, err := os.Lstat(w.dir); err == nil && !stat.IsDir() { // a link would lead the clearing-up elsewhere
		return nil, fmt.Errorf("%s is in the way of the working files; remove it", text.Safe(w.dir))
	}
	if err := os.MkdirAll(w.dir, 0o777); err != nil {
		return nil, stage.WriteError(sets, err)
	}
	saved, _ := os.ReadFile(w.path(checkpointName))
	if json.Unmarshal(saved, &w.checkpoint) != nil {
		w.checkpoint = checkpoint{}
	}
	return w, nil
}

func (w *workFolder) path(name string) string { return filepath.Join(w.dir, name) }

// size is the length of a working file, or -1 if there is no such regular file.
func (w *workFolder) size(name string) int64 {
	stat, err := os.Lstat(w.path(name))
	if err != nil || !stat.Mode().IsRegular() {
		return -1
	}
	return stat.Size()
}

// keepOnly removes all working files but the given ones.
func (w *workFolder) keepOnly(sizes map[string]int64) error {
	entries, err := os.ReadDir(w.dir)
	for _, entry := range entries {
		if _, keeps := sizes[entry.Name()]; !keeps && entry.Name() != checkpointName {
			err = errors.Join(err, stage.RemoveAll(w.path(entry.Name())))
		}
	}
	return err
}

// save records that a task has done some samples, once the files that it writes are on disk.
func (w *workFolder) save(task int, sample int64, files ...*os.File) error {
	for _, file := range files {
		if err := file.Sync(); err != nil {
			return err
		}
	}
	w.Task, w.Sample = task, sample
	encoded, err := json.Marshal(w.checkpoint)
	if err != nil {
		return err
	}
	next := w.path(checkpointName + ".next")
	if err := os.WriteFile(next, encoded, 0o666); err != nil {
		return err
	}
	return os.Rename(next, w.path(checkpointName))
}

// remove takes the folder of the sets along, if that leaves it empty.
func (w *workFolder) remove() error {
	err := stage.RemoveAll(w.dir)
	if stat, _ := os.Lstat(filepath.Dir(w.dir)); stat != nil && stat.IsDir() {
		_ = os.Remove(filepath.Dir(w.dir)) // it fails on a folder that holds something
	}
	return err
}
