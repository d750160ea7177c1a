package eval

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func TestEvaluateComputesFloats(t *testing.T) {
	floats := func(dims []int64, values ...float64) *shape.Array {
		return shape.FloatArray(dtype.Float32, dims, values)
	}
	ints := func(values ...int64) *shape.Array {
		return &shape.Array{DType: dtype.Int64, Dims: []int64{int64(len(values))}, Elements: values}
	}
	matrix, row, set := floats([]int64{2, 2}, 1, 2, 3, 4), floats([]int64{2}, 3, 4), onnxtest.Attr
	for _, c := range []struct {
		op         string
		operands   []*shape.Array
		attributes []any
		want       []float64
	}{
		{"Pow", []*shape.Array{matrix, ints(2)}, nil, []float64{1, 4, 9, 16}},
		{"Div", []*shape.Array{row, floats(nil, 0)}, nil, []float64{math.Inf(1), math.Inf(1)}},
		{"MatMul", []*shape.Array{matrix, row}, nil, []float64{11, 25}},
		{"Gemm", []*shape.Array{matrix, matrix, row}, []any{set("transB", 1), set("beta", 2.0)}, []float64{11, 19, 17, 33}},
		{"Einsum", []*shape.Array{row, row}, []any{set("equation", "..., f -> ...f")}, []float64{9, 12, 12, 16}},
		{"Einsum", []*shape.Array{matrix}, []any{set("equation", "ii")}, []float64{5}},
		{"ReduceL2", []*shape.Array{row}, nil, []float64{5}},
		{"ReduceMean", []*shape.Array{matrix}, []any{set("axes", []int64{0})}, []float64{2, 3}},
		{"ReduceProd", []*shape.Array{matrix}, []any{set("axes", []int64{1})}, []float64{2, 12}},
		{"Softmax", []*shape.Array{floats([]int64{2}, 1000, 1000)}, nil, []float64{0.5, 0.5}},
		{"LayerNormalization", []*shape.Array{matrix, row}, []any{set("epsilon", 0.0)}, []float64{-3, 4, -3, 4}},
		{"Resize", []*shape.Array{row, nil, nil, ints(4)}, []any{set("mode", "linear")}, []float64{3, 3.25, 3.75, 4}},
		{"QuantizeLinear", []*shape.Array{floats([]int64{4}, -1, 1, 3, 999), floats(nil, 2)}, nil, []float64{0, 0, 2, 255}},
		{
			"Conv", []*shape.Array{floats([]int64{1, 1, 3}, 1, 2, 3), floats([]int64{1, 1, 2}, 10, 1)},
			[]any{set("pads", []int64{1, 0})}, []float64{1, 12, 23},
		},
	} {
		results, err := Evaluate(onnxtest.New(17).Node(c.op, c.attributes...), 17, c.operands)
		require.NoError(t, err, c.op)
		assert.Equal(t, c.want, results[0].Floats(), c.op)
	}
}

func TestThePassesEvaluateOnlyKnownOperators(t *testing.T) {
	assert.Empty(t, floatEvaluators.Unknown())
	assert.Empty(t, anyTypeEvaluators.Unknown())
}
