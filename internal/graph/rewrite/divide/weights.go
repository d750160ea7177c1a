package divide

import (
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// maxPreparation bounds the nodes between stored bytes and the layer that reads them.
const maxPreparation = 8

// shares describes the weights that are divided among the parts of a layer.
type shares struct {
	bytes int64
	unit  int64 // a part's columns are a multiple of it
}

func (s shares) plus(other shares) shares {
	return shares{s.bytes + other.bytes, s.unit / dims.GCD(s.unit, other.unit) * other.unit}
}

// shares fails if a weight cannot be divided without loading it.
func (l layer) shares(e *rewrite.Editor) (shares, bool) {
	m := e.Model()
	n := m.Node(l.id)
	columns := m.Info(n.Output(0)).Dims[l.axis]
	total := shares{unit: 1}
	if l.groups > 1 {
		total.unit = columns / l.groups
	}
	for position, axis := range l.operands {
		v := n.Input(position)
		if !m.Static[v] {
			continue // each part slices the activation
		}
		stored, ok := storedShares(e, v, axis, columns, maxPreparation)
		if !ok {
			return shares{}, false
		}
		stored.bytes = max(stored.bytes, m.Info(v).Bytes)
		total = total.plus(stored)
	}
	return total, true
}

// storedShares follows a weight back to its stored tensors.
func storedShares(e *rewrite.Editor, v ir.ValueID, axis int, columns int64, depth int) (shares, bool) {
	m := e.Model()
	info := m.Info(v)
	if stored, ok := e.Stored(v); ok {
		// A part begins at a whole position of this axis, and at a whole byte if the elements are narrower.
		length := info.Dims[axis]
		for positions := int64(1); positions <= min(length, 8); positions *= 2 {
			if _, ok := e.File().Sliced(stored, axis, 0, positions); ok && positions*dims.Count(info.Dims[axis+1:])*int64(info.DType.Bits())%8 == 0 {
				return shares{info.Bytes, columns * positions / dims.GCD(columns*positions, length)}, true
			}
		}
		return shares{}, false
	}
	operands, ok := preparation(m, v, axis)
	if !ok || depth == 0 {
		return shares{}, false
	}
	total := shares{unit: 1}
	for position, operandAxis := range operands {
		more, ok := storedShares(e, m.Graph.Producer(v).Input(position), operandAxis, columns, depth-1)
		if !ok {
			return shares{}, false
		}
		total = total.plus(more)
	}
	return total, true
}

// preparation looks at the node that makes the weight v, such as the Transpose of a tied embedding or a DequantizeLinear.
// It gives the axis of each operand, by position, that becomes the given axis of v.
func preparation(m *model.Model, v ir.ValueID, axis int) (map[int]int, bool) {
	n := m.Graph.Producer(v)
	if n == nil || !emit.IsPlain(m, n) || len(n.Outputs) != 1 {
		return nil, false
	}
	shape := m.Info(v).Dims
	switch {
	case n.IsOp("Transpose"):
		return map[int]int{0: int(attr.Perm(n, len(shape))[axis])}, true
	case emit.IsElementwise(m, n):
		l := layer{id: m.Value(v).Producer, axis: axis, operands: map[int]int{}}
		for position := range n.Inputs {
			l.perColumn(m, position)
		}
		return l.operands, true
	case n.Domain == "" && n.Is(op.Quantize|op.Dequantize) && len(n.Inputs) > 1:
		return scaleAxes(n, shape, axis)
	}
	return nil, false
}

// scaleAxes is preparation for quantising with a scale for each channel or block.
func scaleAxes(n *ir.Node, shape []int64, axis int) (map[int]int, bool) {
	operands := map[int]int{0: axis}
	along := dims.Axis(n.Int("axis", 1), len(shape)) == axis
	block := n.Int("block_size", 0)
	for position, v := range n.Inputs {
		switch {
		case position == 0 || v == ir.None:
		case block > 0:
			operands[position] = axis
		case along:
			operands[position] = 0
		}
	}
	return operands, block <= 0 || !along || shape[axis]%block == 0
}

// takePart gives a fraction of v along an axis. For a weight it repeats the preparation on views of what is stored.
func takePart(w *emit.Writer, v ir.ValueID, axis int, taken fraction) emit.Tensor {
	x := w.Tensor(v)
	r := taken.along(axis, x.Dims[axis])
	if x.IsWeight() || !w.Model.Static[v] {
		return w.Slice(x, r)
	}
	n := w.Model.Graph.Producer(v)
	operands, _ := preparation(w.Model, v, axis)
	if n.IsOp("Transpose") {
		return w.Transpose(takePart(w, n.Input(0), operands[0], taken), attr.Perm(n, len(x.Dims))...)
	}
	return emit.Named(w.Repeat(n, partOperands(w, n, operands, taken)), dims.With(x.Dims, axis, r.Count))
}

// partOperands names the operands of n for one part. Those that operands gives an axis for are divided.
func partOperands(w *emit.Writer, n *ir.Node, operands map[int]int, taken fraction) []string {
	inputs := make([]string, len(n.Inputs))
	for position, operand := range n.Inputs {
		if operandAxis, divided := operands[position]; divided {
			inputs[position] = w.Name(takePart(w, operand, operandAxis, taken))
		} else {
			inputs[position] = w.NameOf(operand)
		}
	}
	return inputs
}
