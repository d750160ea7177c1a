package strided

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestViewsPickTheirElements(t *testing.T) {
	source, matrix := []byte("abcdef"), Dense([]int64{2, 3})
	for want, view := range map[string]View{
		"abcdef":   matrix,
		"bcef":     matrix.Slice(1, 1, 3),
		"cafd":     matrix.Stepped(1, 2, -2, 2),
		"adbecf":   matrix.Transposed([]int64{1, 0}),
		"bbeebbee": matrix.Slice(1, 1, 2).Broadcast([]int64{2, 2, 2}),
		"a":        Dense(nil),
		"":         matrix.Slice(0, 1, 1),
	} {
		assert.Equal(t, want, string(Pick(source, view)))
	}
	assert.Nil(t, Pick(source[:5], matrix))
}
