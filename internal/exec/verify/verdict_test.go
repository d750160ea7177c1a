package verify

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	pt "github.com/onnxcut/onnxcut/internal/exec/chain/chaintest"
	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
)

func TestMagnifiedRoundingIsNotBlamedOnALaterSegment(t *testing.T) {
	loaded := pt.Chain(t, []pt.Part{
		pt.Unary("Identity", pt.Float("x", 1), pt.Float("h", 1)),
		pt.Unary("Identity", pt.Float("h", 1), pt.Float("of a pass", 1)),
		pt.Unary("Floor", pt.Float("of a pass", 1), pt.Float("y", 1)),
	}, "y")
	one := func(x float64) *tensor.Tensor { return orttest.Tensor(dtype.Float32, []int64{1}, x) }
	check := func(wantY float64) (*verifier, error) {
		v := &verifier{
			chain: loaded, runtime: orttest.Fake(t), report: &Report{}, inexact: map[string]bool{}, carried: map[string]influence{},
			got: chain.Values{"x": one(1 - 0x1p-24)}, want: chain.Values{"x": one(1), "h": one(1), "y": one(wantY)},
		}
		require.NoError(t, v.checkSegment(t.Context(), 0))
		require.NoError(t, v.checkSegment(t.Context(), 1))
		return v, v.checkSegment(t.Context(), 2)
	}
	v, err := check(1)
	require.NoError(t, err)
	assert.Equal(t, []string{"y"}, v.drifted)

	_, err = check(2)
	requireWrong(t, err, "s2", `its output "y" differs`)
}

func TestAllThatIsNotRandomIsCompared(t *testing.T) {
	b := onnxtest.New(17)
	clean := b.Op("Tanh", b.Input("x", dtype.Float32, 8), onnxtest.Results{"clean"})
	noisy := b.Op("Add", clean, b.Op("RandomNormalLike", clean), onnxtest.Results{"noisy"})
	b.Output(b.Op("Mul", noisy, clean, onnxtest.Results{"y"}))
	report, err := verify(t, pt.Split(t, b, partition.Options{CutAt: []string{"noisy"}}), Options{})
	require.NoError(t, err)
	require.Len(t, report.Tensors, 3)
	for _, result := range report.Tensors {
		assert.Equal(t, result.Name == "noisy", result.Random, result.Name)
		assert.True(t, result.Random || result.Identical, result.Name)
	}
	require.Len(t, report.Warnings, 1)
	assert.Contains(t, report.Warnings[0], `"noisy" could not be compared`)
}

func TestGeneratedDivisorsAreNotZero(t *testing.T) {
	b := onnxtest.New(17)
	input := func(name string) string { return b.Input(name, dtype.Int64, 200) }
	a := input("a")
	body := b.Body()
	body.Output(body.Op("Div", a, input("in_a_branch")))
	b.Output(
		b.Op("Div", a, input("stride")),
		b.Op("Mod", a, b.Op("Sub", input("less_one"), b.Int(1))),
		b.Op("Div", a, b.Op("Cast", b.Input("flag", dtype.Bool, 200), onnxtest.Attr("to", dtype.Int64))),
		b.Op("Div", a, input("position_ids")),
		b.Op("If", b.Input("c", dtype.Bool), onnxtest.Attr("then_branch", body.Graph), onnxtest.Attr("else_branch", body.Graph)))
	loaded := pt.Split(t, b, partition.Options{Segments: 2})
	uses, err := findUses(loaded)
	require.NoError(t, err)
	for _, listed := range loaded.Inputs {
		value, err := uses.generate(listed, 0, false)
		require.NoError(t, err)
		least := 1.0
		if listed.Name == "less_one" {
			least = 2
		}
		assert.GreaterOrEqual(t, slices.Min(orttest.Values(value)), least, listed.Name)
	}
	_, err = verifyIn(t, orttest.Open(t), loaded, Options{})
	require.NoError(t, err)
}

// influenceOnOutput splits a model of one output into one segment.
func influenceOnOutput(t *testing.T, b *onnxtest.Builder) influence {
	t.Helper()
	loaded := pt.Split(t, b, partition.Options{Segments: 1})
	m, err := chain.OpenModel(loaded.Path(loaded.Segments[0].File))
	require.NoError(t, err)
	defer m.Close()
	return slices.Collect(maps.Values(traceInfluences(m, nil)))[0]
}

func TestTheToleranceFollowsAFloatInsideTheSegment(t *testing.T) {
	b := onnxtest.New(17)
	half := b.Op("Cast", b.Input("x", dtype.Float32, 4), onnxtest.Attr("to", dtype.Float16))
	b.Output(b.Op("Cast", b.Op("Sin", half), onnxtest.Attr("to", dtype.Float32)))
	assert.Equal(t, influence{varies: true, float: dtype.Float16}, influenceOnOutput(t, b))
}

func quantised(b *onnxtest.Builder, x string, scale float32) string {
	zero := b.Initializer(&onnxpb.Tensor{DataType: new(int32(dtype.Int8)), RawData: []byte{0}})
	step := b.Float(scale)
	return b.Op("DequantizeLinear", b.Op("QuantizeLinear", x, step, zero), step, zero)
}

func TestOneQuantisationStepIsAllowedAfterAReorderedSum(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Transpose", quantised(b, b.Op("MatMul", b.Input("x", dtype.Float32, 4, 4), b.Weight(4, 4)), 0.25)))
	direct := influenceOnOutput(t, b)
	require.Equal(t, influence{varies: true, float: dtype.Float32, jumps: 1, jump: 0.25}, direct)

	passes := func(in influence, elementType dtype.Type, off float64, count int, reordered bool) bool {
		got, want := orttest.Tensor(elementType, []int64{10000}, 1), orttest.Tensor(elementType, []int64{10000}, 1)
		for i := range count {
			got.Set(i, 1+off)
		}
		comparison, _ := in.judge(got, want, reordered)
		return comparison.fault == ""
	}
	assert.True(t, passes(direct, dtype.Float32, 0.25, 3, true))
	assert.False(t, passes(direct, dtype.Float32, 0.5, 1, true), "two steps")
	assert.False(t, passes(direct, dtype.Float32, 0.25, 1, false), "the same arithmetic gives the same result")
	assert.True(t, passes(influence{jumps: 1, jump: 1}, dtype.Int8, 1, 3, true))
	assert.False(t, passes(influence{}, dtype.Int8, 1, 1, true))

	hidden := influence{float: dtype.Float32, jumps: 1} // by arithmetic after the quantiser
	assert.True(t, passes(hidden, dtype.Float32, 0.1, 5, true))
	assert.False(t, passes(hidden, dtype.Float32, 0.1, 500, true))
	assert.True(t, passes(hidden, dtype.Int64, 50, 2, true), "an ArgMax at a near tie")
	assert.False(t, passes(hidden, dtype.Int64, 1, 50, true))
}

func TestATiledQuantisedAttentionPasses(t *testing.T) {
	runtime := orttest.Open(t)
	b := onnxtest.New(17)
	scores := b.Op("Softmax", b.Op("MatMul", b.Input("q", dtype.Float32, 1, 2, 577, 64), b.Input("k", dtype.Float32, 1, 2, 64, 577)))
	b.Output(quantised(b, b.Op("MatMul", scores, b.Input("v", dtype.Float32, 1, 2, 577, 64)), 0.03137))
	loaded := pt.Split(t, b, partition.Options{MaxMemory: 715177, Tile: true})
	for seed := range uint64(4) {
		_, err := verifyIn(t, runtime, loaded, Options{Seed: seed})
		require.NoError(t, err)
	}
}

func TestStringsMapsAndSizesFromDataAreCompared(t *testing.T) {
	runtime := orttest.Open(t)
	b := onnxtest.New(17)
	b.Import("ai.onnx.ml", 2)
	scores := b.Op("MatMul", b.Input("x", dtype.Float32, 3, 4), b.Weight(4, 2))
	b.Output(
		b.Op("ZipMap", scores, onnxtest.Domain("ai.onnx.ml"), onnxtest.Attr("classlabels_int64s", []int64{4, 7})),
		b.Op("NonZero", b.Op("Relu", scores)))
	mapOfFloats := &onnxpb.Type{}
	mapOfFloats.ProtoReflect().SetUnknown([]byte{0x2a, 8, 0x08, 7, 0x12, 4, 0x0a, 2, 0x08, 1}) // our schema has no maps
	b.Graph.Output[0].Type = &onnxpb.Type{SequenceType: &onnxpb.ContainerType{ElemType: mapOfFloats}}
	label := b.Op("Cast", scores, onnxtest.Attr("to", dtype.String))
	b.Graph.Output = append(b.Graph.Output, onnxtest.Declare(label, dtype.String, 3, 2))
	report, err := verifyIn(t, runtime, pt.Split(t, b, partition.Options{HostOps: []string{"ZipMap", "Cast", "NonZero"}}), Options{})
	require.NoError(t, err)
	compared := 0
	for _, result := range report.Tensors {
		if result.ModelOutput && result.Identical {
			compared++
		}
	}
	assert.Equal(t, 3, compared)
	assert.Contains(t, compare(&tensor.Tensor{Digest: "a"}, &tensor.Tensor{Digest: "b"}, 1).fault, "in its strings")
}
