package tile_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/analysis/tile"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// trial runs parts of one model in ONNX Runtime.
type trial struct {
	*testing.T
	runtime *ort.Runtime
	dice    *rand.Rand
	model   *model.Model
}

func (t trial) load(part *model.Part) *ort.Session {
	file, err := os.Create(filepath.Join(t.TempDir(), "part.onnx"))
	require.NoError(t, err)
	_, err = t.model.Stream(t.model.Assemble(part), file)
	require.NoError(t, err)
	require.NoError(t, file.Close())
	session, err := t.runtime.Load(t.Context(), file.Name(), ort.Options{})
	require.NoError(t, err)
	return session
}

// run returns the whole outputs of a part, given whole values for its inputs.
func (t trial) run(part *model.Part, values map[ir.ValueID]*tensor.Tensor) map[ir.ValueID]*tensor.Tensor {
	session, runs, results := t.load(part), 1, map[ir.ValueID]*tensor.Tensor{}
	defer session.Close()
	if part.Tiling != nil {
		runs = int(part.Tiling.Runs())
	}
	for run := range runs {
		var inputs, outputs []ort.Value
		for _, v := range part.Inputs {
			piece := values[v]
			if axis, sliced := part.Tiling.SlicedAlong(v); sliced {
				piece = tensor.New(piece.Type, t.model.DimsIn(v, part.Tiling))
				tensor.Slice(piece, values[v], axis, run)
			}
			inputs = append(inputs, ort.Value{Name: t.model.Value(v).Name, Tensor: piece})
		}
		for _, v := range part.Outputs {
			outputs = append(outputs, ort.Value{Name: t.model.Value(v).Name})
		}
		require.NoError(t, session.Run(t.Context(), inputs, outputs))
		for i, v := range part.Outputs {
			require.Equal(t, t.model.DimsIn(v, part.Tiling), append([]int64{}, outputs[i].Tensor.Shape...))
			if axis, sliced := part.Tiling.SlicedAlong(v); !sliced {
				results[v] = outputs[i].Tensor
			} else {
				if run == 0 {
					results[v] = tensor.New(t.model.Info(v).DType, t.model.Info(v).Dims)
				}
				tensor.Join(results[v], outputs[i].Tensor, axis, run)
			}
		}
	}
	return results
}

// compare runs the steps from a position on, whole and in each proved way, and returns how many ways there were.
func (t trial) compare(line *timeline.Timeline, from int) int {
	untiled, values := line.Part(timeline.Span{From: from, To: line.Len()}), map[ir.ValueID]*tensor.Tensor{}
	for _, v := range untiled.Inputs {
		values[v] = tensor.New(t.model.Info(v).DType, t.model.Info(v).Dims)
		for i := range values[v].Len() {
			values[v].Set(i, t.dice.NormFloat64())
		}
	}
	want, found := t.run(untiled, values), proofs(line, from, true)
	for _, proof := range found {
		runs := tile.Divisors(proof.MostRuns(from))
		span := proof.Span(from, runs[t.dice.IntN(len(runs))])
		if len(span.Fed) > 0 {
			maps.Copy(values, t.run(line.Part(timeline.Span{From: from, To: from, Exports: span.Fed}), nil))
		}
		for v, got := range t.run(line.Part(span), values) {
			require.InDeltaSlice(t, orttest.Values(want[v]), orttest.Values(got), 1e-3)
		}
	}
	return len(found)
}

func TestEachRuleAgreesWithTheRuntime(t *testing.T) {
	runtime := orttest.Open(t)
	for name, r := range regions {
		t.Run(name, func(t *testing.T) {
			line := r.open(t)
			ways := trial{t, runtime, rand.New(rand.NewPCG(1, 1)), line.Model}.compare(line, 0)
			require.GreaterOrEqual(t, ways, len(r.axes))
		})
	}
}

func TestRandomRegionsAgreeWithTheRuntime(t *testing.T) {
	runtime, ways := orttest.Open(t), 0
	for seed := range uint64(200) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			dice, b := rand.New(rand.NewPCG(seed, 3)), onnxtest.New(17)
			values := []string{input(b, "x", 4, 6, 2, 4)}
			for range 2 + dice.IntN(5) {
				values = append(values, randomStep(t, b, dice, values))
			}
			b.Output(values[len(values)-1], values[len(values)-1-dice.IntN(2)])
			line := open(t, b)
			ways += trial{t, runtime, dice, line.Model}.compare(line, dice.IntN(min(2, line.Len())))
		})
	}
	require.Greater(t, ways, 200)
}

func dimsOf(t *testing.T, b builder, name string) []int64 {
	graph, err := ir.Build(b.Model)
	require.NoError(t, err)
	shapes, err := shape.Infer(graph, shape.Options{Read: func(t *onnxpb.Tensor) ([]byte, error) { return t.GetRawData(), nil }})
	require.NoError(t, err)
	v, _ := graph.Graph.Lookup(name)
	return shapes.Values[v].Dims
}

// randomStep applies a random operator, along a random axis, to the last value. The result has rank 2 or more.
func randomStep(t *testing.T, b builder, dice *rand.Rand, values []string) string {
	x := values[len(values)-1]
	dims := dimsOf(t, b, x)
	axis := dice.IntN(len(dims))
	switch dice.IntN(10) {
	case 0:
		return b.Op("Softmax", x, attr("axis", axis))
	case 1:
		return b.Op("ReduceMean", x, attr("axes", ints(int64(axis))), attr("keepdims", max(dice.IntN(2), 3-len(dims))))
	case 2:
		var perm []int64
		for _, p := range dice.Perm(len(dims)) {
			perm = append(perm, int64(p))
		}
		return b.Op("Transpose", x, attr("perm", perm))
	case 3:
		shuffled := slices.Clone(dims)
		other := dice.IntN(len(dims))
		shuffled[axis], shuffled[other] = shuffled[other], shuffled[axis]
		return b.Op("Reshape", x, b.Ints(shuffled...))
	case 4:
		return b.Op("MatMul", x, b.Weight(dims[len(dims)-1], 4))
	case 5: // a constant that varies along one axis
		varying := slices.Repeat(ints(1), len(dims)-axis)
		varying[0] = dims[axis]
		return b.Op("Mul", x, b.Op("Cos", b.Weight(varying...)))
	case 6:
		return b.Op("Concat", x, b.Op("Sin", x), attr("axis", axis))
	case 7:
		return b.Op("Slice", x, b.Ints(dims[axis]/2), b.Ints(100), b.Ints(int64(axis)))
	case 8:
		return b.Op("CumSum", x, b.Int(int64(axis)))
	}
	for _, earlier := range values[:len(values)-1] {
		if slices.Equal(dimsOf(t, b, earlier), dims) {
			return b.Op("Add", x, earlier)
		}
	}
	return b.Op("Tanh", x)
}
