package page

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

func planned(t *testing.T, path string, dims map[string]int64, opts partition.Options) (*onnxio.Model, *partition.Plan) {
	t.Helper()
	m, err := onnxio.Open(path, &onnxio.Options{Dims: dims})
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.Close() })
	plan, err := partition.Split(t.Context(), m, opts)
	require.NoError(t, err)
	return m, plan
}

func TestTheChartReachesTheFiguresOfEachSegment(t *testing.T) {
	cases := map[string]partition.Options{"vjepa2_long": {Tile: true, MaxMemory: 32 * cost.MiB}}
	for _, name := range onnxtest.Small {
		cases[name] = partition.Options{Segments: 3}
	}
	for name, opts := range cases {
		_, plan := planned(t, onnxtest.Weightless(t, name), onnxtest.TrueShapes(t, name).Dims, opts)
		for i, s := range plan.Segments {
			core, part := segmentPart(plan, i, "")
			var peak, total int64
			for _, p := range trace(core, part, point{}) {
				peak, total = max(peak, p.live), p.made
			}
			assert.Equal(t, []int64{s.PeakActivationBytes, s.TotalActivationBytes}, []int64{peak, total}, s.Name)
		}
	}
}

func TestDownsamplingKeepsALonePeak(t *testing.T) {
	points := make([]point, 100_000)
	for i := range points {
		points[i] = point{node: &ir.Node{Name: "low"}, live: 1}
	}
	points[54_321] = point{node: &ir.Node{Name: "high"}, live: 1000}
	c := newChart(chartInput{points: points, measure: cost.Peak})
	assert.Len(t, c.Columns, mostColumns)
	assert.Equal(t, "high", c.Columns[c.Top].Node)
	assert.EqualValues(t, 1000, c.Columns[c.Top].Live)
}

func TestThePageOfAFolderIsThatOfItsPlan(t *testing.T) {
	for name, opts := range map[string]partition.Options{
		"llama_small": {Segments: 3, Measure: cost.Total},
		"unet_small":  {Tile: true, MaxMemory: 640 * cost.KiB},
	} {
		m, plan := planned(t, onnxtest.Runnable(t, name), nil, opts)
		dir := filepath.Join(t.TempDir(), "out")
		require.NoError(t, plan.Write(t.Context(), dir, nil))
		read, err := partition.ReadPlan(dir)
		require.NoError(t, err)
		draw := func(m *onnxio.Model, plan *partition.Plan) string {
			content, err := Plan(m, plan, dir)
			require.NoError(t, err)
			return string(content)
		}
		assert.Equal(t, draw(m, plan), draw(m, read), name)
		assert.Contains(t, draw(nil, read), `id="plot"`, "the chart needs no original")

		require.NoError(t, os.Remove(filepath.Join(dir, read.Segments[1].File)))
		assert.NotContains(t, draw(m, read), `id="plot"`)
		assert.Contains(t, draw(m, read), `id="segment-1"`)
	}
}

func TestThePageStaysSmallForManySegments(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 1, 4)
	for range 3000 {
		x = b.Op("Relu", b.Op("MatMul", x, b.Weight(4, 4)))
	}
	b.Output(x)
	m, plan := planned(t, b.Save(t), nil, partition.Options{Measure: cost.Weights, MaxMemory: 64})
	content, err := Plan(m, plan, "")
	require.NoError(t, err)
	assert.Equal(t, mostSegments, strings.Count(string(content), "<details"))
	assert.Contains(t, string(content), "2,500 more segments")
	assert.Less(t, len(content), 1500_000)
}

func TestTheChartLabelsEachCapThatHasRoom(t *testing.T) {
	var points []point
	for i, length := range []int{50, 2, 48} {
		for range length {
			points = append(points, point{node: &ir.Node{}, live: 1, limit: int64(10 + i)})
		}
	}
	var labels []string
	for _, label := range newChart(chartInput{points: points, measure: cost.Peak}).CapLabels {
		labels = append(labels, label.Label+" at "+label.End)
	}
	assert.Equal(t, []string{"cap 12 B at 100.00%", "cap 10 B at 50.00%"}, labels)
}

func TestTheChartLeavesOutACapFarAboveTheMemory(t *testing.T) {
	drawn := newChart(chartInput{points: []point{{node: &ir.Node{}, live: 1000, limit: 1 << 30}}, measure: cost.Peak})
	assert.Empty(t, drawn.Cap)
	assert.Less(t, drawn.ceiling, int64(2000))
}
