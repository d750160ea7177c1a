//go:build unix

package chain_test

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "github.com/onnxcut/onnxcut/internal/exec/chain/chaintest"
	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/partition/chain"
	"github.com/onnxcut/onnxcut/targets"
	"github.com/onnxcut/onnxcut/targets/convert"
)

func TestATrainedRMSNormIsRightInQualcommsEmulatorOnceAdapted(t *testing.T) {
	chain.UseONNXRuntime(t)
	if python := os.Getenv("ONNXCUT_QNN_PYTHON"); python != "" {
		t.Setenv("PATH", filepath.Dir(python)+string(os.PathListSeparator)+os.Getenv("PATH"))
	}
	dir := t.TempDir()
	path, input := filepath.Join(dir, "t5.onnx"), filepath.Join(dir, "x.npy")
	orttest.Python(t, "onnx, onnxruntime_qnn, huggingface_hub, safetensors", "testdata/t5_encoder.py", path, input)
	target, err := targets.Lookup("qnn-htp")
	require.NoError(t, err)
	inputs := chain.Inputs{Files: []string{input}}

	for _, adapt := range []bool{false, true} {
		folder := chain.Write(t, path, t.TempDir(), target.Options(partition.Options{Segments: 2, Adapt: adapt}))
		inFloat, err := chain.Verify(t.Context(), folder, inputs, nil)
		require.NoError(t, err)
		assert.Equal(t, adapt, len(inFloat.Overflows) == 0, "%v", inFloat.Overflows)

		_, err = convert.Run(t.Context(), folder, nil)
		require.NoError(t, err)
		result, err := chain.Verify(t.Context(), folder, inputs, &chain.VerifyOptions{Converted: true})
		require.NotNil(t, result, err)
		require.Len(t, result.Converted, 2)
		t.Logf("adapted: %v; %v", adapt, result.Converted)
		if adapt {
			require.NoError(t, err)
			assert.Less(t, result.Converted[1].Cosine, 1.0, "these are float16's figures")
		} else {
			require.ErrorAs(t, err, new(*chain.SegmentError))
			assert.Less(t, result.Converted[1].Cosine, 0.9)
		}
	}
}

func TestConvertedTilesRunOnStackedSamples(t *testing.T) {
	chain.UseONNXRuntime(t)
	orttest.Python(t, "openvino", "-c", "")
	target, err := targets.Lookup("openvino")
	require.NoError(t, err)
	options := target.Options(partition.Options{Measure: "peak", Tile: true, MaxMemory: 18 << 10})
	folder := chain.Write(t, chain.Layers(t, 1), t.TempDir(), options)
	require.Greater(t, folder.Plan().Segments[0].Runs, 1)
	_, err = convert.Run(t.Context(), folder, &convert.Options{ToolMemory: 2 << 30})
	require.NoError(t, err)
	result, err := chain.Verify(t.Context(), folder, chain.Inputs{Files: []string{pt.Npy(t, pt.Wave(3, 8, 64))}}, &chain.VerifyOptions{Converted: true, MinCosine: 0.999999})
	require.NoError(t, err)
	assert.NotEmpty(t, result.Converted)
	assert.Empty(t, result.Warnings)
}

func TestConvertedRefusesWhatMakesNoSense(t *testing.T) {
	folder := chain.Write(t, chain.Layers(t, 1), t.TempDir(), partition.Options{Segments: 2})
	for want, options := range map[string]chain.VerifyOptions{
		"nothing here can run":          {Converted: true},
		"needs VerifyOptions.Converted": {MinCosine: 0.9},
		"at most 1":                     {Converted: true, MinCosine: math.NaN()},
		"different checks":              {Converted: true, CutBits: 8},
	} {
		_, err := chain.Verify(t.Context(), folder, chain.Inputs{}, &options)
		require.ErrorIs(t, err, partition.ErrOptions)
		require.ErrorContains(t, err, want)
	}
}
