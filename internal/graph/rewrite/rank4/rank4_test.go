package rank4_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/rank4"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/rewritetest"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func lower(e *rewrite.Editor) { rank4.Run(e, nil) }

func TestNodesAboveRankFourKeepTheirValues(t *testing.T) {
	attr := onnxtest.Attr
	for name, c := range map[string]struct {
		build func(b *onnxtest.Builder, x string) string
		want  []float64
	}{
		"Transpose": {func(b *onnxtest.Builder, x string) string {
			return b.Op("Transpose", x, attr("perm", []int64{4, 1, 2, 3, 0}))
		}, []float64{1, 5, 3, 7, 2, 6, 4, 8}},
		"a sum on a negative axis": {func(b *onnxtest.Builder, x string) string {
			return b.Op("ReduceSum", x, b.Ints(-3))
		}, []float64{4, 6, 12, 14}},
		"a backward Slice": {func(b *onnxtest.Builder, x string) string {
			return b.Op("Slice", x, b.Ints(-1), b.Ints(-9), b.Ints(-5), b.Ints(-1))
		}, []float64{5, 6, 7, 8, 1, 2, 3, 4}},
		"Pad": {func(b *onnxtest.Builder, x string) string {
			return b.Op("Pad", x, b.Ints(1, 0), "", b.Ints(-3))
		}, []float64{0, 0, 1, 2, 3, 4, 0, 0, 5, 6, 7, 8}},
		"a broadcast": {func(b *onnxtest.Builder, x string) string {
			return b.Op("Mul", x, b.Initializer(onnxtest.FloatTensor([]int64{2, 1, 1}, 1, 10)))
		}, []float64{1, 2, 30, 40, 5, 6, 70, 80}},
		"Einsum": {func(b *onnxtest.Builder, x string) string {
			return b.Op("Einsum", x, x, attr("equation", "...k,...k->..."))
		}, []float64{5, 25, 61, 113}},
	} {
		b := onnxtest.New(18)
		high := b.Op("Reshape", b.Input("x", dtype.Float32, 8), b.Ints(2, 1, 2, 1, 2))
		b.Output(b.Op("Reshape", c.build(b, high), b.Ints(-1)))
		m := rewritetest.Apply(t, b, lower)
		assert.Equal(t, c.want, rewritetest.Run(t, m), name)
		for _, info := range m.Shapes.Values {
			assert.LessOrEqual(t, len(info.Dims), 4, name)
		}
	}
}
