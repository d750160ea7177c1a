package targets_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
)

func TestTheHostJoinsACacheToItsNewEntries(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 1, 1, 8)
	for _, name := range []string{"past0", "past1"} {
		entry := b.Op("MatMul", x, b.Weight(8, 8))
		present := b.Op("Concat", b.Input(name, dtype.Float32, 1, 15, 8), entry, onnxtest.Attr("axis", 1))
		b.Output(present)
		x = b.Op("MatMul", b.Op("MatMul", x, b.Weight(8, 16)), present)
	}
	b.Output(x)
	path := b.Save(t)
	for _, target := range []string{"qnn-htp", "rknn"} {
		plan := split(t, path, target, partition.Options{Adapt: true})
		require.Equal(t, "CH", placement(plan), target)
		for _, output := range plan.Segments[0].Outputs {
			assert.Equal(t, []int64{1, 1, 8}, output.Shape, target)
		}
	}
}

func TestRKNNIsNotGivenAFlatScatter(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Op("MatMul", b.Input("x", dtype.Float32, 1, 2, 4, 8), b.Weight(8, 8))
	b.Output(b.Op("ScatterND", x, b.Input("cells", dtype.Int64, 1, 2, 1, 8, 4), b.Input("updates", dtype.Float32, 1, 2, 1, 8)))
	plan := split(t, b.Save(t), "rknn", partition.Options{Adapt: true})
	assert.Equal(t, map[string]int{"MatMul": 1}, chipOperators(plan))
}
