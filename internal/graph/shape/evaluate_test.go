package shape

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func TestEvaluateComputesFloats(t *testing.T) {
	floats := func(dims []int64, values ...float64) *Array { return FloatArray(dtype.Float32, dims, values) }
	ints := func(values ...int64) *Array { return &Array{dtype.Int64, []int64{int64(len(values))}, values} }
	matrix, row, set := floats([]int64{2, 2}, 1, 2, 3, 4), floats([]int64{2}, 3, 4), onnxtest.Attr
	for _, c := range []struct {
		op         string
		operands   []*Array
		attributes []any
		want       []float64
	}{
		{"Pow", []*Array{matrix, ints(2)}, nil, []float64{1, 4, 9, 16}},
		{"Div", []*Array{row, floats(nil, 0)}, nil, []float64{math.Inf(1), math.Inf(1)}},
		{"MatMul", []*Array{matrix, row}, nil, []float64{11, 25}},
		{"Gemm", []*Array{matrix, matrix, row}, []any{set("transB", 1), set("beta", 2.0)}, []float64{11, 19, 17, 33}},
		{"Einsum", []*Array{row, row}, []any{set("equation", "..., f -> ...f")}, []float64{9, 12, 12, 16}},
		{"Einsum", []*Array{matrix}, []any{set("equation", "ii")}, []float64{5}},
		{"ReduceL2", []*Array{row}, nil, []float64{5}},
		{"ReduceMean", []*Array{matrix}, []any{set("axes", []int64{0})}, []float64{2, 3}},
		{"ReduceProd", []*Array{matrix}, []any{set("axes", []int64{1})}, []float64{2, 12}},
		{"Softmax", []*Array{floats([]int64{2}, 1000, 1000)}, nil, []float64{0.5, 0.5}},
		{"LayerNormalization", []*Array{matrix, row}, []any{set("epsilon", 0.0)}, []float64{-3, 4, -3, 4}},
		{"Resize", []*Array{row, nil, nil, ints(4)}, []any{set("mode", "linear")}, []float64{3, 3.25, 3.75, 4}},
		{"QuantizeLinear", []*Array{floats([]int64{4}, -1, 1, 3, 999), floats(nil, 2)}, nil, []float64{0, 0, 2, 255}},
		{
			"Conv", []*Array{floats([]int64{1, 1, 3}, 1, 2, 3), floats([]int64{1, 1, 2}, 10, 1)},
			[]any{set("pads", []int64{1, 0})}, []float64{1, 12, 23},
		},
	} {
		results, err := Evaluate(onnxtest.New(17).Node(c.op, c.attributes...), 17, c.operands)
		require.NoError(t, err, c.op)
		assert.Equal(t, c.want, results[0].Floats(), c.op)
	}
}

func TestEveryHalfSurvivesEncoding(t *testing.T) {
	for _, half := range []dtype.Type{dtype.Float16, dtype.BFloat16} {
		for bits := range 1 << 16 {
			raw := []byte{byte(bits), byte(bits >> 8)}
			array, err := DecodeArray(half, nil, raw)
			if err != nil || !math.IsNaN(array.Floats()[0]) && string(array.Encode()) != string(raw) {
				t.Fatalf("%s %#x changes: %v", half, bits, err)
			}
		}
	}
}

func TestThePassesEvaluateOnlyKnownOperators(t *testing.T) {
	assert.Empty(t, floatEvaluators.Unknown())
	assert.Empty(t, passEvaluators.Unknown())
}
