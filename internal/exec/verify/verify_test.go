package verify

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	pt "github.com/onnxcut/onnxcut/internal/exec/chain/chaintest"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
)

// verify uses the fake runtime, so that it runs on any machine.
func verify(t *testing.T, loaded *chain.Chain, options Options) (*Report, error) {
	t.Helper()
	return verifyIn(t, orttest.Fake(t), loaded, options)
}

func verifyIn(t *testing.T, runtime *ort.Runtime, loaded *chain.Chain, options Options) (*Report, error) {
	t.Helper()
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	t.Setenv("TMP", temporary) // its name on Windows
	report, err := Run(t.Context(), runtime, pt.Open(t, loaded.Folder.Dir()), options)
	left, _ := os.ReadDir(temporary)
	assert.Empty(t, left)
	_, marshalErr := json.Marshal(report)
	require.NoError(t, marshalErr)
	return report, err
}

func requireWrong(t *testing.T, err error, segment, cause string) {
	t.Helper()
	var fault *chain.SegmentError
	require.ErrorAs(t, err, &fault)
	assert.Equal(t, segment, fault.Segment)
	require.ErrorContains(t, err, cause)
}

func TestEveryCutAndOutputIsCompared(t *testing.T) {
	report, err := verify(t, pt.Chain(t, pt.Attention(), "y", "x"), Options{})
	require.NoError(t, err)
	assert.Empty(t, report.Warnings)
	require.Len(t, report.Tensors, 4)
	for i, name := range []string{"q", "k", "p", "y"} {
		result := report.Tensors[i]
		assert.Equal(t, name, result.Name)
		assert.Equal(t, name == "y", result.ModelOutput)
		assert.InDelta(t, 1, result.Cosine, 1e-9)
	}
	assert.Equal(t, []int64{1, 4, 4}, report.Tensors[2].Shape, "the slices are joined")
}

func TestTheFirstWrongSegmentIsNamed(t *testing.T) {
	loaded := pt.Chain(t, pt.Attention(), "y")
	pt.Edit(t, loaded.Path("s2.onnx"), func(g *onnxpb.Graph) { g.Initializer[0].RawData[0] ^= 1 })
	for _, options := range []Options{{}, {ChainOnly: true}} {
		_, err := verify(t, loaded, options)
		requireWrong(t, err, "s2", `its weights differ from the original's in "bias"`)
	}
	pt.Edit(t, loaded.Path("s1.onnx"), func(g *onnxpb.Graph) { g.Node[1].OpType = new("Sigmoid") })
	_, err := verify(t, loaded, Options{})
	requireWrong(t, err, "s1", `its nodes differ from the original's in "Softmax_`)
}

func TestWrongWiringShowsInTheValues(t *testing.T) {
	plain := pt.Unary("Neg", pt.Float("x", 4, 4), pt.Float("h", 4, 4))
	tiled := pt.Unary("Softmax", pt.Along(1, pt.Float("h", 4, 2)), pt.Along(1, pt.Float("y", 4, 2)))
	tiled.Runs = 2
	report, err := verify(t, pt.Chain(t, []pt.Part{plain, tiled}, "y"), Options{})
	requireWrong(t, err, "s1", `its output "y" differs`)
	assert.Len(t, report.Tensors, 2)
}

func TestAWeightInABranchThatIsNotTakenIsCompared(t *testing.T) {
	loaded := pt.Chain(t, []pt.Part{{
		In: []partition.Tensor{pt.Of(dtype.Bool, "c")}, Out: []partition.Tensor{pt.Float("y")},
		Nodes: func(b *onnxtest.Builder) {
			branch := func(name string) *onnxpb.Attribute {
				body := b.Body()
				body.Output(body.Op("Constant", onnxtest.Attr("value", onnxtest.FloatTensor(nil, 1)), onnxtest.Results{"v"}))
				return onnxtest.Attr(name, body.Graph)
			}
			b.Op("If", "c", branch("then_branch"), branch("else_branch"), onnxtest.Results{"y"})
		},
	}}, "y")
	pt.Edit(t, loaded.Path("s0.onnx"), func(g *onnxpb.Graph) { g.Node[0].Attribute[0].G.Node[0].Attribute[0].T.RawData[3]++ })
	_, err := verify(t, loaded, Options{Inputs: chain.Values{"c": tensor.New(dtype.Bool, nil)}})
	requireWrong(t, err, "s0", `its nodes differ from the original's in "If_`)
}

func TestNaNNeverPassesInSilence(t *testing.T) {
	loaded := pt.Chain(t, []pt.Part{pt.Unary("Log", pt.Float("x", 20), pt.Float("y", 20))}, "y")
	given := func(values ...float64) Options {
		return Options{Inputs: chain.Values{"x": orttest.Tensor(dtype.Float32, []int64{20}, values...)}}
	}
	report, err := verify(t, loaded, Options{})
	require.NoError(t, err)
	assert.Empty(t, report.Warnings, "generated inputs turn positive")

	report, err = verify(t, loaded, given(1, -1))
	require.NoError(t, err)
	require.Len(t, report.Warnings, 1)
	assert.Contains(t, report.Warnings[0].Error(), `NaN or infinity in "y"`)
	assert.Equal(t, hiddenByNaN, report.Tensors[0].Unchecked)

	_, err = verify(t, loaded, given(-1))
	requireWrong(t, err, "s0", "all NaN")
}

func TestHalfPrecisionWithACastThatChangesNothing(t *testing.T) {
	half := func(name string) partition.Tensor { return pt.Of(dtype.Float16, name, 100) }
	loaded := pt.Chain(t, []pt.Part{pt.Unary("Sin", half("x"), half("h")), {
		In: []partition.Tensor{half("h")}, Out: []partition.Tensor{half("y")}, Nodes: func(b *onnxtest.Builder) {
			same := b.Op("Cast", b.Op("Exp", "h"), onnxtest.Attr("to", dtype.Float16))
			b.Op("Add", b.Op("Sqrt", same), b.Op("Sqrt", same), onnxtest.Results{"y"})
		},
	}}, "y")
	report, err := verifyIn(t, orttest.Open(t), loaded, Options{})
	require.NoError(t, err)
	assert.InDelta(t, 0x1p-7, report.Tensors[1].Tolerance, 0)
}

func TestAnOriginalWithRepeatedNodeNames(t *testing.T) {
	loaded := pt.Chain(t, pt.Attention(), "y")
	pt.Edit(t, loaded.Path(loaded.Model), func(g *onnxpb.Graph) { g.Node[1].Name = g.Node[0].Name })
	report, err := verify(t, loaded, Options{})
	require.NoError(t, err)
	assert.True(t, report.RanOriginal)
}

func TestAnOriginalThatIsLinkedIntoAFolderOfBlobs(t *testing.T) {
	loaded, blobs, snapshot := pt.Chain(t, pt.Attention(), "y"), t.TempDir(), t.TempDir()
	m := onnxtest.Load(t, loaded.Path(loaded.Model))
	w := m.Graph.Initializer[0]
	require.NoError(t, os.WriteFile(filepath.Join(blobs, "2"), w.RawData, 0o644))
	w.RawData, w.DataLocation = nil, new(onnxpb.LocationExternal)
	w.ExternalData = []*onnxpb.Entry{{Key: new("location"), Value: new("model.data")}}
	require.NoError(t, os.Symlink(onnxtest.Save(t, m, filepath.Join(blobs, "1")), filepath.Join(snapshot, "model.onnx")))
	options := Options{Model: filepath.Join(snapshot, "model.onnx")}
	if _, err := os.Readlink(options.Model); err != nil { // Wine reports success, and makes none
		t.Skip("no symbolic links here:", err)
	}
	_, err := verify(t, loaded, options)
	require.ErrorContains(t, err, `model.data" is missing`)

	require.NoError(t, os.Symlink(filepath.Join(blobs, "2"), filepath.Join(snapshot, "model.data")))
	_, err = verify(t, loaded, options)
	require.NoError(t, err)
}

func TestWithoutTheOriginal(t *testing.T) {
	loaded := pt.Chain(t, pt.Attention(), "y")
	other := pt.Chain(t, []pt.Part{pt.Unary("Neg", pt.Float("z", 1), pt.Float("y", 1))}, "y")
	_, err := verify(t, loaded, Options{Model: other.Path(other.Model)})
	require.ErrorContains(t, err, `its inputs are "z", but plan.json lists "x"`)

	_, err = verify(t, loaded, Options{MaxMemory: 1000})
	require.ErrorContains(t, err, "VerifyOptions.ChainOnly")

	require.NoError(t, os.Remove(loaded.Path(loaded.Model)))
	_, err = verify(t, loaded, Options{})
	require.ErrorContains(t, err, "give its path with VerifyOptions.Model")

	report, err := verify(t, loaded, Options{ChainOnly: true})
	require.NoError(t, err)
	assert.False(t, report.RanOriginal || report.ComparedWeights)
	assert.Len(t, report.Tensors, 4)
}

func TestCompare(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, c := range []struct {
		t         dtype.Type
		got, want []float64
		fault     string
	}{
		{dtype.Float32, []float64{1, 1e-7}, []float64{1, 0}, ""},
		{dtype.Float32, []float64{1, 1e-5}, []float64{1, 0}, "by up to 1e-05"},
		{dtype.Float32, []float64{1.1, -3e38}, []float64{1, -3e38}, "by up to 0.1"},
		{dtype.Float32, []float64{1, nan}, []float64{1, 2}, "NaN or infinity in 1 of 2"},
		{dtype.Float32, []float64{1, 2}, []float64{1, nan}, ""},
		{dtype.Float32, []float64{1, inf}, []float64{1, -inf}, "NaN or infinity in 1 of 2"},
		{dtype.Float64, []float64{1e308, 1e308}, []float64{-1e308, 1e-300}, "by up to"},
		{dtype.Float16, []float64{1.002, 2}, []float64{1, 2}, ""},
		{dtype.Float16, []float64{1.05, 2}, []float64{1, 2}, "by up to 0.05"},
		{dtype.Int64, []float64{1e9, 1}, []float64{1e9, 0}, "in 1 of 2 elements"},
	} {
		shape := []int64{2}
		result := compare(orttest.Tensor(c.t, shape, c.got...), orttest.Tensor(c.t, shape, c.want...), tolerance(precisions[c.t], false))
		assert.Equal(t, c.fault == "", result.fault == "", "%+v", c)
		assert.Contains(t, result.fault, c.fault)
		_, err := json.Marshal(result)
		require.NoError(t, err)
	}
	result := compare(orttest.Tensor(dtype.Float32, []int64{2}, 3, 4), orttest.Tensor(dtype.Float32, []int64{2}, 4, 3), 0)
	assert.InDeltaSlice(t, []float64{1, 0.25, 0.96}, []float64{result.MaxError, result.RelativeError, result.Cosine}, 1e-12)
	assert.Contains(t, compare(pt.Wave(2), pt.Wave(3), 1).fault, "is float32[2], but the original's is float32[3]")
}

func TestGeneratedIntegersAreValid(t *testing.T) {
	ints := func(name string) partition.Tensor { return pt.Of(dtype.Int64, name, 2, 100) }
	loaded := pt.Chain(t, []pt.Part{
		pt.Unary("Identity", ints("tokens"), ints("passed")),
		{In: []partition.Tensor{ints("passed"), ints("position_ids")}, Nodes: func(b *onnxtest.Builder) {
			b.Op("Gather", pt.Weight(b, "large", 50, 4), "passed")
			b.Op("Gather", b.Op("Identity", pt.Weight(b, "small", 4, 5)), "passed", onnxtest.Attr("axis", -1))
			b.Op("Gather", "large", "position_ids")
		}},
	})
	indices, err := findUses(loaded)
	require.NoError(t, err)
	for name, largest := range map[string]float64{"tokens": 4, "position_ids": 49, "unknown": 1, "key_padding_mask": 0} {
		value, err := indices.generate(ints(name), 0, false)
		require.NoError(t, err)
		assert.Positive(t, value.Count(func(x float64) bool { return x == largest }), name)
		assert.Zero(t, value.Count(func(x float64) bool { return x < 0 || x > largest }), name)
	}
	value, err := indices.generate(ints("attention_mask"), 0, false)
	require.NoError(t, err)
	assert.Equal(t, orttest.Tensor(dtype.Int64, value.Shape, 1), value)
}
