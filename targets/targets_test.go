package targets_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

func lookup(t *testing.T, name string) targets.Target {
	target, err := targets.Lookup(name)
	require.NoError(t, err)
	return target
}

func split(t *testing.T, path, target string, opts partition.Options) *partition.Plan {
	t.Helper()
	model, err := onnxio.Open(path, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = model.Close() })
	plan, err := partition.Split(t.Context(), model, lookup(t, target).Options(opts))
	require.NoError(t, err)
	return plan
}

func write(t *testing.T, plan *partition.Plan) string {
	dir := filepath.Join(t.TempDir(), "it's $out")
	require.NoError(t, plan.Write(t.Context(), dir, nil))
	return dir
}

// chain is a model whose input, tensors and nodes have the given names in turn.
func chain(opset int64, names ...string) *onnxtest.Builder {
	b := onnxtest.New(opset)
	x := b.Input(names[0], dtype.Float32, 1, 4)
	for _, name := range names[1:] {
		node := b.Node("Tanh", x)
		node.Name, node.Output[0], x = &name, name, name
	}
	b.Output(x)
	return b
}

func TestCommands(t *testing.T) {
	segment := &partition.Segment{
		Name: "n", File: "n.onnx", EndNodes: []string{"e", "f"}, Calibration: "calibration/n.npy",
		Inputs: []partition.Tensor{{Name: "x", Shape: []int64{1, 3}}, {Name: "y", Shape: []int64{2}}},
	}
	for name, want := range map[string]string{
		"Hailo-10H": "hailo parser onnx n.onnx --hw-arch hailo10h --net-name n --har-path n.har --start-node-names x y --end-node-names e f; " +
			"hailo optimize n.har --calib-set-path calibration/n.npy --output-har-path n_optimized.har; hailo compiler ../../n_optimized.har",
		"onnxruntime":  "python3 run_onnxruntime.py n.onnx",
		"openvino":     "ovc n.onnx --output_model n.xml --compress_to_fp16=False",
		"openvino-npu": "ovc n.onnx --output_model n.xml",
		"rknn":         "python3 convert_rknn.py n.onnx n.rknn rk3588",
		"qnn-htp":      "python3 convert_qnn_htp.py n.onnx n_ctx.onnx 57 75",
		"qnn-htp-v79":  "python3 convert_qnn_htp.py n.onnx n_ctx.onnx 69 79",

		"qnn-htp-x-elite":  "python3 convert_qnn_htp.py n.onnx n_ctx.onnx 60 73",
		"qnn-htp-x2-elite": "python3 convert_qnn_htp.py n.onnx n_ctx.onnx 88 81",
		"tensorrt":         "trtexec --onnx=n.onnx --saveEngine=n.plan",
		"qnn":              "qairt-converter --input_network n.onnx --output_path n.dlc",
		"tpu-mlir":         "model_transform --model_name n --model_def ../../n.onnx --input_shapes [[1,3],[2]] --mlir n.mlir",
	} {
		var lines []string
		for _, step := range lookup(t, name).Steps(segment) {
			lines = append(lines, strings.Join(step.Command, " "))
			assert.True(t, step.Script == nil || len(step.Script.Content) > 0, name)
		}
		assert.Equal(t, want, strings.Join(lines, "; "))
	}
	segment.Calibration = "calibration/n.npz"
	several := lookup(t, "hailo8").Steps(segment)[1]
	assert.Equal(t, []string{"python3", "optimize_hailo.py", "n.har", "calibration/n.npz", "n_optimized.har"}, several.Command)
	assert.Contains(t, string(several.Script.Content), "runner.optimize")
}

func TestATiledSegmentIsConvertedOnceAtTheShapeOfASlice(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Tanh", b.Input("x", dtype.Float32, 8, 3)))
	s := split(t, b.Save(t), "tpu-mlir", partition.Options{MaxMemory: 2 * 2 * 3 * 4, Tile: true}).Segments[0]
	assert.Equal(t, 4, s.Runs)
	require.Len(t, s.Commands, 1)
	assert.Contains(t, s.Commands[0], "[[2,3]]")
}

func TestLimitWarnings(t *testing.T) {
	for _, c := range []struct {
		target    string
		ir, opset int64
		want      string
	}{
		{"hailo8", 8, 21, ""},
		{"hailo8", 9, 17, "IR version 9, but Hailo's Dataflow Compiler 3.28"},
		{"hailo15h", 10, 17, ""},
		{"hailo8", 11, 17, "IR version 11, but Hailo's Dataflow Compiler 3.33 reads 10"},
		{"hailo8", 8, 22, "opset 22"},
		{"qnn", 10, 24, ""},
		{"qnn", 10, 25, "opset 25"},
		{"tpu-mlir", 10, 17, "IR version 10"},
		{"openvino", 11, 23, ""},
		{"openvino-npu", 10, 17, "Options.Target intel-npu counts that"},
	} {
		model := onnxtest.Load(t, chain(c.opset, "x", "y").Save(t))
		model.IrVersion = &c.ir
		warnings := split(t, onnxtest.Save(t, model, filepath.Join(t.TempDir(), "m.onnx")), c.target, partition.Options{}).Warnings
		if c.want == "" {
			assert.Empty(t, warnings, "%v", c)
		} else if assert.Len(t, warnings, 1, "%v", c) {
			assert.Contains(t, warnings[0], c.want)
		}
	}
	large := split(t, onnxtest.Weightless(t, "llama3_8b"), "hailo8", partition.Options{})
	assert.Contains(t, fmt.Sprint(large.Warnings), "over 2 GB")
}

func TestTPUMLIRWarnsOfAMeanWhoseAxesAreAnInput(t *testing.T) {
	b := onnxtest.New(18)
	b.Output(b.Op("ReduceMean", b.Input("x", dtype.Float32, 1, 4, 8)))
	assert.Empty(t, split(t, b.Save(t), "tpu-mlir", partition.Options{}).Warnings)

	b.Output(b.Op("ReduceMean", "x", b.Ints(-1)))
	assert.Contains(t, fmt.Sprint(split(t, b.Save(t), "tpu-mlir", partition.Options{}).Warnings), "opset 17 or lower")
	assert.Empty(t, split(t, b.Save(t), "tpu-mlir", partition.Options{HostOps: []string{"ReduceMean"}}).Warnings)
}

func TestANameLikeAFlagGetsAWarningWhereACommandHoldsIt(t *testing.T) {
	path := chain(17, "x", "--inner", "-y").Save(t)
	assert.Equal(t, []string{`the tool's option parser would take "-y" for a flag, not a name; rename it in the model, or cut elsewhere`},
		split(t, path, "hailo15h", partition.Options{}).Warnings)
	assert.Empty(t, split(t, path, "openvino", partition.Options{}).Warnings)
}

func TestAMeasureOverridesTheEstimate(t *testing.T) {
	path := chain(17, "x", "y").Save(t)
	estimated, plain := split(t, path, "onnxruntime", partition.Options{}), split(t, path, "onnxruntime", partition.Options{Measure: cost.Peak})
	assert.True(t, estimated.Estimated)
	assert.Greater(t, estimated.Segments[0].MemoryBytes, 50*cost.MiB)
	assert.False(t, plain.Estimated)
	assert.EqualValues(t, 32, plain.Segments[0].MemoryBytes)
}

func TestQNNWarnsOfActivationsThatItsMeasureIgnores(t *testing.T) {
	video := onnxtest.Weightless(t, "vjepa2_vitl")
	assert.Contains(t, fmt.Sprint(split(t, video, "qnn", partition.Options{}).Warnings), "counts only weights")
	assert.NotContains(t, fmt.Sprint(split(t, onnxtest.Weightless(t, "vit_l16"), "qnn", partition.Options{}).Warnings), "counts only weights")
}

func TestOperatorsLeftOnTheCPUAreReadFromTheLog(t *testing.T) {
	for _, c := range []struct{ target, line, want string }{
		{"qnn-htp", "left on the CPU: Trilu '/mask/Trilu'", "Trilu"},
		{"qnn-htp", "NPU contexts: 2", ""},
		{"rknn", "D RKNN: [13:31:10.378] 12   Transpose          FLOAT16  CPU    (1,8,64,64)   (1,64,8,64)", "Transpose"},
		{"rknn", "D RKNN: [13:31:10.378] 1    ConvExSwish        FLOAT16  NPU    (1,3,256,256) Conv:on the CPU ", ""},
		{"rknn", "D RKNN: [13:31:10.378] 0    InputOperator      FLOAT16  CPU    (1,3,256,256)", ""},
	} {
		step := lookup(t, c.target).Steps(&partition.Segment{})[0]
		assert.Equal(t, c.want, step.LeftOnCPU(c.line), c.line)
	}
}

func TestEachReasonForARefusalGetsOneWarning(t *testing.T) {
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 1, 4, 4)
	b.Output(b.Op("Sinh", b.Op("Sinh", b.Op("Erf", b.Op("Sin", x)))))
	b.Output(b.Op("Add", b.Op("Erf", b.Op("Cos", x)), b.Float(1)))
	warnings := split(t, b.Save(t), "qnn-htp", partition.Options{}).Warnings
	require.Len(t, warnings, 2)
	assert.Contains(t, warnings[0], "an Erf outside a GELU")
	assert.Contains(t, warnings[1], "leaves Sinh on the CPU")
	assert.Empty(t, split(t, b.Save(t), "qnn-htp", partition.Options{HostOps: []string{"Sinh", "Erf"}}).Warnings)
}

func TestAChipsTargetPointsToADetectorsTail(t *testing.T) {
	warnings := func(model, target string, opts partition.Options) string {
		return fmt.Sprint(split(t, onnxtest.Weightless(t, model), target, opts).Warnings)
	}
	assert.Contains(t, warnings("yolo_small", "rknn", partition.Options{}), "Options.HostTail")
	assert.NotContains(t, warnings("yolo_small", "rknn", partition.Options{HostTail: true}), "Options.HostTail")
	assert.NotContains(t, warnings("yolo_small", "onnxruntime", partition.Options{}), "Options.HostTail")
	assert.NotContains(t, warnings("vit_small", "rknn", partition.Options{}), "Options.HostTail")
}
