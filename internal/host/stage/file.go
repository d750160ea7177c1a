package stage

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/onnxcut/onnxcut/internal/text"
)

// Locate is where a file lies that the plan of dir names.
func Locate(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	// Join would cancel a leading ".." against the last name in dir, which may be a link.
	return filepath.Clean(dir) + string(filepath.Separator) + filepath.FromSlash(name)
}

// IsAmong reports whether the file at path is one of others, under any name.
func IsAmong(path string, others []string) bool {
	stat, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(others, func(other string) bool {
		otherStat, err := os.Stat(other)
		return err == nil && os.SameFile(stat, otherStat)
	})
}

// WriteError words a failure to write path, which is the name that the user knows, with its remedy.
// It returns nil for nil.
func WriteError(path string, err error) error {
	if err == nil {
		return nil
	}
	remedy := "choose another place for the output"
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		remedy = "free some space, or write to another disk"
	case errors.Is(err, syscall.EFBIG):
		remedy = "raise the limit on file size, or write to another disk"
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		remedy = "choose a place where you may write"
	}
	return fmt.Errorf("cannot write %s: %w; %s", text.Safe(path), cause(err), remedy)
}

// cause strips the hidden path from an error of the file system.
func cause(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	if linkError, ok := errors.AsType[*os.LinkError](err); ok {
		return linkError.Err
	}
	return err
}

// Create builds a staged file with write. Errors of write that are not about this file pass through unchanged.
func (s *Stage) Create(name string, write func(*os.File) error) error {
	file, err := os.OpenFile(s.Path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		err = write(file)
		if closeErr := file.Close(); err == nil {
			err = closeErr
		}
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok && pathError.Path == s.Path(name) {
		return WriteError(s.final(name), err)
	}
	return err
}

// Unchanged reports whether the folder already has a file with the name and the bytes of a staged one.
func (s *Stage) Unchanged(name string) bool {
	size := regularSize(s.Path(name))
	if size < 0 || size != regularSize(s.final(name)) {
		return false
	}
	staged, err := os.Open(s.Path(name))
	if err != nil {
		return false
	}
	defer staged.Close()
	present, err := os.Open(s.final(name))
	if err != nil {
		return false
	}
	defer present.Close()
	const chunk = 256 << 10
	a, b := make([]byte, chunk), make([]byte, chunk)
	for left := size; left > 0; left -= chunk {
		n := min(left, chunk)
		_, errA := io.ReadFull(staged, a[:n])
		_, errB := io.ReadFull(present, b[:n])
		if errA != nil || errB != nil || !bytes.Equal(a[:n], b[:n]) {
			return false
		}
	}
	return true
}

// regularSize is the length of a file, or -1 if there is no regular file at path.
func regularSize(path string) int64 {
	stat, err := os.Stat(path)
	if err != nil || !stat.Mode().IsRegular() {
		return -1
	}
	return stat.Size()
}

// lacksRemoval recognises Wine 8, which lacks the system call behind os.RemoveAll and os.Root.Remove.
func lacksRemoval(err error) bool {
	const invalidFunction = syscall.Errno(1)
	return runtime.GOOS == "windows" && errors.Is(err, invalidFunction)
}

// Remove is root.Remove, also under Wine.
func Remove(root *os.Root, name string) error {
	if err := root.Remove(name); !lacksRemoval(err) {
		return err
	}
	return os.Remove(filepath.Join(root.Name(), name))
}

// RemoveAll is os.RemoveAll, also under Wine.
func RemoveAll(path string) error {
	if err := os.RemoveAll(path); !lacksRemoval(err) {
		return err
	}
	if stat, err := os.Lstat(path); err == nil && stat.IsDir() {
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			_ = RemoveAll(filepath.Join(path, entry.Name())) // what stays makes the folder's removal fail
		}
	}
	return os.Remove(path)
}
