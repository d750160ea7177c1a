package divide

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// layer says how a node's operands follow the columns of its result.
type layer struct {
	id       ir.NodeID
	axis     int         // of the result
	operands map[int]int // by position: the axis to divide. The others go whole to each part
	groups   int64       // of a convolution; a part takes whole groups
	follows  int         // for a fused node: the position of the operand that the layer before it makes
}

// perColumn divides an operand that broadcasts against the result, unless it is the same for all columns.
func (l layer) perColumn(m *model.Model, position int) {
	n := m.Node(l.id)
	if v := n.Input(position); v != ir.None {
		axis := l.axis - (len(m.Info(n.Output(0)).Dims) - len(m.Info(v).Dims))
		if axis >= 0 && m.Info(v).Dims[axis] > 1 {
			l.operands[position] = axis
		}
	}
}

// perFilter divides the operands that list a number for each filter.
func (l layer) perFilter(m *model.Model, positions ...int) {
	for _, position := range positions {
		if v := m.Node(l.id).Input(position); v != ir.None && !emit.IsScalar(m.Info(v).Dims) {
			l.operands[position] = 0
		}
	}
}

var rules = op.Rules[func(*model.Model, ir.NodeID) (layer, bool)]{}.Add(op.Standard,
	map[string]func(*model.Model, ir.NodeID) (layer, bool){
		"MatMul":        readMatMul(),
		"MatMulInteger": readMatMul(3),
		"QLinearMatMul": readMatMul(4, 5),
		"Gemm":          readGemm,
		"Conv":          readConv(2),
		"ConvInteger":   readConv(3),
		"QLinearConv":   readConv(4, 5, 8),
		"ConvTranspose": readConvTranspose,
		"Gather":        readEmbedding,
	})

// readMatMul takes the positions of the weight's scale and zero point.
func readMatMul(perColumn ...int) func(*model.Model, ir.NodeID) (layer, bool) {
	return func(m *model.Model, id ir.NodeID) (layer, bool) {
		n := m.Node(id)
		left, right := m.Info(n.Input(0)).Dims, m.Info(n.Input(n.Operator.Weight)).Dims
		rank := len(m.Info(n.Output(0)).Dims)
		if m.Static[n.Input(0)] { // the weight is on the left, and its rows are the result's
			return layer{id: id, axis: rank - min(len(right), 2), operands: map[int]int{0: len(left) - 2}}, len(left) > 1 && len(perColumn) == 0
		}
		l := layer{id: id, axis: rank - 1, operands: map[int]int{n.Operator.Weight: len(right) - 1}}
		if len(right) < 2 {
			return l, false
		}
		for _, position := range perColumn {
			l.perColumn(m, position)
		}
		return l, m.Static[n.Input(n.Operator.Weight)]
	}
}

func readGemm(m *model.Model, id ir.NodeID) (layer, bool) {
	n := m.Node(id)
	l := layer{id: id, axis: 1, operands: map[int]int{1: 1}}
	if n.Int("transB", 0) != 0 {
		l.operands[1] = 0
	}
	if m.Static[n.Input(0)] {
		l = layer{id: id, axis: 0, operands: map[int]int{0: 0}}
		if n.Int("transA", 0) != 0 {
			l.operands[0] = 1
		}
	}
	l.perColumn(m, 2)
	return l, m.Static[n.Input(0)] || m.Static[n.Input(1)]
}

// readConv takes the positions of the bias, and of the filters' scale and zero point.
func readConv(perFilter ...int) func(*model.Model, ir.NodeID) (layer, bool) {
	return func(m *model.Model, id ir.NodeID) (layer, bool) {
		n := m.Node(id)
		l := layer{id: id, axis: 1, operands: map[int]int{n.Operator.Weight: 0}, groups: n.Int("group", 1)}
		l.perFilter(m, perFilter...)
		if l.groups > 1 {
			l.operands[0] = 1
		}
		return l, m.Static[n.Input(n.Operator.Weight)]
	}
}

func readConvTranspose(m *model.Model, id ir.NodeID) (layer, bool) {
	l, ok := readConv(2)(m, id)
	if l.groups <= 1 { // the weight's second axis has the columns of one group
		l.operands[1] = 1
	}
	return l, ok
}

// readEmbedding divides a table by the columns of its entries, so that every part serves every token.
func readEmbedding(m *model.Model, id ir.NodeID) (layer, bool) {
	n := m.Node(id)
	rank := len(m.Info(n.Input(0)).Dims)
	l := layer{id: id, axis: len(m.Info(n.Output(0)).Dims) - 1, operands: map[int]int{0: rank - 1}}
	return l, m.Static[n.Input(0)] && dims.Axis(n.Int("axis", 0), rank) < rank-1
}

// withFollowers adds the bias and the quantisation after a layer, which compilers fuse with it, and sizes up the weights.
func withFollowers(e *rewrite.Editor, first layer) ([]layer, shares, bool) {
	total, ok := first.shares(e)
	layers := []layer{first}
	for ok {
		next, found := follower(e.Model(), layers[len(layers)-1])
		if !found {
			break
		}
		more, divisible := next.shares(e)
		if !divisible {
			break
		}
		total = total.plus(more)
		layers = append(layers, next)
	}
	return layers, total, ok
}

func follower(m *model.Model, previous layer) (layer, bool) {
	v := m.Node(previous.id).Output(0)
	if m.Value(v).IsOutput || len(m.Value(v).Readers) != 1 {
		return layer{}, false
	}
	l := layer{id: m.Value(v).Readers[0], axis: previous.axis, operands: map[int]int{}}
	n := m.Node(l.id)
	if !emit.IsPlain(m, n) || !slices.Equal(m.Info(n.Output(0)).Dims, m.Info(v).Dims) {
		return layer{}, false
	}
	if n.IsOp("QuantizeLinear") {
		return l, n.Input(0) == v && emit.IsElementwise(m, n)
	}
	if !n.IsOp("Add") {
		return layer{}, false
	}
	l.follows = slices.Index(n.Inputs, v)
	l.perColumn(m, 1-l.follows)
	return l, m.Static[n.Input(1-l.follows)]
}
