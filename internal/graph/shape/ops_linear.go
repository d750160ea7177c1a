package shape

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/attr/einsum"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/lists"
)

var linearOps = family{
	"MatMul":        {infer: matMul(1)},
	"MatMulInteger": {infer: typed(dtype.Int32, matMul(1))},
	"QLinearMatMul": {infer: typedAs(7, matMul(3))},
	"Gemm":          {infer: gemm(1)},
	"GroupedMatMul": {infer: groupedMatMul},
	"Einsum":        {infer: einsumRule},
	"Det":           {infer: func(c *call) { x := c.atLeast(0, 2); c.set(0, x[:len(x)-2]...) }},
}

// matMul is the rule of a matrix product of the first operand and the operand b.
func matMul(b int) rule {
	return func(c *call) { c.set(0, c.product(c.atLeast(0, 1), c.atLeast(b, 1))...) }
}

// product is the shape of a matrix product as NumPy has it. Neither shape may be that of a scalar.
func (c *call) product(a, b []int64) []int64 {
	batchA, batchB := max(len(a)-2, 0), max(len(b)-2, 0)
	if dims.Last(a) != b[batchB] {
		c.fail("matrices %s and %s cannot be multiplied", words(a), words(b))
	}
	return slices.Concat(c.broadcast(a[:batchA], b[:batchB]), a[batchA:len(a)-1], b[batchB+1:])
}

// swapped exchanges the last two axes if an attribute says so.
func (c *call) swapped(dims []int64, attribute string) []int64 {
	if n := len(dims); n >= 2 && c.flag(attribute) {
		return slices.Concat(dims[:n-2], []int64{dims[n-1], dims[n-2]})
	}
	return dims
}

func gemm(b int) rule {
	const anyRankSince = 29
	return func(c *call) {
		left := c.atLeast(0, 1)
		anyRank := c.node.Domain == op.Standard && c.opset() >= anyRankSince
		if len(left) == 1 && !anyRank { // ONNX Runtime takes a vector for a row
			left = []int64{1, left[0]}
		}
		// Where a runtime takes a higher rank before the standard did, it means the same.
		c.set(0, c.product(c.swapped(left, "transA"), c.swapped(c.ranked(b, 2), "transB"))...)
	}
}

// groupedMatMul multiplies each row by the matrices that are selected for it.
func groupedMatMul(c *call) {
	rows, matrices := c.ranked(0, 2), c.swapped(c.ranked(1, 3), "transB")
	c.set(0, rows[0], c.ranked(2, 2)[1], dims.Last(c.product(rows, matrices[1:])))
}

func einsumRule(c *call) {
	equation, err := einsum.Parse(c.attrString("equation", ""), len(c.in), c.rank)
	shapes := lists.Map(lists.Range(0, len(c.in)), c.dims)
	if !c.accept(err) {
		return
	}
	lengthOf := map[rune][]int64{} // by label, each as a shape of one axis
	for i, term := range equation.Operands {
		for axis, label := range term {
			lengthOf[label] = c.broadcast(lengthOf[label], shapes[i][axis:axis+1])
		}
	}
	var result []int64
	for _, label := range equation.Result {
		result = append(result, lengthOf[label]...)
	}
	c.set(0, result...)
}
