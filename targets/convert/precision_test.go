package convert

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/exec/calib"
	pt "github.com/onnxcut/onnxcut/internal/exec/chain/chaintest"
	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/exec/verify"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/partition/chain"
	"github.com/onnxcut/onnxcut/targets"
)

func forTarget(t *testing.T, name string, segments int) partition.Options {
	target, err := targets.Lookup(name)
	require.NoError(t, err)
	return target.Options(partition.Options{Segments: segments, Measure: cost.Weights})
}

// withSets is a folder for Qualcomm whose sets and samples are files that nothing reads.
func withSets(t *testing.T, segments int) *fixture {
	f := fixtureOf(t, residualBlocks(t, segments), nil, forTarget(t, "qnn-htp", segments))
	plan := f.plan()
	f.put(calib.InputsFile, "samples")
	for i := range plan.Segments {
		s := &plan.Segments[i]
		s.Calibration = "calibration/" + s.Name + ".npy"
		f.put(s.Calibration, "samples")
		digest, err := stage.Digest(t.Context(), f.dir, s.File)
		require.NoError(t, err)
		s.CalibratedFor = digest
	}
	require.NoError(t, plan.Update(f.dir, nil))
	return f
}

func (f *fixture) put(name, content string) {
	path := filepath.Join(f.dir, name)
	require.NoError(f, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(f, os.WriteFile(path, []byte(content), 0o666))
}

func (f *fixture) precisions() (precisions []string) {
	for _, s := range f.plan().Segments {
		precisions = append(precisions, s.Precision)
	}
	return precisions
}

// built converts, and returns the segments on which the tool ran.
func (f *fixture) built(precision map[string]string) []string {
	f.finished = nil
	f.mustConvert(Options{Precision: precision})
	return slices.Compact(f.finished)
}

func TestAChangeOfPrecisionOrSamplesBuildsOnlyThatSegmentAgain(t *testing.T) {
	f := withSets(t, 3)
	names := f.names()
	assert.Equal(t, names, f.built(nil))
	assert.Equal(t, names[1:2], f.built(map[string]string{"": "float16", "1": "w8a8"}))
	assert.Equal(t, []string{"float16", "w8a8", "float16"}, f.precisions())
	script, err := os.ReadFile(filepath.Join(f.dir, "convert.sh"))
	require.NoError(t, err)
	assert.Contains(t, string(script), names[1]+"_qdq.onnx w8a8 calibration/"+names[1]+".npy")
	assert.Empty(t, f.built(nil), "the plan keeps the choice")

	f.put("calibration/"+names[0]+".npy", "others")
	f.put("calibration/"+names[1]+".npy", "others")
	assert.Equal(t, names[1:2], f.built(nil), "float16 reads no set")

	f.put(names[1]+"_qdq.onnx", "quantised")
	assert.Equal(t, names[1:2], f.built(map[string]string{names[1]: "float16"}), "its first record is out of date")
	assert.NoFileExists(t, filepath.Join(f.dir, names[1]+"_qdq.onnx"))

	f.built(map[string]string{"2": "w8a16"})
	f.resplit(forTarget(t, "qnn-htp", 3))
	assert.Equal(t, "w8a16", f.precisions()[2], "a segment that keeps its results keeps their precision")
}

func TestAPrecisionThatCannotBeBuiltIsRefusedAndChangesNothing(t *testing.T) {
	f := fixtureOf(t, residualBlocks(t, 2), nil, forTarget(t, "rknn", 2))
	for want, opts := range map[string]Options{
		"give w8a8, float16 or auto":  {Precision: map[string]string{"": "w8a16"}},
		"there is no segment":         {Precision: map[string]string{"2": "w8a8"}},
		"only for the commands":       {Precision: map[string]string{"": "w8a8"}, Command: []string{"tool"}},
		"goes with":                   {MinCosine: 0.9},
		"at most 1":                   {Precision: map[string]string{"": auto}, MinCosine: 2},
		"integers need; first run `o": {Precision: map[string]string{"": "w8a8"}},
		"measure on; first run `onnx": {Precision: map[string]string{"": auto}},
		"{calibration}; first run `o": {Command: []string{"tool", "{calibration}"}},
	} {
		_, err := f.convert(opts)
		require.ErrorContains(t, err, want)
	}
	assert.Equal(t, []string{"", ""}, f.precisions())
	assert.Empty(t, f.finished)
}

func TestTheUsersCommandGetsTheSetAndFollowsIt(t *testing.T) {
	f := withSets(t, 2)
	var given []string
	f.need = func(_ *task, cmd *command) int64 {
		given = append(given, cmd.argv[1])
		return 1
	}
	opts := Options{Command: []string{"tool", "--data={calibration}"}}
	f.mustConvert(opts)
	second := "calibration/" + f.names()[1] + ".npy"
	f.put(second, "others")
	f.mustConvert(opts)
	require.Len(t, given, 3)
	assert.Equal(t, "--data="+filepath.Join(f.dir, second), given[2])
}

// withRealSets is a folder that Calibrate has run on, so that a new cut can be calibrated again.
func withRealSets(t *testing.T) *fixture {
	t.Helper()
	t.Setenv("ONNXRUNTIME_LIB", orttest.Open(t).Path)
	f := fixtureOf(t, residualBlocks(t, 6), nil, forTarget(t, "qnn-htp", 2))
	folder := f.open()
	_, err := chain.Calibrate(t.Context(), folder, chain.Inputs{Files: []string{pt.Npy(t, pt.Wave(5, 32))}}, nil)
	require.NoError(t, err)
	require.NoError(t, folder.Close())
	f.need = linear(0, 1)
	return f
}

func TestANewCutKeepsThePrecisionsAndGetsSets(t *testing.T) {
	f := withRealSets(t)
	summary := f.mustConvert(Options{ToolMemory: f.largest() / 2, Precision: map[string]string{"0": "w8a16", "1": "w8a8"}})
	assert.Empty(t, summary.Uncalibrated)
	assert.Equal(t, []string{"w8a16", "w8a8"}, slices.Compact(f.precisions()))
	assert.Len(t, f.finished, 2*len(f.names()), "each is quantised and compiled once")
	weights := map[string]int64{}
	for _, s := range f.plan().Segments {
		weights[s.Precision] += s.WeightBytes
		assert.FileExists(t, filepath.Join(f.dir, s.Calibration))
	}
	assert.Equal(t, weights["w8a16"], weights["w8a8"], "the border between them has not moved")
}

func TestTheSameCallMakesTheSetsThatAnEarlierOneLeftUnmade(t *testing.T) {
	f := withRealSets(t)
	opts := Options{ToolMemory: f.largest() / 2, Precision: map[string]string{"": "w8a8"}}
	opts.Files = func(_ *onnxio.Model, plan *partition.Plan) ([]partition.File, error) {
		if len(plan.Segments) > 2 && plan.Segments[0].Calibration != "" {
			return nil, errors.New("the disk is full")
		}
		return nil, nil
	}
	_, err := f.convert(opts)
	require.ErrorContains(t, err, "calib-set")
	require.Empty(t, f.plan().Segments[0].Calibration)

	opts.Files = func(*onnxio.Model, *partition.Plan) ([]partition.File, error) { return nil, nil }
	f.mustConvert(opts)
	assert.Len(t, f.finished, 2*len(f.names()), "each is quantised and compiled once")
}

func TestFilesAlwaysGetsTheModelWhenACalibratedFolderIsCutAgain(t *testing.T) {
	f := withRealSets(t)
	files := func(m *onnxio.Model, _ *partition.Plan) ([]partition.File, error) {
		require.NotNil(t, m)
		return []partition.File{{Name: "own.txt"}}, nil
	}
	summary := f.mustConvert(Options{ToolMemory: f.largest() / 2, Files: files})
	assert.Positive(t, summary.Recuts)
	assert.Empty(t, summary.Uncalibrated)
	assert.FileExists(t, filepath.Join(f.dir, "own.txt"))
}

// losses has, for each segment, what each precision takes off the outputs' cosine.
type losses []map[string]float64

func row(w8a8, w8a16, float16 float64) map[string]float64 {
	return map[string]float64{"w8a8": w8a8, "w8a16": w8a16, "float16": float16}
}

// emulate pretends an emulator in which the whole chain loses `together` times the sum of its segments' losses.
func (f *fixture) emulate(table losses, together float64) (trials *int) {
	trials = new(int)
	f.measure = func(_ context.Context, c *conversion, only string) (verify.Distance, error) {
		*trials++
		cosine := 1.0
		for i, s := range c.plan.Segments {
			switch only {
			case s.Name:
				cosine -= table[i][s.Precision]
			case "":
				cosine -= together * table[i][s.Precision]
			}
		}
		return verify.Distance{Cosine: cosine}, nil
	}
	return trials
}

func TestAutoSpendsBitsWhereTheyCount(t *testing.T) {
	cheap := row(0.001, 0.0001, 0)
	for name, c := range map[string]struct {
		table    losses
		together float64
		want     []string
	}{
		"one outlier":        {losses{cheap, row(0.5, 0.4, 0), cheap}, 1, []string{"w8a8", "float16", "w8a8"}},
		"errors add up":      {losses{row(0.004, 0, 0), row(0.003, 0, 0), row(0.005, 0, 0)}, 1, []string{"w8a8", "w8a8", "w8a16"}},
		"errors cancel":      {losses{row(0.004, 0, 0), row(0.003, 0, 0), row(0.005, 0, 0)}, 0.5, []string{"w8a8", "w8a8", "w8a8"}},
		"the chain is worse": {losses{cheap, row(0.002, 0, 0), cheap}, 4, []string{"w8a8", "w8a16", "w8a8"}},
		"float16 overflows":  {losses{row(0.5, 0.008, 0.9), row(0.003, 0, 0), cheap}, 1, []string{"w8a16", "w8a16", "w8a8"}},
	} {
		f := withSets(t, 3)
		f.emulate(c.table, c.together)
		summary := f.mustConvert(Options{Precision: map[string]string{"": auto}})
		assert.Equal(t, c.want, f.precisions(), name)
		assert.GreaterOrEqual(t, *summary.Cosine, 0.99, name)
		assert.InDelta(t, 1-c.table[0]["w8a8"], summary.Segments[0].Trials["w8a8"], 1e-9, name)
	}
}

func TestAutoFindsAMixtureIfThereIsOneInLinearlyManyTrials(t *testing.T) {
	const segments = 6
	random := rand.New(rand.NewPCG(1, 2))
	for range 8 {
		var table losses
		var least float64
		for range segments {
			a, b, c := random.Float64()/100, random.Float64()/150, random.Float64()/200
			table = append(table, row(a, b, c))
			least += min(a, b, c)
		}
		f := withSets(t, segments)
		trials := f.emulate(table, 1)
		_, err := f.convert(Options{Precision: map[string]string{"": auto}})
		assert.Equal(t, least <= 0.01, err == nil, "%v: %v", table, err)
		assert.LessOrEqual(t, *trials, 6*segments+1)
	}
}

func TestAutoNamesTheSegmentInTheWay(t *testing.T) {
	f := withSets(t, 3)
	f.emulate(losses{row(0, 0, 0), row(0.5, 0.1, 0.2), row(0, 0, 0)}, 1)
	_, err := f.convert(Options{Precision: map[string]string{"": auto, "2": "w8a16"}})
	obstacle, ok := errors.AsType[*chain.SegmentError](err)
	require.True(t, ok, "%v", err)
	assert.Equal(t, f.names()[1], obstacle.Segment)
	require.ErrorContains(t, err, "0.90000 in w8a16")
	assert.Equal(t, []string{"w8a8", "w8a16", "w8a16"}, f.precisions())
}

func TestAutoGoesPastAPrecisionOnWhichTheToolFails(t *testing.T) {
	f := withSets(t, 2)
	f.emulate(losses{row(0, 0, 0), row(0, 0, 0)}, 1)
	failsIn := []string{"w8a8"}
	f.before = func(t *task) error {
		if t.segment.Name == f.names()[1] && slices.Contains(failsIn, t.segment.Precision) {
			return errors.New("exit status 1")
		}
		return nil
	}
	f.mustConvert(Options{Precision: map[string]string{"": auto}})
	assert.Equal(t, []string{"w8a8", "w8a16"}, f.precisions())
	assert.Contains(t, f.notices[len(f.notices)-1], "failed on "+f.names()[1]+" in w8a8")

	failsIn = []string{"w8a8", "w8a16", "float16"}
	_, err := f.convert(Options{Precision: map[string]string{"": auto}})
	require.ErrorAs(t, err, new(*ToolError))
}

func TestAutoGoesPastAPrecisionThatTheEmulatorCannotRun(t *testing.T) {
	f := withSets(t, 2)
	cause := errors.New("segmentation fault")
	f.measure = func(_ context.Context, c *conversion, only string) (verify.Distance, error) {
		if s := c.plan.Segments[1]; only == s.Name && s.Precision == "w8a8" {
			return verify.Distance{}, &chain.SegmentError{Segment: only, Err: cause}
		}
		return verify.Distance{Cosine: 1}, nil
	}
	summary := f.mustConvert(Options{Precision: map[string]string{"": auto}})
	assert.Equal(t, []string{"w8a8", "w8a16"}, f.precisions())
	assert.Equal(t, map[string]float64{"w8a16": 1}, summary.Segments[1].Trials)
	assert.Contains(t, f.notices[len(f.notices)-1], "segmentation fault")

	cause = mistakef("Python cannot run it")
	_, err := f.convert(Options{Precision: map[string]string{"": auto}})
	require.ErrorIs(t, err, partition.ErrOptions, "more bits do not install an emulator")
}
