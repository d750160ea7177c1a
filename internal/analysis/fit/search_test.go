package fit

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var errRefused = errors.New("refused")

func needing(valid func(int64) bool, bytes func(int64) int64, calls *int) func(int64) (int64, error) {
	return func(v int64) (int64, error) {
		if *calls++; !valid(v) {
			return 0, errRefused
		}
		return bytes(v), nil
	}
}

func TestLargestAgreesWithTryingEveryValue(t *testing.T) {
	const most = 6000
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		period := []int64{1, 1, 2, 8, 14, 32, 64, 100}[random.IntN(8)]
		run, low, high := 1+random.Int64N(min(period, 4)), random.Int64N(60), 512+random.Int64N(most-512)
		valid := func(v int64) bool { return v >= low && v <= high && (v+run-1)%period < run }
		pad, square := 1+random.Int64N(8), random.Int64N(2)
		bytes := func(v int64) int64 { return 1000 + (v+pad-1)/pad*pad*(10+square*v) }
		limit := bytes(random.Int64N(most)) + random.Int64N(3) - 1
		var want int64
		for v := int64(1); v <= most; v++ {
			if valid(v) && (want == 0 || bytes(v) <= limit) {
				want = v
			}
		}
		got := Largest(t.Context(), limit, 0, needing(valid, bytes, new(0)))
		require.Equal(t, Trial{Value: want, Bytes: bytes(want)}, got.Best, "runs of %d every %d, from %d to %d", run, period, low, high)
	}
}

func TestLargestTakesFewTrials(t *testing.T) {
	always := func(int64) bool { return true }
	calls := 0
	got := Largest(t.Context(), 1_000_000, 0, needing(always, func(v int64) int64 { return v }, &calls))
	assert.Equal(t, [2]Trial{{Value: 1_000_000, Bytes: 1_000_000}, {Value: 1_000_001, Bytes: 1_000_001}}, [2]Trial{got.Best, got.Next})
	assert.Less(t, calls, 45)

	calls = 0
	got = Largest(t.Context(), 10, 0, needing(always, func(int64) int64 { return 10 }, &calls))
	assert.GreaterOrEqual(t, got.Best.Value, int64(Endless))
	assert.Less(t, calls, 45)
}

func TestLargestUsesTheHintWhereNoSeedIsValid(t *testing.T) {
	multiples := func(v int64) bool { return v%1237 == 0 }
	got := Largest(t.Context(), 10_000, 1237, needing(multiples, func(v int64) int64 { return v }, new(0)))
	assert.Equal(t, []int64{8 * 1237, 9 * 1237}, []int64{got.Best.Value, got.Next.Value})
}

func TestLargestStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	calls := 0
	got := Largest(ctx, 10, 0, needing(nil, nil, &calls))
	require.ErrorIs(t, got.Best.Err, context.Canceled)
	assert.Zero(t, calls)
}
