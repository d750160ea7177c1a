package onnxio_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
)

// layer is y = LeakyRelu(Gemm(x, w)), with w stored transposed.
func layer(t *testing.T) *onnxio.Model {
	t.Helper()
	b := onnxtest.New(17)
	w := onnxtest.FloatTensor([]int64{2, 3}, 1, 2, 3, 4, 5, 6)
	w.Name = new("w")
	b.Op("Gemm", b.Input("x", dtype.Float32, 1, 3), b.Initializer(w), onnxtest.Attr("transB", 1),
		onnxtest.Name("fc"), onnxtest.Results{"h"})
	b.Output(b.Op("LeakyRelu", "h", onnxtest.Attr("alpha", 0.5), onnxtest.Name("act"), onnxtest.Results{"y"}))
	m, err := onnxio.Open(b.Save(t), nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func editing(edit func(e *onnxio.Editor, nodes []onnxio.Node)) onnxio.Pass {
	return onnxio.Pass{Name: "own", Run: func(e *onnxio.Editor) error {
		edit(e, e.Model().Nodes())
		return nil
	}}
}

func operators(m *onnxio.Model) (ops []string) {
	for _, n := range m.Nodes() {
		ops = append(ops, n.Op)
	}
	return ops
}

func TestAPassReplacesANodeAndItsWeight(t *testing.T) {
	m := layer(t)
	rewritten, err := m.Apply(editing(func(e *onnxio.Editor, nodes []onnxio.Node) {
		assert.Equal(t, onnxio.Attributes{"transB": int64(1)}, e.Model().Attributes(nodes[0]))
		assert.Equal(t, onnxio.Attributes{"alpha": float32(0.5)}, e.Model().Attributes(nodes[1]))
		w, _ := e.Weight("w")
		e.Replace(nodes[0], "MatMul", []string{"x", e.AddWeight("w", w.Transpose(1, 0))}, nil)
	}))
	require.NoError(t, err)
	assert.Equal(t, []string{"Gemm", "LeakyRelu"}, operators(m))
	assert.Equal(t, onnxio.Node{Name: "fc", Op: "MatMul", Inputs: []string{"x", "w_1"}, Outputs: []string{"h"}}, rewritten.Nodes()[0])
	assert.Equal(t, []onnxio.AppliedPass{{Name: "own", Changed: "rewrote 2 nodes as 2"}}, rewritten.Passes())
	assert.Empty(t, m.Passes())

	path := filepath.Join(t.TempDir(), "out.onnx")
	require.NoError(t, rewritten.Whole().WriteFile(t.Context(), path, nil))
	weights := onnxtest.Load(t, path).GetGraph().GetInitializer()
	require.Len(t, weights, 1)
	assert.Equal(t, onnxtest.FloatTensor(nil, 1, 4, 2, 5, 3, 6).GetRawData(), weights[0].GetRawData())

	_, err = rewritten.Bind(nil)
	require.ErrorContains(t, err, "bind the model as it was opened")
}

func TestATensorCanBeRewiredToWhatIsMadeFromIt(t *testing.T) {
	for tensor, want := range map[string][]string{
		"x": {"Neg", "Neg", "Gemm", "LeakyRelu"},
		"h": {"Gemm", "Neg", "Neg", "LeakyRelu"},
		"y": {"Gemm", "LeakyRelu", "Neg", "Neg"},
	} {
		rewritten, err := layer(t).Apply(editing(func(e *onnxio.Editor, nodes []onnxio.Node) {
			negated := e.Insert(nodes[0], "Neg", []string{tensor}, nil)
			e.Rewire(tensor, e.Insert(nodes[0], "Neg", []string{negated}, nil))
		}))
		require.NoError(t, err, tensor)
		assert.Equal(t, want, operators(rewritten), tensor)
		assert.Equal(t, "y", rewritten.Outputs()[0].Name)
	}
}

func TestAPassThatChangesNothingIsOnRecord(t *testing.T) {
	idle := onnxio.Pass{Name: "idle", Arguments: map[string]string{"level": "2"}, Run: func(e *onnxio.Editor) error {
		e.Describe("at level %s", e.Argument("level"))
		return nil
	}}
	rewritten, err := layer(t).Apply(idle)
	require.NoError(t, err)
	assert.Equal(t, []onnxio.AppliedPass{{Name: "idle", Arguments: idle.Arguments}}, rewritten.Passes())
}

func TestABrokenPassFailsByName(t *testing.T) {
	for message, edit := range map[string]func(*onnxio.Editor, []onnxio.Node){
		`"nowhere" is undefined`: func(e *onnxio.Editor, n []onnxio.Node) { e.Replace(n[1], "Relu", []string{"nowhere"}, nil) },
		`under the same name`:    func(e *onnxio.Editor, n []onnxio.Node) { e.Replace(n[1], "Relu", []string{"x"}, nil) },
		`cycle`:                  func(e *onnxio.Editor, n []onnxio.Node) { e.Replace(n[0], "Relu", []string{"y"}, nil) },
		`has no node "ghost"`:    func(e *onnxio.Editor, _ []onnxio.Node) { e.Insert(onnxio.Node{Name: "ghost"}, "Relu", nil, nil) },
		`is a bool`:              func(e *onnxio.Editor, n []onnxio.Node) { e.Insert(n[0], "Relu", nil, onnxio.Attributes{"a": true}) },
		`cannot be rewired`:      func(e *onnxio.Editor, _ []onnxio.Node) { e.Rewire("ghost", "x") },
		`make them agree`:        func(e *onnxio.Editor, _ []onnxio.Node) { e.AddInts("c", []int64{2}, []int64{1}) },
		`is not of this model`:   func(e *onnxio.Editor, _ []onnxio.Node) { e.AddWeight("c", onnxio.Weight{}) },
		`float32[2,3] cannot be sliced to [0, 4) on axis 1`: func(e *onnxio.Editor, _ []onnxio.Node) {
			w, _ := e.Weight("w")
			e.AddWeight("c", w.Slice(1, 0, 4).Reshape(8))
		},
	} {
		_, err := layer(t).Apply(editing(edit))
		require.ErrorContains(t, err, "pass own: ", message)
		require.ErrorContains(t, err, message)
	}
	own := errors.New("own error")
	_, err := layer(t).Apply(onnxio.Pass{Name: "own", Run: func(*onnxio.Editor) error { return own }})
	require.ErrorIs(t, err, own)
	_, err = layer(t).Apply(onnxio.Pass{Name: "own"})
	require.ErrorContains(t, err, "Pass.Run")
}
