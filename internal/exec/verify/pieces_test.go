package verify

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	pt "github.com/onnxcut/onnxcut/internal/exec/chain/chaintest"
	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
)

// handedOn divides a model with one output, and names what each piece returns.
func handedOn(t *testing.T, b *onnxtest.Builder, budget int64) (names [][]string) {
	t.Helper()
	m, err := model.Open(b.Save(t), nil, nil)
	require.NoError(t, err)
	defer m.File.Close()
	held := slices.Clone(m.Graph.Inputs)
	for _, p := range divide(m, [][]ir.ValueID{m.Graph.Outputs}, budget)[0] {
		assert.Subset(t, held, p.Inputs)
		held = slices.DeleteFunc(append(held, p.Outputs...), func(v ir.ValueID) bool { return slices.Contains(p.spent, v) })
		var outputs []string
		for _, v := range p.Outputs {
			outputs = append(outputs, m.Value(v).Name)
		}
		names = append(names, outputs)
	}
	assert.Empty(t, held, "every tensor is let go")
	return names
}

func TestPiecesHandOnNeitherConstantsNorATensorForItsShape(t *testing.T) {
	b := onnxtest.New(17)
	shared := b.Op("Identity", b.Weight(16, 16))
	first := b.Op("MatMul", b.Input("x", dtype.Float32, 1, 16), shared)
	second := b.Op("MatMul", b.Op("Tanh", first, onnxtest.Results{"h"}), shared)
	b.Output(b.Op("Reshape", second, b.Op("Shape", first, onnxtest.Results{"shape"}), onnxtest.Results{"y"}))
	assert.Equal(t, [][]string{{"h", "shape"}, {"y"}}, handedOn(t, b, 1024))
}

func TestNoPieceEndsInsideALongAttention(t *testing.T) {
	b := onnxtest.New(17)
	q := b.Op("MatMul", b.Input("x", dtype.Float32, 256, 16), b.Weight(16, 16))
	scores := b.Op("Mul", b.Op("MatMul", q, b.Op("Transpose", q)), b.Float(0.25))
	b.Output(b.Op("MatMul", b.Op("Softmax", scores), q, onnxtest.Results{"y"}))
	assert.Equal(t, [][]string{{"y"}}, handedOn(t, b, 1024))
}

func TestTheOriginalRunsInLessThanItsWeights(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 1, 128)
	for range 16 { // 1 MiB in all
		x = b.Op("Tanh", b.Op("MatMul", x, b.Weight(128, 128)))
	}
	b.Output(x)
	report, err := verify(t, pt.Split(t, b, partition.Options{Segments: 2}), Options{MaxMemory: 256 * cost.KiB})
	require.NoError(t, err)
	require.Len(t, report.Tensors, 2)
	assert.True(t, report.Tensors[0].Identical && report.Tensors[1].Identical)
}

func TestASequenceIsMadeAgainWhereItIsRead(t *testing.T) {
	runtime := orttest.Open(t)
	b := onnxtest.New(17)
	rows := b.Op("SplitToSequence", b.Input("x", dtype.Float32, 2, 128))
	x := b.Op("SequenceAt", rows, b.Int(0))
	for range 4 {
		x = b.Op("MatMul", x, b.Weight(128, 128))
	}
	b.Output(b.Op("Add", x, b.Op("SequenceAt", rows, b.Int(1))))
	report, err := verifyIn(t, runtime, pt.Split(t, b, partition.Options{Segments: 1}), Options{MaxMemory: 256 * cost.KiB})
	require.NoError(t, err)
	assert.True(t, report.Tensors[0].Identical)
}
