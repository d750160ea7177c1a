package passes_test

import (
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

type motif func(*graph) value

func anyRotary(g *graph) value {
	return g.rotary(choose(g, slices.Sorted(maps.Keys(rotarySpellings))...))
}

func anyConvolution(g *graph) value { return g.convolution(choose(g, 1, 3, 3)) }

// patchEmbedding is the only 3-D Conv that Conv2DAlongHeight takes.
func patchEmbedding(g *graph) value {
	batch, depth := g.between(1, 2), g.between(1, 2)
	clip := g.transpose(g.input(batch, g.between(4, 5), 3, 4, 6), 0, 2, 1, 3, 4)
	patches := g.Op("Conv", clip.name, g.layerWeight(5, 3, depth, 2, 3).name, attr("strides", []int64{depth, 2, 3}))
	return g.reshape(value{name: patches}, batch, 5, -1)
}

// bystanders stand beside a trial's own motif, so that each pass also meets what is not meant for it.
var bystanders = []motif{
	anyRotary, anyConvolution, (*graph).highRankWalk, (*graph).wideLayer, (*graph).maskedSoftmax,
	(*graph).calls, (*graph).decidedIf, (*graph).idleNodes, (*graph).constants, (*graph).detours,
}

// trial runs a pass on so many graphs, and expects it to change at least a third of them.
type trial struct {
	pass   onnxio.Pass
	motif  motif
	graphs uint64
}

var trials = []trial{
	{passes.SetInputs(map[string]string{flagInput: "true"}), (*graph).flaggedIf, 10},
	{passes.InlineFunctions(), (*graph).calls, 20},
	{passes.InlineIf(), (*graph).decidedIf, 20},
	{passes.RemoveIdentity(), (*graph).idleNodes, 30},
	{passes.FoldConstants(), (*graph).constants, 100},
	{passes.Simplify(), (*graph).detours, 100},
	{passes.Rotary(), anyRotary, 100},
	{passes.Conv2D(), anyConvolution, 100},
	{passes.Conv2DAlongHeight(), patchEmbedding, 20},
	{passes.Rank4(), (*graph).highRankWalk, 300},
	{passes.Rank4Unusual(), (*graph).highRankWalk, 20},
	{passes.ConstantLast(), anyRotary, 15},
	{passes.DivideWeights(400), (*graph).wideLayer, 100},
	{passes.DivideColumns(16), (*graph).wideLayer, 30},
	{passes.MaskFloor(-100), (*graph).maskedSoftmax, 30},
	{passes.LowerOpset(11), (*graph).highRankWalk, 100},
	{passes.LowerIR(7), (*graph).constants, 10},
}

func TestEveryPassHasATrial(t *testing.T) {
	for _, pass := range passes.All() {
		assert.True(t, slices.ContainsFunc(trials, func(tr trial) bool { return tr.pass.Name == pass.Name }), pass.Name)
	}
}

var opsets = []int64{9, 11, 13, 17, 18, 21}

func randomModel(t *testing.T, seed uint64, own motif) *onnxio.Model {
	g := newGraph(seed, opsets[seed%uint64(len(opsets))])
	g.Output(own(g).name, choose(g, bystanders...)(g).name)
	return openModel(t, g.Save(t))
}

func openModel(t *testing.T, path string) *onnxio.Model {
	t.Helper()
	m, err := onnxio.Open(path, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func TestEachPassKeepsTheValuesOfRandomGraphs(t *testing.T) {
	runtime := orttest.Open(t)
	for _, tr := range trials {
		t.Run(tr.pass.Name, func(t *testing.T) {
			var changed uint64
			for seed := range tr.graphs {
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					before := randomModel(t, seed, tr.motif)
					after, err := before.Apply(tr.pass)
					require.NoError(t, err)
					if after.Passes()[0].Changed != "" {
						changed++
						requireSameValues(t, runtime, before, after)
					}
				})
			}
			assert.GreaterOrEqual(t, changed, tr.graphs/3, "the pass changed too few graphs to be tested by them")
		})
	}
}

func TestTheGeneralPassesLeaveOnlyReshapesAboveRankFour(t *testing.T) {
	runtime := orttest.Open(t)
	for seed := range uint64(100) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := newGraph(seed, opsets[seed%uint64(len(opsets))])
			g.Output(g.highRankWalk().name, choose(g, anyRotary, patchEmbedding, (*graph).detours, (*graph).calls)(g).name)
			before := openModel(t, g.Save(t))
			after, err := before.Apply(passes.General()...)
			require.NoError(t, err)
			requireLowRank(t, after)
			requireSameValues(t, runtime, before, after)
		})
	}
}

// requireSameValues runs both models, and compares every result that has the same name in both.
func requireSameValues(t *testing.T, runtime *ort.Runtime, before, after *onnxio.Model) {
	t.Helper()
	var names []string
	for _, v := range model.Of(after).Graph.Values {
		id, kept := model.Of(before).Graph.Lookup(v.Name)
		if kept && model.Of(before).Value(id).Origin == ir.Computed {
			names = append(names, v.Name)
		}
	}
	written := filepath.Join(t.TempDir(), "after.onnx")
	require.NoError(t, after.Whole().WriteFile(t.Context(), written, nil))
	defaults := inputsWithDefaults(after)
	got := evaluate(t, runtime, written, slices.Concat(after.Inputs(), defaults), names)
	for name, want := range evaluate(t, runtime, before.Path(), slices.Concat(before.Inputs(), defaults), names) {
		if got[name] != nil {
			requireClose(t, name, want, got[name])
		}
	}
	for _, output := range before.Outputs() {
		require.Contains(t, got, output.Name)
	}
}

// inputsWithDefaults are fed too, since a model that still lists one must follow another value for it.
func inputsWithDefaults(m *onnxio.Model) (inputs []onnxio.Tensor) {
	for _, v := range model.Of(m).Graph.Values {
		if described, ok := m.Tensor(v.Name); ok && v.Listed {
			inputs = append(inputs, described)
		}
	}
	return inputs
}

// evaluate runs a file on seeded inputs, and returns those of the named tensors that it has.
func evaluate(t *testing.T, runtime *ort.Runtime, path string, inputs []onnxio.Tensor, names []string) map[string]*tensor.Tensor {
	t.Helper()
	file := onnxtest.Load(t, path)
	present := openModel(t, path)
	file.Graph.Output = nil
	var outputs []ort.Value
	for _, name := range names {
		if described, ok := present.Tensor(name); ok {
			declared := onnxpb.StaticType(int32(dtype.Parse(described.DType)), described.Shape)
			file.Graph.Output = append(file.Graph.Output, &onnxpb.ValueInfo{Name: &name, Type: declared})
			outputs = append(outputs, ort.Value{Name: name})
		}
	}
	session, err := runtime.Load(t.Context(), onnxtest.Save(t, file, path+".all"), ort.Options{})
	require.NoError(t, err)
	defer session.Close()

	var feed []ort.Value
	for _, input := range inputs {
		feed = append(feed, ort.Value{Name: input.Name, Tensor: seededInput(input)})
	}
	require.NoError(t, session.Run(t.Context(), feed, outputs))
	results := map[string]*tensor.Tensor{}
	for _, output := range outputs {
		results[output.Name] = output.Tensor
	}
	return results
}

// seededInput has floats from -1 to 1, and else zeros and ones.
func seededInput(input onnxio.Tensor) *tensor.Tensor {
	dice := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(input.Name))), 5))
	filled := tensor.New(dtype.Parse(input.DType), input.Shape)
	for i := range filled.Len() {
		switch {
		case input.Name == flagInput:
			filled.Set(i, 1)
		case filled.Type.IsFloat():
			filled.Set(i, 2*dice.Float64()-1)
		default:
			filled.Set(i, float64(dice.IntN(2)))
		}
	}
	return filled
}

func requireClose(t *testing.T, name string, want, got *tensor.Tensor) {
	t.Helper()
	require.Equal(t, want.String(), got.String(), name)
	for i := range want.Len() {
		a, b := want.At(i), got.At(i)
		if a != b && !(math.Abs(a-b) <= 1e-4*max(1, math.Abs(a))) {
			require.Failf(t, "a value changed", "element %d of %s was %g and is %g", i, name, a, b)
		}
	}
}
