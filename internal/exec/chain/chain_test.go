package chain_test

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	pt "github.com/onnxcut/onnxcut/internal/exec/chain/chaintest"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
)

func run(t *testing.T, loaded *chain.Chain, values chain.Values, last int) chain.Values {
	t.Helper()
	var done, total int64
	options := chain.RunOptions{Progress: func(d, all int64) { done, total = d, all }}
	require.NoError(t, loaded.Run(t.Context(), orttest.Open(t), values, last, options))
	assert.Positive(t, done)
	assert.Equal(t, total, done)
	return values
}

func TestATiledChainComputesTheOriginal(t *testing.T) {
	loaded, x := pt.Chain(t, pt.Attention(), "y"), pt.Wave(1, 4, 16)
	original, err := orttest.Open(t).Load(t.Context(), loaded.Path(loaded.Model), ort.Options{})
	require.NoError(t, err)
	defer original.Close()
	want := []ort.Value{{Name: "y"}}
	require.NoError(t, original.Run(t.Context(), []ort.Value{{Name: "x", Tensor: x}}, want))

	got := run(t, loaded, chain.Values{"x": x}, 2)
	require.Len(t, got, 1, "all else is dropped")
	assert.InDeltaSlice(t, orttest.Values(want[0].Tensor), orttest.Values(got["y"]), 1e-5)
}

func TestSlicesOfEveryAxisGoBackToTheirPlaces(t *testing.T) {
	shape := []int64{4, 2, 16}
	for axis := range shape {
		slice := slices.Clone(shape)
		slice[axis] /= 2
		part := pt.Unary("Identity", pt.Along(axis, pt.Float("x", slice...)), pt.Along(axis, pt.Float("y", slice...)))
		part.Runs = 2
		assert.Equal(t, pt.Wave(shape...), run(t, pt.Chain(t, []pt.Part{part}, "y"), chain.Values{"x": pt.Wave(shape...)}, 0)["y"])
	}
}

func TestStoppingEarlyKeepsWhatLaterSegmentsRead(t *testing.T) {
	loaded := pt.Chain(t, pt.Attention(), "y")
	for last, want := range [][]string{{"x", "q", "k"}, {"x", "p"}, {"y"}} {
		assert.Equal(t, want, loaded.Results(last))
		assert.ElementsMatch(t, want, slices.Collect(maps.Keys(run(t, loaded, chain.Values{"x": pt.Wave(1, 4, 16)}, last))))
	}
}

func TestOutputsThatAreInputsWeightsOrSizedByData(t *testing.T) {
	found := pt.Of(dtype.Int64, "found", 1, 3)
	found.Bounded = true
	loaded := pt.Chain(t, []pt.Part{
		{Out: []partition.Tensor{pt.Float("w", 2), pt.Float("minus", 2)}, Nodes: func(b *onnxtest.Builder) {
			b.Op("Neg", pt.Weight(b, "w", 2), onnxtest.Results{"minus"})
		}},
		pt.Unary("NonZero", pt.Float("x", 3), found),
	}, "x", "w", "found")
	x := orttest.Tensor(dtype.Float32, []int64{3}, 7, 0, 7)
	want := chain.Values{"x": x, "w": pt.Wave(2), "found": orttest.Tensor(dtype.Int64, []int64{1, 2}, 0, 2)}
	assert.Equal(t, want, run(t, loaded, chain.Values{"x": x}, 1))
}

func TestEachRunOfAGridKeepsOnlyItsOwnRange(t *testing.T) {
	windowed := func(name string, keep bool) partition.Tensor {
		tiled := pt.Float(name, 2, 4, 3)
		tiled.WholeShape = []int64{2, 7, 5}
		tiled.Windows = []partition.Window{{Axis: 1, Along: 1, Starts: []int64{0, 2, 3}}, {Axis: 2, Along: 0, Starts: []int64{0, 2}}}
		if keep {
			tiled.Windows[0].Keep = [][2]int64{{0, 3}, {1, 3}, {2, 4}}
			tiled.Windows[1].Keep = [][2]int64{{0, 2}, {0, 3}}
		}
		return tiled
	}
	// The sum adds to each element its column in the window, which shows the run that it came from.
	part := pt.Part{Runs: 6, Grid: []int{2, 3}, In: []partition.Tensor{windowed("x", false), pt.Float("column", 3)},
		Out: []partition.Tensor{windowed("y", true)}, Nodes: func(b *onnxtest.Builder) { b.Op("Add", "x", "column", onnxtest.Results{"y"}) }}
	x, want := tensor.New(dtype.Float32, []int64{2, 7, 5}), tensor.New(dtype.Float32, []int64{2, 7, 5})
	for i := range x.Len() {
		x.Set(i, float64(10*i))
		want.Set(i, float64(10*i+[]int{0, 1, 0, 1, 2}[i%5]))
	}
	values := chain.Values{"x": x, "column": orttest.Tensor(dtype.Float32, []int64{3}, 0, 1, 2)}
	require.NoError(t, pt.Chain(t, []pt.Part{part}, "y").Run(t.Context(), orttest.Fake(t), values, 0, chain.RunOptions{}))
	assert.Equal(t, want, values["y"])
}

func TestSegmentsOfTwoSplitsAreNeverRunAsOneChain(t *testing.T) {
	loaded, other := pt.Chain(t, pt.Attention(), "y"), pt.Chain(t, pt.Attention(), "y")
	require.NoError(t, os.Rename(other.Path("s2.onnx"), loaded.Path("s2.onnx")))
	err := loaded.Run(t.Context(), orttest.Fake(t), chain.Values{"x": pt.Wave(1, 4, 16)}, 2, chain.RunOptions{})
	require.ErrorContains(t, err, "was changed while it was being read")
}

func TestOpenHoldsTheFilesAgainstThePlan(t *testing.T) {
	for want, damage := range map[string]func(c *chain.Chain, s *partition.Segment){
		`its file "s2.onnx" is missing`: func(c *chain.Chain, s *partition.Segment) { require.NoError(t, os.Remove(c.Path(s.File))) },
		"s2.onnx: ":                     func(c *chain.Chain, s *partition.Segment) { require.NoError(t, os.Truncate(c.Path(s.File), 99)) },
		"has 2 inputs, but":             func(_ *chain.Chain, s *partition.Segment) { s.Inputs = s.Inputs[:1] },
		`input 0 of its file is "p"`:    func(_ *chain.Chain, s *partition.Segment) { slices.Reverse(s.Inputs) },
		"but float64[1,4,16] in":        func(_ *chain.Chain, s *partition.Segment) { s.Outputs[0].DType = "float64" },
		"but float32[1,4] in":           func(_ *chain.Chain, s *partition.Segment) { s.Outputs[0].Shape = []int64{1, 4} },
	} {
		loaded := pt.Chain(t, pt.Attention(), "y")
		damage(loaded, &loaded.Segments[2])
		_, err := chain.Open(loaded.Folder)
		require.ErrorContains(t, err, `segment "s2": `)
		require.ErrorContains(t, err, want)
	}
}

func TestFind(t *testing.T) {
	loaded := pt.Chain(t, pt.Attention(), "y")
	for _, word := range []string{"s1", "s1.onnx", "1"} {
		i, err := loaded.Find(word)
		require.NoError(t, err)
		assert.Equal(t, 1, i)
	}
	_, err := loaded.Find("3")
	require.ErrorContains(t, err, `give one of "s0", "s1", "s2", or a number from 0 to 2`)
}

func readInputs(inputs []partition.Tensor, flags ...string) (chain.Values, error) {
	loaded := &chain.Chain{Plan: &partition.Plan{Inputs: inputs}, Folder: &partition.Folder{}}
	opened, err := loaded.OpenInputs(nil, flags)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	if err := opened.Require(func(string) bool { return true }); err != nil {
		return nil, err
	}
	return opened.Read()
}

func TestInputsAreFoundByNameKeyOrAlone(t *testing.T) {
	inputs, want := []partition.Tensor{pt.Float("a", 2), pt.Float("a=b", 3)}, chain.Values{"a": pt.Wave(2), "a=b": pt.Wave(3)}
	var content bytes.Buffer
	require.NoError(t, want.Save(&content, []string{"a", "a=b"}))
	both := filepath.Join(t.TempDir(), "x=y.npz")
	require.NoError(t, os.WriteFile(both, content.Bytes(), 0o644))
	wide := pt.Npy(t, orttest.Tensor(dtype.Float64, []int64{2}, orttest.Values(want["a"])...))
	for _, flags := range [][]string{{both}, {"a=" + wide, "a=b=" + both}} {
		got, err := readInputs(inputs, flags...)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	got, err := readInputs(inputs[:1], wide)
	require.NoError(t, err)
	assert.Equal(t, want["a"], got["a"])
}

func TestBadInputsSayWhatIsWrong(t *testing.T) {
	inputs := []partition.Tensor{pt.Float("image", 1, 3, 8, 8), pt.Of(dtype.Int32, "ids", 1)}
	image := func(array *tensor.Tensor) string { return "image=" + pt.Npy(t, array) }
	good, ids := image(pt.Wave(1, 3, 8, 8)), "ids="+pt.Npy(t, tensor.New(dtype.Int64, []int64{1}))
	for want, flags := range map[string][]string{
		`shape [1,8,8,3], but input "image" needs [1,3,8,8]; it looks like channels-last`: {ids, image(pt.Wave(1, 8, 8, 3))},

		"(x, -1, 0) and add a first axis":            {ids, image(pt.Wave(8, 8, 3))},
		"add a first axis with":                      {ids, image(pt.Wave(3, 8, 8))},
		"save the data in that shape":                {ids, image(pt.Wave(1, 3, 9, 9))},
		`holds uint8, but input "image"`:             {ids, image(tensor.New(dtype.Uint8, inputs[0].Shape))},
		`holds float32, but input "ids"`:             {good, "ids=" + pt.Npy(t, pt.Wave(1))},
		"does not fit in int32":                      {good, "ids=" + pt.Npy(t, orttest.Tensor(dtype.Int64, []int64{1}, 1<<40))},
		"add Inputs.Files ids=FILE.npy, of int32[1]": {good},
		"given twice":                                {good, good},
		`no input "img"; its inputs are "image"`:     {"img=x.npy"},
		"names no input":                             {pt.Npy(t, pt.Wave(1))},
		"absent.npy: file does not exist":            {"ids=absent.npy"},
	} {
		_, err := readInputs(inputs, flags...)
		require.ErrorContains(t, err, want)
	}
}
