package inspect

import (
	"math/rand/v2"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
)

func TestASuggestedCapIsRoundAndReadsBackExactly(t *testing.T) {
	for bytes, want := range map[int64]string{
		1: "1", 1500: "1.5KiB", 300*cost.MiB + 1: "301MiB", 2 * cost.GiB: "2GiB", 2*cost.GiB + 1: "2.5GiB", 10*cost.GiB + 1: "11GiB",
	} {
		assert.Equal(t, want, exactSize(roundUp(bytes)))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		bytes := 1 + random.Int64N(1<<random.IntN(50))
		rounded := roundUp(bytes)
		require.True(t, bytes <= rounded && rounded <= bytes+bytes/2, "%d became %d", bytes, rounded)
		for _, size := range []int64{bytes, rounded} {
			parsed, err := humanize.ParseBytes(exactSize(size))
			require.NoError(t, err)
			require.EqualValues(t, size, parsed)
		}
	}
}

func TestShareNeverRoundsToAllOrNothing(t *testing.T) {
	assert.Equal(t, []string{"<1%", "75%", "99%", "100%", ""},
		[]string{Share(1, 1000), Share(3, 4), Share(999, 1000), Share(4, 4), Share(1, cost.Unknown)})
}
