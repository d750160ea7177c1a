package onnxio_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

func extract(t *testing.T, path string, opts onnxio.Options, ends onnxio.Ends) *onnxio.Part {
	t.Helper()
	m, err := onnxio.Open(path, &opts)
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.Close() })
	part, err := m.Extract(ends)
	require.NoError(t, err)
	return part
}

func nodeNames(part *onnxio.Part) (names []string) {
	for _, n := range part.Nodes() {
		names = append(names, n.Name)
	}
	return names
}

// quantizedResiduals is a model in which one DequantizeLinear serves all the readers of a tensor.
func quantizedResiduals(seed uint64) *onnxtest.Builder {
	b, dice := onnxtest.New(17), rand.New(rand.NewPCG(seed, 3))
	scale := b.Float(0.1)
	values := []string{b.Op("DequantizeLinear", b.Input("q", dtype.Uint8, 4), scale)}
	for range 8 {
		y := b.Op("Add", values[len(values)-1], values[dice.IntN(len(values))])
		values = append(values, b.Op("DequantizeLinear", b.Op("QuantizeLinear", y, scale), scale))
	}
	b.Output(b.Op("Sin", values[len(values)-1]))
	return b
}

func TestStartAndEndNodesGiveASegmentBack(t *testing.T) {
	for seed := range uint64(60) {
		for _, b := range []*onnxtest.Builder{onnxtest.Random(seed, 16), quantizedResiduals(seed)} {
			m := open(t, b.Save(t))
			plan, err := partition.Split(t.Context(), m, partition.Options{Segments: 2 + int(seed%3), Cuts: partition.Any})
			if err != nil {
				require.ErrorAs(t, err, new(*partition.InfeasibleError))
				continue
			}
			for i, s := range plan.Segments {
				label := fmt.Sprint("seed ", seed, " segment ", i)
				part, err := m.Extract(onnxio.Ends{StartNodes: s.StartNodes, EndNodes: s.EndNodes})
				require.NoError(t, err, label)
				want := plan.Part(i)
				require.Equal(t, want.Inputs(), part.Inputs(), label)
				require.ElementsMatch(t, want.Outputs(), part.Outputs(), label)
				require.ElementsMatch(t, nodeNames(want), nodeNames(part), label)
			}
		}
	}
}

func TestExtractLeavesUnboundDimensionsSymbolic(t *testing.T) {
	b := onnxtest.New(17)
	hidden := b.Op("MatMul", b.Input("x", dtype.Float32, "batch", "tokens", 4), b.Weight(4, 6))
	flat := b.Op("Reshape", hidden, b.Op("Concat", b.Op("Shape", hidden, onnxtest.Attr("end", 1)), b.Ints(-1), onnxtest.Attr("axis", 0)))
	b.Output(b.Op("Mul", flat, b.Input("other", dtype.Float32, nil, nil)))
	path := b.Save(t)

	part := extract(t, path, onnxio.Options{Symbolic: true}, onnxio.Ends{Inputs: []string{hidden}, Outputs: []string{flat}})
	assert.Equal(t, []string{"batch", "tokens", "6"}, part.Dims(hidden))
	assert.Equal(t, []string{"batch", "?"}, part.Dims(flat))
	written := filepath.Join(t.TempDir(), "part.onnx")
	require.NoError(t, part.WriteFile(t.Context(), written, nil))
	bound, err := onnxio.Open(written, &onnxio.Options{Dims: map[string]int64{"batch": 3, "tokens": 5}})
	require.NoError(t, err)
	defer bound.Close()
	assert.Equal(t, []int64{3, 30}, bound.Outputs()[0].Shape)

	part = extract(t, path, onnxio.Options{Symbolic: true, Dims: map[string]int64{"batch": 2}}, onnxio.Ends{Outputs: []string{hidden}})
	assert.Equal(t, []string{"2", "tokens", "4"}, part.Dims("x"))
}

func TestExtractAroundASizeThatDependsOnData(t *testing.T) {
	b := onnxtest.New(17)
	frames := b.Op("Range", b.Int(0), b.Input("length", dtype.Int64), b.Int(1))
	latent := b.Op("Gather", b.Input("x", dtype.Float32, 1, 8, 4), frames, onnxtest.Attr("axis", 2))
	y := b.Op("Conv", latent, b.Weight(2, 8, 3))
	b.Output(y)
	path := b.Save(t)

	before := extract(t, path, onnxio.Options{}, onnxio.Ends{Outputs: []string{latent}})
	assert.Equal(t, []string{"1", "8", "?"}, before.Dims(latent))

	after := extract(t, path, onnxio.Options{Shapes: map[string][]int64{latent: {1, 8, 64}}}, onnxio.Ends{Inputs: []string{latent}})
	assert.Equal(t, []string{"1", "8", "64"}, after.Dims(latent))
	assert.Equal(t, onnxio.Tensor{Name: y, DType: "float32", Shape: []int64{1, 2, 62}, Bytes: 496}, after.Outputs()[0])
}

func TestAFaultyNodeMattersOnlyInsideThePart(t *testing.T) {
	b := onnxtest.New(17)
	sound := b.Op("Sin", b.Input("x", dtype.Float32, 4))
	b.Output(b.Op("Add", sound, b.Weight(3)))
	m, err := onnxio.Open(b.Save(t), &onnxio.Options{Symbolic: true})
	require.NoError(t, err)
	defer m.Close()
	_, err = m.Extract(onnxio.Ends{Outputs: []string{sound}})
	require.NoError(t, err)
	_, err = m.Extract(onnxio.Ends{})
	assert.ErrorContains(t, err, "do not broadcast")
}

func TestExtractRefusesAnEndWithoutARank(t *testing.T) {
	b := onnxtest.New(17)
	b.Import("vendor", 1)
	made := b.Op("Mystery", b.Input("x", dtype.Float32, 4), onnxtest.Domain("vendor"))
	b.Output(b.Op("Relu", made))
	path, ends := b.Save(t), onnxio.Ends{Outputs: []string{made}}
	_, err := open(t, path).Extract(ends)
	require.ErrorAs(t, err, new(*onnxio.UnknownSizeError))
	assert.Equal(t, []string{"7"}, extract(t, path, onnxio.Options{Shapes: map[string][]int64{made: {7}}}, ends).Dims(made))
}

func TestAnInputOfAPartIsNotFoldedAway(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 4)
	size := b.Op("Shape", x)
	b.Output(b.Op("Mul", x, b.Op("Cast", b.Op("Neg", size), onnxtest.Attr("to", dtype.Float32))))
	part := extract(t, b.Save(t), onnxio.Options{}, onnxio.Ends{Inputs: []string{x, size}})
	assert.Equal(t, []string{x, size}, names(part.Inputs()))
	assert.Len(t, part.Nodes(), 3)
}

func TestExtractWarnsOfAnEndInsideAFusedUnit(t *testing.T) {
	b := onnxtest.New(17)
	product := b.Op("MatMul", b.Input("x", dtype.Float32, 2, 4), b.Weight(4, 4))
	biased := b.Op("Add", product, b.Weight(4))
	b.Output(b.Op("Sin", biased))
	path := b.Save(t)
	for _, ends := range []onnxio.Ends{{Inputs: []string{product}}, {Outputs: []string{product}}} {
		warnings := extract(t, path, onnxio.Options{}, ends).Warnings()
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], "a MatMul with its bias")
	}
	assert.Empty(t, extract(t, path, onnxio.Options{}, onnxio.Ends{Outputs: []string{biased}}).Warnings())
}

func TestExtractTakesAModule(t *testing.T) {
	opts := onnxio.Options{Symbolic: true}
	part := extract(t, onnxtest.Weightless(t, "resnet50"), opts, onnxio.Ends{StartNodes: []string{"layer2"}, EndNodes: []string{"layer2"}})
	require.Len(t, part.Inputs(), 1)
	require.Len(t, part.Outputs(), 1)
	assert.Equal(t, "256", part.Dims(part.Inputs()[0].Name)[1])
	assert.Equal(t, "512", part.Dims(part.Outputs()[0].Name)[1])
}

func TestARangeOfLayersKeepsTheCacheOfEach(t *testing.T) {
	m, err := onnxio.Open(onnxtest.Weightless(t, "llama3_8b"), &onnxio.Options{Symbolic: true})
	require.NoError(t, err)
	defer m.Close()
	layers := func(first, last int) (inputs, outputs []string) {
		const layer = "model.model.layers.%d"
		part, err := m.Extract(onnxio.Ends{StartNodes: []string{fmt.Sprintf(layer, first)}, EndNodes: []string{fmt.Sprintf(layer, last)}})
		require.NoError(t, err)
		return names(part.Inputs()), names(part.Outputs())
	}
	inputs, outputs := layers(1, 3)
	wantInputs, _ := layers(1, 1)
	_, wantOutputs := layers(3, 3)
	for layer := 1; layer < 3; layer++ {
		wantInputs = append(wantInputs, fmt.Sprintf("past_key_values.%d.key", layer+1), fmt.Sprintf("past_key_values.%d.value", layer+1))
		wantOutputs = append(wantOutputs, fmt.Sprintf("present.%d.key", layer), fmt.Sprintf("present.%d.value", layer))
	}
	assert.ElementsMatch(t, wantInputs, inputs)
	assert.ElementsMatch(t, wantOutputs, outputs)
}

func TestARangeOfLayersKeepsACacheThatLeavesThroughACast(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 4)
	for layer := range 4 {
		inLayer := func(op string, args ...any) string {
			n := b.Node(op, args...)
			n.Name = new(fmt.Sprintf("/layers.%d/%s", layer, op))
			return n.GetOutput()[0]
		}
		cache := inLayer("Mul", x, b.Input(fmt.Sprint("past", layer), dtype.Float32, 4))
		b.Output(inLayer("Cast", cache, onnxtest.Attr("to", dtype.Float16), onnxtest.Results{fmt.Sprint("present", layer)}))
		x = inLayer("Add", x, cache, onnxtest.Results{fmt.Sprint("y", layer)})
	}
	b.Output(x)
	part := extract(t, b.Save(t), onnxio.Options{}, onnxio.Ends{StartNodes: []string{"layers.1"}, EndNodes: []string{"layers.2"}})
	assert.ElementsMatch(t, []string{"y0", "past1", "past2"}, names(part.Inputs()))
	assert.ElementsMatch(t, []string{"present1", "present2", "y2"}, names(part.Outputs()))
}
