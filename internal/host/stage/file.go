package stage

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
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
	case errors.Is(err, fs.ErrPermission):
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
	var files [2]*os.File
	var sizes [2]int64
	for i, path := range []string{s.Path(name), s.final(name)} {
		stat, err := os.Stat(path)
		if err != nil || !stat.Mode().IsRegular() {
			return false
		}
		if files[i], err = os.Open(path); err != nil {
			return false
		}
		defer files[i].Close()
		sizes[i] = stat.Size()
	}
	if sizes[0] != sizes[1] {
		return false
	}
	const step = 256 << 10
	a, b := make([]byte, step), make([]byte, step)
	for left := sizes[0]; left > 0; left -= step {
		n := min(left, step)
		_, errA := io.ReadFull(files[0], a[:n])
		_, errB := io.ReadFull(files[1], b[:n])
		if errA != nil || errB != nil || !bytes.Equal(a[:n], b[:n]) {
			return false
		}
	}
	return true
}
