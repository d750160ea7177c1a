package model

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func openBuilt(t *testing.T, b *onnxtest.Builder) *Model {
	t.Helper()
	m, err := Open(b.Save(t), nil, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.File.Close() })
	return m
}

func valueNamed(t *testing.T, m *Model, name string) ir.ValueID {
	t.Helper()
	v, found := m.Graph.Lookup(name)
	require.True(t, found, name)
	return v
}

// assembledUpTo is the graph of the part that makes some outputs, or those of the model.
func assembledUpTo(t *testing.T, m *Model, outputs ...string) *onnxpb.Graph {
	t.Helper()
	var ends Ends
	for _, name := range outputs {
		ends.Outputs = append(ends.Outputs, valueNamed(t, m, name))
	}
	fed, part, err := m.Extract(ends)
	require.NoError(t, err)
	return fed.Assemble(part).GetGraph()
}

func namesIn[T interface{ GetName() string }](items []T) (names []string) {
	for _, item := range items {
		names = append(names, item.GetName())
	}
	return names
}

func TestAnUnknownOperatorIsNeitherCopiedNorMeasured(t *testing.T) {
	b := onnxtest.New(17)
	b.Import("vendor", 1)
	noise := b.Op("Noise", b.Weight(4), onnxtest.Domain("vendor"))
	b.Graph.ValueInfo = append(b.Graph.ValueInfo, onnxtest.Declare(noise, dtype.Float32, 4))
	rectified := b.Op("Relu", noise)
	size := b.Op("Shape", rectified)
	b.Output(b.Op("Reshape", b.Input("x", dtype.Float32, 2, 2), size))
	m := openBuilt(t, b)

	assert.Equal(t, []Role{Step, Step, Step, Step}, m.Roles)
	assert.Equal(t, []string{noise}, namesIn(assembledUpTo(t, m).GetValueInfo()), "only the file's own claim is passed on")
}

func TestADefaultThatWasFoldedCannotBeReplaced(t *testing.T) {
	b := onnxtest.New(17)
	folded, kept := b.Int(2), b.Int(3)
	b.Input(folded, dtype.Int64)
	b.Input(kept, dtype.Int64)
	x := b.Input("x", dtype.Int64, 2)
	b.Output(b.Op("Sum", x, b.Op("Neg", folded), folded, kept))
	assert.ElementsMatch(t, []string{x, kept}, namesIn(assembledUpTo(t, openBuilt(t, b)).GetInput()))
}

func TestAnnotationsGoWithTheirTensors(t *testing.T) {
	b := onnxtest.New(17)
	first := b.Op("Sin", b.Input("x", dtype.Float32, 4))
	second := b.Op("Cos", first)
	b.Output(second)
	var scales []string
	for _, name := range []string{first, second} {
		scale := b.Float(0.5)
		scales = append(scales, scale)
		b.Graph.QuantizationAnnotation = append(b.Graph.QuantizationAnnotation, &onnxpb.Annotation{
			TensorName: &name, QuantParameterTensorNames: []*onnxpb.Entry{{Key: new("SCALE_TENSOR"), Value: &scale}},
		})
	}
	g := assembledUpTo(t, openBuilt(t, b), first)
	require.Len(t, g.GetQuantizationAnnotation(), 1)
	assert.Equal(t, first, g.GetQuantizationAnnotation()[0].GetTensorName())
	assert.Equal(t, scales[:1], namesIn(g.GetInitializer()))
}

func TestDimensionsKeepTheirDenotations(t *testing.T) {
	const denotationField = 3
	denotation := protowire.AppendString(protowire.AppendTag(nil, denotationField, protowire.BytesType), "DATA_BATCH")
	batchOf := func(g *onnxpb.Graph) *onnxpb.Dimension {
		return g.GetInput()[0].GetType().GetTensorType().GetShape().GetDim()[0]
	}
	b := onnxtest.New(17)
	b.Output(b.Op("Sin", b.Input("x", dtype.Float32, 1, 4)))
	batchOf(b.Graph).ProtoReflect().SetUnknown(denotation)
	assert.EqualValues(t, denotation, batchOf(assembledUpTo(t, openBuilt(t, b))).ProtoReflect().GetUnknown())
}

func TestAnInitializerMayBeRepeatedWithEqualContent(t *testing.T) {
	withRepeat := func(last float32) *onnxtest.Builder {
		b, values := onnxtest.New(17), make([]float32, 5000)
		for _, content := range [][]float32{values, append(slices.Clone(values[1:]), last)} {
			weight := onnxtest.FloatTensor([]int64{5000}, content...)
			weight.Name = new("w")
			b.Initializer(weight)
		}
		b.Output(b.Op("Add", b.Input("x", dtype.Float32, 5000), "w"))
		return b
	}
	assert.Len(t, assembledUpTo(t, openBuilt(t, withRepeat(0))).GetInitializer(), 1)
	_, err := Open(withRepeat(1).Save(t), nil, nil)
	assert.ErrorContains(t, err, "defined twice, with different contents")
}

func TestAnUnknownTypeIsLeftOut(t *testing.T) {
	b := onnxtest.New(17)
	b.Import("ai.onnx.ml", 1)
	maps := b.Op("ZipMap", b.Input("x", dtype.Float32, 1, 2), onnxtest.Domain("ai.onnx.ml"))
	b.Output(maps)
	m := openBuilt(t, b)
	assert.Nil(t, m.Declare(valueNamed(t, m, maps), nil).GetType())
}

func TestNamesThatAreNotUTF8(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Sin", b.Input("x\xff", dtype.Float32, 4), onnxtest.Name("node\xfe")))
	m := openBuilt(t, b)
	assert.Equal(t, "node__0", m.Node(0).Name)
	assert.ErrorContains(t, m.CheckEndNames(m.Whole()), "is not UTF-8")
}

func TestOneErrorAsksForEveryMissingShape(t *testing.T) {
	b := onnxtest.New(17)
	b.Import("vendor", 1)
	first := b.Op("First", b.Input("x", dtype.Float32, 4), onnxtest.Domain("vendor"), onnxtest.Results{"a"})
	second := b.Op("Second", b.Op("Relu", first), onnxtest.Domain("vendor"), onnxtest.Results{"b"})
	b.Op("Unused", second, onnxtest.Domain("vendor"), onnxtest.Results{"unused"})
	b.Output(b.Op("Unique", second, onnxtest.Results{"c"}))
	m := openBuilt(t, b)
	err := m.CheckSized()
	for _, name := range []string{"a", "b", "c"} {
		assert.ErrorContains(t, err, "Options.Shapes "+name+"=N")
	}
	assert.NotContains(t, err.Error(), "unused")

	bound, err := m.Bind(nil, map[string][]int64{"a": {4}, "b": {4}, "c": {4}})
	require.NoError(t, err)
	assert.NoError(t, bound.CheckSized())
}

func TestQuantizationOf(t *testing.T) {
	b := onnxtest.New(21)
	zero := b.Initializer(&onnxpb.Tensor{DataType: new(int32(dtype.Int8)), RawData: []byte{0xfd}})
	x := b.Input("x", dtype.Float32, 2, 2)
	quantized := b.Op("QuantizeLinear", x, b.Float(0.5), zero)
	moved := b.Op("Transpose", quantized)
	fed := b.Input("fed", dtype.Int8, 2, 2)
	product := b.Op("QLinearMatMul", b.Op("Identity", moved), b.Float(0.5), zero, fed, b.Float(2), zero, b.Float(0.25), zero)
	perChannel := b.Op("QuantizeLinear", x, b.Weight(2))
	dynamic := b.Op("DynamicQuantizeLinear", x)
	b.Output(product, perChannel, dynamic)
	m := openBuilt(t, b)

	for name, scale := range map[string]float64{quantized: 0.5, moved: 0.5, fed: 2, product: 0.25} {
		q, found := m.QuantizationOf(valueNamed(t, m, name))
		assert.True(t, found, name)
		assert.Equal(t, Quantization{scale, -3}, q, name)
	}
	for _, name := range []string{x, perChannel, dynamic} {
		_, found := m.QuantizationOf(valueNamed(t, m, name))
		assert.False(t, found, name)
	}
	assert.Empty(t, resultScales.Unknown())
}
