//go:build unix

package targets_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
)

func TestIntelsEstimateCoversWhatLlama3Took(t *testing.T) {
	const mib = cost.MiB
	for measured, weights := range map[int64]cost.Usage{
		1925 * mib: {Weights: 416 * mib, HalfWeights: 416 * mib, LargestWeight: 112 * mib},
		3606 * mib: {Weights: 832 * mib, HalfWeights: 832 * mib, LargestWeight: 112 * mib},
		862 * mib:  {Weights: 125 * mib, HalfWeights: 125 * mib, LargestWeight: 125 * mib}, // an eighth of its output layer
	} {
		estimate := lookup(t, "intel-npu").Estimate(weights)
		assert.GreaterOrEqual(t, estimate, measured)
		assert.Less(t, estimate, measured*13/10)
	}
}

func TestIntelIsNotGivenWhatItsCompilerStopsAt(t *testing.T) {
	for operator, want := range map[string]string{"Sinh": "C", "Det": "CH", "LogSoftmax": "CH"} {
		b := onnxtest.New(17)
		b.Output(b.Op(operator, b.Op("MatMul", b.Input("x", dtype.Float32, 1, 2, 4, 4), b.Weight(4, 4))))
		assert.Equal(t, want, placement(split(t, b.Save(t), "intel-npu", partition.Options{Adapt: true})), operator)
	}
}

func TestIntelsScriptLeavesAWholeBlobOrNone(t *testing.T) {
	needPython(t, "sys")
	dir := write(t, split(t, chain(17, "x", "y").Save(t), "intel-npu-5010", partition.Options{}))
	standIn, err := os.ReadFile("testdata/intel_stand_in.py")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "openvino.py"), standIn, 0o666)) // found first, as it lies beside the script
	t.Setenv("OPENVINO_TELEMETRY_OPTOUT", "")
	require.NoError(t, os.Unsetenv("OPENVINO_TELEMETRY_OPTOUT"))
	for step, want := range map[string]string{
		"import": "pip install", "get_property": "pip install", "compile_model": "compiler failed on model_00.onnx", "export_model": "export_model",
	} {
		t.Setenv("FAIL", "")
		output(t, filepath.Join(dir, "convert.sh"))
		blob, err := os.ReadFile(filepath.Join(dir, "model_00.blob"))
		require.NoError(t, err)
		assert.Equal(t, "model_00.onnx for NPU 5010 by PLUGIN", string(blob))

		t.Setenv("FAIL", step)
		log, err := exec.Command(filepath.Join(dir, "convert.sh")).CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(log), want)
		assert.NoFileExists(t, filepath.Join(dir, "model_00.blob"))
		assert.NoFileExists(t, filepath.Join(dir, "model_00.blob.partial"))
	}
}

func TestARealOpenVINOCompilesABlobOrSaysWhereToGetTheCompiler(t *testing.T) {
	needPython(t, "openvino")
	dir := write(t, split(t, chain(17, "x", "y").Save(t), "intel-npu", partition.Options{}))
	if log, err := exec.Command(filepath.Join(dir, "convert.sh")).CombinedOutput(); err != nil {
		assert.Contains(t, string(log), "The wheels for Linux lack the compiler")
	} else {
		assert.FileExists(t, filepath.Join(dir, "model_00.blob"))
	}
}

func TestTheScriptRunsOVCWithTelemetryOff(t *testing.T) {
	tools := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(tools, "ovc"), []byte("#!/bin/sh\necho \"$OPENVINO_TELEMETRY_OPTOUT\"\n"), 0o777))
	t.Setenv("PATH", tools+":"+os.Getenv("PATH"))
	t.Setenv("OPENVINO_TELEMETRY_OPTOUT", "")
	require.NoError(t, os.Unsetenv("OPENVINO_TELEMETRY_OPTOUT"))
	dir := write(t, split(t, chain(17, "x", "y").Save(t), "openvino-npu", partition.Options{}))
	assert.Equal(t, "1", output(t, filepath.Join(dir, "convert.sh")))
}
