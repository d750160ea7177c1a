//go:build unix

package emulator

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	pt "github.com/onnxcut/onnxcut/internal/exec/chain/chaintest"
	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
)

// converted is a folder of one segment from x to y, and a shell script in the place of python3.
func converted(t *testing.T, script string) *chain.Chain {
	onnxtest.NeedShell(t)
	c := pt.Chain(t, []pt.Part{pt.Unary("Identity", pt.Float("x", 4), pt.Float("y", 4))}, "y")
	c.Target = "openvino"
	require.NoError(t, os.WriteFile(c.Path(c.Segments[0].Name+".xml"), nil, 0o600))
	tools := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(tools, "python3"), []byte("#!/bin/sh\n"+script), 0o700))
	t.Setenv("PATH", tools+string(os.PathListSeparator)+os.Getenv("PATH"))
	return c
}

func runOnce(t *testing.T, e *Emulator) (chain.Values, error) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	defer func() {
		left, _ := os.ReadDir(temporary)
		assert.Empty(t, left)
	}()
	segment, err := e.Load(t.Context(), 0)
	if err != nil {
		return nil, err
	}
	defer segment.Close()
	outputs := chain.Values{}
	return outputs, segment.Run(t.Context(), chain.Values{"x": pt.Wave(4)}, outputs, func() {})
}

func TestTensorsCrossToAToolWhoseTelemetryIsOff(t *testing.T) {
	t.Setenv("ORT_DISABLE_TELEMETRY", "")
	require.NoError(t, os.Unsetenv("ORT_DISABLE_TELEMETRY"))
	e, err := New(converted(t, `[ "$ORT_DISABLE_TELEMETRY" = 1 ] || exit; read job; echo loaded; read run; echo '{"dtype": "float32", "shape": [4]}'; cat`), 0)
	require.NoError(t, err)
	outputs, err := runOnce(t, e)
	require.NoError(t, err)
	assert.Equal(t, pt.Wave(4).Data, outputs["y"].Data)
}

func TestAToolThatFailsIsExplained(t *testing.T) {
	for want, c := range map[string]struct {
		script    string
		maxMemory int64
		timeLimit time.Duration
	}{
		"(exit status 3): bad context": {"echo noise >&2; echo bad context >&2; exit 3", 0, time.Minute},
		"segmentation fault":           {"read job; echo loaded; read run; kill -SEGV $$", 0, time.Minute},
		"gave no answer":               {"read job; echo loaded; sleep 600", 0, 50 * time.Millisecond},
		"needs more than 1 B":          {"sleep 600", 1, time.Minute},
		"activate the environment":     {"echo No module named openvino >&2; exit 69", 0, time.Minute},
	} {
		e, err := New(converted(t, c.script), c.maxMemory)
		require.NoError(t, err)
		e.timeLimit = func(*partition.Segment) time.Duration { return c.timeLimit }
		_, err = runOnce(t, e)
		require.ErrorAs(t, err, new(*chain.SegmentError))
		require.ErrorContains(t, err, want)
		if want == "activate the environment" {
			require.ErrorIs(t, err, partition.ErrOptions)
		} else {
			require.NotErrorIs(t, err, partition.ErrOptions)
		}
	}
}

func TestAFolderMustBeConvertedForATargetThatHasAnEmulator(t *testing.T) {
	c := converted(t, "")
	for _, target := range []string{"", "hailo8", "qnn", "rknn-of-my-own"} {
		c.Target = target
		_, err := New(c, 0)
		require.ErrorIs(t, err, partition.ErrOptions, target)
	}
	c.Target = "qnn-htp-v73"
	_, err := New(c, 0)
	require.ErrorContains(t, err, "_ctx.onnx\" is missing; run `onnxcut convert`")
}

func TestRKNNsSimulatorBuildsAsTheScriptDoesAndPairsByName(t *testing.T) {
	orttest.Python(t, "onnx, onnxruntime", "-c", "")
	standIn, err := os.ReadFile("testdata/rknn_api.txt") // as a .py file, mypy would take it for the real one
	require.NoError(t, err)
	modules := t.TempDir()
	require.NoError(t, os.CopyFS(modules, fstest.MapFS{"rknn/__init__.py": {}, "rknn/api.py": {Data: standIn}}))
	t.Setenv("PYTHONPATH", modules)
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 1, 2, 3, 4)
	b.Output(b.Op("Identity", x, onnxtest.Results{"dropped"}), b.Op("Identity", x, onnxtest.Results{"twin"}))
	c := pt.Split(t, b, partition.Options{Segments: 1})
	c.Target = "rknn-rk3566"
	require.NoError(t, os.WriteFile(c.Path(c.Segments[0].Name+".rknn"), nil, 0o600))
	e, err := New(c, 0)
	require.NoError(t, err)
	segment, err := e.Load(t.Context(), 0)
	require.NoError(t, err)
	defer segment.Close()
	values := chain.Values{"x": orttest.Tensor(dtype.Float32, []int64{1, 2, 3, 4}, 0, 1, 2, 3, 4)}
	require.NoError(t, segment.Run(t.Context(), values, values, func() {}))
	want := orttest.Tensor(dtype.Float32, []int64{1, 2, 3, 4}, 1, 2, 3, 4, 5)
	assert.Equal(t, want.Data, values["twin"].Data)
	assert.Equal(t, values["x"].Data, values["dropped"].Data, "it comes from the float segment")

	set, err := os.ReadFile(pt.Npy(t, orttest.Tensor(dtype.Float32, []int64{2, 2, 3, 4}, 0.25)))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(c.Path("set.npy"), set, 0o600))
	c.Segments[0].Precision, c.Segments[0].Calibration = "w8a8", "set.npy"
	inIntegers, err := e.Load(t.Context(), 0)
	require.NoError(t, err)
	defer inIntegers.Close()
	require.NoError(t, inIntegers.Run(t.Context(), values, values, func() {}))
	assert.InDelta(t, 12, values["twin"].At(0), 0, "it gets the build's precision and both samples")
}

func TestAStaleResultIsRefusedWhereItWouldNotBeRun(t *testing.T) {
	c := converted(t, "read job; echo loaded; cat")
	c.Target = "rknn"
	require.NoError(t, os.CopyFS(c.Folder.Dir(), fstest.MapFS{"s0.rknn": {}, stage.Record("s0"): {Data: []byte(`{"segment": "sha256:00"}`)}}))
	e, err := New(c, 0)
	require.NoError(t, err)
	_, err = runOnce(t, e)
	require.ErrorContains(t, err, "changed since it was converted")
}
