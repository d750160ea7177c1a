package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/graph/formats/dot"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/partition"
)

// samplePlan has a skip, a tiled segment, a host segment, and names that need escaping.
func samplePlan() *partition.Plan {
	tensor := func(name string, rows int64, axis *int) partition.Tensor {
		return partition.Tensor{Name: name, DType: "float32", Shape: []int64{1, rows, 256}, Axis: axis}
	}
	type tensors = []partition.Tensor
	x, skip, y := tensor("x", 1024, nil), tensor(`<b>"a\N&lt;"</b>`, 512, nil), tensor("y", 1, nil)
	return &partition.Plan{
		Model: "models/net.onnx", Target: "hailo8", Measure: cost.Peak, MaxMemory: 64 * cost.MiB, Inputs: tensors{x}, Outputs: tensors{y},
		Segments: []partition.Segment{{
			Name: "net_00", Inputs: tensors{x}, Outputs: tensors{tensor("q", 1024, nil), skip}, Blocks: []int{0, 1, 2},
			StartNodes: []string{"/stem/Conv"}, EndNodes: []string{"/layer.2/attention/query/Transpose", "/layer.2/Add"},
			WeightBytes: 40 * cost.MiB, PeakActivationBytes: 8 * cost.MiB, MemoryBytes: 48 * cost.MiB,
			Cut: &partition.Cut{Level: partition.Safe, Bytes: 1536 * cost.KiB}, Commands: [][]string{{"hailo", "parser", "it's.onnx"}},
		}, {
			Name: "net_01", Runs: 8, Inputs: tensors{tensor("q", 128, new(1))}, Outputs: tensors{tensor("h", 128, new(1))}, Blocks: []int{2},
			StartNodes: []string{"/layer.2/attention/MatMul"}, EndNodes: []string{"\x1b[31mred"},
			WeightBytes: cost.MiB, PeakActivationBytes: 60 * cost.MiB, MemoryBytes: 61 * cost.MiB,
			Cut: &partition.Cut{Level: partition.Block, Bytes: 1536 * cost.KiB},
		}, {
			Name: "net_02", Host: true, Inputs: tensors{tensor("h", 1024, nil), skip}, Outputs: tensors{y},
			StartNodes: []string{"注意"}, EndNodes: []string{"/head"}, PeakActivationBytes: 2 * cost.MiB, MemoryBytes: 2 * cost.MiB,
		}},
	}
}

func TestPlanTable(t *testing.T) {
	var wide, narrow strings.Builder
	require.NoError(t, Plan(&wide, samplePlan(), 0))
	require.NoError(t, Split(&narrow, samplePlan(), "out", 80))
	assertGolden(t, "plan.txt", wide.String())
	assertGolden(t, "split_narrow.txt", strings.ReplaceAll(narrow.String(), `'out\convert.sh'`, "out/convert.sh"))
}

func TestWiringCountsWholeTensorsAndFindsSkips(t *testing.T) {
	var got [][]any
	for _, w := range Wiring(samplePlan()) {
		got = append(got, []any{w.From, w.To, w.Bytes, w.Skips()})
	}
	assert.Equal(t, [][]any{
		{Outside, 0, cost.MiB, false}, {0, 1, cost.MiB, false}, {0, 2, 512 * cost.KiB, true}, {1, 2, cost.MiB, false}, {2, Outside, cost.KiB, false},
	}, got)
}

func TestDot(t *testing.T) {
	var out strings.Builder
	require.NoError(t, Dot(&out, samplePlan()))
	assertGolden(t, "plan.dot", out.String())
	_, err := dot.ParseString(out.String())
	assert.NoError(t, err)
}
