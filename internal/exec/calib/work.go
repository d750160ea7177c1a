package calib

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
)

const (
	workName       = ".work"
	lockName       = "lock"
	checkpointName = "checkpoint.json"
)

// checkpoint is a point up to which the working files are safely on disk.
type checkpoint struct {
	Fingerprint string `json:"fingerprint"`
	Step        int    `json:"step"`
	Pass        int64  `json:"pass"` // how many that step has done
}

// workFolder holds the files of an unfinished job, for one process at a time.
type workFolder struct {
	checkpoint
	dir  string
	lock *flock.Flock
}

func openWorkFolder(sets string) (*workFolder, error) {
	w := &workFolder{dir: filepath.Join(sets, workName)}
	if stat, err := os.Lstat(w.dir); err == nil && !stat.IsDir() { // a link would lead the clearing-up elsewhere
		return nil, fmt.Errorf("%s is in the way of the working files; remove it", text.Safe(w.dir))
	}
	if err := os.MkdirAll(w.dir, 0o777); err != nil {
		return nil, stage.WriteError(sets, err)
	}
	w.lock = flock.New(w.path(lockName))
	// An error means a file system without locks, which is no reason to refuse the work.
	if locked, err := w.lock.TryLock(); err == nil && !locked {
		return nil, errors.New("another calib-set is at work in this folder; wait for it, or stop it")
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
func (w *workFolder) keepOnly(names map[string]bool) error {
	entries, err := os.ReadDir(w.dir)
	for _, entry := range entries {
		if name := entry.Name(); !names[name] && name != lockName && name != checkpointName {
			err = errors.Join(err, os.RemoveAll(w.path(name)))
		}
	}
	return err
}

// save records that a step has done some passes, once the files that it writes are on disk.
func (w *workFolder) save(step int, pass int64, files ...*os.File) error {
	for _, file := range files {
		if err := file.Sync(); err != nil {
			return err
		}
	}
	w.Step, w.Pass = step, pass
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

func (w *workFolder) unlock() { _ = w.lock.Unlock() } // the end of the process would release it too

// remove takes the folder of the sets along, if that leaves it empty.
func (w *workFolder) remove() error {
	w.unlock() // Windows removes no open file
	err := os.RemoveAll(w.dir)
	if entries, _ := os.ReadDir(filepath.Dir(w.dir)); len(entries) == 0 {
		if stat, _ := os.Lstat(filepath.Dir(w.dir)); stat != nil && stat.IsDir() {
			_ = os.Remove(filepath.Dir(w.dir))
		}
	}
	return err
}
