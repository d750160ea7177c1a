package chain

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "github.com/onnxcut/onnxcut/internal/exec/chain/chaintest"
	"github.com/onnxcut/onnxcut/internal/exec/original"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

func TestCalibratingNeedsTheLockAndRebuildsACustomTargetsCommands(t *testing.T) {
	own := targets.Target{Name: "own", ChannelsLast: true, Steps: func(s *partition.Segment) []targets.Step {
		return []targets.Step{{Command: []string{"quantise", s.File, s.Calibration}}}
	}}
	folder := write(t, layers(t, 1), t.TempDir(), own.Options(betweenLayers))
	result, err := Calibrate(t.Context(), folder, samples(2), nil)
	require.NoError(t, err)
	assert.Equal(t, []int64{2, 1, 8, 64}, result.Sets[0].Arrays[0].Shape)
	saved, err := partition.ReadPlan(folder.Dir())
	require.NoError(t, err)
	assert.Equal(t, [][]string{{"quantise", "model_01.onnx", "calibration/model_01.npy"}}, saved.Segments[1].Commands)

	require.NoError(t, folder.Close())
	_, err = Calibrate(t.Context(), folder, samples(2), nil)
	require.ErrorContains(t, err, "open it with partition.OpenFolder")
}

func TestSetsStayOnlyForTheSameBytesAndLayout(t *testing.T) {
	dir, path := t.TempDir(), layers(t, 1)
	split := func(path, target string) (folder *partition.Folder, sets []string) {
		options := betweenLayers
		if builtIn, err := targets.Lookup(target); err == nil {
			options = builtIn.Options(options)
		}
		folder = write(t, path, dir, options)
		for _, s := range folder.Plan().Segments {
			if s.Calibration != "" {
				sets = append(sets, s.Name)
			}
		}
		files, _ := filepath.Glob(filepath.Join(dir, "calibration", "model_*"))
		assert.Len(t, files, len(sets))
		return folder, sets
	}
	all := []string{"model_00", "model_01", "model_02"}
	for _, c := range []struct {
		from, to, path string
		want           []string
	}{
		{"hailo8", "hailo8l", path, all},
		{"hailo8", "", path, nil},
		{"", "hailo8", path, nil},
		{"openvino", "", path, all},
		{"", "", layers(t, 2), all[:1]},
	} {
		folder, _ := split(path, c.from)
		_, err := Calibrate(t.Context(), folder, samples(1), nil)
		require.NoError(t, err)
		require.NoError(t, folder.Close())
		folder, sets := split(c.path, c.to)
		assert.Equal(t, c.want, sets, "from %q to %q", c.from, c.to)
		require.NoError(t, folder.Close())
	}

	folder, _ := split(path, "")
	_, err := Calibrate(t.Context(), folder, samples(1), nil)
	require.NoError(t, err)
	pt.Edit(t, filepath.Join(dir, "model_01.onnx"), func(g *onnxpb.Graph) { g.Initializer[0].RawData[3] ^= 1 })
	stale, err := original.StaleSets(t.Context(), folder)
	require.NoError(t, err)
	assert.Equal(t, all[1:], stale, "a segment was replaced by hand")
}
