package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/partition"
)

func TestJoinSaysHowToOpenAQuantisedModel(t *testing.T) {
	f := splitStored(t, "vit_small")
	plan, err := partition.ReadPlan(f.dir)
	require.NoError(t, err)
	first := plan.Segments[0]
	require.NoError(t, os.Link(filepath.Join(f.dir, first.File), filepath.Join(f.dir, first.Name+"_qdq.onnx")))

	_, warnings := f.expect(exitDone, "join", "--quantized", "-o", filepath.Join(t.TempDir(), "qdq.onnx"))
	assert.Contains(t, warnings, "session.x64quantprecision=1")
	_, warnings = f.expect(exitDone, "join", "-o", filepath.Join(t.TempDir(), "float.onnx"))
	assert.NotContains(t, warnings, "warning")
}
