package emit

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// transposeStep is one Transpose node, and the shape in which it reads the result of the one before.
type transposeStep struct{ shape, perm []int64 }

// Transposes is how many Transpose nodes it takes to make x.
func (x Tensor) Transposes() int { return len(transposeSteps(x.order)) }

// transposeSteps spells a walk of any depth as Transpose nodes of at most MaxRank axes.
func transposeSteps(order strided.Order) []transposeStep {
	// Each axis of the source, with the stride that it is to have in the result. Axes that come to lie in their
	// final order are then joined.
	shape, perm := order.AsTranspose()
	axes := make(strided.Order, len(shape))
	stride := int64(1)
	for _, from := range slices.Backward(perm) {
		axes[from] = strided.Loop{Length: shape[from], Stride: stride}
		stride *= shape[from]
	}
	var steps []transposeStep
	for len(axes) > 0 {
		var step transposeStep
		step, axes = bestSwap(axes)
		steps = append(steps, step.withBatch())
	}
	return steps
}

// bestSwap returns the Transpose that leaves the fewest axes, and those. Above MaxRank it exchanges two neighbouring
// groups of axes, which can always join at least two.
func bestSwap(axes strided.Order) (best transposeStep, left strided.Order) {
	if len(axes) <= MaxRank {
		_, places := axes.AsTranspose()
		best.perm = make([]int64, len(axes))
		for i, place := range places {
			best.shape = append(best.shape, axes[i].Length)
			best.perm[place] = int64(i)
		}
		return best, nil
	}
	left = axes
	for first := range axes {
		for second := first + 1; second < len(axes); second++ {
			for end := second + 1; end <= len(axes); end++ {
				groups := []strided.Order{axes[:first], axes[first:second], axes[second:end], axes[end:]}
				perm := []int64{0, 2, 1, 3}
				swapped := slices.Concat(dims.Permute(groups, perm)...).Joined()
				if len(swapped) < len(left) {
					left = swapped
					best = transposeStep{lists.Map(groups, size), perm}
				}
			}
		}
	}
	return best, left
}

// size is the number of elements that a group of axes spans.
func size(group strided.Order) int64 {
	return dims.Count(lists.Map(group, func(loop strided.Loop) int64 { return loop.Length }))
}

// withBatch puts an axis of length 1 in front if there is room, since compilers take the first axis for the batch.
func (s transposeStep) withBatch() transposeStep {
	if len(s.shape) == MaxRank {
		return s
	}
	perm := append([]int64{0}, lists.Map(s.perm, func(axis int64) int64 { return axis + 1 })...)
	return transposeStep{dims.Padded(s.shape, len(perm)), perm}
}
