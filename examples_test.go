package onnxcut_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
)

// otherModule copies the examples into a module of their own, which Go keeps from importing our internal packages.
func otherModule(t *testing.T) string {
	t.Helper()
	root, err := os.Getwd()
	require.NoError(t, err)
	other := t.TempDir()
	require.NoError(t, os.CopyFS(other, os.DirFS("examples")))
	// Taking over our requirements spares the test a look-up on the network.
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(name)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(other, name), content, 0o644))
	}
	goTool(t, other, "mod", "edit", "-module=example.com/pipeline", "-require="+module+"@v0.0.0", "-replace="+module+"="+root)
	return other
}

func TestExamplesWorkFromAnotherModule(t *testing.T) {
	onnxtest.NeedShell(t)
	other := otherModule(t)
	t.Setenv("TMPDIR", t.TempDir())
	model := onnxtest.Runnable(t, "vit_small")

	t.Run("split, bare", func(t *testing.T) {
		out := goTool(t, other, "run", "./split")
		dir := regexp.MustCompile(`(?m)^cd '(.*)'$`).FindStringSubmatch(out)
		require.NotNil(t, dir, out)
		files := regexp.MustCompile(`(?m)^hailo parser onnx (\S+) --hw-arch hailo8 `).FindAllStringSubmatch(out, -1)
		require.Len(t, files, 4, out)
		for _, file := range files {
			assert.FileExists(t, filepath.Join(dir[1], file[1]))
		}
	})
	t.Run("split, with arguments", func(t *testing.T) {
		assert.Contains(t, goTool(t, other, "run", "./split", model, "4", "even"), "vit_small_03.onnx needs")
		plan, err := partition.ReadPlan(filepath.Join(other, "even"))
		require.NoError(t, err)
		assert.Len(t, plan.Segments, 4)
	})
	t.Run("pipeline", func(t *testing.T) {
		orttest.Open(t)
		_, err := exec.LookPath("cp")
		onnxtest.Need(t, "cp", err)
		out := goTool(t, other, "run", "./pipeline", "split/vit.onnx", "whole-way")
		assert.Contains(t, out, "verified: 3 tensors\ncalibrated: 3 segments\nconverted: 3 segments\n")
		plan, err := partition.ReadPlan(filepath.Join(other, "whole-way"))
		require.NoError(t, err)
		require.Len(t, plan.Passes, 1)
		assert.NotEmpty(t, plan.Passes[0].Changed)
		assert.FileExists(t, filepath.Join(other, "whole-way", "vit_02.acme"))
		assert.FileExists(t, filepath.Join(other, "whole-way", plan.Segments[2].Calibration))
	})
	t.Run("vitl, bare", func(t *testing.T) {
		assert.Equal(t, 24, strings.Count(goTool(t, other, "run", "./vitl"), "\nhailo parser onnx vjepa2_vitl_"))
	})
	t.Run("vitl, with arguments", func(t *testing.T) {
		assert.Contains(t, goTool(t, other, "run", "./vitl", model, "hailo"), "cd hailo && hailo parser onnx vit_small_00.onnx")
		assert.FileExists(t, filepath.Join(other, "hailo", "convert.sh"))
	})
}
