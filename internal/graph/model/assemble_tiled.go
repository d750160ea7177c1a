package model

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// tiledNode returns the message of a node as one run of the part needs it, and stores any new constant that it reads.
// It must not change the message that it is given.
func (a *assembler) tiledNode(id ir.NodeID, node *onnxpb.Node) *onnxpb.Node {
	rewrite, rewritten := a.part.Tiling.Rewritten(id)
	if !rewritten {
		return node
	}
	values := slices.Clone(rewrite.Values)
	values[rewrite.Index] /= a.part.Tiling.Runs
	name := a.FreshName(a.Value(a.Node(id).Outputs[0]).Name + "_slice_shape")
	a.addInitializer(integerTensor(name, dtype.Int64, []int64{int64(len(values))}, values))

	node = onnxpb.ShallowCopy(node)
	node.Input = slices.Clone(node.GetInput())
	node.Input[rewrite.Operand] = name
	return node
}

// TilingWeights is the bytes of the constants that tiledNode stores for a node.
func (m *Model) TilingWeights(id ir.NodeID, tiling *Tiling) int64 {
	rewrite, _ := tiling.Rewritten(id)
	return 8 * int64(len(rewrite.Values))
}

// ElementsIn is the number of elements of v in one run, and false if that run takes v whole.
// The meter calls it for every tensor of every candidate segment, so it should not allocate.
func (m *Model) ElementsIn(v ir.ValueID, tiling *Tiling) (count int64, sliced bool) {
	if _, sliced := tiling.SlicedAlong(v); !sliced {
		return 0, false
	}
	count, _ = dtype.Elements(m.Info(v).Dims)
	return count / tiling.Runs, true
}
