package partition_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

func benchmarkPlan(b *testing.B, path string, opts partition.Options) {
	b.ReportAllocs()
	for b.Loop() {
		model, err := onnxio.Open(path, nil)
		require.NoError(b, err)
		_, err = partition.Split(b.Context(), model, opts)
		require.NoError(b, err)
		require.NoError(b, model.Close())
	}
}

func BenchmarkPlanVideoViT(b *testing.B) {
	benchmarkPlan(b, onnxtest.Weightless(b, "vjepa2_vitl"), partition.Options{MaxMemory: 16 * cost.GiB, Measure: cost.Total})
}

func BenchmarkPlanTiledVideoViT(b *testing.B) {
	benchmarkPlan(b, onnxtest.Weightless(b, "vjepa2_vitl"), partition.Options{MaxMemory: 512 * cost.MiB, Tile: true})
}

func BenchmarkPlanDeep(b *testing.B) {
	for _, nodes := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			benchmarkPlan(b, onnxtest.Deep(nodes).Save(b), partition.Options{Segments: 7, Cuts: partition.Any})
		})
	}
}
