package emit

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/strided"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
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
					best = transposeStep{sizes(groups), perm}
				}
			}
		}
	}
	return best, left
}

func sizes(groups []strided.Order) []int64 {
	shape := make([]int64, len(groups))
	for i, group := range groups {
		shape[i] = 1
		for _, loop := range group {
			shape[i] *= loop.Length
		}
	}
	return shape
}

// withBatch puts an axis of length 1 in front if there is room, since compilers take the first axis for the batch.
func (s transposeStep) withBatch() transposeStep {
	if len(s.shape) == MaxRank {
		return s
	}
	perm := []int64{0}
	for _, axis := range s.perm {
		perm = append(perm, axis+1)
	}
	return transposeStep{dims.Padded(s.shape, len(perm)), perm}
}
