package verify

import (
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
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

func TestASegmentIsJudgedOnTheOriginalsOwnInputs(t *testing.T) {
	b := onnxtest.New(17)
	h := b.Op("Mul", b.Input("x", dtype.Float32, 1), b.Float(1), onnxtest.Results{"h"})
	b.Output(b.Op("Floor", h))
	roundsLower := onnxio.Pass{Name: "rounds-lower", Run: func(e *onnxio.Editor) error {
		e.Replace(e.Model().Nodes()[0], "Mul", []string{"x", e.AddFloats("almost", nil, []float64{1 - 0x1p-24})}, nil)
		return nil
	}}
	passes := []onnxio.Pass{roundsLower}
	loaded := pt.Split(t, b, partition.Options{CutAt: []string{"h"}, Passes: passes})
	report, err := verify(t, loaded, Options{Passes: passes, Inputs: chain.Values{"x": orttest.Tensor(dtype.Float32, []int64{1}, 1)}})
	require.NoError(t, err)
	assert.False(t, report.Tensors[0].Identical)
	assert.True(t, report.Tensors[1].Identical)
	assert.Equal(t, hiddenByChain, report.Tensors[1].Unchecked, "left to itself, the chain gives 0 for 1")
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
	assert.Contains(t, report.Warnings[0].Error(), `"noisy" could not be compared`)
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
	m, err := model.Open(loaded.Path(loaded.Model), nil, nil)
	require.NoError(t, err)
	defer m.File.Close()
	return traceInfluences(newReference(m, nil, loaded, 0), loaded)[loaded.Outputs[0].Name]
}

func TestTheToleranceFollowsTheFloatsOnTheWayToATensor(t *testing.T) {
	for first, want := range []dtype.Type{dtype.Float16, dtype.Float32} {
		b := onnxtest.New(17)
		x := b.Input("x", dtype.Float32, 4)
		half := b.Op("Sin", b.Op("Cast", x, onnxtest.Attr("to", dtype.Float16)))
		outputs := []string{b.Op("Cast", half, onnxtest.Attr("to", dtype.Float32)), b.Op("Sin", x)}
		b.Output(outputs[first], outputs[1-first])
		found := influenceOnOutput(t, b)
		assert.InDelta(t, precisions[want], found.precision, 0)
	}
}

func TestAFoldedHalfConstantKeepsItsTolerance(t *testing.T) {
	b := onnxtest.New(17)
	w := b.Op("Cast", pt.Weight(b, "w", 64), onnxtest.Attr("to", dtype.Float16))
	b.Output(b.Op("Mul", b.Input("x", dtype.Float32, 64), b.Op("Cast", b.Op("Add", b.Op("Mul", w, w), w), onnxtest.Attr("to", dtype.Float32))))
	report, err := verifyIn(t, orttest.Open(t), pt.Split(t, b, partition.Options{Segments: 1, Adapt: true}), Options{})
	require.NoError(t, err)
	assert.InDelta(t, 0x1p-7, report.Tensors[0].Tolerance, 0)
	assert.Empty(t, report.Tensors[0].Unchecked)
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
	const float32Alone = 0x1p-23
	require.Equal(t, influence{varies: true, precision: float32Alone, jumps: 1, jump: 0.25}, direct)
	deep := influence{precision: float32Alone, jumps: 100, jump: 0.25}
	hidden := influence{precision: float32Alone, jumps: 1} // by arithmetic after the quantiser

	const passes, unsure, fails = "passes", "unsure", "fails"
	for name, c := range map[string]struct {
		in    influence
		t     dtype.Type
		off   float64
		count int
		want  string
	}{
		"one step":                     {direct, dtype.Float32, 0.25, 3, passes},
		"two steps":                    {direct, dtype.Float32, 0.5, 1, fails},
		"one step, everywhere":         {direct, dtype.Float32, 0.25, 10000, unsure},
		"one step of many quantisers":  {deep, dtype.Float32, 0.25, 3, passes},
		"steps that spread":            {deep, dtype.Float32, 0.75, 5000, unsure},
		"as many steps as quantisers":  {deep, dtype.Float32, 25, 5000, fails},
		"a step as large as the range": {influence{precision: float32Alone, jumps: 1, jump: 20}, dtype.Float32, 20, 5000, fails},
		"a step of integers":           {influence{precision: float32Alone, jumps: 1, jump: 1}, dtype.Int8, 1, 1, passes},
		"integers with no jump":        {influence{}, dtype.Int8, 1, 1, fails},
		"a hidden step":                {hidden, dtype.Float32, 0.1, 5, passes},
		"more than a hidden step":      {hidden, dtype.Float32, 2, 5, unsure},
		"an ArgMax at a near tie":      {hidden, dtype.Int64, 50, 2, unsure},
		"an ArgMax that is wrong":      {hidden, dtype.Int64, 1, 50, fails},
	} {
		got, want := tensor.New(c.t, []int64{10000}), tensor.New(c.t, []int64{10000})
		for i := range want.Len() {
			want.Set(i, float64(i%41-20))
			got.Set(i, want.At(i))
			if i < c.count {
				got.Set(i, want.At(i)+c.off)
			}
		}
		comparison, unchecked := c.in.judge(got, want, true)
		assert.Equal(t, c.want == fails, comparison.fault != "", name)
		assert.Equal(t, c.want == unsure, unchecked != "", name)
		comparison, _ = c.in.judge(got, want, false)
		assert.NotEmpty(t, comparison.fault, "the same arithmetic gives the same result")
	}
}

func TestAScrambleDoesNotHideBesideALargeNumber(t *testing.T) {
	for name, enlarge := range map[string]func(*tensor.Tensor){
		"an outlier": func(t *tensor.Tensor) { t.Set(0, 1e7) },
		"offsets by channel": func(t *tensor.Tensor) {
			for i := range t.Len() {
				t.Set(i, t.At(i)+1e6*float64(1+i/500))
			}
		},
		"an offset": func(t *tensor.Tensor) {
			for i := range t.Len() {
				t.Set(i, t.At(i)+1e6)
			}
		},
	} {
		got, want := pt.Wave(1000), pt.Wave(1000)
		for i := range got.Len() {
			got.Set(i, want.At(999-i))
		}
		enlarge(got)
		enlarge(want)
		comparison, unchecked := influence{precision: 0x1p-23}.judge(got, want, true)
		assert.Empty(t, comparison.fault, name)
		assert.Equal(t, hiddenByRange, unchecked, name)
	}
}

func TestWrongWindowsNeverPassInAQuantisedModel(t *testing.T) {
	runtime := orttest.Open(t)
	for scale, fault := range map[float32]string{0.05: "differs from the original's", 1e6: "do not move together"} {
		b := onnxtest.New(17)
		x := b.Op("Conv", b.Input("x", dtype.Float32, 1, 2, 48, 48), pt.Weight(b, "w", 2, 2, 3, 3), onnxtest.Attr("pads", []int64{1, 1, 1, 1}))
		for range 100 {
			x = quantised(b, b.Op("Neg", x), scale)
		}
		b.Output(x)
		loaded := pt.Split(t, b, partition.Options{TileGrid: true, Segments: 1, MaxMemory: 16 << 10})
		report, err := Run(t.Context(), runtime, loaded, Options{})
		require.NoError(t, err)
		assert.Equal(t, scale > 1, report.Tensors[0].Unchecked == hiddenByFlat)
		slices.Reverse(loaded.Segments[0].Inputs[0].Windows[0].Starts)
		_, err = Run(t.Context(), runtime, loaded, Options{})
		requireWrong(t, err, loaded.Segments[0].Name, fault)
	}
}

func TestAWrongPassDoesNotHideBehindRandomNumbers(t *testing.T) {
	b := onnxtest.New(17)
	h := b.Op("Tanh", b.Input("x", dtype.Float32, 8))
	b.Output(b.Op("Add", h, b.Op("RandomNormalLike", h)))
	passes := []onnxio.Pass{{Name: "wrong", Run: func(e *onnxio.Editor) error {
		e.Replace(e.Model().Nodes()[0], "Neg", []string{"x"}, nil)
		return nil
	}}}
	report, err := verify(t, pt.Split(t, b, partition.Options{Segments: 1, Passes: passes}), Options{Passes: passes})
	require.NoError(t, err)
	assert.Equal(t, hiddenByNoise, report.Tensors[0].Unchecked)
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
