package tile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/analysis/tile"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

type builder = *onnxtest.Builder

var attr = onnxtest.Attr

func ints(values ...int64) []int64 { return values }

func input(b builder, name string, dims ...any) string { return b.Input(name, dtype.Float32, dims...) }

// region takes x, of shape [2,4,6,8], to one result. axes maps each axis along which the result can be sliced to the
// axis of x that goes with it, or to -1 if x is needed whole.
type region struct {
	opset int64
	build func(b builder, x string) string
	axes  map[int]int
}

func op(name string, args ...any) func(builder, string) string {
	return func(b builder, x string) string {
		all := []any{x}
		for _, arg := range args {
			if list, ok := arg.([]int64); ok {
				arg = b.Ints(list...)
			}
			all = append(all, arg)
		}
		return b.Op(name, all...)
	}
}

func same(axes ...int) map[int]int {
	pairs := map[int]int{}
	for _, axis := range axes {
		pairs[axis] = axis
	}
	return pairs
}

var regions = map[string]region{
	"elementwise":             {17, op("Tanh"), same(0, 1, 2, 3)},
	"Softmax":                 {17, op("Softmax", attr("axis", 1)), same(0, 2, 3)},
	"Softmax before opset 13": {11, op("Softmax", attr("axis", 1)), same(0)},
	"reduction":               {17, op("ReduceMax", attr("axes", ints(1)), attr("keepdims", 0)), map[int]int{0: 0, 1: 2, 2: 3}},
	"reduction by operand":    {17, op("ReduceSum", ints(-1, 0)), same(1, 2)},
	"full reduction":          {17, op("ReduceSum"), same()},
	"ArgMax":                  {17, op("ArgMax", attr("axis", -2), attr("keepdims", 0)), map[int]int{0: 0, 1: 1, 2: 3}},
	"CumSum":                  {17, func(b builder, x string) string { return b.Op("CumSum", x, b.Int(2)) }, same(0, 1, 3)},
	"Transpose":               {17, op("Transpose", attr("perm", ints(1, 2, 0, 3))), map[int]int{0: 1, 1: 2, 2: 0, 3: 3}},
	"Reshape that merges":     {17, op("Reshape", ints(8, -1)), map[int]int{0: 0, 1: 2}},
	"Reshape that splits":     {17, op("Reshape", ints(0, 0, 0, 2, 4)), same(0, 1, 2, 3)},
	"Reshape that regroups":   {17, op("Reshape", ints(2, 3, 8, 8)), same(0, 3)},
	"Flatten":                 {17, op("Flatten", attr("axis", 2)), map[int]int{0: 0, 1: 2}},
	"Unsqueeze":               {17, op("Unsqueeze", ints(1)), map[int]int{0: 0, 2: 1, 3: 2, 4: 3}},
	"Slice":                   {17, op("Slice", ints(1, 0), ints(5, 100), ints(2, 3)), same(0, 1, 3)},
	"Slice backwards":         {17, op("Slice", ints(-1), ints(-100), ints(1), ints(-1)), same(0, 2, 3)},
	"Pad that shifts":         {17, op("Pad", ints(0, 0, 1, 0, 0, 0, -1, 2)), same(0, 1)},
	"Tile":                    {17, op("Tile", ints(1, 2, 1, 1)), same(0, 2, 3)},
	"Gather":                  {17, op("Gather", ints(3, 1, 2, 0), attr("axis", 1)), same(0, 2, 3)},
	"Trilu":                   {17, op("Trilu"), same(0, 1)},
	"Concat":                  {17, func(b builder, x string) string { return b.Op("Concat", x, x, attr("axis", -2)) }, same(0, 1, 3)},
	"MaxPool":                 {17, op("MaxPool", attr("kernel_shape", ints(2, 3)), attr("strides", ints(2, 1))), same(0, 1, 2)},
	"random numbers":          {17, op("RandomNormalLike"), same()},
	"a bias":                  {17, func(b builder, x string) string { return b.Op("Add", x, b.Weight(8)) }, same(0, 1, 2)},
	"LayerNorm":               {17, func(b builder, x string) string { return b.Op("LayerNormalization", x, b.Weight(8)) }, same(0, 1, 2)},
	"a product with weights":  {17, func(b builder, x string) string { return b.Op("MatMul", x, b.Weight(8, 4)) }, same(0, 1, 2)},
	"Einsum": {17, func(b builder, x string) string {
		return b.Op("Einsum", x, input(b, "k", 2, 4, 10, 8), attr("equation", "...qd,...kd->...kq"))
	}, map[int]int{0: 0, 1: 1, 2: -1, 3: 2}},
	"Gemm": {17, func(b builder, x string) string {
		return b.Op("Gemm", b.Op("Flatten", x, attr("axis", 2)), b.Weight(8, 5), attr("transA", 1))
	}, map[int]int{0: 2}},
	"Conv": {17, func(b builder, x string) string {
		return b.Op("Conv", x, b.Weight(4, 4, 3, 3), attr("pads", ints(1, 1, 1, 1)))
	}, same(0)},
	"a patch embedding": {17, func(b builder, x string) string {
		return b.Op("Conv", x, b.Weight(4, 4, 2, 2), attr("strides", ints(2, 2)))
	}, same(0, 2, 3)},
	"BatchNorm": {17, func(b builder, x string) string {
		return b.Op("BatchNormalization", x, b.Weight(4), b.Weight(4), b.Weight(4), b.Op("Abs", b.Weight(4)))
	}, same(0, 2, 3)},
	"Resize by scales": {17, func(b builder, x string) string {
		return b.Op("Resize", x, "", b.Initializer(onnxtest.FloatTensor(ints(4), 1, 1, 2, 2)), attr("mode", "linear"))
	}, same(0, 1)},
	"Resize by sizes": {17, op("Resize", "", "", ints(2, 4, 9, 9)), same(0, 1)},
	"GRU": {17, func(b builder, x string) string {
		return b.Op("GRU", b.Op("Reshape", x, b.Ints(8, 6, 8)), b.Weight(1, 9, 8), b.Weight(1, 9, 3), attr("hidden_size", 3))
	}, same(2)},
	"a class token": {17, func(b builder, x string) string {
		return b.Op("Concat", b.Op("Expand", b.Weight(1, 1, 1, 8), b.Ints(2, 4, 1, 8)), x, attr("axis", 2))
	}, same(0, 1)},
	"a tensor with its own transpose": {17, func(b builder, x string) string {
		return b.Op("MatMul", x, b.Op("Transpose", x, attr("perm", ints(0, 1, 3, 2))))
	}, same(0, 1)},
	"subtracting a mean": {17, func(b builder, x string) string {
		return b.Op("Sub", x, b.Op("ReduceMean", x, attr("axes", ints(2))))
	}, same(0, 1, 3)},
	"masked attention": {17, func(b builder, x string) string {
		scores := b.Op("MatMul", x, b.Op("Transpose", input(b, "k", 2, 4, 10, 8), attr("perm", ints(0, 1, 3, 2))))
		return b.Op("MatMul", b.Op("Softmax", b.Op("Add", scores, input(b, "mask", 6, 10))), input(b, "v", 2, 4, 10, 1))
	}, same(0, 1, 2)},
	"the Attention operator": {23, func(b builder, x string) string {
		return b.Op("Attention", x, input(b, "k", 2, 4, 10, 8), input(b, "v", 2, 4, 10, 8), input(b, "mask", 6, 10))
	}, same(0, 2)},
	"causal Attention": {23, func(b builder, x string) string {
		return b.Op("Attention", x, input(b, "k", 2, 4, 6, 8), input(b, "v", 2, 4, 6, 8), attr("is_causal", 1))
	}, same(0)},
}

func (r region) open(t *testing.T) *timeline.Timeline {
	b := onnxtest.New(r.opset)
	b.Output(r.build(b, input(b, "x", 2, 4, 6, 8)))
	return open(t, b)
}

func open(t *testing.T, b builder) *timeline.Timeline {
	t.Helper()
	m, err := model.Open(b.Save(t), nil, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.File.Close() })
	return timeline.New(m, timeline.FileOrder(m))
}

func proofs(line *timeline.Timeline, from int, feedConstants bool) []*tile.Proof {
	prover := tile.New(line, false).Prove(line.Len(), feedConstants)
	prover.BackTo(from)
	return prover.Open()
}

func grids(line *timeline.Timeline, from int) []tile.Family {
	prover := tile.New(line, true).Prove(line.Len(), true)
	prover.BackTo(from)
	return prover.Families(func(ir.ValueID) bool { return true })
}

func TestRulesNameOnlyKnownOperators(t *testing.T) {
	assert.Empty(t, tile.Rules.Unknown())
}

func TestOnlyIndependentAxesAreProved(t *testing.T) {
	for name, r := range regions {
		t.Run(name, func(t *testing.T) {
			line, got := r.open(t), map[int]int{}
			graph := line.Model.Graph
			for _, proof := range proofs(line, 0, false) {
				tiling := proof.Span(0, 2).Tiling
				result, _ := tiling.SlicedAlong(graph.Outputs[0])
				got[result] = -1
				if axis, sliced := tiling.SlicedAlong(graph.Inputs[0]); sliced {
					got[result] = axis
				}
			}
			assert.Equal(t, r.axes, got)
		})
	}
}

func TestAConstantThatVariesAlongTheAxisIsFedOnlyIfAllowed(t *testing.T) {
	b := onnxtest.New(17)
	table := b.Op("Cos", b.Weight(6, 1))
	b.Output(b.Op("Softmax", b.Op("Mul", input(b, "x", 6, 8), table)))
	line := open(t, b)
	assert.Empty(t, proofs(line, 0, false))

	found := proofs(line, 0, true)
	require.Len(t, found, 1)
	part := line.Part(found[0].Span(0, 3))
	assert.Equal(t, table, line.Model.Value(part.Inputs[1]).Name)
	assert.Len(t, part.Nodes, 2)
}

func TestDivisors(t *testing.T) {
	assert.Equal(t, ints(2, 3, 4, 6, 9, 12, 18, 36), tile.Divisors(36))
	assert.Equal(t, ints(197), tile.Divisors(197))
}
