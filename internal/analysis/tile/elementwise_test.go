package tile_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	table "github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func TestEveryElementwiseOperatorTiles(t *testing.T) {
	for _, name := range table.All() {
		if !table.Lookup(name).Is(table.Elementwise) {
			continue
		}
		t.Run(name.String(), func(t *testing.T) {
			b := onnxtest.New(21)
			if name.Domain != table.Standard {
				b.Import(name.Domain, 1)
			}
			x := input(b, "x", 4, 6, 8)
			n := b.Node(name.Op, x, x, attr("to", dtype.Float16), onnxtest.Domain(name.Domain))
			if name.Op != "CastLike" { // as many as any operator's shape needs
				n.Input = append(n.Input, x, x, x)
			}
			b.Output(n.GetOutput()...)
			line, want := open(t, b), 3
			if name.Op == "BiasAdd" {
				want = 2
			}
			assert.Len(t, proofs(line, 0, false), want)
			assert.NotEmpty(t, grids(line, 0))
		})
	}
}

func TestAScaleIsSlicedOnlyAlongTheAxisOnWhichItVaries(t *testing.T) {
	b := onnxtest.New(17)
	b.Import(table.BrevitasDomains[0], 1)
	x, scale := input(b, "x", 4, 6, 8), input(b, "scale", 6, 1)
	b.Output(b.Op("Quant", x, scale, b.Float(0), b.Float(8), onnxtest.Domain(table.BrevitasDomains[0])))
	line, scaleAxes := open(t, b), map[int]int{}
	inputs := line.Model.Graph.Inputs
	found := proofs(line, 0, false)
	require.Len(t, found, 3)
	for _, proof := range found {
		tiling := proof.Span(0, 2).Tiling
		if scaleAxis, sliced := tiling.SlicedAlong(inputs[1]); sliced {
			axis, _ := tiling.SlicedAlong(inputs[0])
			scaleAxes[axis] = scaleAxis
		}
	}
	assert.Equal(t, map[int]int{1: 0}, scaleAxes)
}

func TestQuantisedElementwiseOperatorsAgreeWithTheRuntime(t *testing.T) {
	runtime, b, vendor := orttest.Open(t), onnxtest.New(17), onnxtest.Domain(table.Microsoft)
	b.Import(table.Microsoft, 1)
	scale, zero := b.Float(0.05), b.Op("Cast", b.Int(128), attr("to", dtype.Uint8))
	x, column := input(b, "x", 4, 6, 8), b.Op("QuantizeLinear", input(b, "column", 6, 1), scale, zero)
	y := b.Op("QuantizeLinear", x, scale, zero)
	y = b.Op("QLinearAdd", y, scale, zero, column, scale, zero, scale, zero, vendor)
	y = b.Op("QLinearLeakyRelu", y, scale, zero, scale, zero, vendor)
	y = b.Op("QLinearWhere", b.Op("Less", x, scale), y, scale, zero, column, scale, zero, scale, zero, vendor)
	b.Output(b.Op("DequantizeLinear", y, scale, zero))
	line := open(t, b)
	tried := trial{t, runtime, rand.New(rand.NewPCG(1, 1)), line.Model}
	assert.Equal(t, 3, tried.compare(line, 0))
	assert.NotEmpty(t, tried.compareGrids(line, 0))
}
