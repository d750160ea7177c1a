package einsum

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parse(equation string, ranks ...int) (Equation, error) {
	return Parse(equation, len(ranks), func(operand int) int { return ranks[operand] })
}

func TestEveryAxisGetsALabel(t *testing.T) {
	got, err := parse("...ij, j...k -> i...k", 4, 3)
	require.NoError(t, err)
	assert.Equal(t, Equation{[]string{"\x01\x00ij", "j\x00k"}, "i\x01\x00k", true}, got)

	got, err = parse("kj,...ji", 2, 3)
	require.NoError(t, err)
	assert.Equal(t, Equation{[]string{"kj", "\x00ji"}, "\x00ik", false}, got)
}

func TestWrongEquationsAreRefused(t *testing.T) {
	for _, equation := range []string{"", "i", "ijk", "ij,jk", "...ijk", "......", "i1", "1i", "ij->k", "ij->ii", "ij->i.", "ij->i,j"} {
		_, err := parse(equation, 2)
		assert.Error(t, err, equation)
	}
}
