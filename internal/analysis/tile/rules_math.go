package tile

import (
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/attr/einsum"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

func elementwise(q *question) bool {
	if q.model.Opset() < 7 && len(q.node.Reads) > 1 && q.node.Domain == "" { // broadcasting had other rules then
		return false
	}
	for operand := range q.in {
		if !q.broadcast(operand) {
			return false
		}
	}
	return true
}

// castLike looks only at the type of its second operand, but giving it whole could clash with its other readers.
func castLike(q *question) bool {
	if slices.Equal(q.dims(1), q.result()) && !q.isStatic(1) {
		q.slice(1, q.axis)
	}
	return q.keep(0, q.axis)
}

func dropout(q *question) bool { return !q.node.IsRandom() && q.keep(0, q.axis) }

func quantize(q *question) bool {
	perAxis := q.node.Int("block_size", 0) == 0 && q.axis != q.axisAttribute(1)
	return (q.isScalar(1) || perAxis) && q.keep(0, q.axis)
}

func (q *question) isScalar(operand int) bool { return dims.Count(q.dims(operand)) == 1 }

// quantizedMatMul is matMul(0, b) where the scales and zero points do not vary along the axis. The operands in
// perColumn may have a value for each column.
func quantizedMatMul(b int, perColumn ...int) rule {
	return func(q *question) bool {
		for operand := 1; operand < len(q.in); operand++ {
			columns := slices.Contains(perColumn, operand) && len(q.dims(operand)) == 1 && q.axis < q.rank()-1
			if operand != b && !q.isScalar(operand) && !columns {
				return false
			}
		}
		return matMul(0, b)(q)
	}
}

func reduce(q *question) bool {
	axes, err := attr.ReducedAxes(q.operands(), len(q.dims(0)))
	return err == nil && q.passOutside(axes)
}

func argExtreme(q *question) bool { return q.passOutside([]int{q.axisAttribute(0)}) }

// passOutside slices the first operand of a reduction over axes.
func (q *question) passOutside(axes []int) bool {
	if q.rank() < len(q.dims(0)) {
		return q.keep(0, nthOutside(q.axis, axes))
	}
	return !slices.Contains(axes, q.axis) && q.keep(0, q.axis)
}

func softmax(q *question) bool {
	axes, err := attr.SoftmaxAxes(q.node, q.model.Opset(), q.rank())
	return err == nil && q.passOutside(axes)
}

func acrossOtherAxes(q *question) bool { return q.axis != q.axisAttribute(-1) && q.keep(0, q.axis) }

func cumulative(q *question) bool {
	axes, known := q.axes(1, q.rank())
	return known && len(axes) == 1 && q.axis != axes[0] && q.keep(0, q.axis)
}

func layerNorm(q *question) bool { return q.axis < q.axisAttribute(-1) && elementwise(q) }

// wholeRows is elementwise along every axis but the last.
func wholeRows(q *question) bool { return q.axis < q.rank()-1 && elementwise(q) }

func batchNorm(q *question) bool {
	training := q.node.Int("training_mode", 0) != 0 || len(q.out) > 1
	return !training && (q.axis == 0 || q.axis > 1 && len(q.dims(1)) == 1) && q.keep(0, q.axis)
}

// matMul is the rule for a product of the operands a and b.
func matMul(a, b int) rule {
	return func(q *question) bool {
		if len(q.dims(b)) == 1 {
			return q.keep(a, q.axis)
		}
		return q.passMatrices(a, b, 0, 0)
	}
}

// passMatrices slices a product of the matrices in the operands a and b. transA and transB are 1 for a transposed one.
func (q *question) passMatrices(a, b, transA, transB int) bool {
	rankA, rankB := len(q.dims(a)), len(q.dims(b))
	switch {
	case rankA < 2 || rankB < 2:
		return false
	case q.axis == q.rank()-1:
		return !q.isStatic(b) && q.keep(b, rankB-1-transB)
	case q.axis == q.rank()-2:
		return !q.isStatic(a) && q.keep(a, rankA-2+transA)
	}
	return q.broadcast(a) && q.broadcast(b)
}

func fusedMatMul(q *question) bool {
	return q.flag("transBatchA") == 0 && q.flag("transBatchB") == 0 && q.passMatrices(0, 1, q.flag("transA"), q.flag("transB"))
}

func gemm(q *question) bool { return fusedMatMul(q) && q.broadcast(2) }

func (q *question) flag(attribute string) int {
	if q.node.Int(attribute, 0) != 0 {
		return 1
	}
	return 0
}

// rows is for a product with packed weights.
func rows(q *question) bool { return q.axis < q.rank()-1 && q.keep(0, q.axis) }

// sumOfProducts passes a label of an Einsum's result to every operand that has it.
func sumOfProducts(q *question) bool {
	equation, err := einsum.Parse(q.node.Text("equation", ""), len(q.in), func(i int) int { return len(q.dims(i)) })
	if err != nil || !equation.Explicit || len(equation.Result) != q.rank() {
		return false
	}
	label := equation.Result[q.axis : q.axis+1]
	for operand, term := range equation.Operands {
		axis := strings.Index(term, label)
		if strings.Count(term, label) > 1 || axis >= 0 && q.dims(operand)[axis] > 1 && !q.keep(operand, axis) {
			return false
		}
	}
	return true
}

// instanceNorm passes the batch and, in windows, the channels with their scales and biases.
func instanceNorm(q *question) bool {
	if q.windows && q.axis == 1 {
		return q.keep(0, 1) && q.keep(1, 0) && q.keep(2, 0)
	}
	return batchOf(0)(q)
}

// groupNorm passes the batch and, in windows, whole groups of channels.
func groupNorm(q *question) bool {
	groups := q.node.Int("num_groups", 0)
	if q.axis != 1 || groups < 2 || q.length()%groups != 0 {
		return batchOf(0)(q)
	}
	size := q.length() / groups
	q.lengths = q.lengthsOf([]int{1})
	q.lengths.Attribute = "num_groups"
	q.lengths.Unit = size
	// The scale and the bias have one value for each channel or, before opset 21, for each group.
	return q.slide(0, reach{in: size, out: size, mixesGroup: true}) && q.slice(1, 0) && q.slice(2, 0)
}

// attention is the standard operator without a cache: independent for each sample, each head and, unless causal, each query.
func attention(q *question) bool {
	if slices.ContainsFunc(q.node.Outputs[1:], func(v ir.ValueID) bool { return v != ir.None }) || q.has(4) || q.has(5) || q.has(6) {
		return false
	}
	maskAxis := len(q.dims(3)) - 4
	switch {
	case q.axis == 0:
		if !q.keep(1, 0) || !q.keep(2, 0) {
			return false
		}
	case q.axis == 1 && q.rank() == 4:
		if !q.windows || !q.attentionHeads() {
			return false
		}
		maskAxis++
	case q.axis == q.rank()-2 && q.node.Int("is_causal", 0) == 0:
		maskAxis += 2
	default:
		return false
	}
	return q.keep(0, q.axis) && (maskAxis < 0 || q.dims(3)[maskAxis] == 1 || q.keep(3, maskAxis))
}

// attentionHeads slices K and V with the heads of Q, several of which may share one of theirs.
func (q *question) attentionHeads() bool {
	if q.node.Attribute("q_num_heads") != nil || len(q.dims(1)) != 4 || len(q.dims(2)) != 4 {
		return false
	}
	return q.dims(1)[1] == 1 || q.slice(1, 1) && q.slice(2, 1)
}

// recurrent passes the batch of an RNN, GRU or LSTM.
func recurrent(q *question) bool {
	inSequence, inStates := 2, 1
	if q.node.Int("layout", 0) != 0 {
		inSequence, inStates = 0, 0
	}
	for result := 1; result < len(q.out); result++ {
		q.out[result] = inStates
	}
	return q.axis == inSequence && q.keep(0, inStates) && (!q.has(4) || q.keep(4, 0)) &&
		(!q.has(5) || q.keep(5, inStates)) && (!q.has(6) || q.keep(6, inStates))
}
