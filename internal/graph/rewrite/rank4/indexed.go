package rank4

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// GatherND and ScatterND take a tensor of tuples, each of which names a place on the first axes of the data.
// PyTorch writes them for indexing by several tensors, and for assigning to a slice.

// canListTuples accepts data that needs no lowering, and else tuples that are constants within its bounds.
func canListTuples(e *rewrite.Editor, n *ir.Node) bool {
	m := e.Model()
	data, tuples := m.Info(n.Input(0)).Dims, m.Info(n.Input(1)).Dims
	if n.Int("batch_dims", 0) != 0 || len(tuples) == 0 || tupleLength(m, n) > len(data) {
		return false
	}
	named := slices.Concat(tuples[:len(tuples)-1], data[tupleLength(m, n):])
	if n.IsOp("ScatterND") && !slices.Equal(m.Info(n.Input(2)).Dims, named) {
		return false
	}
	if len(data) <= emit.MaxRank {
		return true
	}
	_, ok := tupleOffsets(e, n)
	return ok
}

func tupleLength(m *model.Model, n *ir.Node) int { return int(dims.Last(m.Info(n.Input(1)).Dims)) }

// tupleOffsets gives each constant tuple as one index into the axes that it names, joined.
func tupleOffsets(e *rewrite.Editor, n *ir.Node) ([]int64, bool) {
	shape := e.Model().Info(n.Input(0)).Dims
	values, ok := e.Ints(n.Input(1))
	if !ok {
		return nil, false
	}
	var offsets []int64
	for tuple := range slices.Chunk(values, tupleLength(e.Model(), n)) {
		var offset int64
		for axis, index := range tuple {
			if index < -shape[axis] || index >= shape[axis] {
				return nil, false
			}
			offset = offset*shape[axis] + (index+shape[axis])%shape[axis]
		}
		offsets = append(offsets, offset)
	}
	return offsets, true
}

// listTuples gives the data at a low rank, its tuples as the rows of a matrix, and the shape of what they name.
func listTuples(c call) (data emit.Tensor, tuples string, named []int64) {
	data = c.operand(0)
	length := tupleLength(c.Model, c.node)
	count := dims.Count(c.operand(1).Dims) / int64(length)
	if len(data.Dims) <= emit.MaxRank {
		tuples = c.Name(c.operand(1).Reshape(count, int64(length)))
		return data, tuples, slices.Concat([]int64{count}, data.Dims[length:])
	}
	offsets, _ := tupleOffsets(c.Editor, c.node)
	tuples = c.Editor.AddWeight("offsets", rewrite.IntTensor(dtype.Int64, []int64{count, 1}, offsets))
	data = grouping{0, length}.reshape(data)
	return data, tuples, []int64{count, data.Dims[1]}
}

func lowerGatherND(c call) []emit.Tensor {
	data, tuples, named := listTuples(c)
	return one(emit.Named(c.Repeat(c.node, []string{c.Name(data), tuples}), named))
}

func lowerScatterND(c call) []emit.Tensor {
	data, tuples, named := listTuples(c)
	updates := c.operand(2).Reshape(named...)
	return one(emit.Named(c.Repeat(c.node, []string{c.Name(data), tuples, c.Name(updates)}), data.Dims))
}

// indexesEveryRow accepts indices that are as long as the data on all axes but the one that they index.
func indexesEveryRow(e *rewrite.Editor, n *ir.Node) bool {
	data, indices := e.Model().Info(n.Input(0)).Dims, e.Model().Info(n.Input(1)).Dims
	axis := dims.Axis(n.Int("axis", 0), len(data))
	if n.IsOp("ScatterElements") && !slices.Equal(e.Model().Info(n.Input(2)).Dims, indices) {
		return false
	}
	return len(data) > 0 && len(data) == len(indices) && slices.Equal(dims.With(data, axis, 1), dims.With(indices, axis, 1))
}

// lowerByElement is the rule of GatherElements and ScatterElements.
func lowerByElement(c call) []emit.Tensor {
	g, group := around(c.operand(0), c.axis(0), false)
	inputs := c.Names(lists.Map(c.operands(), g.reshape)...)
	attributes := append(emit.Without(c.node, "axis"), rewrite.Attr("axis", group))
	return one(emit.Named(c.Like(c.node, inputs, attributes...)[0], g.apply(c.resultDims())))
}
