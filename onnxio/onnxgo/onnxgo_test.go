package onnxgo_test

import (
	"os"
	"testing"

	"github.com/owulveryck/onnx-go"
	"github.com/owulveryck/onnx-go/backend/simple"
	"github.com/owulveryck/onnx-go/backend/x/gorgonnx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorgonia.org/tensor"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/onnxgo"
	"github.com/onnxcut/onnxcut/partition"
)

func run(t *testing.T, model *onnx.Model, backend *gorgonnx.Graph, inputs ...tensor.Tensor) []tensor.Tensor {
	t.Helper()
	for i, input := range inputs {
		require.NoError(t, model.SetInput(i, input.Clone().(tensor.Tensor)))
	}
	require.NoError(t, backend.Run())
	outputs, err := model.GetOutputTensors()
	require.NoError(t, err)
	return outputs
}

func TestChainOfSegmentsGivesTheWholeModelsResult(t *testing.T) {
	b := onnxtest.New(9)
	x := b.Input("x", dtype.Float32, 2, 32)
	skip := b.Op("MatMul", x, b.Weight(32, 32))
	hidden := b.Op("Add", skip, b.Weight(2, 32))
	for range 4 {
		hidden = b.Op("Relu", b.Op("Add", b.Op("MatMul", hidden, b.Weight(32, 32)), b.Weight(2, 32)))
	}
	b.Output(b.Op("Add", hidden, skip))
	path := b.Save(t)
	input := tensor.New(tensor.WithShape(2, 32), tensor.WithBacking(tensor.Range(tensor.Float32, 0, 64)))

	// The reference does not pass through our reader or writer.
	original, err := os.ReadFile(path)
	require.NoError(t, err)
	backend := gorgonnx.NewGraph()
	whole := onnx.NewModel(backend)
	require.NoError(t, whole.UnmarshalBinary(original))
	want := run(t, whole, backend, input)[0]

	model, err := onnxio.Open(path, nil)
	require.NoError(t, err)
	defer model.Close()
	for count := 1; count <= 6; count++ {
		plan, err := partition.Split(t.Context(), model, partition.Options{Segments: count, Cuts: partition.Any})
		require.NoError(t, err)
		values := map[string]tensor.Tensor{"x": input}
		for i, segment := range plan.Segments {
			backend := gorgonnx.NewGraph()
			loaded, err := onnxgo.Load(plan.Part(i), backend)
			require.NoError(t, err)
			var inputs []tensor.Tensor
			for _, in := range segment.Inputs {
				inputs = append(inputs, values[in.Name])
			}
			for j, output := range run(t, loaded, backend, inputs...) {
				values[segment.Outputs[j].Name] = output
			}
		}
		assert.Equal(t, want.Data(), values[plan.Outputs[0].Name].Data(), "%d segments", count)
	}
	assert.NotEqual(t, make([]float32, 64), want.Data())
}

func TestWhatOnnxGoCannotLoadIsAnError(t *testing.T) {
	b := onnxtest.New(17)
	body := b.Body()
	body.Output(body.Op("Neg", b.Input("x", dtype.Float32, 4)))
	b.Output(b.Op("If", b.Input("c", dtype.Bool), onnxtest.Attr("then_branch", body.Graph), onnxtest.Attr("else_branch", body.Graph)))
	model, err := onnxio.Open(b.Save(t), nil)
	require.NoError(t, err)
	defer model.Close()
	part, err := model.Extract(onnxio.Ends{})
	require.NoError(t, err)

	_, err = onnxgo.Load(part, simple.NewSimpleGraph())
	assert.ErrorContains(t, err, "onnx-go cannot load")
	_, err = onnxgo.Load(nil, simple.NewSimpleGraph())
	assert.ErrorContains(t, err, "no part")
}
