package conv2d_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/conv2d"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/rewritetest"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func inBatch(e *rewrite.Editor) { conv2d.Run(e, conv2d.InBatch) }

func TestAOneDimensionalConvKeepsItsPadding(t *testing.T) {
	for mode, want := range map[string][]float64{"SAME_UPPER": {21, 32, 3}, "SAME_LOWER": {10, 21, 32}, "VALID": {21, 32}} {
		b := onnxtest.New(17)
		filter := b.Initializer(onnxtest.FloatTensor([]int64{1, 1, 2}, 1, 10))
		b.Output(b.Op("Conv", b.Input("x", dtype.Float32, 1, 1, 3), filter, onnxtest.Attr("auto_pad", mode)))
		m := rewritetest.Apply(t, b, inBatch)
		assert.Equal(t, "Reshape Conv Reshape", rewritetest.Operators(m), mode)
		assert.Equal(t, want, rewritetest.Run(t, m), mode)
	}
}

func TestFramesBecomeChannels(t *testing.T) {
	for _, frames := range []conv2d.Frames{conv2d.InBatch, conv2d.AlongHeight} {
		b := onnxtest.New(17)
		filter := b.Initializer(onnxtest.FloatTensor([]int64{1, 1, 2, 1, 1}, 1, 10))
		y := b.Op("Conv", b.Input("x", dtype.Float32, 1, 1, 4, 1, 2), filter, onnxtest.Attr("strides", []int64{2, 1, 1}))
		b.Output(b.Op("Reshape", y, b.Ints(-1)))
		m := rewritetest.Apply(t, b, func(e *rewrite.Editor) { assert.Equal(t, 1, conv2d.Run(e, frames).ThreeD) })
		assert.Equal(t, []float64{31, 42, 75, 86}, rewritetest.Run(t, m))
	}
}

func TestTheScalesOfFiltersKeepANegativeAxis(t *testing.T) {
	b := onnxtest.New(17)
	integers := b.Initializer(&onnxpb.Tensor{DataType: new(int32(dtype.Int8)), Dims: []int64{2, 2, 1}, RawData: []byte{1, 2, 3, 4}})
	filters := b.Op("DequantizeLinear", integers, b.Weight(2), onnxtest.Attr("axis", -3))
	b.Output(b.Op("Conv", b.Input("x", dtype.Float32, 1, 2, 1), filters))
	m := rewritetest.Apply(t, b, inBatch)
	assert.Equal(t, "DequantizeLinear Reshape Conv Reshape", rewritetest.Operators(m))
	assert.Equal(t, int64(0), m.Node(0).Int("axis", 1))
}

func TestSamePaddingThatWouldBeNegativeIsLeft(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 1, 1, 8)
	b.Output(b.Op("Conv", x, b.Weight(1, 1, 1), onnxtest.Attr("auto_pad", "SAME_UPPER"), onnxtest.Attr("strides", []int64{4})))
	assert.Equal(t, "Conv", rewritetest.Operators(rewritetest.Apply(t, b, inBatch)))
}
