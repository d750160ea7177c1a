package tile_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// imageRegion takes x, of shape [1,6,18,21], to one result, through which windows pass along the listed axes.
type imageRegion struct {
	opset int64
	build func(b builder, x string) string
	axes  []int
}

func scaled(height, width float32, args ...any) func(builder, string) string {
	return func(b builder, x string) string {
		return b.Op("Resize", append(args, x, "", b.Initializer(onnxtest.FloatTensor(ints(4), 1, 1, height, width)))...)
	}
}

func blur(b builder, x string) string {
	return b.Op("Conv", x, b.Weight(6, 6, 3, 3), attr("pads", ints(1, 1, 1, 1)))
}

const microsoft = onnxtest.Domain("com.microsoft")

// quantized runs a layer on bytes. It is given the bytes, and a scale and a zero point.
func quantized(layer func(b builder, x, scale, zero string) string) func(builder, string) string {
	return func(b builder, x string) string {
		b.Import(string(microsoft), 1)
		scale, zero := b.Float(0.05), b.Op("Cast", b.Int(128), attr("to", dtype.Uint8))
		return b.Op("DequantizeLinear", layer(b, b.Op("QuantizeLinear", x, scale, zero), scale, zero), scale, zero)
	}
}

var imageRegions = map[string]imageRegion{
	"Pad that wraps":                  {19, op("Pad", ints(0, 0, 1, 0, 0, 0, 1, 0), attr("mode", "wrap")), []int{1, 3}},
	"Pad by attribute":                {9, op("Pad", attr("pads", ints(0, 0, 2, 3, 0, 0, 1, 0)), attr("mode", "reflect")), []int{1, 2, 3}},
	"Pad of listed axes":              {18, op("Pad", ints(2, 1), "", ints(-1), attr("mode", "edge")), []int{1, 2, 3}},
	"Slice by attribute":              {9, op("Slice", attr("starts", ints(1, 2)), attr("ends", ints(15, 21)), attr("axes", ints(2, 3))), []int{1, 2, 3}},
	"Slice from the end":              {17, op("Slice", ints(-9), ints(100), ints(2)), []int{1, 3}},
	"Slice backwards and a crop":      {17, op("Slice", ints(15, 1), ints(2, 19), ints(2, 3), ints(-1, 1)), []int{1, 3}},
	"Resize by a scale that rounds":   {17, scaled(1.1, 2), []int{1, 3}},
	"Resize with aligned corners":     {17, scaled(2, 1, attr("mode", "linear"), attr("coordinate_transformation_mode", "align_corners")), []int{1, 3}},
	"Resize to an unrelated size":     {17, op("Resize", "", "", ints(1, 6, 31, 42)), []int{1, 3}},
	"Resize of listed axes":           {18, op("Resize", "", "", ints(42, 27), attr("axes", ints(3, 2)), attr("mode", "linear")), []int{1, 2, 3}},
	"Resize that leaves out the edge": {17, scaled(2, 2, attr("mode", "cubic"), attr("exclude_outside", 1)), []int{1, 2, 3}},
	"Resize as TensorFlow's": {11, func(b builder, x string) string {
		scales := b.Initializer(onnxtest.FloatTensor(ints(4), 1, 1, 2, 3))
		return b.Op("Resize", x, b.Initializer(onnxtest.FloatTensor(ints(0))), scales,
			attr("coordinate_transformation_mode", "tf_half_pixel_for_nn"), attr("nearest_mode", "floor"))
	}, []int{1, 2, 3}},
	"Resize of opset 10": {10, func(b builder, x string) string {
		return b.Op("Resize", x, b.Initializer(onnxtest.FloatTensor(ints(4), 1, 1, 0.75, 1.5)))
	}, []int{1, 2, 3}},
	"Upsample": {7, op("Upsample", attr("scales", []float32{1, 1, 2, 3}), attr("mode", "linear")), []int{1, 2, 3}},
	"LRN":      {17, op("LRN", attr("size", 3)), []int{2, 3}},
	"InstanceNormalization": {17, func(b builder, x string) string {
		return b.Op("InstanceNormalization", x, b.Weight(6), b.Weight(6))
	}, []int{1}},
	"GroupNormalization after a shift of the channels": {21, func(b builder, x string) string {
		shifted := b.Op("Pad", b.Op("Concat", x, x, attr("axis", 2)), b.Ints(0, 1, 0, 0, 0, 1, 0, 0))
		return b.Op("GroupNormalization", shifted, b.Weight(8), b.Weight(8), attr("num_groups", 4))
	}, []int{1}},
	"GroupNormalization": {21, func(b builder, x string) string {
		return b.Op("GroupNormalization", x, b.Weight(6), b.Weight(6), attr("num_groups", 3))
	}, []int{1}},
	"a gate from a global pool": {17, func(b builder, x string) string {
		return b.Op("Mul", x, b.Op("Sigmoid", b.Op("GlobalAveragePool", x)))
	}, []int{1}},
	"two paths that move differently": {17, func(b builder, x string) string {
		halved := b.Op("Slice", x, b.Ints(0), b.Ints(18), b.Ints(2), b.Ints(2))
		return b.Op("Add", halved, b.Op("Slice", x, b.Ints(0), b.Ints(9), b.Ints(2)))
	}, []int{1, 3}},
	"rows that become tokens": {17, func(b builder, x string) string {
		return b.Op("Reshape", blur(b, x), b.Ints(1, 6, -1))
	}, []int{2}},
	"tokens that become rows": {17, func(b builder, x string) string {
		return blur(b, b.Op("Reshape", b.Op("Softmax", b.Op("Reshape", x, b.Ints(1, 6, -1)), attr("axis", 1)), b.Ints(1, 6, 27, 14)))
	}, []int{2}},
	"a Concat that pads": {17, func(b builder, x string) string {
		return blur(b, b.Op("Concat", input(b, "state", 1, 6, 2, 21), x, b.Weight(1, 6, 1, 21), attr("axis", 2)))
	}, []int{2, 3}},
	"channels last": {17, func(b builder, x string) string {
		return b.Op("Transpose", blur(b, x), attr("perm", ints(0, 2, 3, 1)))
	}, []int{1, 2}},
	"a padded constant": {17, func(b builder, x string) string {
		ones := b.Op("ConstantOfShape", b.Ints(1, 6, 18, 21), attr("value", onnxtest.FloatTensor(ints(1), 1)))
		return b.Op("Mul", x, blur(b, ones))
	}, []int{1, 2, 3}},
	"a shared DequantizeLinear": {17, func(b builder, x string) string {
		shared := b.Op("DequantizeLinear", b.Op("QuantizeLinear", b.Op("MaxPool", x, attr("kernel_shape", ints(3, 3)),
			attr("pads", ints(1, 1, 1, 1))), b.Float(0.05)), b.Float(0.05))
		return b.Op("Add", blur(b, shared), shared)
	}, []int{2, 3}},
	"FusedConv": {17, func(b builder, x string) string {
		b.Import(string(microsoft), 1)
		return b.Op("FusedConv", microsoft, x, b.Weight(6, 6, 3, 3), b.Weight(6), x, attr("pads", ints(1, 1, 1, 1)), attr("activation", "Relu"))
	}, []int{2, 3}},
	"quantised layers": {17, quantized(func(b builder, x, scale, zero string) string {
		filters := b.Op("QuantizeLinear", b.Weight(6, 6, 3, 3), scale, zero)
		y := b.Op("QLinearConv", x, scale, zero, filters, scale, zero, scale, zero, attr("pads", ints(1, 1, 1, 1)))
		y = b.Op("QLinearAdd", microsoft, x, scale, zero, y, scale, zero, scale, zero)
		y = b.Op("QLinearConcat", microsoft, scale, zero, x, scale, zero, y, scale, zero, attr("axis", 1))
		return b.Op("QLinearAveragePool", microsoft, y, scale, zero, scale, zero, attr("kernel_shape", ints(3, 3)))
	}), []int{2, 3}},
	"Attention whose heads share K and V": {23, func(b builder, x string) string {
		return b.Op("Attention", x, input(b, "k", 1, 3, 10, 21), input(b, "v", 1, 3, 10, 21))
	}, []int{1, 2}},
	"Attention with a mask for each head": {23, func(b builder, x string) string {
		return b.Op("Attention", x, input(b, "k", 1, 6, 10, 21), input(b, "v", 1, 6, 10, 21), input(b, "mask", 1, 6, 18, 10))
	}, []int{1, 2}},
}

func (r imageRegion) open(t *testing.T) *timeline.Timeline {
	b := onnxtest.New(r.opset)
	b.Output(r.build(b, input(b, "x", 1, 6, 18, 21)))
	return open(t, b)
}

func TestWindowsPassOnlyWhereItIsProved(t *testing.T) {
	for name, r := range imageRegions {
		t.Run(name, func(t *testing.T) {
			line := r.open(t)
			var axes []int
			for _, grid := range grids(line, 0) {
				for _, division := range grid.Finest().Span.Tiling.Divisions {
					axis, _, _ := division.Window(line.Model.Graph.Outputs[0])
					axes = append(axes, axis)
				}
			}
			slices.Sort(axes)
			assert.Equal(t, r.axes, slices.Compact(axes))
		})
	}
}

func TestEachRuleForWindowsAgreesWithTheRuntime(t *testing.T) {
	runtime := orttest.Open(t)
	for name, r := range imageRegions {
		t.Run(name, func(t *testing.T) {
			line := r.open(t)
			for seed := range uint64(3) {
				trial{t, runtime, rand.New(rand.NewPCG(seed, 1)), line.Model}.compareGrids(line, 0)
			}
		})
	}
}
