package page

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

func BenchmarkPlan(b *testing.B) {
	m, err := onnxio.Open(onnxtest.Weightless(b, "vjepa2_vitl"), nil)
	require.NoError(b, err)
	defer m.Close()
	plan, err := partition.Split(b.Context(), m, partition.Options{Measure: cost.Total, MaxMemory: 16 * cost.GiB})
	require.NoError(b, err)
	b.ReportAllocs()
	for b.Loop() {
		_, err := Plan(m, plan, "")
		require.NoError(b, err)
	}
}
