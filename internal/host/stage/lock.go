package stage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/onnxcut/onnxcut/internal/text"
)

// lockName is the file that a writer locks, and in which it says who it is. Network file systems and Windows cannot
// lock the folder itself.
const lockName = ".onnxcut.lock"

// lockAttempts bounds how often a writer starts again because another removed what it was about to lock.
const lockAttempts = 100

// ErrBusy is matched by the error for a folder that has a writer already.
var ErrBusy = errors.New("the folder is being written")

type busyError struct{ dir, writer string }

func (e busyError) Is(target error) bool { return target == ErrBusy }

func (e busyError) Error() string {
	return fmt.Sprintf("%s is being written by %s; wait for it to end, or stop it", text.Safe(e.dir), e.writer)
}

// Lock is the right to change a folder. The system takes it back however the process ends.
type Lock struct {
	dir     string
	file    *flock.Flock
	created []string // the folders that were made for it, innermost first
}

// Acquire locks dir, which it creates if need be, and undoes any change to it that a kill cut short.
func Acquire(dir string) (*Lock, error) {
	l := &Lock{dir: filepath.Clean(dir)}
	err := l.take()
	if err != nil {
		l.removeCreated()
		return nil, err
	}
	if err := recoverFolder(l.dir); err != nil {
		l.Release()
		return nil, err
	}
	return l, nil
}

func (l *Lock) take() error {
	// A writer that ends removes the file, and an empty folder that it made. Whoever had just opened them starts again.
	for range lockAttempts {
		if err := l.makeFolder(); err != nil {
			return err
		}
		taken, err := l.tryFile()
		if taken || err != nil {
			return err
		}
	}
	return busyError{l.dir, describeWriter(l.path())}
}

func (l *Lock) makeFolder() error {
	existing, err := nearestFolder(l.dir)
	if err != nil {
		return err
	}
	for dir := l.dir; dir != existing; dir = filepath.Dir(dir) {
		l.created = append(l.created, dir)
	}
	return WriteError(l.dir, os.MkdirAll(l.dir, 0o777))
}

func (l *Lock) path() string { return filepath.Join(l.dir, lockName) }

// tryFile reports whether it has locked the file that is now in the folder.
func (l *Lock) tryFile() (bool, error) {
	if stat, err := os.Lstat(l.path()); err == nil && !stat.Mode().IsRegular() {
		return false, fmt.Errorf("%s is in the way of the folder's lock; remove it", text.Safe(l.path()))
	}
	note, err := os.OpenFile(l.path(), os.O_RDWR|os.O_CREATE, 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, WriteError(l.dir, err)
	}
	defer note.Close()
	file := flock.New(l.path(), flock.SetFlag(os.O_RDWR))
	locked, err := file.TryLock()
	if err == nil && !locked {
		return false, busyError{l.dir, describeWriter(l.path())}
	}
	// Any other error means a file system without locks, which is no reason to refuse the work.
	if errors.Is(err, fs.ErrNotExist) || !isAt(note, l.path()) {
		_ = file.Close()
		return false, nil
	}
	l.file = file
	_ = note.Truncate(0) // the note only improves a message
	_, _ = note.WriteAt([]byte(thisWriter()), noteOffset)
	return true, nil
}

// noteOffset skips the byte that Windows locks, which nobody else could read.
const noteOffset = 1

func isAt(file *os.File, path string) bool {
	opened, err := file.Stat()
	if err != nil {
		return false
	}
	current, err := os.Lstat(path)
	return err == nil && os.SameFile(opened, current)
}

var subcommand = regexp.MustCompile(`^[a-z][a-z-]{0,20}$`)

// thisWriter leaves out the other arguments, which may be private.
func thisWriter() string {
	command := filepath.Base(os.Args[0])
	if len(os.Args) > 1 && subcommand.MatchString(os.Args[1]) {
		command += " " + os.Args[1]
	}
	return fmt.Sprintf("`%s` (process %d)", command, os.Getpid())
}

func describeWriter(lockPath string) string {
	const unnamed = "another onnxcut"
	file, err := os.Open(lockPath)
	if err != nil {
		return unnamed
	}
	defer file.Close()
	note := make([]byte, 200)
	n, _ := file.ReadAt(note, noteOffset)
	if !strings.HasSuffix(string(note[:n]), ")") {
		return unnamed
	}
	return text.Safe(string(note[:n]))
}

// Begin starts a change to the locked folder. If the process is killed, the next Acquire clears the stage away.
func (l *Lock) Begin() (*Stage, error) {
	aside, err := os.MkdirTemp(l.dir, lockedPrefix)
	if err != nil {
		return nil, WriteError(l.dir, err)
	}
	return begin(&Stage{dir: l.dir, aside: aside, exists: true})
}

// Release ends the lock. Folders that were made for it go too, if nothing was put in them.
func (l *Lock) Release() {
	// Removing the file first keeps a newcomer from locking one that is about to go. Windows allows it only after,
	// and not while another writer looks at it.
	err := os.Remove(l.path())
	_ = l.file.Close()
	for i := 0; i < lockAttempts && err != nil && !errors.Is(err, fs.ErrNotExist); i++ {
		time.Sleep(time.Millisecond)
		err = os.Remove(l.path())
	}
	l.removeCreated()
}

func (l *Lock) removeCreated() {
	for _, dir := range l.created {
		if stat, err := os.Lstat(dir); err == nil && stat.IsDir() {
			_ = os.Remove(dir) // succeeds only if it is empty
		}
	}
}
