package onnxcut_test

import (
	"go/doc"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

const module = "github.com/onnxcut/onnxcut"

func goTool(t *testing.T, dir string, args ...string) string {
	t.Helper()
	_, err := exec.LookPath("go") // Wine has none
	onnxtest.Need(t, "Go", err)
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir = dir
	var stderr strings.Builder
	command.Stderr = &stderr
	out, err := command.Output()
	require.NoError(t, err, stderr.String())
	return string(out)
}

// layers lists the folders from the bottom up. A package belongs to the longest one that holds it, and may import only
// its own layer and earlier ones.
var layers = []string{
	"internal/lists",
	"internal/text",
	"internal/host",
	"internal/format",
	"internal/onnxtest",
	"internal/graph",
	"internal/analysis",
	"onnxio",
	"onnxio/passes",
	"onnxio/onnxgo",
	"cost",
	"internal/plan/demand",
	"internal/plan/row",
	"internal/plan/solve",
	"internal/plan/explain",
	"partition",
	"internal/hailo",
	"targets",
	"internal/present",
	"internal/exec",
	"partition/chain",
	"targets/convert",
	"internal/cli",
	"cmd",
	"examples",
}

// layerOf is the index of a package's layer, or -1.
func layerOf(name string) int {
	best := -1
	for i, folder := range layers {
		if strings.HasPrefix(name+"/", folder+"/") && (best < 0 || len(folder) > len(layers[best])) {
			best = i
		}
	}
	return best
}

// listPackages gives, for each package below the root, the lists that a template of `go list` names.
func listPackages(t *testing.T, field string) map[string][]string {
	t.Helper()
	packages := map[string][]string{}
	for line := range strings.Lines(goTool(t, ".", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, "./...")) {
		names := strings.Fields(line)
		if name, ok := strings.CutPrefix(names[0], module+"/"); ok {
			packages[name] = names[1:]
		}
	}
	require.NotEmpty(t, packages)
	return packages
}

func TestEveryPackageImportsOnlyEarlierLayers(t *testing.T) {
	for name, imports := range listPackages(t, "Imports") {
		require.GreaterOrEqual(t, layerOf(name), 0, "%s is in no layer", name)
		for _, path := range imports {
			if imported, ours := strings.CutPrefix(path, module+"/"); ours {
				assert.LessOrEqual(t, layerOf(imported), layerOf(name), "%s imports %s", name, imported)
				assert.False(t, strings.HasPrefix(name, "examples/") && strings.HasPrefix(imported, "internal/"), "%s imports %s", name, imported)
			}
		}
	}
}

func TestHeavyDependenciesStayWhereTheyAreNeeded(t *testing.T) {
	for name, dependencies := range listPackages(t, "Deps") {
		layer := layerOf(name)
		assert.Equal(t, name == "onnxio/onnxgo", slices.Contains(dependencies, "github.com/owulveryck/onnx-go"), name)
		if layer < layerOf("internal/exec") && !strings.HasPrefix(name, "internal/host") {
			assert.NotContains(t, dependencies, "github.com/ebitengine/purego", name)
		}
		if layer < layerOf("internal/cli") {
			assert.NotContains(t, dependencies, "github.com/spf13/cobra", name)
		}
	}
}

func TestPublicPackagesHaveADocAndAnExample(t *testing.T) {
	files := listPackages(t, "GoFiles")
	for name := range files {
		if strings.HasPrefix(name, "internal/") || layerOf(name) >= layerOf("cmd") {
			continue
		}
		assert.Contains(t, files[name], "doc.go", name)
		assert.True(t, hasRunnableExample(t, name), "%s has no Example with its output", name)
	}
}

func hasRunnableExample(t *testing.T, dir string) bool {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*_test.go"))
	require.NoError(t, err)
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		require.NoError(t, err)
		if slices.ContainsFunc(doc.Examples(file), func(example *doc.Example) bool { return example.Output != "" }) {
			return true
		}
	}
	return false
}
