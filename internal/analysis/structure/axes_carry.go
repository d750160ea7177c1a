package structure

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// keepsAxes reports whether each axis of a node's operand is, counted from the end, the same axis of its results.
func keepsAxes(n *ir.Node) bool {
	if n.Is(op.Elementwise | op.Softmax | op.Norm | op.Quantize | op.Dequantize) {
		return true
	}
	return slices.ContainsFunc([]string{"Concat", "Split", "Slice", "Pad", "Expand", "Tile", "Resize", "Upsample", "Dropout",
		"RotaryEmbedding"}, n.IsOp)
}

// carryAxes follows the axes of an operand into the results of a node. It returns nothing where they are lost.
func (f *finder) carryAxes(n *ir.Node, from derived) []derived {
	if Flattens(f.Model, n) {
		return nil
	}
	var results []derived
	for _, v := range n.Results() {
		if f.Info(v).Gap != nil {
			continue
		}
		axes := operandAxes(n, from.axes, f.Info(from.value).Dims, f.Info(v).Dims)
		if len(axes) == 0 {
			continue
		}
		for i, axis := range axes {
			if axis != NoAxis {
				axes[i] = from.axes[axis]
			}
		}
		results = append(results, derived{v, axes})
	}
	return results
}

// operandAxes gives, for each axis of a node's result, the axis of its operand that it runs along. It may be nil.
func operandAxes(n *ir.Node, origins []int, operand, result []int64) []int {
	switch {
	case n.IsOp("Transpose"):
		return dims.Permute(dims.AxesFrom(0, len(operand)), attr.Perm(n, len(operand)))
	case keepsAxes(n) && len(result) >= len(operand):
		added := slices.Repeat([]int{NoAxis}, len(result)-len(operand))
		return append(added, dims.AxesFrom(0, len(operand))...)
	case n.Is(op.View):
		return reshapedAxes(origins, operand, result)
	case n.IsOp("Gather"):
		return gatheredAxes(dims.Axis(n.Int("axis", 0), len(operand)), len(operand), len(result))
	case n.Is(op.Reduction) && len(result) == len(operand):
		return dims.AxesFrom(0, len(operand))
	}
	return nil
}

// reshapedAxes matches the axes of two shapes by their strides. A merged axis runs along the innermost of its parts that
// has an origin, so that heads which were repeated for a group of queries are still heads.
func reshapedAxes(origins []int, operand, result []int64) []int {
	axes := slices.Repeat([]int{NoAxis}, len(result))
	operandStrides := strided.Dense(operand).Strides
	for i, stride := range strided.Dense(result).Strides {
		for j, operandStride := range operandStrides {
			overlaps := max(stride, operandStride) < min(stride*result[i], operandStride*operand[j])
			if overlaps && origins[j] != NoAxis {
				axes[i] = j
			}
		}
	}
	return axes
}

// gatheredAxes handles the Gather that picks one entry of an axis, or several. It is nil for any other.
func gatheredAxes(axis, operandRank, resultRank int) []int {
	switch {
	case axis < 0 || axis >= operandRank:
		return nil
	case resultRank == operandRank:
		return dims.AxesFrom(0, operandRank)
	case resultRank == operandRank-1:
		return slices.Delete(dims.AxesFrom(0, operandRank), axis, axis+1)
	}
	return nil
}
