package partition

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// Only a tight cap would give two segments here, of which one makes the constant.
func TestARefusalDoesNotBlameACapThatIsLargeEnough(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Mul", b.Input("x", dtype.Float32, 64, 64), b.Weight(64, 64)))
	m := open(t, b.Save(t), nil)
	for _, limit := range []int64{0, cost.MiB} {
		refusal := mustRefuse(t, m, Options{Tile: true, Segments: 2, MaxMemory: limit})
		assert.ErrorContains(t, refusal, "cannot be cut into 2 segments")
		assert.Zero(t, refusal.SmallestCap)
	}
}
