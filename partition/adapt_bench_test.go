package partition

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
)

func BenchmarkRewrite(b *testing.B) {
	m, err := onnxio.Open(onnxtest.Weightless(b, "vjepa2_vitl"), nil)
	require.NoError(b, err)
	defer m.Close()
	b.ReportAllocs()
	for b.Loop() {
		_, err := Rewrite(b.Context(), m, Options{Adapt: true})
		require.NoError(b, err)
	}
}
