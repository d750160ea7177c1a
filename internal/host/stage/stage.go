// Package stage puts files in place whole: a failure or an interruption leaves what was there before.
// It also has the lock that keeps a folder to one writer.
package stage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/onnxcut/onnxcut/internal/text"
)

// Index is the file that lists the others. It leaves first and arrives last, so it never describes a mixture.
const Index = "plan.json"

const (
	stagePrefix  = ".onnxcut-"
	lockedPrefix = stagePrefix + "folder-" // for a stage whose writer holds the folder's lock
	arriving     = "new"                   // the subfolder of a stage that holds the next files
)

// Log is the path, in a folder, of what the tools printed when `onnxcut convert` ran them on a segment.
func Log(segment string) string { return "logs/" + segment + ".convert.log" }

// Record is the path, in a folder, of the time, memory and outcome of those runs.
func Record(segment string) string { return "logs/" + segment + ".convert.json" }

// Stage is a hidden place, on the same file system as a folder, where the folder's next files are built.
type Stage struct {
	dir    string
	aside  string
	exists bool
	owner  *Lock // on the stage itself; nil if its writer holds the folder's
}

// Begin starts a change to dir, which need not exist. Call Discard when done, whatever the outcome.
// It is for single files; a folder of segments changes through its Lock.
func Begin(dir string) (*Stage, error) {
	dir = filepath.Clean(dir)
	base, err := nearestFolder(dir)
	if err != nil {
		return nil, err
	}
	clearAbandoned(base)
	owner, err := makeOwnedStage(base)
	if err != nil {
		return nil, err
	}
	return begin(&Stage{dir: dir, aside: owner.dir, exists: base == dir, owner: owner})
}

func begin(s *Stage) (*Stage, error) {
	if err := os.Mkdir(s.Path(""), 0o777); err != nil {
		s.Discard()
		return nil, WriteError(s.dir, err)
	}
	return s, nil
}

// nearestFolder is dir or, if that does not exist, the closest of its parents that does.
func nearestFolder(dir string) (string, error) {
	stat, err := os.Stat(dir)
	for err != nil && filepath.Dir(dir) != dir {
		dir = filepath.Dir(dir)
		stat, err = os.Stat(dir)
	}
	if err == nil && !stat.IsDir() {
		return "", fmt.Errorf("%s is a file, not a folder; choose another place for the output", text.Safe(dir))
	}
	return dir, nil
}

// Path is where to build the file that will have the given name in the folder.
func (s *Stage) Path(name string) string { return filepath.Join(s.aside, arriving, name) }

func (s *Stage) final(name string) string { return filepath.Join(s.dir, name) }

// Add builds a small file.
func (s *Stage) Add(name string, content []byte, executable bool) error {
	mode := fs.FileMode(0o666)
	if executable {
		mode = 0o777
	}
	return WriteError(s.final(name), os.WriteFile(s.Path(name), content, mode))
}

// Discard removes the stage, with whatever was not committed or was replaced.
func (s *Stage) Discard() {
	empty(s.aside)
	if s.owner != nil {
		s.owner.Release()
	}
	_ = os.Remove(s.aside)
}

// Commit takes the files and subfolders named in owned out of the folder, and moves the staged files in.
// It refuses to replace anything else, and undoes its work if it fails.
func (s *Stage) Commit(owned []string) error {
	if !s.exists {
		if err := os.MkdirAll(filepath.Dir(s.dir), 0o777); err != nil {
			return WriteError(s.dir, err)
		}
		return WriteError(s.dir, os.Rename(s.Path(""), s.dir))
	}
	root, err := os.OpenRoot(s.dir) // so that no link in the folder leads a removal out of it
	if err != nil {
		return WriteError(s.dir, err)
	}
	defer root.Close()
	moves, err := s.moves(root, owned)
	if err == nil {
		err = s.writeJournal(moves)
	}
	if err != nil {
		return err
	}
	for i, m := range moves {
		if err := root.Rename(m.from, m.to); err != nil {
			_ = undo(root, moves[:i]) // the first failure is the one to report
			return WriteError(s.dir, err)
		}
	}
	for _, name := range owned {
		if parent := filepath.Dir(name); parent != "." {
			if stat, err := root.Lstat(parent); err == nil && stat.IsDir() {
				_ = Remove(root, parent) // succeeds only if nothing else is in it
			}
		}
	}
	return nil
}

type move struct{ from, to string }

// moves lists the renames of a commit, relative to the folder.
func (s *Stage) moves(root *os.Root, owned []string) ([]move, error) {
	var moves []move
	aside := filepath.Base(s.aside)
	leaving := map[string]bool{}
	if slices.Contains(owned, Index) {
		owned = slices.Concat([]string{Index}, owned)
	}
	for i, name := range owned {
		name = filepath.Clean(name)
		_, err := root.Lstat(name)
		if errors.Is(err, fs.ErrNotExist) || leaving[name] || leaving[filepath.Dir(name)] {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("cannot remove the outdated %s: %w; remove it yourself and try again",
				text.Safe(s.final(name)), cause(err))
		}
		leaving[name] = true
		moves = append(moves, move{name, filepath.Join(aside, "old"+strconv.Itoa(i))})
	}
	staged, err := os.ReadDir(s.Path(""))
	if err != nil {
		return nil, WriteError(s.dir, err)
	}
	var last []move
	for _, entry := range staged {
		name := entry.Name()
		if exists(root, name) && !leaving[name] {
			return nil, InTheWay(s.final(name))
		}
		arrival := move{filepath.Join(aside, arriving, name), name}
		if name == Index {
			last = append(last, arrival)
		} else {
			moves = append(moves, arrival)
		}
	}
	return append(moves, last...), nil
}

// InTheWay is the error for a file that would be replaced although onnxcut did not write it.
func InTheWay(path string) error {
	return fmt.Errorf("%s is in the way, and no earlier split wrote it; move it, or choose another folder", text.Safe(path))
}
