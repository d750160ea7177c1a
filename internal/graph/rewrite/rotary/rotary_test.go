package rotary_test

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/rewritetest"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/rotary"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func rewriteRotary(e *rewrite.Editor) { rotary.Run(e) }

// mixed is x*2 + x[order]*sines.
func mixed(b *onnxtest.Builder, x string, order ...int64) string {
	moved := b.Op("Gather", x, b.Ints(order...), onnxtest.Attr("axis", -1))
	sines := b.Initializer(onnxtest.FloatTensor([]int64{4}, -10, -100, 10, 100))
	return b.Op("Add", b.Op("Mul", x, b.Float(2)), b.Op("Mul", moved, sines))
}

func TestOnlyThePairsOfARotaryEmbeddingBecomeAMatMul(t *testing.T) {
	for name, c := range map[string]struct {
		order     []int64
		want      []float64
		rewritten bool
	}{
		"halves":     {[]int64{2, 3, 0, 1}, []float64{-28, -396, 16, 208}, true},
		"neighbours": {[]int64{1, 0, 3, 2}, []float64{-18, -96, 46, 308}, true},
		"a flip":     {[]int64{3, 2, 1, 0}, []float64{-38, -296, 26, 108}, false},
		"a roll":     {[]int64{1, 2, 3, 0}, []float64{-18, -296, 46, 108}, false},
	} {
		b := onnxtest.New(17)
		b.Output(mixed(b, b.Input("x", dtype.Float32, 1, 4), c.order...))
		m := rewritetest.Apply(t, b, rewriteRotary)
		assert.Equal(t, c.want, rewritetest.Run(t, m), name)
		assert.Equal(t, c.rewritten, strings.Contains(rewritetest.Operators(m), "MatMul"), name)
	}
}

func TestRotateHalfAloneIsTakenOnlyBeforeAProduct(t *testing.T) {
	for reader, want := range map[string]string{"Mul": "MatMul Mul", "Max": "Split Neg Concat Max"} {
		b := onnxtest.New(17)
		b.Op("Split", b.Input("x", dtype.Float32, 1, 4), onnxtest.Attr("axis", 1), onnxtest.Results{"first", "second"})
		b.Output(b.Op(reader, b.Op("Concat", b.Op("Neg", "second"), "first", onnxtest.Attr("axis", 1)), b.Float(1)))
		m := rewritetest.Apply(t, b, rewriteRotary)
		assert.Equal(t, want, rewritetest.Operators(m))
		assert.Equal(t, []float64{1, 2}, rewritetest.Run(t, m)[2:])
	}
}

func TestAnInfinityOfTheGraphDoesNotSpread(t *testing.T) {
	b := onnxtest.New(17)
	mask := b.Initializer(onnxtest.FloatTensor([]int64{4}, 0, 0, 0, float32(math.Inf(-1))))
	b.Output(mixed(b, b.Op("Add", b.Input("x", dtype.Float32, 1, 4), mask), 2, 3, 0, 1))
	assert.Equal(t, []float64{-28, math.Inf(1), 16, math.Inf(-1)}, rewritetest.Run(t, rewritetest.Apply(t, b, rewriteRotary)))
}

func TestABlendWithARollIsNoRotation(t *testing.T) {
	b := onnxtest.New(17)
	rolled := b.Op("Gather", b.Input("x", dtype.Float32, 1, 4), b.Ints(2, 3, 0, 1), onnxtest.Attr("axis", 1))
	b.Output(b.Op("Add", b.Op("Mul", "x", b.Float(2)), b.Op("Mul", rolled, b.Float(3))))
	closed := math.Inf(-1)
	assert.Equal(t, []float64{11, closed, 9, closed}, rewritetest.Run(t, rewritetest.Apply(t, b, rewriteRotary), 1, 2, 3, closed))
}

func TestTwoMasksMayAddUpToAnInfinity(t *testing.T) {
	b := onnxtest.New(17)
	mask := b.Initializer(onnxtest.FloatTensor([]int64{4}, 0, 0, 0, -math.MaxFloat32))
	b.Output(mixed(b, b.Op("Sum", b.Input("x", dtype.Float32, 1, 4), mask, mask), 2, 3, 0, 1))
	assert.Equal(t, []float64{-28, math.Inf(1), 16, math.Inf(-1)}, rewritetest.Run(t, rewritetest.Apply(t, b, rewriteRotary)))
}
