package ort

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func TestAMissingLibraryComesWithTheRemedy(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "libonnxruntime.so.1.2"), nil, 0o644))
	_, err := loadFirst(t.Context(), slices.Values([]string{folder}))
	require.ErrorIs(t, err, ErrNotFound)
	require.ErrorContains(t, err, "pip install onnxruntime")
	require.ErrorContains(t, err, "libonnxruntime.so.1.2 cannot be used")
}

func TestLibraryNames(t *testing.T) {
	for _, name := range []string{"libonnxruntime.so", "libonnxruntime.so.1.24.2", "libonnxruntime.1.24.2.dylib", "onnxruntime.dll"} {
		assert.Regexp(t, libraryName, name)
	}
	assert.NotRegexp(t, libraryName, "libonnxruntime_providers_shared.so")
}

func TestNothingIsLoadedFromTheCurrentDirectory(t *testing.T) {
	onnxtest.Need(t, "Python", exec.CommandContext(t.Context(), "python3", "--version").Run())
	here, elsewhere := t.TempDir(), t.TempDir()
	t.Chdir(here)
	for _, name := range []string{"sitecustomize.py", "linecache.py", "onnxruntime.py", "libonnxruntime.so"} {
		require.NoError(t, os.WriteFile(name, []byte(`open("imported", "w")`), 0o644))
	}
	t.Setenv("PYTHONPATH", "."+string(filepath.ListSeparator)+elsewhere)
	folders := pythonFolders(t.Context(), "python3")
	assert.Contains(t, folders, packageFolder(elsewhere))
	assert.NotContains(t, folders, packageFolder(here))
	assert.NoFileExists(t, "imported")
	assert.Empty(t, librariesIn("."))
}
