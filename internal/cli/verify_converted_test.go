package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func TestAnOverflowLeavesNoPlainOKAndPointsToTheEmulator(t *testing.T) {
	t.Setenv("ONNXRUNTIME_LIB", orttest.Open(t).Path)
	b := onnxtest.New(17)
	b.Output(b.Op("Tanh", b.Op("Mul", b.Input("x", dtype.Float32, 64), b.Float(60000), onnxtest.Results{"huge"})))
	model := chainFolder{t, b.Save(t)}
	f := chainFolder{t, filepath.Join(t.TempDir(), "out")}

	stdout, _ := model.expect(exitDone, "split", "-o", f.dir, "--target", "qnn-htp")
	assert.Contains(t, stdout, "--converted")
	stdout, stderr := f.expect(exitDone, "verify")
	assert.Regexp(t, `\nCAUTION: .*float16.*"huge".*--converted.*$`, strings.TrimSpace(stdout))
	assert.Contains(t, stderr, "--host-node")
	f.expect(exitUsage, "verify", "--converted", "--chain-only")

	stdout, _ = model.expect(exitDone, "split", "-o", f.dir, "--target", "hailo8", "--force")
	assert.NotContains(t, stdout, "--converted")
	stdout, _ = f.expect(exitDone, "verify", "--json")
	assert.NotContains(t, stdout, "overflows")
	f.expect(exitUsage, "verify", "--converted")
}
