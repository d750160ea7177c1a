package shape

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/graph/op"
)

func TestRulesNameOnlyKnownOperators(t *testing.T) { assert.Empty(t, catalogue().Unknown()) }

func TestEveryProductCountsItsWork(t *testing.T) {
	for _, name := range op.All() {
		record := op.Lookup(name)
		assert.Equal(t, record.Is(op.Multiplies), record.Work != nil, name)
	}
}

// innerMACs counts the multiply-adds inside the last node of a program.
func innerMACs(t *testing.T, program string) int64 {
	t.Helper()
	g, r, err := infer(t, parseModel(program, 1), Options{})
	require.NoError(t, err, program)
	return r.Inner[g.Values[g.Outputs[0]].Producer].MACs
}

func TestMultiplyAdds(t *testing.T) {
	const quantized = "f32[] u8[]"
	for node, want := range map[string]int64{
		"y = Relu f32[2,3]":                                                                  0,
		"y = MatMul f32[7,2,3] f32[3,5]":                                                     7 * 2 * 5 * 3,
		"y = MatMul f32[3] f32[3]":                                                           3,
		"y = MatMul f32[16777216,16777216] f32[16777216,16777216]":                           math.MaxInt64,
		"y = Gemm f32[3,2] f32[5,3] transA=1 transB=1":                                       2 * 5 * 3,
		"y = ms.FusedMatMul f32[3,7,2] f32[3,5] transA=1 transBatchA=1":                      7 * 2 * 5 * 3,
		"y = ms.MatMulNBits f32[2,32] u8[5,1,16] f32[5] K=32 N=5":                            2 * 5 * 32,
		"y = QLinearMatMul u8[2,3] " + quantized + " u8[3,5] " + quantized + " " + quantized: 2 * 5 * 3,

		"y = Einsum f32[7,2,3] f32[7,3,5] equation=bij,bjk->bik":      7 * 2 * 3 * 5,
		"y = Einsum f32[7,1,2,3] f32[4,3,5] equation=...ij,...jk":     7 * 4 * 2 * 3 * 5,
		"y = Einsum f32[2,3] f32[3,5] f32[5,7] equation=ij,jk,kl->il": 2*3*5 + 2*5*7,
		"y = Einsum f32[2,3] equation=ij->ji":                         0,

		"y = Conv f32[1,4,8,8] f32[6,2,3,3] group=2":                                           6 * 6 * 6 * 2 * 9,
		"y = ms.FusedConv f32[1,4,8,8] f32[6,4,1,1]":                                           6 * 64 * 4,
		"y = ConvTranspose f32[1,4,8,8] f32[4,6,2,2] strides=[2,2]":                            4 * 64 * 6 * 4,
		"y = QLinearConv u8[1,4,8] " + quantized + " u8[6,4,3] " + quantized + " " + quantized: 6 * 6 * 4 * 3,

		"y = LSTM f32[9,2,3] f32[2,20,3] f32[2,20,5] direction=bidirectional": 9 * 2 * 2 * 20 * (3 + 5),

		"y = Attention f32[1,4,3,8] f32[1,2,3,8] f32[1,2,3,6] _ f32[1,2,7,8] f32[1,2,7,6]": 4 * 3 * 10 * (8 + 6),
		"y = ms.MultiHeadAttention f32[2,3,16] f32[2,5,16] f32[2,5,16] num_heads=2":        2 * 2 * 3 * 5 * 16,
		"y = ms.MultiHeadAttention f32[2,3,2,3,8] num_heads=2":                             2 * 2 * 3 * 3 * 16,
		"y = ms.Attention f32[2,3,10] f32[10,48] num_heads=2":                              6*10*48 + 2*6*3*16,
		"y,k,v = ms.GroupQueryAttention f32[1,1,32] f32[1,1,16] f32[1,1,16] f32[1,2,9,8] f32[1,2,9,8] i32[1] i32{10} " +
			"num_heads=4 kv_num_heads=2": 2 * 32 * 10,
		"y = ms.MoE f32[3,4] f32[3,8] f32[8,4,6] _ f32[8,6,4] k=2": 3 * 2 * 2 * 24,
	} {
		body := "( -> " + node + " ; return y )"
		assert.Equal(t, want, innerMACs(t, "opset 23; If bool{1} then_branch="+body+" else_branch=( -> n = Constant value_int=1 ; return n )"), node)
	}
}

func TestMultiplyAddsInsideBodies(t *testing.T) {
	const (
		square = "x = f32[2,2]; "
		once   = 8
		body   = " body=( i go a -> b = MatMul a x ; return go b )"
	)
	for program, want := range map[string]int64{
		"function F ( a -> b = MatMul a a ; c = MatMul b a ; return c ); local.F x": 2 * once,
		"Loop 100 _ x" + body:   100 * once,
		"Loop i64[] _ x" + body: once,
		"Loop 3 _ x body=( i go a -> b = MatMul a x ; c = Concat b b axis=0 ; return go c )":              (1 + 2 + 4) * once,
		"Scan f32[5,2,2] num_scan_inputs=1 body=( a -> b = MatMul a x ; return b )":                       5 * once,
		"s = SequenceConstruct x x x; SequenceMap s body=( a -> b = MatMul a x ; return b )":              3 * once,
		"If bool[] then_branch=( -> a = Relu x ; return a ) else_branch=( -> b = MatMul x x ; return b )": once,
	} {
		assert.Equal(t, want, innerMACs(t, square+program), program)
	}
}
