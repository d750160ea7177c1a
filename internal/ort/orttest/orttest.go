// Package orttest gives tests ONNX Runtime, tensors to feed it, and Python as a second opinion.
package orttest

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/internal/ort"
	"github.com/onnxcut/onnxcut/internal/tensor"
)

// Open loads the runtime until the test ends. Without one it does as onnxtest.Need does.
func Open(t testing.TB) *ort.Runtime {
	t.Helper()
	runtime, err := ort.Open(t.Context())
	onnxtest.Need(t, "ONNX Runtime", err)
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
	values := make([]float64, t.Len())
	for i := range values {
		values[i] = t.At(i)
	}
	return values
}

// Python runs a script that needs the given modules, separated by commas, and fails the test if the script fails.
func Python(t testing.TB, modules, script string, args ...string) {
	t.Helper()
	onnxtest.Need(t, "Python with "+modules, exec.CommandContext(t.Context(), "python3", "-c", "import "+modules).Run())
	output, err := exec.CommandContext(t.Context(), "python3", append([]string{script}, args...)...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}
