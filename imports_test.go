package onnxcut_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
)

const module = "github.com/onnxcut/onnxcut"

func goTool(t *testing.T, dir string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir = dir
	var stderr strings.Builder
	command.Stderr = &stderr
	out, err := command.Output()
	require.NoError(t, err, stderr.String())
	return string(out)
}

// layers lists packages from the bottom up. None may depend on one that comes later.
var layers = strings.Fields(`internal/format/onnxpb internal/graph/ir internal/graph/shape internal/graph/model onnxio cost partition targets
	internal/present/report internal/cli`)

func TestImportsRunOneWay(t *testing.T) {
	for line := range strings.Lines(goTool(t, ".", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")) {
		deps := strings.Fields(strings.ReplaceAll(line, module+"/", ""))
		name := deps[0]
		if level := slices.Index(layers, name); level >= 0 {
			for _, above := range layers[level+1:] {
				assert.NotContains(t, deps, above, name)
			}
		}
		if !strings.HasPrefix(name, "internal/") && !strings.HasPrefix(name, "cmd/") {
			for _, commandOnly := range []string{"internal/exec/ort", "internal/present/report", "github.com/spf13/cobra", "github.com/ebitengine/purego"} {
				assert.NotContains(t, deps, commandOnly, name)
			}
		}
		assert.Equal(t, name == "onnxio/onnxgo", slices.Contains(deps, "github.com/owulveryck/onnx-go"), name)
	}
}

func TestExamplesWorkFromAnotherModule(t *testing.T) {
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

	model := onnxtest.Runnable(t, "vit_small")
	assert.Contains(t, goTool(t, other, "run", "./split", model, "4", "even"), "vit_small_03.onnx needs")
	plan, err := partition.ReadPlan(filepath.Join(other, "even"))
	require.NoError(t, err)
	assert.Len(t, plan.Segments, 4)

	assert.Contains(t, goTool(t, other, "run", "./vitl", model, "hailo"), `"hailo" "parser" "onnx"`)
	assert.FileExists(t, filepath.Join(other, "hailo", "convert.sh"))
}
