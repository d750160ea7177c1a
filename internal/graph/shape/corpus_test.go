package shape

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// openStored opens a stored graph without its value_info.
func openStored(t testing.TB, name string) (*ir.Model, Options) {
	t.Helper()
	file, err := onnxfile.Open(onnxtest.Weightless(t, name))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, file.Close()) })
	file.Model.Graph.ValueInfo = nil
	m, err := ir.Build(file.Model)
	require.NoError(t, err)
	return m, Options{Dims: onnxtest.TrueShapes(t, name).Dims, Read: file.Read}
}

func TestCorpusHasTheShapesThatONNXRuntimeSaw(t *testing.T) {
	for _, name := range slices.Concat(onnxtest.Small, onnxtest.Large) {
		t.Run(name, func(t *testing.T) {
			m, opts := openStored(t, name)
			r, err := Infer(m, opts)
			require.NoError(t, err)
			require.Empty(t, r.Warnings)
			for tensor, want := range onnxtest.TrueShapes(t, name).Tensors {
				id, found := m.Graph.Lookup(tensor)
				require.True(t, found, tensor)
				require.Nil(t, r.Values[id].Gap, tensor)
				require.Equal(t, want.Dims, r.Values[id].Dims, tensor)
				require.Equal(t, legacyTypes[want.DType], r.Values[id].DType, tensor)
			}
		})
	}
}

func BenchmarkInferViTL(b *testing.B) {
	m, opts := openStored(b, "vjepa2_vitl")
	b.ReportAllocs()
	for b.Loop() {
		_, err := Infer(m, opts)
		require.NoError(b, err)
	}
}
