package targets_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
)

// afterALayer is a model in which rest follows a MatMul whose result is [1,4,8].
func afterALayer(t *testing.T, rest func(b *onnxtest.Builder, x string) string) string {
	b := onnxtest.New(17)
	b.Output(rest(b, b.Op("MatMul", b.Input("x", dtype.Float32, 1, 4, 8), b.Weight(8, 8))))
	return b.Save(t)
}

func TestHailoWarnsOnceOfEachKindAndAdaptIsARemedy(t *testing.T) {
	attr := onnxtest.Attr
	for want, rest := range map[string]func(b *onnxtest.Builder, x string) string{
		"TopK": func(b *onnxtest.Builder, x string) string {
			return b.Op("TopK", x, b.Ints(2), onnxtest.Results{"best", "where"})
		},
		"GatherElements": func(b *onnxtest.Builder, x string) string {
			return b.Op("GatherElements", x, b.Initializer(onnxtest.IntTensor([]int64{1, 1, 1}, 0)))
		},
		"along the batch": func(b *onnxtest.Builder, x string) string {
			return b.Op("Tile", b.Op("Concat", x, x, attr("axis", 0)), b.Ints(2, 1, 1))
		},
		"ReduceMax": func(b *onnxtest.Builder, x string) string { return b.Op("ReduceMax", x, attr("axes", []int64{1})) },
		"Erf":       func(b *onnxtest.Builder, x string) string { return b.Op("Erf", x) },
		"above rank 4": func(b *onnxtest.Builder, x string) string {
			return b.Op("Sigmoid", b.Op("Reshape", x, b.Ints(1, 2, 2, 2, 4)))
		},
		"token lookups": func(b *onnxtest.Builder, x string) string {
			return b.Op("Add", x, b.Op("Gather", b.Weight(10, 8), b.Input("ids", dtype.Int64, 1, 4)))
		},
		"masks and positions": func(b *onnxtest.Builder, x string) string {
			mask := b.Op("Cast", b.Input("mask", dtype.Int64, 1, 4, 8), attr("to", dtype.Float32))
			return b.Op("Mul", x, b.Op("Sub", b.Float(1), mask))
		},
	} {
		path := afterALayer(t, rest)
		refusals := slices.DeleteFunc(split(t, path, "hailo8", partition.Options{}).Warnings, func(warning string) bool {
			return !strings.HasPrefix(warning, "Hailo's")
		})
		if assert.Len(t, refusals, 1, want) {
			assert.Contains(t, refusals[0], want)
		}
		adapted := split(t, path, "hailo8", partition.Options{Adapt: true})
		assert.Empty(t, adapted.Warnings, want)
		assert.Contains(t, []string{"C", "CH", "HC"}, placement(adapted), want)
	}
}

func TestHailoDoesNotWarnOfWhatItsZooShips(t *testing.T) {
	assert.Empty(t, split(t, onnxtest.Weightless(t, "vit_small"), "hailo8", partition.Options{}).Warnings)

	b := onnxtest.New(17)
	clip := b.Op("Conv", b.Input("clip", dtype.Float32, 1, 3, 4, 8, 8), b.Weight(4, 3, 3, 3, 3))
	b.Output(b.Op("Conv", b.Op("Relu", clip), b.Weight(4, 4, 1, 1, 1)))
	b.Output(b.Op("Reshape", b.Op("Conv", "clip", b.Weight(4, 3, 2, 4, 4), onnxtest.Attr("strides", []int64{2, 4, 4})), b.Ints(1, 4, 8)))
	pixels := b.Op("Cast", b.Input("image", dtype.Uint8, 1, 3, 8, 8), onnxtest.Attr("to", dtype.Float32))
	b.Output(b.Op("ReduceMax", b.Op("Conv", pixels, b.Weight(4, 3, 1, 1)), onnxtest.Attr("axes", []int64{1})))
	assert.Empty(t, split(t, b.Save(t), "hailo8", partition.Options{}).Warnings)
}

func TestHailoAsksForTheFloatModel(t *testing.T) {
	path := afterALayer(t, func(b *onnxtest.Builder, x string) string {
		return b.Op("Relu", b.Op("DequantizeLinear", b.Op("QuantizeLinear", x, b.Float(0.1)), b.Float(0.1)))
	})
	warnings := split(t, path, "hailo8", partition.Options{}).Warnings
	if assert.Len(t, warnings, 1) {
		assert.Contains(t, warnings[0], "float model")
	}
	warnings = split(t, path, "hailo8", partition.Options{Adapt: true}).Warnings
	assert.Contains(t, strings.Join(warnings, " "), "100% of the multiply-adds, because Hailo's parser refuses quantised operators")
}
