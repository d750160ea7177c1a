package divide_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/divide"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/rewritetest"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func TestDividedLayersKeepTheirValues(t *testing.T) {
	weight := func(b *onnxtest.Builder, shape ...int64) string {
		return b.Initializer(onnxtest.FloatTensor(shape, 1, 2, 3, 4, 5, 6))
	}
	for name, c := range map[string]struct {
		build func(b *onnxtest.Builder) string
		want  []float64
	}{
		"MatMul": {func(b *onnxtest.Builder) string {
			return b.Op("MatMul", b.Input("x", dtype.Float32, 1, 2), weight(b, 2, 3))
		}, []float64{9, 12, 15}},
		"a weight on the left": {func(b *onnxtest.Builder) string {
			return b.Op("MatMul", weight(b, 3, 2), b.Input("x", dtype.Float32, 2, 1))
		}, []float64{5, 11, 17}},
		"a transposed weight": {func(b *onnxtest.Builder) string {
			return b.Op("MatMul", b.Input("x", dtype.Float32, 1, 2), b.Op("Transpose", weight(b, 3, 2)))
		}, []float64{5, 11, 17}},
		"Gemm": {func(b *onnxtest.Builder) string {
			bias := b.Initializer(onnxtest.FloatTensor([]int64{3}, 100, 200, 300))
			return b.Op("Gemm", b.Input("x", dtype.Float32, 1, 2), weight(b, 3, 2), bias, onnxtest.Attr("transB", 1))
		}, []float64{105, 211, 317}},
		"a Conv in groups": {func(b *onnxtest.Builder) string {
			return b.Op("Conv", b.Input("x", dtype.Float32, 1, 6, 1, 1), weight(b, 3, 2, 1, 1), onnxtest.Attr("group", 3))
		}, []float64{5, 25, 61}},
	} {
		b := onnxtest.New(17)
		b.Output(c.build(b))
		m := rewritetest.Apply(t, b, func(e *rewrite.Editor) {
			assert.Equal(t, divide.Counts{Layers: 1, Parts: 3}, divide.Run(e, divide.ByBytes(12)), name)
		})
		assert.Equal(t, c.want, rewritetest.Run(t, m), name)
	}
}
