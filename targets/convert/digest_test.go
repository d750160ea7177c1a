package convert

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// rewrite changes a file's content, and gives it a time.
func (f *fixture) rewrite(name string, modified time.Time, change func([]byte)) {
	path := filepath.Join(f.dir, name)
	content, err := os.ReadFile(path)
	require.NoError(f, err)
	change(content)
	require.NoError(f, os.WriteFile(path, content, 0o666))
	require.NoError(f, os.Chtimes(path, modified, modified))
}

func TestASegmentIsDoneOnlyForTheSameBytes(t *testing.T) {
	tensorRT, err := targets.Lookup("tensorrt")
	require.NoError(t, err)
	f := newFixture(t, "vit_small", tensorRT.Options(partition.Options{Segments: 2}))
	f.mustConvert(Options{ToolMemory: cost.GiB})
	stale := filepath.Join(f.dir, "vit_small_01.plan")
	require.NoError(t, os.WriteFile(stale, nil, 0o666))

	f.rewrite("vit_small_00.onnx", time.Now().Add(time.Hour), func([]byte) {})
	f.rewrite("vit_small_01.onnx", time.Now().Add(-time.Hour), func(content []byte) { content[len(content)/2]++ })
	summary := f.mustConvert(Options{ToolMemory: cost.GiB})
	assert.Equal(t, Earlier, summary.Segments[0].Status)
	assert.Equal(t, Converted, summary.Segments[1].Status)
	assert.NoFileExists(t, stale)
}

func TestARecordOfTheFirstReleaseHoldsUntilItsSegmentIsWritten(t *testing.T) {
	f := newFixture(t, "vit_small", partition.Options{Segments: 2})
	const released = `{"segment": "5d1c0e7a9b3f2c41", "runs": [
		{"command": ["tool", "{file}"], "outcome": "done", "seconds": 1.5, "peak_bytes": 4096}]}`
	require.NoError(t, os.Mkdir(filepath.Join(f.dir, "logs"), 0o777))
	for _, name := range f.names() {
		require.NoError(t, os.WriteFile(filepath.Join(f.dir, stage.Record(name)), []byte(released), 0o666))
	}
	f.rewrite("vit_small_01.onnx", time.Now().Add(time.Hour), func([]byte) {})
	summary := f.mustConvert(Options{ToolMemory: cost.GiB})
	assert.Equal(t, "earlier 4096, converted", fmt.Sprintf("%s %d, %s",
		summary.Segments[0].Status, summary.Segments[0].Peak, summary.Segments[1].Status))
}
