package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/internal/present/report"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// seenInBrowser is what testdata/driver.html writes down. Lengths are in pixels.
type seenInBrowser struct {
	Bars                            []struct{ Length, Cap float64 }
	ChartShare                      float64 // the height of what is counted, over that of the cap
	Resting, Clicked, Pinned, Freed string
	Opens                           []bool
	Skips, Overflow                 int
	Scrolls, SaysSo                 bool
}

func useInBrowser(t *testing.T, dir, width string) seenInBrowser {
	t.Helper()
	driver, err := os.ReadFile("testdata/driver.html")
	require.NoError(t, err)
	path := filepath.Join(dir, "driver.html")
	require.NoError(t, os.WriteFile(path, driver, 0o644))
	var seen seenInBrowser
	require.NoError(t, json.Unmarshal([]byte(inBrowser(t, path, width).one(t, "#seen").text()), &seen))
	return seen
}

func TestThePageDrawsWhatTheCapCounts(t *testing.T) {
	for name, c := range map[string]struct {
		width string
		flags []string
	}{
		"total":    {"390", []string{"--measure", "total", "--max-memory", "8MiB", "--segments", "10"}},
		"weights":  {"1200", []string{"--measure", "weights", "--max-memory", "100KiB", "--segments", "4"}},
		"estimate": {"1200", []string{"--target", "openvino", "--max-memory", "1GiB", "--segments", "4"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "out")
			args := append([]string{"split", onnxtest.Runnable(t, "unet_small"), "-o", dir}, c.flags...)
			plan := printedJSON[partition.Plan](t, exitDone, args...)
			seen := useInBrowser(t, dir, c.width)

			require.Len(t, seen.Bars, len(plan.Segments))
			share := func(bytes int64) float64 { return float64(bytes) / float64(plan.MaxMemory) }
			for i, s := range plan.Segments {
				assert.InDelta(t, share(s.MemoryBytes), seen.Bars[i].Length/seen.Bars[i].Cap, 0.01, s.Name)
			}
			assert.InDelta(t, share(report.Largest(&plan)), seen.ChartShare, 0.02)
			assert.Contains(t, seen.Resting, "needs "+text.Bytes(report.Largest(&plan)))

			assert.Contains(t, seen.Clicked, "Segment 0 ")
			assert.Equal(t, seen.Clicked, seen.Pinned)
			assert.NotContains(t, seen.Freed, "Segment 0 ")
			assert.Equal(t, []bool{true, true}, seen.Opens)

			assert.Positive(t, seen.Skips)
			assert.Equal(t, c.width == "390", seen.Scrolls)
			assert.Equal(t, seen.Scrolls, seen.SaysSo)
			assert.Zero(t, seen.Overflow)
		})
	}
}
