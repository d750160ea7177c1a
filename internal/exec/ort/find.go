package ort

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
)

const libraryVariable = "ONNXRUNTIME_LIB"

// ErrNotFound says that no usable library is installed.
var ErrNotFound = errors.New("ONNX Runtime was not found")

var libraryName = regexp.MustCompile(`^(libonnxruntime(\.so(\.\d+)*|(\.\d+)*\.dylib)|onnxruntime\.dll)$`)

// Open finds and loads ONNX Runtime: the library that ONNXRUNTIME_LIB names or, if that is not set, the first in
// the active venv or conda environment, in this program's own, among Python's packages, or in the system's library folders.
func Open(ctx context.Context) (*Runtime, error) {
	if path := os.Getenv(libraryVariable); path != "" {
		r, err := OpenLibrary(ctx, path)
		if err != nil && ctx.Err() == nil {
			return nil, fmt.Errorf("%s is set to %s, which is not a usable ONNX Runtime library: %s; "+
				"correct it, or unset it to have the library searched for",
				libraryVariable, text.Quote(path), text.Safe(err.Error()))
		}
		return r, err
	}
	return loadFirst(ctx, libraryFolders(ctx))
}

// OpenLibrary loads the library at path, or the one in that folder.
func OpenLibrary(ctx context.Context, path string) (*Runtime, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	switch stat, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fs.ErrNotExist
	case err != nil:
		return nil, err
	case stat.Mode().IsRegular():
		return load(ctx, path)
	}
	if found := librariesIn(path); len(found) > 0 {
		return load(ctx, found[0])
	}
	return nil, errors.New("it is neither the library nor a folder that holds it")
}

func loadFirst(ctx context.Context, folders iter.Seq[string]) (*Runtime, error) {
	unusable := ""
	for folder := range folders {
		for _, path := range librariesIn(folder) {
			r, err := load(ctx, path)
			if err == nil || ctx.Err() != nil {
				return r, err
			}
			unusable = fmt.Sprintf(" (%s cannot be used: %s)", text.Safe(path), text.Safe(err.Error()))
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("%w%s; install it with `pip install onnxruntime`, or set %s to the path of its shared library",
		ErrNotFound, unusable, libraryVariable)
}

// librariesIn ignores a relative folder, so that no code is loaded from wherever the user happens to be.
func librariesIn(folder string) (paths []string) {
	if !filepath.IsAbs(folder) {
		return nil
	}
	entries, _ := os.ReadDir(folder) // most folders do not exist
	for _, entry := range entries {
		if libraryName.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

// libraryFolders is lazy, so that Python starts only if it has to.
func libraryFolders(ctx context.Context) iter.Seq[string] {
	sources := []func() []string{
		func() []string { return environmentFolders(os.Getenv("VIRTUAL_ENV")) },
		func() []string { return environmentFolders(os.Getenv("CONDA_PREFIX")) },
		func() []string { return environmentFolders(ownPrefix()) },
		func() []string { return pythonFolders(ctx, text.UsersShell.Program("python3")) },
		func() []string { return pythonFolders(ctx, "python") },
		systemFolders,
	}
	return func(yield func(string) bool) {
		for _, source := range sources {
			for _, folder := range source() {
				if !yield(folder) {
					return
				}
			}
		}
	}
}

// ownPrefix is the environment that this program is installed in, as pip installs the command, or "".
func ownPrefix() string {
	executable, err := os.Executable()
	if err == nil {
		executable, err = filepath.EvalSymlinks(executable)
	}
	if err != nil {
		return ""
	}
	// Without this test, a program in /tmp/x would load code from /tmp/lib, where anyone may write.
	prefix := filepath.Dir(filepath.Dir(executable))
	if !slices.Contains([]string{"bin", "Scripts"}, filepath.Base(filepath.Dir(executable))) {
		return ""
	}
	for _, marker := range []string{"pyvenv.cfg", "conda-meta"} {
		if _, err := os.Stat(filepath.Join(prefix, marker)); err == nil {
			return prefix
		}
	}
	return ""
}

func environmentFolders(prefix string) []string {
	if prefix == "" {
		return nil
	}
	folders := []string{
		filepath.Join(prefix, "lib"), filepath.Join(prefix, "Library", "bin"),
		packageFolder(filepath.Join(prefix, "Lib", "site-packages")),
	}
	sites, _ := fs.Glob(os.DirFS(prefix), "lib*/python*/site-packages") // only a bad pattern fails
	return append(folders, lists.Map(sites, func(site string) string { return packageFolder(filepath.Join(prefix, site)) })...)
}

func packageFolder(site string) string { return filepath.Join(site, "onnxruntime", "capi") }

// pythonFolders asks an interpreter where its packages are. It imports nothing but the built-in sys, and the current
// directory is kept off its path.
func pythonFolders(ctx context.Context, python string) (folders []string) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	absolute := slices.DeleteFunc(filepath.SplitList(os.Getenv("PYTHONPATH")), func(p string) bool { return !filepath.IsAbs(p) })
	command := exec.CommandContext(ctx, python, "-c", `import sys; print("\n".join(sys.path))`)
	command.Env = append(os.Environ(), "PYTHONSAFEPATH=1", "PYTHONUTF8=1",
		"PYTHONPATH="+strings.Join(absolute, string(filepath.ListSeparator)))
	command.WaitDelay = time.Second
	listed, _ := command.Output() // without a working Python there is nothing to list
	for site := range strings.Lines(string(listed)) {
		folders = append(folders, packageFolder(strings.TrimRight(site, "\r\n")))
	}
	return folders
}

func systemFolders() []string {
	switch runtime.GOOS {
	case "windows":
		return filepath.SplitList(os.Getenv("PATH"))
	case "darwin":
		return append(filepath.SplitList(os.Getenv("DYLD_LIBRARY_PATH")), "/opt/homebrew/lib", "/usr/local/lib", "/opt/local/lib")
	}
	multiarch, _ := filepath.Glob("/usr/lib/*-linux-*") // only a bad pattern fails
	return slices.Concat(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")),
		[]string{"/usr/local/lib", "/usr/local/lib64"}, multiarch, []string{"/usr/lib64", "/usr/lib"})
}
