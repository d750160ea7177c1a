package stage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// A folder may have many writers of single files at once, so each locks its own stage. The system frees that lock
// however the process ends, and the next writer clears every stage that it can lock.

// makeOwnedStage makes an empty stage in base, and locks it.
func makeOwnedStage(base string) (*Lock, error) {
	// Until it is locked, another writer may take a stage for abandoned, and clear it.
	for range lockAttempts {
		aside, err := os.MkdirTemp(base, stagePrefix)
		if err != nil {
			return nil, WriteError(base, err)
		}
		owner := &Lock{dir: aside, created: []string{aside}}
		taken, err := owner.tryFile()
		if taken {
			return owner, nil
		}
		owner.removeCreated()
		if err != nil && !errors.Is(err, ErrBusy) {
			return nil, WriteError(base, err)
		}
	}
	return nil, WriteError(base, ErrBusy)
}

// clearAbandoned removes the stages that killed writers of single files left in dir. One that resists is no reason
// to refuse the work, and stays.
func clearAbandoned(dir string) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	names, _ := fs.Glob(root.FS(), stagePrefix+"[0-9]*") // the pattern is valid
	for _, name := range names {
		stat, err := root.Lstat(name)
		if err == nil && stat.IsDir() && strings.Trim(name[len(stagePrefix):], "0123456789") == "" {
			clearIfAbandoned(root, name, time.Since(stat.ModTime()))
		}
	}
}

func clearIfAbandoned(root *os.Root, name string, age time.Duration) {
	aside := filepath.Join(root.Name(), name)
	owner := &Lock{dir: aside, created: []string{aside}}
	mode := os.O_RDWR
	if age > 24*time.Hour { // earlier releases took no lock, so only its age shows that such a stage has no writer
		mode |= os.O_CREATE
	}
	stat, err := os.Lstat(owner.path())
	if err == nil && !stat.Mode().IsRegular() {
		return
	}
	owner.file = flock.New(owner.path(), flock.SetFlag(mode))
	locked, _ := owner.file.TryLock()
	if !locked {
		if err != nil { // Windows would keep a live writer out of its stage during the attempt
			owner.removeCreated() // its writer may have been killed before it made the lock
		}
		return
	}
	if settle(root, name) != nil {
		_ = owner.file.Close()
		return
	}
	empty(aside)
	owner.Release()
}

// settle ends a commit that a kill cut short: it goes on if a new file has arrived, and else back. Either way it only
// fills places in the folder that are free, so whatever was put there since stays.
func settle(root *os.Root, aside string) error {
	moves := readJournal(root, aside)
	var arrivalsReversed []move
	for _, m := range moves {
		if strings.HasPrefix(m.from, aside) {
			arrivalsReversed = append(arrivalsReversed, move{from: m.to, to: m.from})
		}
	}
	if slices.ContainsFunc(arrivalsReversed, func(m move) bool { return !exists(root, m.to) }) {
		return undo(root, arrivalsReversed)
	}
	return undo(root, moves)
}
