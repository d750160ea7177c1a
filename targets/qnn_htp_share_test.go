//go:build unix

package targets_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets/convert"
)

// layerOn writes a folder of one layer, whose weights are the same for any number of tokens.
func layerOn(t *testing.T, tokens, segments int) string {
	b := onnxtest.New(17)
	b.Output(b.Op("Tanh", b.Op("MatMul", b.Input("x", dtype.Float32, 1, tokens, 1024), b.Weight(1024, 1024))))
	return write(t, split(t, b.Save(t), "qnn-htp", partition.Options{Segments: segments}))
}

func convertIn(t *testing.T, dir string, opts convert.Options) (*convert.Summary, error) {
	folder, err := partition.OpenFolder(dir)
	require.NoError(t, err)
	defer folder.Close()
	return convert.Run(t.Context(), folder, &opts)
}

func TestPartnersHoldEachWeightOnce(t *testing.T) {
	needQualcomm(t)
	prefill, decode, app := layerOn(t, 8, 1), layerOn(t, 1, 1), t.TempDir()
	status := func(dir, partner string) convert.Status {
		summary, err := convertIn(t, dir, convert.Options{ShareWeights: partner})
		require.NoError(t, err)
		return summary.Segments[0].Status
	}
	require.Equal(t, convert.Converted, status(prefill, decode))
	assert.Equal(t, convert.Earlier, status(decode, ""))
	assert.Equal(t, convert.Earlier, status(decode, prefill))

	for name, dir := range map[string]string{"prefill.onnx": prefill, "decode.onnx": decode} {
		folder, err := partition.ReadFolder(dir)
		require.NoError(t, err)
		_, err = folder.Join(t.Context(), filepath.Join(app, name), &partition.JoinOptions{Converted: true})
		require.NoError(t, err)
	}
	binaries, _ := filepath.Glob(filepath.Join(app, "*.bin"))
	require.Len(t, binaries, 1)
	stat, err := os.Stat(binaries[0])
	require.NoError(t, err)
	assert.InEpsilon(t, 2*1024*1024, stat.Size(), 0.2, "the weight once, in float16")

	require.NoError(t, os.Remove(filepath.Join(decode, "model_00_ctx.onnx")))
	assert.Equal(t, convert.Converted, status(decode, ""))
	assert.Equal(t, convert.Converted, status(prefill, decode), "both are finished, but they no longer share")
}

func TestPartnersAreNotCutAgain(t *testing.T) {
	needQualcomm(t)
	_, err := convertIn(t, layerOn(t, 8, 1), convert.Options{ShareWeights: layerOn(t, 1, 1), ToolMemory: 20 << 20})
	require.ErrorAs(t, err, new(*convert.LimitError))
	require.ErrorContains(t, err, "split both into more segments")
}

func TestPartnersWithOtherWeightsDrawANotice(t *testing.T) {
	t.Setenv("PATH", t.TempDir()) // the notice comes before any tool is needed
	other := write(t, split(t, chain(17, "x", "y").Save(t), "qnn-htp", partition.Options{}))
	for partner, want := range map[string]bool{other: true, layerOn(t, 1, 1): false} {
		var notices string
		_, err := convertIn(t, layerOn(t, 8, 1), convert.Options{ShareWeights: partner, Notice: func(notice string) { notices += notice }})
		require.ErrorContains(t, err, "cannot find the program")
		assert.Equal(t, want, strings.Contains(notices, "only weights at the same cuts are shared"), notices)
	}
}

func TestThePartnersOwnCapDoesNotApply(t *testing.T) {
	tools := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(tools, "python3"), []byte("#!/bin/sh\nsleep 0.1\n"), 0o777))
	t.Setenv("PATH", tools+":"+os.Getenv("PATH"))
	tight := write(t, split(t, chain(17, "x", "y").Save(t), "qnn-htp", partition.Options{Measure: cost.Weights, MaxMemory: 64 << 10}))
	_, err := convertIn(t, layerOn(t, 8, 1), convert.Options{ShareWeights: tight})
	require.NoError(t, err)
}

func TestPartnersMustMatch(t *testing.T) {
	dir := layerOn(t, 8, 1)
	_, err := convertIn(t, dir, convert.Options{ShareWeights: layerOn(t, 1, 2)})
	require.ErrorContains(t, err, "has other cuts")
	for _, target := range []string{"qnn-htp-x-elite", "openvino"} {
		other := write(t, split(t, chain(17, "x", "y").Save(t), target, partition.Options{}))
		_, err = convertIn(t, dir, convert.Options{ShareWeights: other})
		require.ErrorContains(t, err, "is for another target")
	}
	for _, opts := range []convert.Options{{ShareWeights: dir}, {ShareWeights: "other", Bisect: true}} {
		_, err = convertIn(t, dir, opts)
		require.ErrorIs(t, err, partition.ErrOptions)
	}
}
