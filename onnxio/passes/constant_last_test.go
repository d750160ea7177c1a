package passes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

func TestConstantLastSwapsOnlyAProductWithAConstantFirst(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 1, 4)
	scale := b.Weight(4)
	normed := b.Op("Mul", x, b.Op("Reciprocal", x))
	b.Output(b.Op("Mul", scale, normed), b.Op("Mul", x, scale), b.Op("Sub", scale, x))
	m, err := onnxio.Open(b.Save(t), nil)
	require.NoError(t, err)
	defer m.Close()
	assert.Equal(t, "put the scale last in 1 RMSNorm", passes.ConstantLast().Preview(m))

	rewritten, err := m.Apply(passes.ConstantLast())
	require.NoError(t, err)
	want := m.Nodes()
	want[2].Inputs = []string{normed, scale}
	assert.Equal(t, want, rewritten.Nodes())
	assert.Empty(t, passes.ConstantLast().Preview(rewritten))
}
