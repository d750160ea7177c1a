package calib

import (
	"context"
	"math"
	"os"
	"path/filepath"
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

func newJob(t *testing.T, loaded *chain.Chain, flags ...string) (*Job, error) {
	t.Helper()
	inputs, err := loaded.OpenInputs(nil, flags)
	require.NoError(t, err)
	t.Cleanup(inputs.Close)
	return New(loaded, inputs, Options{})
}

// attempt runs a job, and interrupts it at the given report of progress unless that is 0. It counts the reports.
func attempt(t *testing.T, loaded *chain.Chain, options Options, samples string, stopAt int) (start Start, reports int) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var left int64
	options.Progress = func(done, total int64) {
		if done == 0 {
			return
		}
		left = total - done
		reports++
		if reports == stopAt {
			cancel()
		}
	}
	inputs, err := loaded.OpenInputs(nil, []string{samples})
	require.NoError(t, err)
	defer inputs.Close() // Windows replaces no open file
	job, err := New(loaded, inputs, options)
	require.NoError(t, err)
	start, err = job.Begin(ctx)
	require.NoError(t, err)
	plan, err := job.Run(ctx, orttest.Fake(t))
	job.Close()
	if stopAt > 0 {
		require.ErrorIs(t, err, context.Canceled)
		written, _ := filepath.Glob(loaded.Path(Folder + "/*.np?"))
		require.Empty(t, written, "no set appears before all are done")
	} else {
		require.NoError(t, err)
		assert.Zero(t, left)
		loaded.Plan = plan
		require.NoDirExists(t, job.work.dir)
	}
	return start, reports
}

func sets(t *testing.T, loaded *chain.Chain) map[string]chain.Values {
	all := map[string]chain.Values{}
	for _, s := range loaded.Segments {
		if s.Calibration != "" {
			all[s.Calibration] = pt.Arrays(t, loaded.Path(s.Calibration))
		}
	}
	return all
}

func TestEachSliceIsASample(t *testing.T) {
	loaded, samples := pt.Chain(t, pt.Attention(), "y"), pt.Wave(3, 4, 16)
	attempt(t, loaded, Options{}, pt.Npy(t, samples), 0)

	q, k, p := tensor.New(dtype.Float32, []int64{3, 4, 16}), tensor.New(dtype.Float32, []int64{6, 16, 4}), pt.Wave(3, 4, 4)
	put := func(stack, sample *tensor.Tensor, i int) { copy(stack.Data[i*len(sample.Data):], sample.Data) }
	for i := range 3 {
		x := tensor.New(dtype.Float32, []int64{1, 4, 16})
		copy(x.Data, samples.Data[i*len(x.Data):])
		first, second := chain.Values{"x": x}, chain.Values{"x": x}
		require.NoError(t, loaded.Run(t.Context(), orttest.Fake(t), first, 0, chain.RunOptions{}))
		require.NoError(t, loaded.Run(t.Context(), orttest.Fake(t), second, 1, chain.RunOptions{}))
		put(q, first["q"], i)
		put(k, first["k"], 2*i)
		put(k, first["k"], 2*i+1)
		put(p, second["p"], i)
	}
	q.Shape = []int64{6, 2, 16}
	assert.Equal(t, map[string]chain.Values{
		"calibration/s0.npy": {"": samples}, "calibration/s1.npz": {"q": q, "k": k}, "calibration/s2.npz": {"p": p, "x": samples},
	}, sets(t, loaded))
}

func TestLayouts(t *testing.T) {
	for _, c := range []struct{ input, samples, plain, channelsLast []int64 }{
		{[]int64{1, 3, 4, 5}, []int64{6, 3, 4, 5}, []int64{6, 3, 4, 5}, []int64{6, 4, 5, 3}},
		{[]int64{1, 3, 4, 5}, []int64{6, 1, 3, 4, 5}, []int64{6, 3, 4, 5}, []int64{6, 4, 5, 3}},
		{[]int64{2, 3, 4, 5}, []int64{6, 3, 4, 5}, []int64{3, 2, 3, 4, 5}, []int64{6, 4, 5, 3}},
		{[]int64{1, 7, 8}, []int64{6, 7, 8}, []int64{6, 7, 8}, []int64{6, 1, 7, 8}},
		{[]int64{1, 8}, []int64{6, 8}, []int64{6, 8}, []int64{6, 8}},
		{[]int64{1, 2, 3, 4, 5}, []int64{6, 2, 3, 4, 5}, []int64{6, 2, 3, 4, 5}, []int64{6, 4, 5, 6}},
		{nil, []int64{6}, []int64{6}, []int64{6}},
	} {
		loaded := pt.Chain(t, []pt.Part{pt.Unary("Neg", pt.Of(dtype.Int32, "x", c.input...), pt.Of(dtype.Int32, "y", c.input...))}, "y")
		values := []float64{1, 2, 3, 4, 5, 6, 7}
		samples := pt.Npy(t, orttest.Tensor(dtype.Int64, c.samples, values...))
		attempt(t, loaded, Options{}, samples, 0)
		assert.Equal(t, orttest.Tensor(dtype.Int32, c.plain, values...), sets(t, loaded)["calibration/s0.npy"][""])

		attempt(t, loaded, Options{ChannelsLast: true}, samples, 0)
		want := orttest.Tensor(dtype.Float32, c.channelsLast, values...)
		if len(c.input) == 4 {
			tensor.Transpose(want, orttest.Tensor(dtype.Float32, []int64{6, 3, 4, 5}, values...), []int{0, 2, 3, 1})
		}
		if len(c.input) == 5 {
			tensor.Transpose(want, orttest.Tensor(dtype.Float32, c.samples, values...), []int{0, 3, 4, 2, 1})
		}
		assert.Equal(t, want, sets(t, loaded)["calibration/s0.npy"][""])
	}
}

func TestHostSegmentsGetNoSetAndRunOnlyIfNeeded(t *testing.T) {
	parts := pt.Attention()
	parts[0].Host, parts[2].Host = true, true
	parts[1].Nodes = func(b *onnxtest.Builder) { b.Op("WouldFail", "q", "k", onnxtest.Results{"p"}) }
	loaded := pt.Chain(t, parts, "y")
	attempt(t, loaded, Options{ChannelsLast: true}, pt.Npy(t, pt.Wave(3, 4, 16)), 0)
	all := sets(t, loaded)
	require.Len(t, all, 1)
	assert.Equal(t, []int64{6, 1, 2, 16}, all["calibration/s1.npz"]["s1/input_layer1"].Shape)
	assert.Equal(t, []int64{6, 1, 16, 4}, all["calibration/s1.npz"]["s1/input_layer2"].Shape)
}

func TestResumingAtAnyPointGivesTheSameSets(t *testing.T) {
	samples, whole := pt.Npy(t, pt.Wave(3, 4, 16)), pt.Chain(t, pt.Attention(), "y")
	_, total := attempt(t, whole, Options{}, samples, 0)
	for stopAt := 4; stopAt < total; stopAt++ { // the first three write the first set
		loaded := pt.Chain(t, pt.Attention(), "y")
		attempt(t, loaded, Options{}, samples, stopAt)
		start, rest := attempt(t, loaded, Options{}, samples, 0)
		assert.True(t, start.Resumed)
		assert.LessOrEqual(t, stopAt+rest, total+2, "at most the set or the sample in hand is done again")
		assert.Equal(t, sets(t, whole), sets(t, loaded))
	}
}

func TestItNeverResumesOntoSomethingElse(t *testing.T) {
	for name, change := range map[string]func(loaded *chain.Chain, samples string, options *Options){
		"samples": func(_ *chain.Chain, samples string, _ *Options) {
			other := pt.Wave(3, 4, 16)
			other.Set(70, 0)
			require.NoError(t, os.Rename(pt.Npy(t, other), samples))
		},
		"weights": func(loaded *chain.Chain, _ string, _ *Options) {
			pt.Edit(t, loaded.Path("s0.onnx"), func(g *onnxpb.Graph) { g.Initializer[0].RawData[3]++ })
		},
		"layout": func(_ *chain.Chain, _ string, options *Options) { options.ChannelsLast = true },
		"working file": func(loaded *chain.Chain, _ string, _ *Options) {
			require.NoError(t, os.Truncate(loaded.Path(Folder+"/"+workName+"/0.raw"), 10))
		},
	} {
		loaded, samples, options := pt.Chain(t, pt.Attention(), "y"), pt.Npy(t, pt.Wave(3, 4, 16)), Options{}
		attempt(t, loaded, options, samples, 10)
		change(loaded, samples, &options)
		loaded = pt.Open(t, loaded.Folder.Dir())
		start, _ := attempt(t, loaded, options, samples, 0)
		assert.False(t, start.Resumed, name)
		got := sets(t, loaded)
		attempt(t, loaded, options, samples, 0)
		assert.Equal(t, sets(t, loaded), got, name)
	}
}

func TestDiskNeedIsThePeakOfSetsAndWorkingFiles(t *testing.T) {
	x, h, y := pt.Float("x", 1, 10), pt.Float("h", 1, 10), pt.Float("y", 1, 10)
	loaded := pt.Chain(t, []pt.Part{pt.Unary("Neg", x, h), pt.Unary("Neg", h, y), pt.Unary("Neg", y, pt.Float("z", 1, 10))}, "z")
	start, _ := attempt(t, loaded, Options{}, pt.Npy(t, pt.Wave(5, 10)), 0)
	assert.EqualValues(t, (3+1)*5*10*4, start.DiskBytes)

	huge := pt.Float("h", 1<<20, 1<<20)
	loaded = pt.Chain(t, []pt.Part{pt.Unary("Neg", x, huge), pt.Unary("Neg", huge, y)}, "y")
	job, err := newJob(t, loaded, pt.Npy(t, pt.Wave(16, 10)))
	require.NoError(t, err)
	_, err = job.Begin(t.Context())
	require.ErrorContains(t, err, "the sets need 128 TiB of disk")
	assert.NoDirExists(t, loaded.Path(Folder))
}

func TestValuesThatNoQuantiserCanHoldAreNamed(t *testing.T) {
	spiked := func(spike float64) []float64 { return append(orttest.Values(pt.Wave(63)), spike) }
	for _, c := range []struct {
		values []float64
		want   string
	}{
		{spiked(20), ""},
		{[]float64{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 3}, ""},
		{[]float64{0, -1e4}, ""},
		{spiked(5000), `"x", in the set of s0, ranges from -0.99999 to 5000, which 8 bits cannot hold: 98% of`},
		{[]float64{0, -math.MaxFloat32}, `"x", in the set of s0, has a mask's -3.4e+38`},
		{[]float64{1, -65504}, "has a mask's -6.6e+04"},
		{[]float64{0, math.Inf(-1)}, "has minus infinity, as a mask does"},
		{[]float64{0, math.Inf(1)}, `has NaN or infinity in "x"`},
	} {
		values := newValueRange()
		values.add(orttest.Tensor(dtype.Float32, []int64{128}, c.values...), 0)
		warning := values.warning("s0", "x")
		assert.Contains(t, warning, c.want)
		assert.Equal(t, c.want == "", warning == "", warning)
	}
}

func TestBadSamplesAreRefusedBeforeAnythingIsWritten(t *testing.T) {
	loaded := pt.Chain(t, []pt.Part{{
		In: []partition.Tensor{pt.Float("a", 1, 3, 4, 4), pt.Float("b", 1)}, Out: []partition.Tensor{pt.Float("y", 1, 3, 4, 4)},
		Nodes: func(b *onnxtest.Builder) { b.Op("Add", "a", "b", onnxtest.Results{"y"}) },
	}}, "y")
	a, b := "a="+pt.Npy(t, pt.Wave(2, 3, 4, 4)), "b="+pt.Npy(t, pt.Wave(2))
	for want, flags := range map[string][]string{
		"needs N samples, as [N,3,4,4]; it looks like channels-last": {b, "a=" + pt.Npy(t, pt.Wave(2, 4, 4, 3))},

		"has shape [0,3,4,4]":      {b, "a=" + pt.Npy(t, pt.Wave(0, 3, 4, 4))},
		"has 3 samples, but":       {a, "b=" + pt.Npy(t, pt.Wave(3))},
		`no data is given for "b"`: {a},
		"NaN in sample 1":          {a, "b=" + pt.Npy(t, orttest.Tensor(dtype.Float32, []int64{2}, 0, math.NaN()))},
	} {
		job, err := newJob(t, loaded, flags...)
		if err == nil {
			_, err = job.Begin(t.Context())
		}
		require.ErrorContains(t, err, want)
		assert.NoDirExists(t, loaded.Path(Folder))
	}
}

func TestASetDoesNotReplaceItsSamples(t *testing.T) {
	loaded := pt.Chain(t, pt.Attention(), "y")
	attempt(t, loaded, Options{}, pt.Npy(t, pt.Wave(3, 4, 16)), 0)
	_, err := newJob(t, loaded, loaded.Path("calibration/s0.npy"))
	require.ErrorContains(t, err, "move the samples elsewhere")

	amongWorkingFiles := loaded.Path("calibration/.work/mine/samples.npy")
	require.NoError(t, os.MkdirAll(filepath.Dir(amongWorkingFiles), 0o755))
	require.NoError(t, os.Rename(pt.Npy(t, pt.Wave(3, 4, 16)), amongWorkingFiles))
	_, err = newJob(t, loaded, amongWorkingFiles)
	require.ErrorContains(t, err, "move the samples elsewhere")
}
