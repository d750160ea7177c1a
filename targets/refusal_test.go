package targets_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

func castTo(b *onnxtest.Builder, x string, t dtype.Type) string {
	return b.Op("Cast", x, onnxtest.Attr("to", int(t)))
}

func TestNoNPUIsGivenANodeOnHope(t *testing.T) {
	for operator, build := range map[string]func(b *onnxtest.Builder, x string) string{
		"If": func(b *onnxtest.Builder, x string) string {
			yes, no := b.Body(), b.Body()
			yes.Output(yes.Op("Relu", x))
			no.Output(no.Op("Tanh", x))
			return b.Op("If", b.Input("flag", dtype.Bool, 1), onnxtest.Attr("then_branch", yes.Graph), onnxtest.Attr("else_branch", no.Graph))
		},
		"SequenceAt": func(b *onnxtest.Builder, x string) string {
			return b.Op("SequenceAt", b.Op("SequenceConstruct", x, b.Op("Relu", x)), b.Input("which", dtype.Int64))
		},
		"ScaledTanh": func(b *onnxtest.Builder, x string) string { return b.Op("ScaledTanh", x) },
		"Tanh": func(b *onnxtest.Builder, x string) string {
			return b.Op("Tanh", b.Op("Compress", x, b.Input("rows", dtype.Bool, 4), onnxtest.Attr("axis", 0)))
		},
		"Cast": func(b *onnxtest.Builder, x string) string {
			return b.Op("Add", x, castTo(b, b.Input("sound", dtype.Int16, 4, 4), dtype.Float32))
		},
	} {
		b := onnxtest.New(17)
		b.Output(build(b, b.Op("MatMul", b.Input("x", dtype.Float32, 4, 4), b.Weight(4, 4))))
		path := b.Save(t)
		for _, target := range targets.All() {
			if !target.NPU {
				continue
			}
			onChip := chipOperators(split(t, path, target.Name, partition.Options{Adapt: true}))
			assert.NotContains(t, onChip, operator, target.Name)
			assert.Contains(t, onChip, "MatMul", target.Name)
			assert.Contains(t, fmt.Sprint(split(t, path, target.Name, partition.Options{}).Warnings), "keeps them on the host", target.Name, operator)
		}
	}
}

func TestRKNNTakesBytesOnlyAsQuantisedFloats(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("MatMul", castTo(b, b.Input("x", dtype.Uint8, 4, 4), dtype.Float32), b.Weight(4, 4)))
	assert.Equal(t, "HC", placement(split(t, b.Save(t), "rknn", partition.Options{Adapt: true})))
	assert.Equal(t, "C", placement(split(t, b.Save(t), "qnn-htp", partition.Options{Adapt: true})))

	b = onnxtest.New(17)
	moved := b.Op("Transpose", b.Op("QuantizeLinear", b.Input("x", dtype.Float32, 4, 4), b.Float(0.1)))
	b.Output(b.Op("MatMul", b.Op("DequantizeLinear", moved, b.Float(0.1)), b.Weight(4, 4)))
	assert.Equal(t, "C", placement(split(t, b.Save(t), "rknn", partition.Options{Adapt: true})))
}

func TestQualcommIsNotGivenADilatedConvTranspose(t *testing.T) {
	for dilation, want := range map[int64]string{1: "C", 2: "CH"} {
		b := onnxtest.New(17)
		x := b.Op("Conv", b.Input("x", dtype.Float32, 1, 4, 8, 8), b.Weight(4, 4, 3, 3))
		b.Output(b.Op("ConvTranspose", x, b.Weight(4, 4, 3, 3), onnxtest.Attr("dilations", []int64{dilation, 1})))
		assert.Equal(t, want, placement(split(t, b.Save(t), "qnn-htp", partition.Options{Adapt: true})))
	}
}

func TestAPlanSaysWhyTheHostHasMostOfTheWork(t *testing.T) {
	b := onnxtest.New(17)
	rows := b.Op("Compress", b.Input("x", dtype.Float32, 4, 4), b.Input("rows", dtype.Bool, 4), onnxtest.Attr("axis", 0))
	b.Output(b.Op("MatMul", b.Op("Tanh", rows), b.Weight(4, 4)))
	plan := split(t, b.Save(t), "rknn", partition.Options{Adapt: true})
	assert.Regexp(t, `(?s)host has 100% of the multiply-adds, because .*depends on data.*onnxcut extract`, fmt.Sprint(plan.Warnings))
}

func TestAPlanSaysWhyItKeepsChangingSides(t *testing.T) {
	warnings := func(layers int) []string {
		b := onnxtest.New(17)
		x := b.Input("x", dtype.Float32, 4, 4)
		for range layers {
			x = b.Op("Sinh", b.Op("MatMul", x, b.Weight(4, 4)))
		}
		b.Output(x)
		return split(t, b.Save(t), "qnn-htp", partition.Options{Adapt: true}).Warnings
	}
	assert.Empty(t, warnings(2))
	assert.Regexp(t, `5 times, because Qualcomm's compiler leaves Sinh on the CPU, as at "\S+" and 2 more`, fmt.Sprint(warnings(3)))
}

func TestNoNPUIsGivenALoopThatMakesAConstant(t *testing.T) {
	b := onnxtest.New(17)
	body := b.Body()
	body.Output(body.Op("Tanh", body.Input("row", dtype.Float32, 4)))
	table := b.Op("Scan", b.Weight(4, 4), onnxtest.Attr("body", body.Graph), onnxtest.Attr("num_scan_inputs", 1))
	b.Output(b.Op("MatMul", b.Op("Add", b.Input("x", dtype.Float32, 4, 4), b.Op("Transpose", table)), b.Weight(4, 4)))
	plan := split(t, b.Save(t), "qnn-htp", partition.Options{Adapt: true})
	assert.Equal(t, "HC", placement(plan))
	assert.NotContains(t, chipOperators(plan), "Scan")
}

func TestAPlanSaysThatAFewQuantisedLayersGoToHailosHost(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 4, 4)
	for range 4 {
		x = b.Op("Relu", b.Op("MatMul", x, b.Weight(4, 4)))
	}
	rounded := b.Op("DequantizeLinear", b.Op("QuantizeLinear", x, b.Float(0.1)), b.Float(0.1))
	b.Output(b.Op("MatMul", rounded, b.Weight(4, 4)))
	plan := split(t, b.Save(t), "hailo8", partition.Options{Adapt: true})
	assert.Regexp(t, "host has some of the layers, because .*wants the float model", fmt.Sprint(plan.Warnings))
}

func TestAPlanSaysThatALayerOfUnknownWorkGoesToTheHost(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("MatMul", b.Input("x", dtype.Float32, 4, 4), b.Weight(4, 4)))
	b.Output(b.Op("AcmeLinear", "x", b.Weight(4, 4)))
	b.Graph.Output[1].Type = b.Graph.Input[0].Type
	assert.Contains(t, fmt.Sprint(split(t, b.Save(t), "rknn", partition.Options{Adapt: true}).Warnings), "host has some of the layers")
}

func TestTPUMLIRIsNotGivenAMeanThatKeepsItsAxesInput(t *testing.T) {
	b := onnxtest.New(20)
	grid := b.Op("AffineGrid", b.Input("x", dtype.Float32, 1, 2, 3), b.Ints(1, 1, 4, 4)) // it has no older form
	b.Output(b.Op("ReduceMean", b.Op("MatMul", grid, b.Weight(2, 4)), b.Ints(1)))
	plan := split(t, b.Save(t), "tpu-mlir", partition.Options{Adapt: true})
	assert.Equal(t, "CH", placement(plan))
}
