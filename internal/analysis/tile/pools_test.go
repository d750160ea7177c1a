package tile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func TestADilatedPoolWithSamePaddingHasNoWindows(t *testing.T) {
	for padding, want := range map[*onnxpb.Attribute]int{attr("pads", ints(2, 2)): 1, attr("auto_pad", "SAME_UPPER"): 0} {
		b := onnxtest.New(17)
		b.Output(b.Op("MaxPool", input(b, "x", 1, 1, 64), attr("kernel_shape", ints(3)), attr("dilations", ints(2)), padding))
		assert.Len(t, grids(open(t, b), 0), want, padding.GetName())
	}
}
