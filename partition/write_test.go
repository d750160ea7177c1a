package partition

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
)

// vendor leaves one result for each segment.
type vendor struct{}

func (vendor) Warnings(*onnxio.Model, *Plan) []string { return nil }

func (vendor) Equip(plan *Plan) []File {
	for i := range plan.Segments {
		plan.Segments[i].Results = []string{plan.Segments[i].Name + ".out"}
	}
	return []File{{Name: "convert.sh"}}
}

func put(t *testing.T, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o644))
	}
}

func fourNodes(t *testing.T) *onnxio.Model {
	return open(t, chain("MatMul", "MatMul", "MatMul", "MatMul").Save(t), nil)
}

func TestForceReplacesOnlyWhatWasWritten(t *testing.T) {
	m, dir := fourNodes(t), t.TempDir()
	put(t, dir, "notes.txt")
	require.NoError(t, mustSplit(t, m, Options{CutAt: []string{"a", "b", "c"}, Target: vendor{}}).Write(t.Context(), dir, nil))
	put(t, dir, "model_00.out", "model_01.out", "model_03.out", "calibration/model_00.npy", "calibration/model_01.npy", "model_01.mine")
	earlier, err := ReadPlan(dir)
	require.NoError(t, err)
	earlier.Segments[0].Calibration, earlier.Segments[1].Calibration = "calibration/model_00.npy", "calibration/model_01.npy"
	require.NoError(t, earlier.Update(dir, nil))

	plan, before := mustSplit(t, m, Options{CutAt: []string{"a"}, Target: vendor{}}), snapshot(t, dir)
	require.ErrorIs(t, plan.Write(t.Context(), dir, nil), fs.ErrExist)
	assert.Equal(t, before, snapshot(t, dir))

	var notices []string
	require.NoError(t, plan.Write(t.Context(), dir, &WriteOptions{Force: true, Notice: func(s string) { notices = append(notices, s) }}))
	var left []string
	for name := range snapshot(t, dir) {
		left = append(left, name)
	}
	assert.ElementsMatch(t, strings.Fields(`notes.txt plan.json convert.sh model_00.onnx model_01.onnx model_00.out
		model_01.mine calibration calibration/model_00.npy`), left)
	assert.Len(t, notices, 2)
	now, err := ReadPlan(dir)
	require.NoError(t, err)
	assert.Equal(t, []string{"calibration/model_00.npy", ""}, []string{now.Segments[0].Calibration, now.Segments[1].Calibration})
	assert.FileExists(t, filepath.Join(dir, now.Model))
}

func TestUsersFilesAreNeverReplaced(t *testing.T) {
	plan := mustSplit(t, fourNodes(t), Options{Segments: 2, Target: vendor{}})
	for _, name := range []string{"model_01.onnx", "convert.sh", "plan.json"} {
		dir := t.TempDir()
		put(t, dir, name)
		assert.ErrorContains(t, plan.Write(t.Context(), dir, &WriteOptions{Force: true}), name)
		assert.Equal(t, map[string]string{name: name}, snapshot(t, dir))
	}

	dir := writeAndCheck(t, plan)
	ownSegment := mustSplit(t, open(t, filepath.Join(dir, "model_00.onnx"), nil), Options{Segments: 2})
	assert.ErrorContains(t, ownSegment.Write(t.Context(), dir, &WriteOptions{Force: true}), "is the model that is being split")
}

func TestInterruptionLeavesNothingPartial(t *testing.T) {
	m, parent := fourNodes(t), t.TempDir()
	interrupted := func(dir string) error {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		return mustSplit(t, m, Options{Segments: 3}).Write(ctx, dir, &WriteOptions{Force: true, Progress: func(_, _ int64) { cancel() }})
	}
	require.ErrorIs(t, interrupted(filepath.Join(parent, "new", "out")), context.Canceled)
	assert.Empty(t, snapshot(t, parent))

	require.NoError(t, mustSplit(t, m, Options{Segments: 2}).Write(t.Context(), parent, nil))
	before := snapshot(t, parent)
	require.ErrorIs(t, interrupted(parent), context.Canceled)
	assert.Equal(t, before, snapshot(t, parent))
}

func TestAbsentDataFileStopsTheWriteButNotThePlan(t *testing.T) {
	plan, dir := mustSplit(t, openStored(t, "vit_small"), Options{Segments: 2}), t.TempDir()
	assert.ErrorContains(t, plan.Write(t.Context(), filepath.Join(dir, "out"), nil), "is missing")
	assert.Empty(t, snapshot(t, dir))
}

func TestFileNamesAreTame(t *testing.T) {
	for file, want := range map[string]string{"-rf $(x) é.v2.onnx": "rf___x____v2_00.onnx", "模型.onnx": "model_00.onnx"} {
		path := onnxtest.Save(t, chain("Sin").Model, filepath.Join(t.TempDir(), file))
		assert.Equal(t, want, mustSplit(t, open(t, path, nil), Options{Segments: 1}).Segments[0].File)
	}
}

// testdata/format1 was written by the first release, and must open in every later one. Never write it again.
func TestFolderOfFormat1Opens(t *testing.T) {
	plan, err := ReadPlan("testdata/format1")
	require.NoError(t, err)
	assert.Equal(t, []int{0, 4}, runs(plan))
	assert.Equal(t, "hailo8", plan.Target)
	for _, s := range plan.Segments {
		m := open(t, filepath.Join("testdata/format1", s.File), nil)
		requireEnds(t, s.Inputs, m.Inputs())
		requireEnds(t, s.Outputs, m.Outputs())
	}
}

func TestReadPlanTrustsNothing(t *testing.T) {
	dir := writeAndCheck(t, mustSplit(t, fourNodes(t), Options{Segments: 2, Target: vendor{}}))
	valid := snapshot(t, dir)["plan.json"]
	for _, edit := range [][3]string{
		{`"file": "model_00.onnx"`, `"file": "../model.onnx"`, "not a file in the folder"},
		{`"model_00.out"`, `"/etc/passwd"`, "not a file in the folder"},
		{`"model_00.out"`, `"."`, "not a file in the folder"},
		{`"convert.sh"`, `"../convert.sh"`, "not a plain file name"},
		{`"name": "model_01"`, `"name": "--help"`, "not a plain file name"},
		{`"name": "b"`, `"name": "other"`, "no earlier segment makes"},
		{`"shape": [4, 4]`, `"shape": [4, -4]`, "impossible shape"},
		{`"shape": [4, 4]`, `"shape": [4, 5]`, "which is made as"},
		{`"nodes": 2`, `"runs": 2`, "needs an axis"},
		{`"format": 1`, `"format": 3`, "use a newer onnxcut"},
		{`"format": 1`, `"format": 1.0`, "line 2: 'format' must be int, not number 1.0"},
		{`{`, `[`, "not a valid plan"},
	} {
		require.Contains(t, valid, edit[0])
		require.NoError(t, os.WriteFile(filepath.Join(dir, "plan.json"), []byte(strings.Replace(valid, edit[0], edit[1], 1)), 0o644))
		_, err := ReadPlan(dir)
		assert.ErrorContains(t, err, edit[2])
	}
	_, err := ReadPlan(t.TempDir())
	assert.ErrorIs(t, err, fs.ErrNotExist)
}
