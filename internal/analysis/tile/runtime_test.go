package tile_test

import (
	"fmt"
	"maps"
	"math"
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

// box is the part of a run's tensor that is copied: from starts+from to starts+to of the whole one.
type box struct{ starts, from, to []int64 }

// boxOf locates the window of v in a run, or what is kept of it.
func (t trial) boxOf(v ir.ValueID, tiling *model.Tiling, run int64, kept bool) box {
	dims := t.model.DimsIn(v, tiling)
	b := box{make([]int64, len(dims)), make([]int64, len(dims)), dims}
	if tiling == nil {
		return b
	}
	for _, division := range tiling.Divisions {
		place := run % division.Count()
		run /= division.Count()
		if axis, _, sliced := division.Window(v); sliced {
			starts, keep := division.Places(v)
			b.starts[axis] = starts[place]
			if kept {
				b.from[axis], b.to[axis] = keep[place][0], keep[place][1]
			}
		}
	}
	return b
}

// each calls visit with the index of each element of the box, in the run's tensor and in the whole one.
func (b box) each(window, whole *tensor.Tensor, visit func(inWindow, inWhole int)) {
	var walk func(axis int, inWindow, inWhole int64)
	walk = func(axis int, inWindow, inWhole int64) {
		if axis == len(b.starts) {
			visit(int(inWindow), int(inWhole))
			return
		}
		for i := b.from[axis]; i < b.to[axis]; i++ {
			if i < 0 || i >= window.Shape[axis] || b.starts[axis] < 0 || b.starts[axis]+i >= whole.Shape[axis] {
				panic("a window leaves its tensor")
			}
			walk(axis+1, inWindow*window.Shape[axis]+i, inWhole*whole.Shape[axis]+b.starts[axis]+i)
		}
	}
	walk(0, 0, 0)
}

// run returns the whole outputs of a part, given whole values for its inputs.
func (t trial) run(part *model.Part, values map[ir.ValueID]*tensor.Tensor) map[ir.ValueID]*tensor.Tensor {
	session := t.load(part)
	defer session.Close()
	results, written := map[ir.ValueID]*tensor.Tensor{}, map[ir.ValueID]int{}
	for _, v := range part.Outputs {
		results[v] = tensor.New(t.model.Info(v).DType, t.model.Info(v).Dims)
	}
	for run := range part.Tiling.Runs() {
		var inputs, outputs []ort.Value
		for _, v := range part.Inputs {
			piece, whole := tensor.New(values[v].Type, t.model.DimsIn(v, part.Tiling)), values[v]
			t.boxOf(v, part.Tiling, run, false).each(piece, whole, func(i, j int) { piece.SetBits(i, whole.Bits(j)) })
			inputs = append(inputs, ort.Value{Name: t.model.Value(v).Name, Tensor: piece})
		}
		for _, v := range part.Outputs {
			outputs = append(outputs, ort.Value{Name: t.model.Value(v).Name})
		}
		require.NoError(t, session.Run(t.Context(), inputs, outputs))
		for i, v := range part.Outputs {
			piece, whole := outputs[i].Tensor, results[v]
			require.Equal(t, t.model.DimsIn(v, part.Tiling), append([]int64{}, piece.Shape...))
			t.boxOf(v, part.Tiling, run, true).each(piece, whole, func(i, j int) {
				whole.SetBits(j, piece.Bits(i))
				written[v]++
			})
		}
	}
	for v, whole := range results {
		require.Equal(t, whole.Len(), written[v], "what is kept covers the output once")
	}
	return results
}

// reference makes random inputs for the steps from a position on, and runs those steps once.
func (t trial) reference(line *timeline.Timeline, from int) (values, want map[ir.ValueID]*tensor.Tensor) {
	untiled := line.Part(timeline.Span{From: from, To: line.Len()})
	values = map[ir.ValueID]*tensor.Tensor{}
	for _, v := range untiled.Inputs {
		values[v] = tensor.New(t.model.Info(v).DType, t.model.Info(v).Dims)
		for i := range values[v].Len() {
			values[v].Set(i, t.dice.NormFloat64())
		}
	}
	return values, t.run(untiled, values)
}

// requireSame runs a tiled span, and compares every element of every output.
func (t trial) requireSame(line *timeline.Timeline, span timeline.Span, values, want map[ir.ValueID]*tensor.Tensor) {
	if len(span.Fed) > 0 {
		maps.Copy(values, t.run(line.Part(timeline.Span{From: span.From, To: span.From, Exports: span.Fed}), nil))
	}
	for v, got := range t.run(line.Part(span), values) {
		largest := 0.0
		for i := range got.Len() {
			largest = max(largest, math.Abs(want[v].At(i)))
		}
		for i := range got.Len() {
			if !(math.Abs(got.At(i)-want[v].At(i)) <= 5e-5*largest) {
				t.Fatalf("element %d of %s is %v, not %v", i, t.model.Describe(v), got.At(i), want[v].At(i))
			}
		}
	}
}

// compare runs the steps from a position on, whole and in each proved way, and returns how many ways there were.
func (t trial) compare(line *timeline.Timeline, from int) int {
	values, want := t.reference(line, from)
	found := proofs(line, from, true)
	for _, proof := range found {
		runs := proof.PossibleRuns(from)
		t.requireSame(line, proof.Span(from, runs[t.dice.IntN(len(runs))]), values, want)
	}
	return len(found)
}

// compareGrids is compare for windows. It returns the tilings that it tried.
func (t trial) compareGrids(line *timeline.Timeline, from int) (tried []*model.Tiling) {
	values, want := t.reference(line, from)
	for _, grid := range grids(line, from) {
		span := grid.(*tile.Grid).RandomCandidate(t.dice).Span
		t.requireSame(line, span, values, want)
		tried = append(tried, span.Tiling)
	}
	return tried
}

func TestEachRuleAgreesWithTheRuntime(t *testing.T) {
	runtime := orttest.Open(t)
	for name, r := range regions {
		t.Run(name, func(t *testing.T) {
			line := r.open(t)
			tried := trial{t, runtime, rand.New(rand.NewPCG(1, 1)), line.Model}
			require.GreaterOrEqual(t, tried.compare(line, 0), len(r.axes))
			require.GreaterOrEqual(t, len(tried.compareGrids(line, 0)), min(len(r.axes), 1))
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
			tried, from := trial{t, runtime, dice, line.Model}, dice.IntN(min(2, line.Len()))
			ways += tried.compare(line, from)
			tried.compareGrids(line, from)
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
