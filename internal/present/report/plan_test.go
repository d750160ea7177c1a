package report

import (
	"runtime"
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
			MACs: 4_090_000_000, InputBytes: cost.MiB, OutputBytes: 1536 * cost.KiB,
			Cut: &partition.Cut{Level: partition.Safe, Bytes: 1536 * cost.KiB}, Commands: [][]string{{"hailo", "parser", "it's.onnx", "--start-node-names", "x"}, {"hailo", "compiler"}},
			File: "net_00.onnx", CommandDirs: []string{".", "work/net_00"},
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

// asInPOSIX turns the commands that Windows shows into those of the golden files. Other systems must match as they are.
func asInPOSIX(shown string) string {
	if runtime.GOOS != "windows" {
		return shown
	}
	return fromPowerShell.Replace(shown)
}

var fromPowerShell = strings.NewReplacer(
	"Push-Location -LiteralPath out -ErrorAction Stop; try { ", "(cd out && ",
	"Push-Location -LiteralPath . -ErrorAction Stop; try { ", "(",
	"New-Item -Force -Type Directory work/net_00 -ErrorAction Stop | Set-Location; ", "mkdir -p work/net_00 && cd work/net_00 && ",
	" } finally { Pop-Location }", ")",
	"&& ", "&& ", "& hailo", "hailo", "it''s", `it'\''s`,
	"onnxcut verify out   #", "onnxcut verify out  #", "onnxcut convert out  #", "sh out/convert.sh   #",
)

func TestPlanTable(t *testing.T) {
	var wide, narrow strings.Builder
	require.NoError(t, Plan(&wide, samplePlan(), 0))
	require.NoError(t, Split(&narrow, samplePlan(), "out", 80))
	assertGolden(t, "plan.txt", asInPOSIX(wide.String()))
	assertGolden(t, "split_narrow.txt", asInPOSIX(narrow.String()))
}

func TestPlanTableWithAGridPassesAndAPipeline(t *testing.T) {
	plan := samplePlan()
	plan.MACs, plan.Estimated = 5_000_000_000, true
	plan.Passes = []partition.AppliedPass{{Name: "simplify"}, {Name: "rotary", Changed: "made 2 rotations one MatMul each"}}
	plan.Pipeline = &partition.Pipeline{
		Speedup: 1.4, SamplesPerSecond: 2412.5, ComputeSeconds: []float64{0.0003146, 0.0001, 0}, LinkSeconds: []float64{0.0001, 0, 0},
	}
	tiled := &plan.Segments[1]
	tiled.Grid, tiled.MACs = []int{2, 4}, 200_000_000
	tiled.Inputs[0].Axis, tiled.Inputs[0].WholeShape = nil, []int64{1, 1024, 256}
	tiled.Inputs[0].Windows = []partition.Window{{Axis: 1}, {Axis: 2, Along: 1}}

	var out strings.Builder
	require.NoError(t, Plan(&out, plan, 120))
	assertGolden(t, "plan_grid.txt", asInPOSIX(out.String()))
	assert.Equal(t, cost.MiB, Wiring(plan)[1].Bytes)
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
