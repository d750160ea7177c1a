package emit

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/graph/dims"
)

// transposeElements is the reference: it moves every element.
func transposeElements(elements []int, shape, perm []int64) []int {
	moved := make([]int, len(elements))
	for i := range moved {
		var from int64
		rest := int64(i)
		for axis := len(perm) - 1; axis >= 0; axis-- {
			from += rest % shape[perm[axis]] * dims.Count(shape[perm[axis]+1:])
			rest /= shape[perm[axis]]
		}
		moved[i] = elements[from]
	}
	return moved
}

func randomPerm(dice *rand.Rand, rank int) []int64 {
	var perm []int64
	for _, axis := range dice.Perm(rank) {
		perm = append(perm, int64(axis))
	}
	return perm
}

func TestChainsOfTransposesAreSpelledAtRankFour(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	var composed, inSeveralSteps int
	for range 500 {
		shape := make([]int64, 2+dice.IntN(6))
		for axis := range shape {
			shape[axis] = 1 + dice.Int64N(4)
		}
		source := make([]int, dims.Count(shape))
		for i := range source {
			source[i] = i
		}
		x := Named("x", shape)
		want := source
		for round := range 3 {
			perm := randomPerm(dice, len(shape))
			transposed, ok := x.Transposed(perm)
			if !ok {
				break
			}
			composed += min(round, 1)
			want = transposeElements(want, x.Dims, perm)
			x = transposed.Reshape(dims.Permute(shape, randomPerm(dice, len(shape)))...)
		}

		got := source
		for _, step := range transposeSteps(x.order) {
			require.LessOrEqual(t, len(step.shape), MaxRank)
			got = transposeElements(got, step.shape, step.perm)
		}
		require.Equal(t, want, got)
		if oneDims, perm, ok := x.order.AsTransposeTo(x.Dims, x.Dims); ok {
			require.Equal(t, want, transposeElements(source, oneDims, perm))
			require.Equal(t, x.Dims, dims.Permute(oneDims, perm))
		}
		if x.Transposes() > 1 {
			inSeveralSteps++
		}
	}
	assert.Greater(t, composed, 100)
	assert.Greater(t, inSeveralSteps, 20)
}

func TestAWindowPartitionTakesOneTranspose(t *testing.T) {
	windows, ok := Named("x", []int64{1, 8, 7, 8, 7, 96}).Transposed([]int64{0, 1, 3, 2, 4, 5})
	require.True(t, ok)
	assert.Equal(t, []transposeStep{{[]int64{8, 7, 8, 7 * 96}, []int64{0, 2, 1, 3}}}, transposeSteps(windows.order))
}
