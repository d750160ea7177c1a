package timeline

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// tangledConstants has chains, trees and diamonds of constants in several sizes, which steps read here and there.
func tangledConstants(seed uint64) *onnxtest.Builder {
	b, dice := onnxtest.New(17), rand.New(rand.NewPCG(seed, 1))
	tied := b.Weight(1, 4)
	constants := []string{tied}
	recent := func() string { return constants[len(constants)-1-dice.IntN(1+dice.IntN(min(len(constants), 3)))] }
	x := b.Input("x", dtype.Float32, 6, 4)
	skip := x
	for range 40 {
		switch c := recent(); dice.IntN(10) {
		case 0, 1:
			constants = append(constants, b.Op([]string{"Sin", "Relu"}[dice.IntN(2)], c))
		case 2:
			constants = append(constants, b.Op("Add", c, []string{tied, b.Weight(6, 4), recent()}[dice.IntN(3)]))
		case 3:
			constants = append(constants, b.Op("Mul", b.Op("Cos", b.Weight(6, 1)), c))
		case 4:
			wide := b.Op("Tile", c, b.Ints(1+dice.Int64N(9), 1))
			constants = append(constants, b.Op("ReduceMean", wide, onnxtest.Attr("axes", []int64{0})))
		case 5:
			constants = append(constants, b.Op("Sin", b.Weight(1, 4)))
		case 6:
			x = b.Op("Add", x, skip)
			skip = x
		case 7:
			x = b.Op("Mul", x, tied)
		default:
			x = b.Op("Add", b.Op("Tanh", x), c)
		}
	}
	b.Output(x)
	if seed%4 == 0 {
		b.Output(recent())
	}
	return b
}

// allFigures measures every span of a model in each of the three ways.
func allFigures(t *testing.T, m *model.Model) (figures []meter.Usage) {
	line := New(m, FileOrder(m))
	for _, with := range []*meter.Meter{meter.New(m, 8), meter.NewDetailed(m)} {
		for from := range line.Len() {
			for range line.Sweep(from, with) {
				figures = append(figures, with.Usage())
			}
			for range line.SweepFloor(from, with) {
				figures = append(figures, with.Usage())
			}
			for to := from + 1; to <= line.Len(); to++ {
				span := Span{From: from, To: to}
				require.Equal(t, with.Part(line.Part(span)), line.Measure(span, with), span)
			}
		}
	}
	return figures
}

func TestSummariesChangeNoFigure(t *testing.T) {
	defer func(usual int) { smallestTree = usual }(smallestTree)
	for seed := range uint64(40) {
		m, err := model.Open(tangledConstants(seed).Save(t), nil, nil)
		require.NoError(t, err)
		smallestTree = math.MaxInt
		nodeByNode := allFigures(t, m)
		smallestTree = 1
		require.Equal(t, nodeByNode, allFigures(t, m), "seed %d", seed)
		require.NoError(t, m.File.Close())
	}
}

func TestTheMeterFindsThePeakThatLifetimesDefine(t *testing.T) {
	for seed := range uint64(40) {
		m, err := model.Open(onnxtest.Random(seed, 25).Save(t), nil, nil)
		require.NoError(t, err)
		line, with := New(m, FileOrder(m)), meter.New(m, 0)
		for from := range line.Len() {
			part := line.Part(Span{From: from, To: min(from+1+int(seed), line.Len())})
			usage, trace := with.Part(part), meter.TraceOf(m, part)
			require.Equal(t, usage.Peak, slices.Max(trace.Live), "seed %d", seed)
			require.Equal(t, usage.Total, slices.Max(trace.Made), "seed %d", seed)
		}
		require.NoError(t, m.File.Close())
	}
}
