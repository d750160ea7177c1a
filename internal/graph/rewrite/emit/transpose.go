package emit

import "slices"

// transposeStep is one Transpose node, and the shape in which it reads the result of the one before.
type transposeStep struct{ dims, perm []int64 }

// Transposes is how many Transpose nodes it takes to make x.
func (x Tensor) Transposes() int { return len(transposeSteps(x.order)) }

// transposeSteps spells a walk of any depth as Transpose nodes of at most MaxRank axes.
func transposeSteps(order []run) []transposeStep {
	if len(order) == 0 {
		return nil
	}
	// Each axis of the source, with the stride that it is to have in the result. Axes that come to lie in their
	// final order are then joined, as runs are.
	dims, perm := asTranspose(order)
	axes := make([]run, len(dims))
	stride := int64(1)
	for _, from := range slices.Backward(perm) {
		axes[from] = run{dims[from], stride}
		stride *= dims[from]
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
func bestSwap(axes []run) (best transposeStep, left []run) {
	if len(axes) <= MaxRank {
		_, places := asTranspose(axes)
		best.perm = make([]int64, len(axes))
		for i, place := range places {
			best.dims = append(best.dims, axes[i].size)
			best.perm[place] = int64(i)
		}
		return best, nil
	}
	left = axes
	for first := range axes {
		for second := first + 1; second < len(axes); second++ {
			for end := second + 1; end <= len(axes); end++ {
				groups := [][]run{axes[:first], axes[first:second], axes[second:end], axes[end:]}
				perm := []int64{0, 2, 1, 3}
				swapped := joinRuns(slices.Concat(Permute(groups, perm)...))
				if len(swapped) < len(left) {
					left = swapped
					best = transposeStep{sizes(groups), perm}
				}
			}
		}
	}
	return best, left
}

func sizes(groups [][]run) []int64 {
	dims := make([]int64, len(groups))
	for i, group := range groups {
		dims[i] = 1
		for _, r := range group {
			dims[i] *= r.size
		}
	}
	return dims
}

// withBatch puts an axis of length 1 in front if there is room, since compilers take the first axis for the batch.
func (s transposeStep) withBatch() transposeStep {
	if len(s.dims) == MaxRank {
		return s
	}
	perm := []int64{0}
	for _, axis := range s.perm {
		perm = append(perm, axis+1)
	}
	return transposeStep{Padded(s.dims, len(perm)), perm}
}
