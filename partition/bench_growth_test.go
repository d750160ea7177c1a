package partition_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// Each benchmark here runs at two sizes. The larger should take at most 15 times as long as the smaller.

// benchmarkGrowth times opening and planning a model of so many steps. refused says whether no plan should fit.
func benchmarkGrowth(b *testing.B, steps int, build func(steps int) *onnxtest.Builder, options func(steps int) partition.Options, refused bool) {
	for _, size := range []int{steps, 10 * steps} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			path := build(size).Save(b)
			for b.Loop() {
				model, err := onnxio.Open(path, nil)
				require.NoError(b, err)
				_, err = partition.Split(b.Context(), model, options(size))
				if refused {
					require.ErrorAs(b, err, new(*partition.InfeasibleError))
				} else {
					require.NoError(b, err)
				}
				require.NoError(b, model.Close())
			}
		})
	}
}

// addingConstants is a chain that adds another constant of its own size at each step.
func addingConstants(steps int) *onnxtest.Builder {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 16, 16)
	for range steps {
		x = b.Op("Add", x, b.Weight(16, 16))
	}
	b.Output(x)
	return b
}

// addingLongConstants is addingConstants with so many rows that one tiled segment can hold hundreds of steps.
func addingLongConstants(steps int) *onnxtest.Builder {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 1024, 1)
	for range steps {
		x = b.Op("Add", x, b.Weight(1024, 1))
	}
	b.Output(x)
	return b
}

// addingComputedConstants is addingConstants, with a node that makes each constant.
func addingComputedConstants(steps int) *onnxtest.Builder {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 16, 16)
	for range steps {
		x = b.Op("Add", x, b.Op("Mul", b.Weight(16, 1), b.Weight(1, 16)))
	}
	b.Output(x)
	return b
}

func BenchmarkGrowthOfARefusal(b *testing.B) {
	for _, c := range []struct {
		name  string
		build func(int) *onnxtest.Builder
		opts  partition.Options
	}{
		{"stored", addingConstants, partition.Options{MaxMemory: 100}},
		{"long", addingLongConstants, partition.Options{MaxMemory: 100}},
		{"computed", addingComputedConstants, partition.Options{MaxMemory: 100}},
		{"tiled", addingConstants, partition.Options{MaxMemory: 100, Tile: true}},
		{"counted", addingConstants, partition.Options{MaxMemory: 100, Segments: 8}},
	} {
		b.Run(c.name, func(b *testing.B) {
			benchmarkGrowth(b, 500, c.build, func(int) partition.Options { return c.opts }, true)
		})
	}
}

func BenchmarkGrowthOfSegmentCaps(b *testing.B) {
	// unequal gives caps of two sizes. Together they hold the weights of Deep so many times over.
	unequal := func(count func(steps int) int, timesOver float64) func(int) partition.Options {
		return func(steps int) partition.Options {
			const bytesPerStep = 55
			mean := int64(timesOver * float64(bytesPerStep*steps/count(steps)))
			caps := slices.Repeat([]int64{mean * 4 / 3, mean * 2 / 3}, count(steps)/2)
			return partition.Options{Measure: cost.Weights, SegmentCaps: caps}
		}
	}
	few := func(int) int { return 8 }
	many := func(steps int) int { return steps / 50 }
	b.Run("few", func(b *testing.B) { benchmarkGrowth(b, 2000, onnxtest.Deep, unequal(few, 1.3), false) })
	b.Run("many", func(b *testing.B) { benchmarkGrowth(b, 2000, onnxtest.Deep, unequal(many, 1.3), false) })
	b.Run("refused", func(b *testing.B) { benchmarkGrowth(b, 2000, onnxtest.Deep, unequal(many, 0.8), true) })
}
