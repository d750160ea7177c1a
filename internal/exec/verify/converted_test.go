package verify

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	pt "github.com/onnxcut/onnxcut/internal/exec/chain/chaintest"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
)

// flaws say what a chip makes of each element of some tensors.
type flaws map[string]func(x float64) float64

type flawedSession struct {
	*ort.Session
	flaws flaws
}

func (s flawedSession) Run(ctx context.Context, inputs, outputs []ort.Value) error {
	if err := s.Session.Run(ctx, inputs, outputs); err != nil {
		return err
	}
	for _, output := range outputs {
		for i := range output.Tensor.Len() {
			if flaw := s.flaws[output.Name]; flaw != nil {
				output.Tensor.Set(i, flaw(output.Tensor.At(i)))
			}
		}
	}
	return nil
}

// judgeFlawed generates one sample if none is given.
func judgeFlawed(t *testing.T, runtime *ort.Runtime, c *chain.Chain, f flaws, samples ...chain.Values) ([]*Drift, error) {
	t.Helper()
	if len(samples) == 0 {
		samples = []chain.Values{nil}
	}
	given := chain.Samples{Count: int64(len(samples)), Read: func(i int64) (chain.Values, error) {
		return completeInputs(c, samples[i], 0, false)
	}}
	var done, total int64
	judge := Converted{
		Chain: c, Runtime: runtime, Samples: given, MinCosine: DefaultMinCosine,
		Progress: func(d, t int64) { done, total = d, t },
		Load: func(ctx context.Context, i int) (*chain.Loaded, error) {
			require.False(t, c.Segments[i].Host)
			session, err := runtime.Load(ctx, c.Path(c.Segments[i].File), ort.Options{})
			return chain.NewLoaded(&c.Segments[i], flawedSession{session, f}), err
		},
	}
	drifts, err := judge.Judge(t.Context())
	if err == nil {
		assert.Equal(t, total, done)
	}
	return drifts, err
}

func threeSteps(t *testing.T) *chain.Chain {
	value := func(name string) partition.Tensor { return pt.Float(name, 1, 64) }
	return pt.Chain(t, []pt.Part{
		pt.Unary("Neg", value("x"), value("a")), pt.Unary("Neg", value("a"), value("b")), pt.Unary("Neg", value("b"), value("y")),
	}, "y")
}

func times(factor float64) func(float64) float64 {
	return func(x float64) float64 { return x * factor }
}

func TestTheSegmentWithTheLargestErrorOfItsOwnIsBlamed(t *testing.T) {
	c, runtime := threeSteps(t), orttest.Fake(t)
	drifts, err := judgeFlawed(t, runtime, c, flaws{"a": times(1.01), "b": math.Abs})
	requireWrong(t, err, c.Segments[1].Name, "the tool is at fault")
	require.Len(t, drifts, 3)
	assert.Less(t, drifts[2].Chained.Cosine, 0.5)
	assert.InDelta(t, 1, drifts[2].Own.Cosine, 0)

	_, err = judgeFlawed(t, runtime, c, flaws{"a": times(1.05), "b": times(1.05), "y": times(1.06)})
	requireWrong(t, err, c.Segments[2].Name, "add up")

	_, err = judgeFlawed(t, runtime, c, flaws{"a": times(2), "b": times(0.5)})
	require.NoError(t, err, "only outputs count")
}

func TestOnlyOneSegmentCanBeConverted(t *testing.T) {
	c, runtime := threeSteps(t), orttest.Fake(t)
	samples := chain.Samples{Count: 1, Read: func(int64) (chain.Values, error) { return chain.Values{"x": pt.Wave(1, 64)}, nil }}
	judge := Converted{
		Chain: c, Runtime: runtime, Samples: samples, MinCosine: DefaultMinCosine, Only: c.Segments[1].Name,
		Load: func(ctx context.Context, i int) (*chain.Loaded, error) {
			session, err := runtime.Load(ctx, c.Path(c.Segments[i].File), ort.Options{})
			return chain.NewLoaded(&c.Segments[i], flawedSession{session, flaws{"a": math.Abs, "b": times(1.2), "y": math.Abs}}), err
		},
	}
	_, err := judge.Judge(t.Context())
	require.ErrorIs(t, err, ErrDrift)
	assert.InDelta(t, 0.2*0.2/2, judge.Worst.Loss(), 1e-6)
}

func TestASegmentThatDoesNotLeadToTheOutputIsNotBlamed(t *testing.T) {
	value := func(name string) partition.Tensor { return pt.Float(name, 1, 64) }
	c := pt.Chain(t, []pt.Part{
		pt.Unary("Neg", value("x"), value("aside")), pt.Unary("Neg", value("x"), value("y")), pt.Unary("Neg", value("aside"), value("z")),
	}, "y", "z")
	_, err := judgeFlawed(t, orttest.Fake(t), c, flaws{"aside": times(100), "y": times(2), "z": times(0.01)})
	requireWrong(t, err, c.Segments[1].Name, `"y" is too long`)
}

func TestTheWorstSampleCounts(t *testing.T) {
	c, runtime := threeSteps(t), orttest.Fake(t)
	saturates := flaws{"b": func(x float64) float64 { return min(x, 65504) }}
	sample := func(largest float64) chain.Values {
		return chain.Values{"x": orttest.Tensor(dtype.Float32, []int64{1, 64}, largest, -largest)}
	}
	c.Target = "rknn"
	_, err := judgeFlawed(t, runtime, c, saturates, sample(1), sample(100))
	require.NoError(t, err)
	_, err = judgeFlawed(t, runtime, c, saturates, sample(1), sample(1e6), sample(100))
	requireWrong(t, err, c.Segments[1].Name, "has a cosine of 0.75")
	require.ErrorContains(t, err, "float16")
	_, err = judgeFlawed(t, runtime, c, nil, sample(math.NaN()))
	requireWrong(t, err, c.Segments[2].Name, "could not be checked")
	drifts, err := judgeFlawed(t, runtime, c, nil, chain.Values{"x": orttest.Tensor(dtype.Float32, []int64{1, 64}, 1, math.NaN())}, sample(1))
	require.NoError(t, err)
	assert.True(t, drifts[2].HasNaN)
}

func TestLostScoresPointToTheHostsTail(t *testing.T) {
	c := pt.Chain(t, []pt.Part{pt.Unary("Neg", pt.Float("x", 1, 10, 50), pt.Float("y", 1, 10, 50))}, "y")
	inEightBits := flaws{"y": func(x float64) float64 { return 2.5 * math.Round(x/2.5) }}
	_, err := judgeFlawed(t, orttest.Fake(t), c, inEightBits, chain.Values{"x": detections(false, 0.9)})
	requireWrong(t, err, c.Segments[0].Name, "Options.HostTail")
}

func TestATiledSegmentIsJudgedWhole(t *testing.T) {
	c := pt.Chain(t, pt.Attention(), "y")
	drifts, err := judgeFlawed(t, orttest.Fake(t), c, nil)
	require.NoError(t, err)
	assert.Equal(t, same, drifts[len(drifts)-1].Chained)
}

func TestNoiseOnTheHostIsTheSameInBothChains(t *testing.T) {
	b := onnxtest.New(17)
	h := b.Op("Tanh", b.Input("x", dtype.Float32, 64), onnxtest.Results{"h"})
	b.Output(b.Op("Neg", b.Op("Add", h, b.Op("RandomNormalLike", h))))
	c := pt.Split(t, b, partition.Options{HostOps: []string{"RandomNormalLike"}})
	_, err := judgeFlawed(t, orttest.Open(t), c, flaws{"h": times(1.001)}, nil, nil)
	require.NoError(t, err)
}

func TestASegmentThatMeetsWrongIndicesIsNotBlamed(t *testing.T) {
	b := onnxtest.New(17)
	h := b.Op("Tanh", b.Input("x", dtype.Float32, 64), onnxtest.Results{"h"})
	b.Output(b.Op("Gather", pt.Weight(b, "table", 4), b.Op("Cast", h, onnxtest.Attr("to", dtype.Int64))))
	c := pt.Split(t, b, partition.Options{CutAt: []string{"h"}})
	_, err := judgeFlawed(t, orttest.Open(t), c, flaws{"h": times(100)})
	requireWrong(t, err, c.Segments[0].Name, `"h" is too long`)
}
