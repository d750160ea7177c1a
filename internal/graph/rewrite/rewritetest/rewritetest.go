// Package rewritetest runs a pass on a small model, and computes the result without ONNX Runtime.
package rewritetest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/eval"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// Apply returns the model of b after a pass.
func Apply(t *testing.T, b *onnxtest.Builder, pass func(*rewrite.Editor)) *model.Model {
	t.Helper()
	m, err := model.Open(b.Save(t), nil, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.File.Close() })
	after, err := rewrite.Apply(m, "test", nil, func(e *rewrite.Editor) error {
		pass(e)
		return nil
	})
	require.NoError(t, err)
	return after
}

// Operators lists those of m, with spaces between.
func Operators(m *model.Model) string {
	return strings.Join(lists.Map(m.Graph.Nodes, func(n ir.Node) string { return n.Op }), " ")
}

// Run computes the first output of a model whose one input holds the given floats, or else 1, 2, 3 and so on.
func Run(t *testing.T, m *model.Model, input ...float64) []float64 {
	t.Helper()
	fed := m.Info(m.Graph.Inputs[0])
	for int64(len(input)) < dims.Count(fed.Dims) {
		input = append(input, float64(len(input)+1))
	}
	values := map[ir.ValueID]*shape.Array{m.Graph.Inputs[0]: shape.FloatArray(fed.DType, fed.Dims, input)}
	for v, value := range m.Graph.Values {
		if value.Dense != nil {
			values[ir.ValueID(v)], _ = rewrite.Reader(m).Load(value.Dense)
		}
	}
	for _, n := range m.Graph.Nodes {
		operands := lists.Map(n.Inputs, func(v ir.ValueID) *shape.Array { return values[v] })
		results, err := eval.Evaluate(n.Proto, m.Opset(), operands)
		require.NoError(t, err, n.String())
		for i, result := range results {
			values[n.Output(i)] = result
		}
	}
	return values[m.Graph.Outputs[0]].Floats()
}
