package attr

import (
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
)

// Axes checks a list of axes and counts each from the front. An empty list stands for all.
func Axes(list []int64, rank int) ([]int, error) {
	if len(list) == 0 {
		return dims.AxesFrom(0, rank), nil
	}
	axes := make([]int, len(list))
	for i, axis := range list {
		if !dims.HasAxis(axis, rank) {
			return nil, fmt.Errorf("axis %d is out of range for rank %d", axis, rank)
		}
		axes[i] = dims.Axis(axis, rank)
	}
	return axes, nil
}

// Perm gives, for each axis of a Transpose's result, the axis of its operand. It is nil if that is no permutation.
func Perm(n Node, rank int) []int64 {
	given := n.Attribute("perm").GetInts()
	if len(given) != 0 && len(given) != rank {
		return nil
	}
	perm := make([]int64, rank)
	for i := range perm {
		perm[i] = int64(rank - 1 - i)
		if len(given) > 0 {
			perm[i] = int64(dims.Axis(given[i], rank))
		}
		if perm[i] < 0 || perm[i] >= int64(rank) || slices.Contains(perm[:i], perm[i]) {
			return nil
		}
	}
	return perm
}

// ReducedAxes are the axes that an operator of the Reduce family collapses.
func ReducedAxes(n Operands, rank int) ([]int, error) {
	list, known := List(n, "axes", 1)
	switch {
	case !known:
		return nil, errNotConstant
	case rank == 0, len(list) == 0 && n.Attribute("noop_with_empty_axes").GetI() != 0:
		return nil, nil
	}
	return Axes(list, rank)
}

// SoftmaxAxes are the axes over which Softmax, LogSoftmax or Hardmax normalises. Before opset 13 they are all those
// from its axis on.
func SoftmaxAxes(n Node, opset int64, rank int) ([]int, error) {
	axis := int64(-1)
	if opset < 13 {
		axis = 1
	}
	if a := n.Attribute("axis"); a != nil {
		axis = a.GetI()
	}
	axes, err := Axes([]int64{axis}, rank)
	if err != nil || opset >= 13 {
		return axes, err
	}
	return dims.AxesFrom(axes[0], rank), nil
}
