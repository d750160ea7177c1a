//go:build unix

package targets_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/chain/chaintest"
	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
	running "github.com/onnxcut/onnxcut/partition/chain"
	"github.com/onnxcut/onnxcut/targets/convert"
)

// needQualcomm puts first on PATH the Python that ONNXCUT_QNN_PYTHON names, and checks that it has the compiler.
func needQualcomm(t *testing.T) {
	if python := os.Getenv("ONNXCUT_QNN_PYTHON"); python != "" {
		t.Setenv("PATH", filepath.Dir(python)+string(os.PathListSeparator)+os.Getenv("PATH"))
	}
	onnxtest.Need(t, "Python's onnxruntime_qnn; see ONNXCUT_QNN_PYTHON", exec.Command("python3", "-c", "import onnx, onnxruntime_qnn").Run())
}

// compile converts a plan, and returns the folder and what became of its segments.
func compile(t *testing.T, plan *partition.Plan) (string, []convert.Segment) {
	folder, err := plan.WriteFolder(t.Context(), filepath.Join(t.TempDir(), "it's $out"), nil)
	require.NoError(t, err)
	defer folder.Close()
	summary, err := convert.Run(t.Context(), folder, &convert.Options{ToolTime: 5 * time.Minute})
	require.NoError(t, err)
	assert.Zero(t, summary.Recuts)
	return folder.Dir(), summary.Segments
}

func TestQualcommTakesEachSegmentAsOneContext(t *testing.T) {
	needQualcomm(t)
	for _, name := range []string{"vjepa2_small", "vit_small", "yolo_small", "llama_small"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, segments := compile(t, split(t, onnxtest.Runnable(t, name), "qnn-htp", partition.Options{Adapt: true, Segments: 3}))
			compiled := 0
			for _, s := range segments {
				if s.Status == convert.Host {
					continue
				}
				compiled++
				nodes := onnxtest.Load(t, filepath.Join(dir, s.Name+"_ctx.onnx")).GetGraph().GetNode()
				require.Len(t, nodes, 1, s.Name)
				assert.Equal(t, "EPContext", nodes[0].GetOpType())
				assert.FileExists(t, filepath.Join(dir, s.Name+"_ctx_qnn.bin"))
				assert.Equal(t, map[string]int{}, s.LeftOnCPU)
				assert.LessOrEqual(t, s.Peak, s.Estimate, s.Name)
				assert.Positive(t, s.ReportedDeviceBytes, s.Name)
			}
			assert.GreaterOrEqual(t, compiled, 2)
		})
	}
}

func TestWhatQualcommLeavesOnTheCPUIsReportedAndAdaptMovesIt(t *testing.T) {
	needQualcomm(t)
	b := onnxtest.New(17)
	b.Output(b.Op("Sinh", b.Op("MatMul", b.Input("x", dtype.Float32, 1, 8, 8), b.Weight(8, 8))))
	path := b.Save(t)

	_, segments := compile(t, split(t, path, "qnn-htp", partition.Options{Segments: 2}))
	assert.Empty(t, segments[0].LeftOnCPU)
	assert.Equal(t, map[string]int{"Sinh": 1}, segments[1].LeftOnCPU, "a segment of which the NPU takes nothing")

	adapted := split(t, path, "qnn-htp", partition.Options{Adapt: true})
	require.Len(t, adapted.Segments, 2)
	assert.True(t, adapted.Segments[1].Host)
}

// detector decodes as a YOLO does: boxes in pixels and scores from 0 to 1 leave in one tensor.
func detector(t *testing.T) string {
	b := onnxtest.New(17)
	features := b.Op("Relu", b.Op("Conv", b.Input("x", dtype.Float32, 1, 3, 8, 8), b.Weight(16, 3, 1, 1)))
	head := func(channels int64) string {
		return b.Op("Sigmoid", b.Op("Reshape", b.Op("Conv", features, b.Weight(channels, 16, 1, 1)), b.Ints(1, channels, 64)))
	}
	b.Output(b.Op("Concat", b.Op("Mul", head(4), b.Float(640)), head(6), onnxtest.Attr("axis", 1)))
	return b.Save(t)
}

func TestQualcommLosesADetectorsScoresInEightBitsAndAutoDoesNot(t *testing.T) {
	needQualcomm(t)
	t.Setenv("ONNXRUNTIME_LIB", orttest.Open(t).Path)
	folder, err := split(t, detector(t), "qnn-htp", partition.Options{}).WriteFolder(t.Context(), t.TempDir(), nil)
	require.NoError(t, err)
	defer folder.Close()
	samples := running.Inputs{Files: []string{chaintest.Npy(t, chaintest.Wave(4, 3, 8, 8))}}
	_, err = running.Calibrate(t.Context(), folder, samples, nil)
	require.NoError(t, err)

	_, err = convert.Run(t.Context(), folder, &convert.Options{Precision: map[string]string{"": "w8a8"}})
	require.NoError(t, err)
	_, err = running.Verify(t.Context(), folder, samples, &running.VerifyOptions{Converted: true})
	require.ErrorContains(t, err, "Options.HostTail")

	summary, err := convert.Run(t.Context(), folder, &convert.Options{Precision: map[string]string{"": "auto"}})
	require.NoError(t, err)
	assert.Equal(t, "w8a16", summary.Segments[0].Precision)
	assert.Less(t, summary.Segments[0].Trials["w8a8"], 0.99)
}

func TestQualcommsQuantiserHoldsOnlyTheActivationsThatAreInUse(t *testing.T) {
	needQualcomm(t)
	t.Setenv("ONNXRUNTIME_LIB", orttest.Open(t).Path)
	const layers, layerBytes = 60, 16 << 20
	b := onnxtest.New(17)
	value := b.Input("x", dtype.Float32, 1, 4, 1024, 1024)
	for range layers {
		value = b.Op("Tanh", value)
	}
	b.Output(value)
	folder, err := split(t, b.Save(t), "qnn-htp", partition.Options{Segments: 1}).WriteFolder(t.Context(), t.TempDir(), nil)
	require.NoError(t, err)
	defer folder.Close()
	_, err = running.Calibrate(t.Context(), folder, running.Inputs{Files: []string{chaintest.Npy(t, chaintest.Wave(1, 4, 1024, 1024))}}, nil)
	require.NoError(t, err)

	summary, err := convert.Run(t.Context(), folder, &convert.Options{Precision: map[string]string{"": "w8a8"}, ToolMemory: 4 << 30})
	require.NoError(t, err)
	assert.Less(t, summary.Segments[0].Peak, int64(layers*layerBytes/2))
}

// compareJoined is given the original, the QDQ model and the joined contexts.
const compareJoined = `import sys, numpy, onnx, onnxruntime as ort, onnxruntime_qnn as qnn
original, quantized, converted, samples = sys.argv[1:]
onnx.checker.check_model(quantized, full_check=True)
assert all(node.domain == "" for node in onnx.load(quantized).graph.node)
ort.register_execution_provider_library(qnn.get_ep_name(), qnn.get_library_path())
emulator = ort.SessionOptions()
emulator.add_provider_for_devices([d for d in ort.get_ep_devices() if d.ep_name == qnn.get_ep_name()], {"backend_path": qnn.get_qnn_htp_path()})
cpu = ort.SessionOptions()
cpu.add_session_config_entry("session.x64quantprecision", "1")  # as join advises; else a CPU without VNNI overflows
def run(path, options=None):
    session = ort.InferenceSession(path, options)
    result = session.run(None, {session.get_inputs()[0].name: numpy.load(samples)[:1]})[0].ravel()
    return result / numpy.linalg.norm(result)
cosines = run(original) @ run(quantized, cpu), run(original) @ run(converted, emulator)
assert min(cosines) > 0.99, cosines`

func TestQualcommsIntegerSegmentsJoinIntoAStandardModelAndIntoOneThatLoads(t *testing.T) {
	needQualcomm(t)
	t.Setenv("ONNXRUNTIME_LIB", orttest.Open(t).Path)
	original := onnxtest.Runnable(t, "vit_small")
	folder, err := split(t, original, "qnn-htp", partition.Options{Adapt: true, Segments: 2}).WriteFolder(t.Context(), t.TempDir(), nil)
	require.NoError(t, err)
	defer folder.Close()
	samples := chaintest.Npy(t, chaintest.Wave(append([]int64{2}, folder.Plan().Inputs[0].Shape[1:]...)...))
	_, err = running.Calibrate(t.Context(), folder, running.Inputs{Files: []string{samples}}, nil)
	require.NoError(t, err)
	_, err = convert.Run(t.Context(), folder, &convert.Options{Precision: map[string]string{"": "w8a8"}})
	require.NoError(t, err)

	quantized, err := folder.Join(t.Context(), filepath.Join(t.TempDir(), "qdq.onnx"), &partition.JoinOptions{Quantized: true})
	require.NoError(t, err)
	converted, err := folder.Join(t.Context(), filepath.Join(t.TempDir(), "ctx.onnx"), &partition.JoinOptions{Converted: true})
	require.NoError(t, err)
	output(t, "python3", "-c", compareJoined, original, quantized.File, converted.File, samples)
}

func TestAContextThatDoesNotLoadIsAFailure(t *testing.T) {
	needQualcomm(t)
	b := onnxtest.New(9)
	x := b.Op("Conv", b.Input("x", dtype.Float32, 1, 3, 8, 8), b.Weight(8, 3, 1, 1))
	b.Output(b.Op("Conv", b.Op("BatchNormalization", x, b.Weight(8), b.Weight(8), b.Weight(8), b.Weight(8)), b.Weight(8, 8, 1, 1)))
	path := b.Save(t)
	const listWeights = `import onnx, sys
m = onnx.load(sys.argv[1])
m.ir_version = 4
m.graph.input.extend(onnx.helper.make_tensor_value_info(w.name, w.data_type, w.dims) for w in m.graph.initializer)
onnx.save(m, sys.argv[1])`
	output(t, "python3", "-c", listWeights, path)
	folder, err := split(t, path, "qnn-htp", partition.Options{}).WriteFolder(t.Context(), t.TempDir(), nil)
	require.NoError(t, err)
	defer folder.Close()
	_, err = convert.Run(t.Context(), folder, &convert.Options{ToolTime: time.Minute})
	require.ErrorAs(t, err, new(*convert.ToolError))
	require.ErrorContains(t, err, "cannot be loaded")
	require.ErrorContains(t, err, "lists 6 of its weights as inputs")
	assert.NoFileExists(t, filepath.Join(folder.Dir(), folder.Plan().Segments[0].Name+"_ctx.onnx"))
}
