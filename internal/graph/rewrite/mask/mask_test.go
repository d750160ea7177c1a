package mask_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/mask"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/rewritetest"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func TestAMaskHoldsHoweverLowTheScoresAre(t *testing.T) {
	const huge = -math.MaxFloat32
	floats := func(b *onnxtest.Builder, values ...float32) string {
		return b.Initializer(onnxtest.FloatTensor([]int64{int64(len(values))}, values...))
	}
	open := func(b *onnxtest.Builder) string {
		return b.Op("Cast", b.Ints(1, 1, 0), onnxtest.Attr("to", dtype.Bool))
	}
	firstTwo := func(b *onnxtest.Builder) string { return b.Op("Slice", "x", b.Ints(0), b.Ints(2)) }
	for name, c := range map[string]struct {
		build  func(b *onnxtest.Builder) string
		raised int
	}{
		"added":   {func(b *onnxtest.Builder) string { return b.Op("Add", "x", floats(b, 0, 0, huge)) }, 1},
		"a Where": {func(b *onnxtest.Builder) string { return b.Op("Where", open(b), "x", b.Float(huge)) }, 1},
		"a Where the other way round": {func(b *onnxtest.Builder) string {
			return b.Op("Where", b.Op("Not", open(b)), b.Float(huge), "x")
		}, 1},
		"a Where that makes the mask": {func(b *onnxtest.Builder) string {
			return b.Op("Add", "x", b.Op("Where", open(b), b.Float(0), b.Float(huge)))
		}, 1},
		"a Where with a computed filler": {func(b *onnxtest.Builder) string {
			return b.Op("Where", open(b), "x", b.Op("Expand", b.Float(huge), b.Ints(3)))
		}, 0},
		"padded": {func(b *onnxtest.Builder) string { return b.Op("Pad", firstTwo(b), b.Ints(0, 1), b.Float(huge)) }, 0},
		"joined": {func(b *onnxtest.Builder) string {
			return b.Op("Concat", firstTwo(b), floats(b, huge), onnxtest.Attr("axis", 0))
		}, 0},
		"added to erased scores": {func(b *onnxtest.Builder) string {
			return b.Op("Add", b.Op("Mul", "x", floats(b, 1, 1, 0)), floats(b, 0, 0, huge))
		}, 0},
	} {
		b := onnxtest.New(17)
		b.Input("x", dtype.Float32, 3)
		b.Output(b.Op("Softmax", c.build(b)))
		m := rewritetest.Apply(t, b, func(e *rewrite.Editor) { assert.Equal(t, c.raised, mask.Run(e, -100), name) })
		assert.InDeltaSlice(t, []float64{0.5, 0.5, 0}, rewritetest.Run(t, m, -120, -120, -119), 1e-6, name)
	}
}

func TestAConstantThatMayCloseAWholeRowStays(t *testing.T) {
	attr := onnxtest.Attr
	added := func(b *onnxtest.Builder) string {
		return b.Op("Add", "x", b.Initializer(onnxtest.FloatTensor([]int64{4}, 0, 0, -1e30, -1e30)))
	}
	for name, build := range map[string]func(b *onnxtest.Builder) string{
		"another axis": func(b *onnxtest.Builder) string { return b.Op("Softmax", added(b), attr("axis", 0)) },
		"transposed":   func(b *onnxtest.Builder) string { return b.Op("Softmax", b.Op("Transpose", added(b))) },
		"reshaped":     func(b *onnxtest.Builder) string { return b.Op("Softmax", b.Op("Reshape", added(b), b.Ints(8, 2))) },
		"a condition": func(b *onnxtest.Builder) string {
			open := b.Initializer(rewrite.IntTensor(dtype.Bool, []int64{4, 1}, []int64{1, 1, 1, 0}))
			return b.Op("Softmax", b.Op("Where", open, "x", b.Float(-1e30)))
		},
	} {
		b := onnxtest.New(17)
		b.Input("x", dtype.Float32, 4, 4)
		b.Output(build(b))
		m := rewritetest.Apply(t, b, func(e *rewrite.Editor) { assert.Zero(t, mask.Run(e, -100), name) })
		assert.Contains(t, []float64{0.25, 0.5}, rewritetest.Run(t, m)[15], name)
	}
}

func TestIntegerScoresAreNoMask(t *testing.T) {
	b := onnxtest.New(17)
	scores := b.Op("Cast", b.Input("x", dtype.Int32, 2), onnxtest.Attr("to", dtype.Float32))
	b.Output(b.Op("Softmax", b.Op("Where", b.Input("open", dtype.Bool, 2), scores, b.Float(-1e30))))
	rewritetest.Apply(t, b, func(e *rewrite.Editor) { assert.Zero(t, mask.Run(e, -100)) })
}
