package ort_test

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func load(t testing.TB, runtime *ort.Runtime, b *onnxtest.Builder) *ort.Session {
	t.Helper()
	session, err := runtime.Load(t.Context(), b.Save(t), ort.Options{})
	require.NoError(t, err)
	t.Cleanup(session.Close)
	return session
}

// requireOutput runs twice: into a tensor of the caller's, and into a new one.
func requireOutput(t *testing.T, session *ort.Session, inputs []ort.Value, name string, want *tensor.Tensor) {
	t.Helper()
	for _, into := range []*tensor.Tensor{tensor.New(want.Type, want.Shape), nil} {
		outputs := []ort.Value{{Name: name, Tensor: into}}
		require.NoError(t, session.Run(t.Context(), inputs, outputs))
		require.Equal(t, want, outputs[0].Tensor)
	}
}

func TestEveryTypeGoesInAndComesOut(t *testing.T) {
	runtime := orttest.Open(t)
	for _, elementType := range []dtype.Type{
		dtype.Float32, dtype.Float64, dtype.Float16, dtype.BFloat16, dtype.Float8E4M3FN, dtype.Float8E5M2, dtype.Bool,
		dtype.Int4, dtype.Int8, dtype.Int16, dtype.Int32, dtype.Int64, dtype.Uint8, dtype.Uint16, dtype.Uint32, dtype.Uint64,
	} {
		t.Run(elementType.String(), func(t *testing.T) {
			b := onnxtest.New(21)
			b.Model.IrVersion = new(int64(10))
			wide := b.Op("Cast", b.Input("x", elementType, 2, 3), onnxtest.Attr("to", dtype.Float32))
			back := b.Op("Cast", wide, onnxtest.Attr("to", elementType))
			b.Output(wide, back)
			values := []float64{1, 0, 0, 1, 1, 0}
			if elementType.IsFloat() || elementType.IsSigned() {
				values[1] = -6
			}
			x, session := orttest.Tensor(elementType, []int64{2, 3}, values...), load(t, runtime, b)
			requireOutput(t, session, []ort.Value{{Name: "x", Tensor: x}}, wide, orttest.Tensor(dtype.Float32, x.Shape, values...))
			requireOutput(t, session, []ort.Value{{Name: "x", Tensor: x}}, back, x)
		})
	}
}

func TestTwoBitTypes(t *testing.T) {
	runtime := orttest.Open(t)
	for elementType, values := range map[dtype.Type][]float64{dtype.Int2: {-2, 1, 0, -1}, dtype.Uint2: {3, 1, 0, 2}} {
		b := onnxtest.New(25)
		b.Model.IrVersion = new(int64(13))
		wide := b.Op("Cast", b.Input("x", elementType, 4), onnxtest.Attr("to", dtype.Float32))
		back := b.Op("Cast", wide, onnxtest.Attr("to", elementType))
		b.Output(wide, back)
		x, session := orttest.Tensor(elementType, []int64{4}, values...), load(t, runtime, b)
		requireOutput(t, session, []ort.Value{{Name: "x", Tensor: x}}, wide, orttest.Tensor(dtype.Float32, x.Shape, values...))
		requireOutput(t, session, []ort.Value{{Name: "x", Tensor: x}}, back, x)
	}
}

func TestScalarsAndEmptyTensors(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Neg", b.Input("scalar", dtype.Float32), onnxtest.Results{"minus"}))
	b.Output(b.Op("Neg", b.Input("empty", dtype.Float32, 0, 3), onnxtest.Results{"nothing"}))
	session, empty := load(t, orttest.Open(t), b), tensor.New(dtype.Float32, []int64{0, 3})
	inputs := []ort.Value{{Name: "scalar", Tensor: orttest.Tensor(dtype.Float32, nil, 2)}, {Name: "empty", Tensor: empty}}
	requireOutput(t, session, inputs, "minus", orttest.Tensor(dtype.Float32, []int64{}, -2))
	requireOutput(t, session, inputs, "nothing", empty)
}

func TestOutputsThatNoNodeMakes(t *testing.T) {
	b := onnxtest.New(17)
	weight := b.Ints(4, 5)
	b.Output(b.Input("x", dtype.Float32, 2), weight, b.Op("Neg", "x"))
	session, x := load(t, orttest.Open(t), b), orttest.Tensor(dtype.Float32, []int64{2}, 1, 2)
	requireOutput(t, session, []ort.Value{{Name: "x", Tensor: x}}, "x", x)
	requireOutput(t, session, []ort.Value{{Name: "x", Tensor: x}}, weight, orttest.Tensor(dtype.Int64, []int64{2}, 4, 5))
}

func TestErrorsOfTheRuntimeAreSafeToPrint(t *testing.T) {
	runtime := orttest.Open(t)
	b := onnxtest.New(17)
	b.Output(b.Op("No\x1b[2JSuchOp", b.Input("x", dtype.Float32, 2)))
	_, err := runtime.Load(t.Context(), b.Save(t), ort.Options{})
	require.ErrorContains(t, err, `No\x1b[2JSuchOp`)

	b = onnxtest.New(17)
	b.Output(b.Op("Neg", b.Input("x", dtype.Float32, 2), onnxtest.Results{"y"}))
	inputs := []ort.Value{{Name: "x", Tensor: tensor.New(dtype.Float32, []int64{3})}}
	require.ErrorContains(t, load(t, runtime, b).Run(t.Context(), inputs, []ort.Value{{Name: "y"}}), "invalid dimensions")
}

func TestCancellingStopsAnEndlessRun(t *testing.T) {
	b := onnxtest.New(17)
	body := b.Body()
	body.Input("i", dtype.Int64)
	body.Output(body.Op("Identity", body.Input("go", dtype.Bool)), body.Op("Sin", body.Input("carried", dtype.Float32)))
	b.Output(b.Op("Loop", b.Input("trips", dtype.Int64), "", b.Float(1), onnxtest.Attr("body", body.Graph), onnxtest.Results{"y"}))
	runtime := orttest.Open(t)
	session := load(t, runtime, b)
	trips := func(n float64) []ort.Value {
		return []ort.Value{{Name: "trips", Tensor: orttest.Tensor(dtype.Int64, nil, n)}}
	}

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, session.Run(ctx, trips(1<<60), []ort.Value{{Name: "y"}}), context.DeadlineExceeded)

	outputs := []ort.Value{{Name: "y"}}
	require.NoError(t, load(t, runtime, b).Run(t.Context(), trips(1), outputs))
	assert.InDelta(t, math.Sin(1), outputs[0].Tensor.At(0), 1e-6)
}

func TestTheScaleTypeOfEightBits(t *testing.T) {
	b := onnxtest.New(24)
	b.Model.IrVersion = new(int64(12))
	b.Output(b.Op("Cast", b.Input("x", dtype.Float8E8M0, 3), onnxtest.Attr("to", dtype.Float32), onnxtest.Results{"y"}), "x")
	session, err := orttest.Open(t).Load(t.Context(), b.Save(t), ort.Options{})
	if err != nil {
		t.Skipf("this release lacks the type: %v", err)
	}
	x := orttest.Tensor(dtype.Float8E8M0, []int64{3}, 0.5, 1, 8)
	requireOutput(t, session, []ort.Value{{Name: "x", Tensor: x}}, "y", orttest.Tensor(dtype.Float32, x.Shape, 0.5, 1, 8))
	requireOutput(t, session, []ort.Value{{Name: "x", Tensor: x}}, "x", x)
}

func TestACrashIsAnErrorOfOneLine(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Div", b.Input("a", dtype.Int64, 2), b.Input("b", dtype.Int64, 2), onnxtest.Results{"y"}))
	runtime := orttest.Open(t)
	divide := func(a, by float64) ([]ort.Value, error) {
		outputs := []ort.Value{{Name: "y"}}
		return outputs, load(t, runtime, b).Run(t.Context(), []ort.Value{
			{Name: "a", Tensor: orttest.Tensor(dtype.Int64, []int64{2}, a)}, {Name: "b", Tensor: orttest.Tensor(dtype.Int64, []int64{2}, by)},
		}, outputs)
	}
	// Some releases check for zero, and some processors do not fault.
	for _, operands := range [][2]float64{{1, 0}, {math.MinInt64, -1}} {
		if _, err := divide(operands[0], operands[1]); err != nil {
			assert.Regexp(t, `^[^\n]*(?i:division by zero|overflow)[^\n]*$`, err.Error())
		}
	}
	outputs, err := divide(6, 2)
	require.NoError(t, err, "a new worker takes over")
	assert.Equal(t, []float64{3, 3}, orttest.Values(outputs[0].Tensor))
}

func TestOtherValuesAreFlattened(t *testing.T) {
	b := onnxtest.New(17)
	b.Import("ai.onnx.ml", 2)
	x := b.Input("x", dtype.Float32, 1, 2)
	b.Op("Cast", x, onnxtest.Attr("to", dtype.String), onnxtest.Results{"strings"})
	b.Op("SequenceConstruct", x, b.Op("Neg", x), onnxtest.Results{"sequence"})
	b.Op("ZipMap", x, onnxtest.Domain("ai.onnx.ml"), onnxtest.Attr("classlabels_int64s", []int64{4, 7}), onnxtest.Results{"maps"})
	empty := &onnxpb.Attribute{Name: new("type"), Type: new(int32(13)), Tp: onnxpb.StaticType(int32(dtype.Float32), []int64{1})}
	b.Op("Optional", empty, onnxtest.Results{"nothing"})
	b.Output("strings", "sequence", "maps", "nothing")
	session := load(t, orttest.Open(t), b)
	run := func(values ...float64) []ort.Value {
		outputs := []ort.Value{{Name: "strings"}, {Name: "sequence"}, {Name: "maps"}, {Name: "nothing"}}
		inputs := []ort.Value{{Name: x, Tensor: orttest.Tensor(dtype.Float32, []int64{1, 2}, values...)}}
		require.NoError(t, session.Run(t.Context(), inputs, outputs))
		return outputs
	}
	first, second := run(1, 2), run(1, 3)
	assert.NotEqual(t, first[0].Tensor.Digest, second[0].Tensor.Digest)
	assert.Equal(t, first[1].Tensor.Digest, second[1].Tensor.Digest)
	assert.Equal(t, []float64{1, 2, -1, -2}, orttest.Values(first[1].Tensor))
	assert.Equal(t, []float64{1, 3}, orttest.Values(second[2].Tensor))
	assert.NotEmpty(t, first[3].Tensor.Digest)
}

func TestAWrongLibraryVariableIsAnError(t *testing.T) {
	notALibrary := filepath.Join(t.TempDir(), "notes.txt")
	require.NoError(t, os.WriteFile(notALibrary, []byte("text"), 0o644))
	for _, path := range []string{notALibrary, notALibrary + ".absent", t.TempDir()} {
		t.Setenv("ONNXRUNTIME_LIB", path)
		_, err := ort.Open(t.Context())
		require.ErrorContains(t, err, "ONNXRUNTIME_LIB is set to")
	}
}

func TestTheLibraryIsFoundWhereTheEnvironmentSays(t *testing.T) {
	installed := orttest.Open(t).Path
	library, err := os.ReadFile(installed)
	require.NoError(t, err)
	for _, c := range []struct{ variable, folder string }{
		{"ONNXRUNTIME_LIB", ""}, {"VIRTUAL_ENV", "lib/python3.12/site-packages/onnxruntime/capi"}, {"CONDA_PREFIX", "lib"},
	} {
		t.Run(c.variable, func(t *testing.T) {
			prefix := filepath.Join(t.TempDir(), "[odd] name")
			copied := filepath.Join(prefix, c.folder, filepath.Base(installed))
			require.NoError(t, os.MkdirAll(filepath.Dir(copied), 0o755))
			require.NoError(t, os.WriteFile(copied, library, 0o755))
			t.Setenv("ONNXRUNTIME_LIB", "")
			t.Setenv("VIRTUAL_ENV", "")
			t.Setenv(c.variable, prefix)
			runtime, err := ort.Open(t.Context())
			require.NoError(t, err)
			defer runtime.Close()
			assert.Equal(t, copied, runtime.Path)
		})
	}
}

func BenchmarkRunOverhead(b *testing.B) {
	model := onnxtest.New(17)
	model.Output(model.Op("Neg", model.Input("x", dtype.Float32, 1), onnxtest.Results{"y"}))
	session := load(b, orttest.Open(b), model)
	inputs := []ort.Value{{Name: "x", Tensor: tensor.New(dtype.Float32, []int64{1})}}
	for b.Loop() {
		require.NoError(b, session.Run(b.Context(), inputs, []ort.Value{{Name: "y"}}))
	}
}
