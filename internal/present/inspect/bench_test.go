package inspect_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/internal/present/inspect"
	"github.com/onnxcut/onnxcut/onnxio"
)

func BenchmarkRun(b *testing.B) {
	for _, name := range []string{"vjepa2_vitl", "llama3_8b"} {
		b.Run(name, func(b *testing.B) {
			m, err := onnxio.Open(onnxtest.Weightless(b, name), nil)
			require.NoError(b, err)
			defer m.Close()
			for b.Loop() {
				_, err := inspect.Run(b.Context(), m, inspect.Options{Top: 5}, nil)
				require.NoError(b, err)
			}
		})
	}
}
