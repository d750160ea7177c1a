package cli

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
)

func headerOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(regexp.MustCompile(`(?s)<header>.*</header>`).Find(content))
}

func resNetHeader(t *testing.T, command string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "page.html")
	args := []string{command, onnxtest.Weightless(t, "resnet50"), "--shape", "image=1x3x224x224", "--html", path}
	require.Equal(t, exitDone, Run(t.Context(), append(args, flags...), io.Discard, os.Stderr))
	return headerOf(t, path)
}

func TestThePageExplainsThePlansOwnMeasure(t *testing.T) {
	for flag, want := range map[string]string{
		"--measure=peak":    "Weights take the memory by the peak measure: 97.4 MiB, against 9.2 MiB",
		"--measure=weights": "Only weights count by the weights measure: 97.4 MiB",
		"--measure=total":   "Activations, not weights, take the memory by the total measure",
		"--target=openvino": "The estimate is 147 MiB for the tool itself",
	} {
		assert.Contains(t, resNetHeader(t, "plan", "--segments=2", flag), want)
	}
}

func TestTheHeaderShowsCapsAndWhetherTheModelFits(t *testing.T) {
	assert.Contains(t, resNetHeader(t, "plan", "--segment-caps=70MiB,60MiB,1GiB"), "its own cap: 70 MiB, 60 MiB.")
	assert.Contains(t, resNetHeader(t, "inspect", "--max-memory=1GiB"), "The whole model fits in 1 GiB")
	tight := resNetHeader(t, "inspect", "--max-memory=64MiB")
	assert.Contains(t, tight, "The whole model does not fit in 64 MiB")
	assert.Contains(t, tight, "Weights take the memory")
}

func TestARefreshedPageKeepsItsHeader(t *testing.T) {
	for _, target := range []string{"hailo8", "qnn-htp"} {
		original, dir := onnxtest.Runnable(t, "vit_small"), t.TempDir()
		split := []string{"split", original, "-o", dir, "--segments=2", "--target", target}
		require.Equal(t, exitDone, Run(t.Context(), split, io.Discard, io.Discard))
		path := filepath.Join(dir, reportFile)
		before := headerOf(t, path)
		require.Contains(t, before, "before cutting")
		plan, err := partition.ReadPlan(dir)
		require.NoError(t, err)

		require.NoError(t, refreshFolder(dir, plan))
		assert.Equal(t, before, headerOf(t, path), target)

		plan.Model = "moved.onnx"
		require.NoError(t, refreshFolder(dir, plan))
		assert.Equal(t, before, headerOf(t, path), "%s, without the original", target)
	}
}
