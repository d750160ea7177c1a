package rank4

import (
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

func lowerMatMul(c call) []emit.Tensor {
	left, right := c.operand(0), c.operand(1)
	if len(right.Dims) == 1 {
		right = right.Reshape(right.Dims[0], 1)
	}
	return one(matMul(c.Writer, left.Reshape(emit.Padded(left.Dims, 2)...), right))
}

// matMul multiplies stacks of matrices, with their batch axes joined into two.
func matMul(w *emit.Writer, left, right emit.Tensor) emit.Tensor {
	batchRank := max(len(left.Dims), len(right.Dims)) - 2
	leftDims := emit.Padded(left.Dims, batchRank+2)
	rightDims := emit.Padded(right.Dims, batchRank+2)
	batch := make([]int64, batchRank)
	for axis := range batch {
		batch[axis] = max(leftDims[axis], rightDims[axis])
	}
	present := presentShape(left)
	g, fits := groupAxes(batch, broadcastKinds(batch, leftDims[:batchRank], rightDims[:batchRank]), present, 2)
	if !fits {
		g, _ = groupAxes(batch, broadcastKinds(batch), present, 2)
	}
	grouped := func(x emit.Tensor, dims []int64) emit.Tensor {
		matrix := dims[batchRank:]
		switch {
		case len(x.Dims) == 2:
			return x
		case fits:
			return x.Reshape(slices.Concat(g.apply(dims[:batchRank]), matrix)...)
		}
		return expand(w, x, slices.Concat(batch, matrix)).Reshape(slices.Concat(g.apply(batch), matrix)...)
	}
	dims := []int64{leftDims[batchRank], rightDims[batchRank+1]}
	if batchRank > 0 {
		dims = slices.Concat(g.apply(batch), dims)
	}
	return w.Op("MatMul", w.Names(grouped(left, leftDims), grouped(right, rightDims)), dims)
}

// equation has the letters of an Einsum with two operands.
type equation struct{ left, right, result string }

// readEquation spells out an ellipsis with digits. It accepts only equations that name their result.
func readEquation(m *model.Model, n *ir.Node) (equation, bool) {
	text := strings.ReplaceAll(string(n.Attribute("equation").GetS()), " ", "")
	operands, result, named := strings.Cut(text, "->")
	left, right, _ := strings.Cut(operands, ",")
	if !named || len(n.Inputs) != 2 {
		return equation{}, false
	}
	const digits = "0123456789"
	spell := func(term string, v ir.ValueID) string {
		hidden := len(m.Info(v).Dims) - len(strings.Replace(term, "...", "", 1))
		hidden = min(max(hidden, 0), len(digits))
		return strings.Replace(term, "...", digits[len(digits)-hidden:], 1)
	}
	return equation{spell(left, n.Input(0)), spell(right, n.Input(1)), spell(result, n.Output(0))}, true
}

// isPlainProduct accepts an Einsum that is a MatMul after transposing: it has no diagonal, no broadcasting, and no sum
// over one operand alone.
func isPlainProduct(e *rewrite.Editor, n *ir.Node) bool {
	m := e.Model()
	q, ok := readEquation(m, n)
	if !ok || !m.Info(n.Output(0)).DType.IsFloat() {
		return false
	}
	lengths := map[rune]int64{}
	for i, v := range []ir.ValueID{n.Input(0), n.Input(1), n.Output(0)} {
		term := []string{q.left, q.right, q.result}[i]
		dims := m.Info(v).Dims
		if len(term) != len(dims) {
			return false
		}
		for axis, letter := range term {
			if length, seen := lengths[letter]; seen && length != dims[axis] {
				return false
			}
			lengths[letter] = dims[axis]
			if strings.Count(term, string(letter)) > 1 || strings.Count(q.left+q.right+q.result, string(letter)) < 2 {
				return false
			}
		}
	}
	return true
}

func lowerEinsum(c call) []emit.Tensor {
	q, _ := readEquation(c.Model, c.node)
	var batch, rows, inner, columns string
	for _, letter := range q.left {
		switch {
		case !strings.ContainsRune(q.result, letter):
			inner += string(letter)
		case strings.ContainsRune(q.right, letter):
			batch += string(letter)
		default:
			rows += string(letter)
		}
	}
	for _, letter := range q.right {
		if !strings.ContainsRune(q.left, letter) {
			columns += string(letter)
		}
	}
	matrices := func(x emit.Tensor, term, down, across string) emit.Tensor {
		x = c.Transpose(x, positions(term, batch+down+across)...)
		g := grouping{0, 0, len(batch), len(batch + down)}
		return g.reshape(x)
	}
	product := matMul(c.Writer, matrices(c.operand(0), q.left, rows, inner), matrices(c.operand(1), q.right, inner, columns))
	letters := batch + rows + columns
	product = product.Reshape(emit.Permute(c.resultDims(), positions(q.result, letters))...)
	return one(c.Transpose(product, positions(letters, q.result)...))
}

// positions finds each of the letters in term.
func positions(term, letters string) []int64 {
	found := make([]int64, len(letters))
	for i := range letters {
		found[i] = int64(strings.IndexByte(term, letters[i]))
	}
	return found
}
