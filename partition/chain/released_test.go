package chain_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "github.com/onnxcut/onnxcut/internal/exec/chain/chaintest"
	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/partition/chain"
	"github.com/onnxcut/onnxcut/targets"
	"github.com/onnxcut/onnxcut/targets/convert"
)

// The folders in testdata/released were written by the first release, but for "grid" and "adapted", which the second
// wrote. They lack only their pages, and must work in every later one. Never write them again.
var released = []string{"plain", "tiled", "calibrated", "grid", "adapted"}

func openReleased(t *testing.T, name string) *partition.Folder {
	t.Helper()
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS("testdata/released")))
	folder, err := partition.OpenFolder(filepath.Join(copied, name))
	require.NoError(t, err)
	t.Cleanup(func() { _ = folder.Close() })
	return folder
}

// requireUntouched checks that every file of a released folder is still in its copy, with the same bytes.
func requireUntouched(t *testing.T, name string, folder *partition.Folder) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join("testdata/released", name, "*.*"))
	sets, _ := filepath.Glob(filepath.Join("testdata/released", name, "calibration", "*"))
	for _, path := range append(files, sets...) {
		inFolder, err := filepath.Rel(filepath.Join("testdata/released", name), path)
		require.NoError(t, err)
		want, err := os.ReadFile(path)
		require.NoError(t, err)
		got, err := os.ReadFile(filepath.Join(folder.Dir(), inFolder))
		require.NoError(t, err)
		assert.Equal(t, want, got, path)
	}
}

func TestReleasedFoldersVerify(t *testing.T) {
	chain.UseONNXRuntime(t)
	for _, name := range released {
		folder := openReleased(t, name)
		result, err := chain.Verify(t.Context(), folder, chain.Inputs{}, nil)
		require.NoError(t, err, name)
		assert.True(t, result.RanOriginal && !result.Unchecked, name)
		if name != "adapted" { // its passes have changed since
			assert.True(t, result.ComparedWeights, name)
			assert.Empty(t, result.Warnings, name)
		}
		requireUntouched(t, name, folder)
	}
}

func TestReleasedFoldersConvert(t *testing.T) {
	onnxtest.NeedShell(t)
	tools := t.TempDir()
	for _, tool := range []string{"trtexec", "hailo"} {
		require.NoError(t, os.WriteFile(filepath.Join(tools, tool), []byte("#!/bin/sh\necho \"$@\" >> \"$0.calls\"\n"), 0o755))
	}
	t.Setenv("PATH", tools+string(filepath.ListSeparator)+os.Getenv("PATH"))
	for _, name := range released {
		folder := openReleased(t, name)
		options := &convert.Options{ToolMemory: 1 << 30}
		if folder.Plan().Target == "" {
			options.Command = []string{"true", "{file}"}
		}
		summary, err := convert.Run(t.Context(), folder, options)
		require.NoError(t, err, name)
		assert.Zero(t, summary.Recuts)
		requireUntouched(t, name, folder)
	}
	calls, err := os.ReadFile(filepath.Join(tools, "hailo.calls"))
	require.NoError(t, err)
	assert.Contains(t, string(calls), "optimize model_01.har --calib-set-path calibration/model_01.npy")
}

func TestReleasedSetsAreThoseThatAreMadeNowAndOutliveAChangeOfChip(t *testing.T) {
	chain.UseONNXRuntime(t)
	folder := openReleased(t, "calibrated")
	require.NoError(t, folder.Close())
	hailo8l, err := targets.Lookup("hailo8l")
	require.NoError(t, err)
	folder = chain.Write(t, filepath.Join(folder.Dir(), "../model.onnx"), folder.Dir(), hailo8l.Options(partition.Options{Segments: 2}))
	assert.Equal(t, "calibration/model_01.npy", folder.Plan().Segments[1].Calibration)

	first := pt.Arrays(t, "testdata/released/calibrated/calibration/model_00.npy")[""]
	result, err := chain.Calibrate(t.Context(), folder, chain.Inputs{Files: []string{pt.Npy(t, first)}}, nil)
	require.NoError(t, err)
	want := pt.Arrays(t, "testdata/released/calibrated/calibration/model_01.npy")[""]
	got := pt.Arrays(t, filepath.Join(folder.Dir(), result.Sets[1].File))[""]
	assert.Equal(t, want.Shape, got.Shape)
	assert.InDeltaSlice(t, orttest.Values(want), orttest.Values(got), 1e-5)
}

// rotaryThatDeclines stands for any later change of a pass that the adapted folder went through.
var rotaryThatDeclines = []onnxio.Pass{{Name: "rotary", Run: func(*onnxio.Editor) error { return nil }}}

func TestAReleasedFolderIsVerifiedByItsOutputsAfterAPassHasChanged(t *testing.T) {
	chain.UseONNXRuntime(t)
	options := &chain.VerifyOptions{Passes: rotaryThatDeclines}
	result, err := chain.Verify(t.Context(), openReleased(t, "adapted"), chain.Inputs{}, options)
	require.NoError(t, err)
	assert.Equal(t, []string{"flips_00", "flips_01"}, result.OutdatedSegments)
	assert.False(t, result.ComparedWeights)
	require.Len(t, result.Warnings, 1)
	assert.Contains(t, result.Warnings[0], "passes no longer give")

	for _, file := range []string{"flips_01.onnx", "../flips.onnx"} {
		path := filepath.Join("testdata/released/adapted", file)
		for i, weight := range onnxtest.Load(t, path).GetGraph().GetInitializer() {
			if len(weight.GetRawData()) != 4*8*8 {
				continue
			}
			folder := openReleased(t, "adapted")
			pt.Edit(t, filepath.Join(folder.Dir(), file), func(g *onnxpb.Graph) { slices.Reverse(g.Initializer[i].RawData) })
			_, err := chain.Verify(t.Context(), folder, chain.Inputs{}, options)
			require.ErrorAs(t, err, new(*chain.SegmentError), "%s of %s", weight.GetName(), file)
		}
	}
}

func TestAReleasedFolderIsCutAgainAfterAPassHasChanged(t *testing.T) {
	onnxtest.NeedShell(t)
	chain.UseONNXRuntime(t)
	for _, changed := range [][]onnxio.Pass{nil, rotaryThatDeclines} {
		folder := openReleased(t, "adapted")
		tooLarge := []string{"sh", "-c", `[ "$(grep -ao MatMul_[0-9]*_out "$0" | sort -u | wc -l)" -le 2 ] || kill -9 $$`, "{file}"}
		summary, err := convert.Run(t.Context(), folder, &convert.Options{ToolMemory: 1 << 30, Command: tooLarge, Passes: changed})
		require.NoError(t, err)
		assert.Positive(t, summary.Recuts)
		result, err := chain.Verify(t.Context(), folder, chain.Inputs{}, &chain.VerifyOptions{Passes: changed})
		require.NoError(t, err)
		assert.True(t, result.ComparedWeights)
	}
}
