package rank

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// count tells how many steps above rank 4 are ordinary, and how many are not.
func count(t *testing.T, path string) (ordinary, other int) {
	t.Helper()
	m, err := model.Open(path, nil, nil)
	require.NoError(t, err)
	defer m.File.Close()
	for id, isOrdinary := range Ordinary(m) {
		switch {
		case isOrdinary:
			ordinary++
		case m.Roles[id] == model.Step && len(High(m, &m.Graph.Nodes[id])) > 0:
			other++
		}
	}
	return ordinary, other
}

func TestAJointQKVIsOrdinaryAndARotaryEmbeddingIsNot(t *testing.T) {
	ordinary, other := count(t, onnxtest.Weightless(t, "vit_small"))
	assert.Positive(t, ordinary)
	assert.Zero(t, other)

	_, other = count(t, onnxtest.Weightless(t, "vjepa2_small"))
	assert.Positive(t, other)
}

func TestWindowsAreOrdinaryAndSpaceToDepthIsNot(t *testing.T) {
	for wanted, perm := range map[int][]int64{3: {0, 1, 3, 2, 4, 5}, 0: {0, 3, 5, 1, 2, 4}} {
		b := onnxtest.New(17)
		x := b.Op("Reshape", b.Input("x", dtype.Float32, 1, 4, 4, 4), b.Ints(1, 2, 2, 2, 2, 4))
		b.Output(b.Op("Reshape", b.Op("Transpose", x, onnxtest.Attr("perm", perm)), b.Ints(4, 4, 4)))
		ordinary, other := count(t, b.Save(t))
		assert.Equal(t, []int{wanted, 3 - wanted}, []int{ordinary, other}, perm)
	}
}

func TestAThreeDimensionalNetworkIsOrdinary(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 1, 3, 4, 4, 4)
	b.Output(b.Op("Add", x, b.Op("Relu", b.Op("Conv", x, b.Weight(3, 3, 1, 1, 1)))))
	ordinary, other := count(t, b.Save(t))
	assert.Equal(t, []int{3, 0}, []int{ordinary, other})
}

func TestReshapingAnInputOfRankFiveIsNotOrdinary(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Reshape", b.Input("x", dtype.Float32, 1, 3, 4, 4, 4), b.Ints(1, 3, 16, 4)))
	ordinary, other := count(t, b.Save(t))
	assert.Equal(t, []int{0, 1}, []int{ordinary, other})
}
