// Package orttest gives tests ONNX Runtime, tensors to feed it, and Python as a second opinion.
package orttest

import (
	"context"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/internal/text"
)

// library is looked for once, since that may start Python.
var library = sync.OnceValues(func() (string, error) {
	runtime, err := ort.Open(context.Background())
	if err != nil {
		return "", err
	}
	defer runtime.Close()
	return runtime.Path, nil
})

// Open loads the runtime until the test ends. Without one it does as onnxtest.Need does.
func Open(t testing.TB) *ort.Runtime {
	t.Helper()
	path, err := library()
	onnxtest.Need(t, "ONNX Runtime", err)
	runtime, err := ort.OpenLibrary(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(runtime.Close)
	return runtime
}

// Tensor makes a tensor whose elements are values, repeated as often as needed.
func Tensor(t dtype.Type, shape []int64, values ...float64) *tensor.Tensor {
	made := tensor.New(t, shape)
	for i := range made.Len() {
		made.Set(i, values[i%len(values)])
	}
	return made
}

// Values lists the elements of t.
func Values(t *tensor.Tensor) []float64 {
	return lists.Map(lists.Range(0, t.Len()), t.At)
}

// Python runs a script that needs the given modules, separated by commas, and fails the test if the script fails.
func Python(t testing.TB, modules, script string, args ...string) {
	t.Helper()
	python := text.UsersShell.Program("python3")
	onnxtest.Need(t, "Python with "+modules, exec.CommandContext(t.Context(), python, "-c", "import "+modules).Run())
	output, err := exec.CommandContext(t.Context(), python, append([]string{script}, args...)...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}
