package partition

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/internal/plan/row"
	"github.com/onnxcut/onnxcut/internal/plan/solve"
	"github.com/onnxcut/onnxcut/onnxio"
)

type grade struct {
	segments          int
	largest, crossing int64
}

func (a grade) compare(b grade) int {
	return cmp.Or(cmp.Compare(a.segments, b.segments), cmp.Compare(a.largest, b.largest), cmp.Compare(a.crossing, b.crossing))
}

// everyPlan grades each way to cut a row. It measures whole parts, where the search grows them a step at a time.
func everyPlan(o *row.Row, meters solve.Meters) (grades []grade) {
	need := map[[2]int]int64{}
	for from := range o.Len() {
		for to := from + 1; to <= o.Len(); to++ {
			need[[2]int{from, to}] = meters.Bytes(solve.Memory, o.Timeline.Part(timeline.Span{From: from, To: to}))
		}
	}
	for choice := range 1 << (o.Len() - 1) {
		var g grade
		for from, to := 0, 1; to <= o.Len(); to++ {
			if to == o.Len() || choice>>(to-1)&1 == 1 {
				g, from = grade{g.segments + 1, max(g.largest, need[[2]int{from, to}]), g.crossing + o.Cuts[to].Bytes}, to
			}
		}
		grades = append(grades, g)
	}
	return grades
}

func TestSearchMatchesBruteForce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "random.onnx")
	for seed := range uint64(2000) {
		dice := rand.New(rand.NewPCG(seed, 0))
		m, err := onnxio.Open(onnxtest.Save(t, onnxtest.Random(seed, 2+dice.IntN(6)).Model, path), nil)
		require.NoError(t, err)
		for _, measure := range []cost.Measure{cost.Weights, cost.Peak, cost.Total} {
			_, p, err := prepare(t.Context(), m, Options{Measure: measure, Cuts: Any})
			require.NoError(t, err)
			for _, o := range p.Rows {
				checkAgainstBruteForce(t, solve.New(t.Context(), []*row.Row{o}, p.Meters), dice, fmt.Sprint("seed ", seed, ", ", measure, ", order ", o.Order))
			}
		}
		require.NoError(t, m.Close())
	}
}

func checkAgainstBruteForce(t *testing.T, solver *solve.Solver, dice *rand.Rand, label string) {
	grades := everyPlan(solver.Rows[0], solver.Meters)
	slices.SortFunc(grades, grade.compare)
	r := Options{Cuts: Any}.goal()
	r.Caps[solve.Memory] = max(1, grades[dice.IntN(len(grades))].largest-dice.Int64N(2))
	for _, r.Count = range []int{0, 1 + dice.IntN(4)} {
		best := slices.IndexFunc(grades, func(g grade) bool {
			return g.largest <= r.Caps[solve.Memory] && (r.Count == 0 || g.segments == r.Count)
		})
		got := solver.Choose(r)
		require.Equal(t, best >= 0, got != nil, label)
		require.Equal(t, best >= 0, solver.IsFeasible(r), label)
		if got != nil {
			require.Equal(t, grades[best], grade{len(got.Spans), got.Largest, got.Penalty.Bytes}, label)
		}
	}
}

func TestRandomCutsGiveClosedSegmentsAndCompleteWiring(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			dice := rand.New(rand.NewPCG(seed, 1))
			b := onnxtest.Random(seed, 5+dice.IntN(25))
			if seed%3 == 0 {
				dice.Shuffle(len(b.Graph.Node), func(i, j int) { b.Graph.Node[i], b.Graph.Node[j] = b.Graph.Node[j], b.Graph.Node[i] })
			}
			m := open(t, b.Save(t), nil)
			opts := Options{Measure: cost.Peak}
			demands, p, err := prepare(t.Context(), m, opts)
			require.NoError(t, err)
			o := p.Rows[dice.IntN(len(p.Rows))]
			c := &solve.Choice{Row: o}
			for from, to := 0, 1; to <= o.Len(); to++ {
				if to == o.Len() || dice.IntN(4) == 0 {
					c.Spans, from = append(c.Spans, timeline.Span{From: from, To: to}), to
				}
			}
			plan, err := describe(c, demands, p.Meters, opts)
			require.NoError(t, err)
			writeAndCheck(t, plan)
		})
	}
}

func TestSmallestCapIsExact(t *testing.T) {
	for seed := range uint64(200) {
		dice := rand.New(rand.NewPCG(seed, 2))
		m := open(t, onnxtest.Random(seed, 6+dice.IntN(12)).Save(t), nil)
		opts := Options{
			MaxMemory: 1, Tile: seed%4 == 0, Segments: dice.IntN(3),
			Measure: []cost.Measure{cost.Peak, cost.Total}[dice.IntN(2)], Cuts: []Level{Auto, Safe, Any}[dice.IntN(3)],
		}
		refusal := mustRefuse(t, m, opts)
		if opts.MaxMemory = refusal.SmallestCap; opts.MaxMemory == 0 {
			require.ErrorContains(t, refusal, "cannot be cut into")
			continue
		}
		require.NotEmpty(t, refusal.Nodes)
		require.LessOrEqual(t, largest(mustSplit(t, m, opts)), opts.MaxMemory, "seed %d", seed)
		opts.MaxMemory--
		require.Equal(t, refusal.SmallestCap, mustRefuse(t, m, opts).SmallestCap, "seed %d", seed)
	}
}
