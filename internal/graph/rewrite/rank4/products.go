package rank4

import (
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/attr/einsum"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
	"github.com/onnxcut/onnxcut/internal/lists"
)

func lowerMatMul(c call) []emit.Tensor {
	left, right := c.operand(0), c.operand(1)
	if len(right.Dims) == 1 {
		right = right.Reshape(right.Dims[0], 1)
	}
	return one(matMul(c.Writer, left.Reshape(dims.Padded(left.Dims, 2)...), right))
}

// matMul multiplies stacks of matrices, with their batch axes joined into two.
func matMul(w *emit.Writer, left, right emit.Tensor) emit.Tensor {
	batchRank := max(len(left.Dims), len(right.Dims)) - 2
	leftDims := dims.Padded(left.Dims, batchRank+2)
	rightDims := dims.Padded(right.Dims, batchRank+2)
	batch := make([]int64, batchRank)
	for axis := range batch {
		batch[axis] = max(leftDims[axis], rightDims[axis])
	}
	present := presentShape(left)
	g, fits := groupAxes(batch, broadcastKinds(batch, leftDims[:batchRank], rightDims[:batchRank]), present, 2)
	if !fits {
		g, _ = groupAxes(batch, broadcastKinds(batch), present, 2)
	}
	grouped := func(x emit.Tensor, shape []int64) emit.Tensor {
		matrix := shape[batchRank:]
		switch {
		case len(x.Dims) == 2:
			return x
		case fits:
			return x.Reshape(slices.Concat(g.apply(shape[:batchRank]), matrix)...)
		}
		return expand(w, x, slices.Concat(batch, matrix)).Reshape(slices.Concat(g.apply(batch), matrix)...)
	}
	shape := []int64{leftDims[batchRank], rightDims[batchRank+1]}
	if batchRank > 0 {
		shape = slices.Concat(g.apply(batch), shape)
	}
	return w.Op("MatMul", w.Names(grouped(left, leftDims), grouped(right, rightDims)), shape)
}

// readEquation accepts an Einsum of two operands.
func readEquation(m *model.Model, n *ir.Node) (left, right, result string, ok bool) {
	q, err := einsum.Parse(n.Text("equation", ""), len(n.Inputs), func(i int) int { return len(m.Info(n.Input(i)).Dims) })
	if err != nil || len(q.Operands) != 2 || !q.Explicit {
		return "", "", "", false
	}
	return q.Operands[0], q.Operands[1], q.Result, true
}

// isPlainProduct accepts an Einsum that is a MatMul after transposing: it has no diagonal, no broadcasting, and no sum
// over one operand alone.
func isPlainProduct(e *rewrite.Editor, n *ir.Node) bool {
	m := e.Model()
	left, right, result, ok := readEquation(m, n)
	if !ok || !m.Info(n.Output(0)).DType.IsFloat() {
		return false
	}
	lengths := map[rune]int64{}
	for i, v := range []ir.ValueID{n.Input(0), n.Input(1), n.Output(0)} {
		term := []string{left, right, result}[i]
		shape := m.Info(v).Dims
		if len(term) != len(shape) {
			return false
		}
		for axis, letter := range term {
			if length, seen := lengths[letter]; seen && length != shape[axis] {
				return false
			}
			lengths[letter] = shape[axis]
			if strings.Count(term, string(letter)) > 1 || strings.Count(left+right+result, string(letter)) < 2 {
				return false
			}
		}
	}
	return true
}

func lowerEinsum(c call) []emit.Tensor {
	left, right, result, _ := readEquation(c.Model, c.node)
	var batch, rows, inner, columns string
	for _, letter := range left {
		switch {
		case !strings.ContainsRune(result, letter):
			inner += string(letter)
		case strings.ContainsRune(right, letter):
			batch += string(letter)
		default:
			rows += string(letter)
		}
	}
	for _, letter := range right {
		if !strings.ContainsRune(left, letter) {
			columns += string(letter)
		}
	}
	matrices := func(x emit.Tensor, term, down, across string) emit.Tensor {
		x = c.Transpose(x, positions(term, batch+down+across)...)
		g := grouping{0, 0, len(batch), len(batch + down)}
		return g.reshape(x)
	}
	product := matMul(c.Writer, matrices(c.operand(0), left, rows, inner), matrices(c.operand(1), right, inner, columns))
	letters := batch + rows + columns
	product = product.Reshape(dims.Permute(c.resultDims(), positions(result, letters))...)
	return one(c.Transpose(product, positions(letters, result)...))
}

// positions finds each of the letters in term.
func positions(term, letters string) []int64 {
	return lists.Map([]byte(letters), func(letter byte) int64 { return int64(strings.IndexByte(term, letter)) })
}
