package chain

import (
	"bytes"
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	running "github.com/onnxcut/onnxcut/internal/exec/chain"
	pt "github.com/onnxcut/onnxcut/internal/exec/chain/chaintest"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
	"github.com/onnxcut/onnxcut/partition"
)

// TestMain lets the tests and the example run where ONNX Runtime is absent.
func TestMain(m *testing.M) {
	openRuntime = orttest.OpenFake
	os.Exit(m.Run())
}

func useONNXRuntime(t *testing.T) {
	t.Setenv("ONNXRUNTIME_LIB", orttest.Open(t).Path)
	openRuntime = ort.Open
	t.Cleanup(func() { openRuntime = orttest.OpenFake })
}

func write(t *testing.T, path, dir string, options partition.Options, apply ...onnxio.Pass) *partition.Folder {
	t.Helper()
	m, err := onnxio.Open(path, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.Close() })
	m, err = m.Apply(apply...)
	require.NoError(t, err)
	plan, err := partition.Split(t.Context(), m, options)
	require.NoError(t, err)
	folder, err := plan.WriteFolder(t.Context(), dir, &partition.WriteOptions{Force: true})
	require.NoError(t, err)
	t.Cleanup(func() { _ = folder.Close() })
	return folder
}

// layers has three layers of width 64. The first channel of the second is multiplied by spike.
func layers(t *testing.T, spike float32) string {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 1, 8, 64)
	for i, name := range []string{"first", "second", "third"} {
		factors := slices.Repeat([]float32{0.2}, 64)
		if i == 1 {
			factors[0] *= spike
		}
		product := b.Op("MatMul", b.Op("Tanh", x), b.Weight(64, 64))
		x = b.Op("Mul", product, b.Initializer(onnxtest.FloatTensor([]int64{64}, factors...)), onnxtest.Results{name})
	}
	b.Output(x)
	return b.Save(t)
}

var betweenLayers = partition.Options{CutAt: []string{"first", "second"}}

func samples(count int64) Inputs {
	random := rand.New(rand.NewPCG(1, 2))
	values := make([]float32, count*8*64)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return Inputs{Arrays: map[string]Array{"x": NewArray([]int64{count, 8, 64}, values)}}
}

func TestAnOutlierAtACutIsSingledOut(t *testing.T) {
	folder := write(t, layers(t, 5000), t.TempDir(), betweenLayers)
	result, err := Verify(t.Context(), folder, samples(4), &VerifyOptions{CutBits: 8})
	require.NoError(t, err)
	require.Len(t, result.Cuts, 2)
	first, second := result.Cuts[0], result.Cuts[1]
	assert.Greater(t, first.OutputCosine, 0.99)
	assert.Nil(t, first.OutputCosine16)
	assert.Less(t, second.OutputCosine, 0.8)
	assert.Greater(t, *second.OutputCosine16, 0.95)
	assert.Equal(t, []bool{false, true}, []bool{first.Harmed, second.Harmed})

	calibrated, err := Calibrate(t.Context(), folder, samples(4), nil)
	require.NoError(t, err)
	require.Len(t, calibrated.Warnings, 1)
	assert.Regexp(t, `^"second".*8 bits cannot hold`, calibrated.Warnings[0])
	seen := orttest.Values(pt.Arrays(t, filepath.Join(folder.Dir(), calibrated.Sets[2].File))[""])
	assert.Equal(t, []float64{slices.Min(seen), slices.Max(seen)}, []float64{second.Min, second.Max})

	_, err = Verify(t.Context(), folder, Inputs{}, &VerifyOptions{CutBits: 8})
	require.ErrorContains(t, err, "needs real samples")
	_, err = Verify(t.Context(), folder, samples(4), &VerifyOptions{CutBits: 99})
	require.ErrorIs(t, err, partition.ErrOptions)
}

func TestPassesAreReplayedAndThenHeldToTheOriginal(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Tanh", b.Op("Neg", b.Op("Identity", b.Input("x", dtype.Float32, 4)), onnxtest.Results{"h"})))
	path, cut := b.Save(t), partition.Options{CutAt: []string{"h"}}
	_, err := Verify(t.Context(), write(t, path, t.TempDir(), cut, passes.RemoveIdentity()), Inputs{}, nil)
	require.NoError(t, err)

	wrong := onnxio.Pass{Name: "wrong", Run: func(e *onnxio.Editor) error {
		last := e.Model().Nodes()[2]
		e.Replace(last, "Relu", last.Inputs, nil)
		return nil
	}}
	folder := write(t, path, t.TempDir(), cut, wrong)
	_, err = Verify(t.Context(), folder, Inputs{}, nil)
	require.ErrorContains(t, err, `the pass "wrong", which is not built in`)
	_, err = Verify(t.Context(), folder, Inputs{}, &VerifyOptions{Passes: []onnxio.Pass{wrong}, ChainOnly: true})
	require.NoError(t, err, "the segments are those of the rewritten model")
	_, err = Verify(t.Context(), folder, Inputs{}, &VerifyOptions{Passes: []onnxio.Pass{wrong}})
	var fault *SegmentError
	require.ErrorAs(t, err, &fault)
	assert.Equal(t, "model_01", fault.Segment)
	assert.ErrorContains(t, err, "one of its passes changes the result")
}

func TestAValueForAnInputWithADefaultIsRefused(t *testing.T) {
	b := onnxtest.New(17)
	k := onnxtest.FloatTensor(nil, 2)
	k.Name = new(b.Input("k", dtype.Float32))
	b.Output(b.Op("Mul", b.Input("x", dtype.Float32, 2), b.Initializer(k), onnxtest.Results{"y"}))
	path := b.Save(t)
	folder := write(t, path, t.TempDir(), partition.Options{Segments: 1})
	archive := func(names ...string) []string {
		var content bytes.Buffer
		require.NoError(t, running.Values{"x": pt.Wave(2), "k": pt.Wave(), "label": pt.Wave()}.Save(&content, names))
		file := filepath.Join(t.TempDir(), "inputs.npz")
		require.NoError(t, os.WriteFile(file, content.Bytes(), 0o644))
		return []string{file}
	}
	x := NewArray([]int64{2}, []float32{1, 2})
	for _, inputs := range []Inputs{
		{Files: archive("x", "k")}, {Files: archive("k")}, {Files: []string{"k=k.npy"}},
		{Arrays: map[string]Array{"x": x, "k": NewArray(nil, []float32{9})}},
	} {
		_, err := Run(t.Context(), folder, inputs, nil)
		require.ErrorContains(t, err, "split again with Options.SetInputs k=VALUE")
	}
	result, err := Run(t.Context(), folder, Inputs{Files: archive("x", "label")}, nil)
	require.NoError(t, err)
	assert.Contains(t, result.Warnings[0], `also has "label"`)

	folder = write(t, path, t.TempDir(), partition.Options{Segments: 1}, passes.SetInputs(map[string]string{"k": "9"}))
	result, err = Run(t.Context(), folder, Inputs{Arrays: map[string]Array{"x": x}}, nil)
	require.NoError(t, err, "the remedy works")
	assert.Equal(t, NewArray([]int64{2}, []float32{9, 18}), result.Arrays["y"])
	_, err = Verify(t.Context(), folder, Inputs{}, nil)
	require.NoError(t, err)
}

func TestArraysAreChecked(t *testing.T) {
	folder := write(t, "testdata/double.onnx", t.TempDir(), partition.Options{Segments: 1})
	for want, array := range map[string]Array{
		"has 8 bytes of data, but float32[1,3] takes 12": NewArray([]int64{1, 3}, []float32{1, 2}),
		"add a first axis":    NewArray([]int64{3}, []float32{1, 2, 3}),
		"holds int64":         NewArray([]int64{1, 3}, []int64{1, 2, 3}),
		"its type is unknown": {DType: "float"},
		"not whole bytes":     {DType: "int4"},
	} {
		_, err := Run(t.Context(), folder, Inputs{Arrays: map[string]Array{"x": array}}, nil)
		require.ErrorContains(t, err, want)
	}
	_, err := Elements[int32](NewArray([]int64{1}, []float32{1}))
	require.ErrorContains(t, err, "holds float32, not int32")
}

func TestADivisionByZeroIsAnErrorInEachCall(t *testing.T) {
	useONNXRuntime(t)
	b := onnxtest.New(17)
	quotient := b.Op("Div", b.Input("a", dtype.Int64, 1, 8), b.Input("stride", dtype.Int64, 1, 8), onnxtest.Results{"quotient"})
	b.Output(b.Op("Neg", quotient))
	folder := write(t, b.Save(t), t.TempDir(), partition.Options{CutAt: []string{quotient}})
	_, err := Verify(t.Context(), folder, Inputs{}, nil)
	require.NoError(t, err)

	zeros := NewArray([]int64{1, 8}, make([]int64, 8))
	inputs := Inputs{Arrays: map[string]Array{"a": zeros, "stride": zeros}}
	_, runErr := Run(t.Context(), folder, inputs, nil)
	if runErr == nil {
		t.Skip("this processor divides by zero without a fault")
	}
	_, verifyErr := Verify(t.Context(), folder, inputs, nil)
	_, calibrateErr := Calibrate(t.Context(), folder, inputs, nil)
	for _, err := range []error{runErr, verifyErr, calibrateErr} {
		assert.Regexp(t, `^[^\n]*(?i:division by zero)[^\n]*$`, err)
	}
}

func TestOutputsThatAreNotNumbersAreLeftOutOfARun(t *testing.T) {
	useONNXRuntime(t)
	y := pt.Float("y", 2)
	label := pt.Unary("Cast", y, pt.Of(dtype.String, "label", 2), onnxtest.Attr("to", dtype.String))
	c := pt.Chain(t, []pt.Part{pt.Unary("Identity", pt.Float("x", 2), y), label}, "label", "y")
	x := NewArray([]int64{2}, []float32{1, 2})
	result, err := Run(t.Context(), c.Folder, Inputs{Arrays: map[string]Array{"x": x}}, nil)
	require.NoError(t, err)
	assert.Equal(t, map[string]Array{"y": x}, result.Arrays)
	assert.Contains(t, result.Warnings[0], `left out: "label"`)
}

func TestAGridRunsVerifiesAndGivesASampleForEachWindow(t *testing.T) {
	useONNXRuntime(t)
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 1, 2, 41, 53)
	for _, channels := range [][2]int64{{16, 2}, {2, 16}} {
		x = b.Op("Relu", b.Op("Conv", x, b.Weight(channels[0], channels[1], 3, 3), onnxtest.Attr("pads", []int64{1, 1, 1, 1})))
	}
	b.Output(x)
	folder := write(t, b.Save(t), t.TempDir(), partition.Options{MaxMemory: 64 << 10, TileGrid: true})
	s := folder.Plan().Segments[0]
	require.NotEmpty(t, s.Grid)
	_, err := Verify(t.Context(), folder, Inputs{}, nil)
	require.NoError(t, err)

	image := pt.Wave(1, 2, 41, 53)
	result, err := Calibrate(t.Context(), folder, Inputs{Files: []string{pt.Npy(t, image)}}, nil)
	require.NoError(t, err)
	set := pt.Arrays(t, filepath.Join(folder.Dir(), result.Sets[0].File))[""]
	assert.Equal(t, slices.Concat([]int64{int64(s.Runs)}, s.Inputs[0].Shape[1:]), set.Shape)
	assert.Equal(t, []float64{image.At(0), image.At(image.Len() - 1)}, []float64{set.At(0), set.At(set.Len() - 1)})

	// Keeping the rim of a window leaves a seam.
	keep := s.Outputs[0].Windows[0].Keep
	keep[1][0] = 0
	keep[0][1] = s.Outputs[0].Windows[0].Starts[1]
	_, err = Verify(t.Context(), folder, Inputs{}, nil)
	require.ErrorContains(t, err, "differs from the original's")
}

func TestTheJSONKeepsItsFields(t *testing.T) {
	folder := write(t, layers(t, 1), t.TempDir(), betweenLayers)
	requireFields := func(result any, err error, fields ...string) {
		require.NoError(t, err)
		encoded, err := json.Marshal(result)
		require.NoError(t, err)
		for _, field := range fields {
			assert.Contains(t, string(encoded), `"`+field+`":`)
		}
	}
	ran, err := Run(t.Context(), folder, samples(1), nil)
	requireFields(ran, err, "file", "tensors", "name", "dtype", "shape", "bytes")
	calibrated, err := Calibrate(t.Context(), folder, samples(1), nil)
	requireFields(calibrated, err, "sets", "bytes", "segment", "file", "arrays", "input", "dtype", "shape")
	verified, err := Verify(t.Context(), folder, samples(1), &VerifyOptions{CutBits: 8})
	requireFields(verified, err, "onnxruntime", "ran_original", "compared_weights", "tensors", "warnings", "segment", "name", "dtype", "shape",
		"model_output", "identical", "max_error", "relative_error", "tolerance", "cosine_similarity", "cuts", "tensor", "min", "max", "output_cosine")
}

func TestACancelledCallLeavesNoOutput(t *testing.T) {
	folder, out := write(t, layers(t, 1), t.TempDir(), betweenLayers), t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := Run(ctx, folder, samples(1), &RunOptions{Output: filepath.Join(out, "y.npz"), Progress: func(_, _ int64) { cancel() }})
	require.ErrorIs(t, err, context.Canceled)
	left, _ := os.ReadDir(out)
	assert.Empty(t, left)
}
