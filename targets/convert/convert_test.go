package convert

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/exec/verify"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/host/supervise"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// fixture is a stored model, a folder cut from it, and a pretended tool.
type fixture struct {
	*testing.T
	model *onnxio.Model
	dir   string

	need     func(*task, *command) int64
	before   func(*task) error // may fail a run
	measure  func(context.Context, *conversion, string) (verify.Distance, error)
	mutex    sync.Mutex
	finished []string // the segments on which a step succeeded, in order
	wasted   int
	notices  []string
}

func newFixture(t *testing.T, name string, opts partition.Options) *fixture {
	return fixtureOf(t, onnxtest.Runnable(t, name), onnxtest.TrueShapes(t, name).Dims, opts)
}

func fixtureOf(t *testing.T, path string, dims map[string]int64, opts partition.Options) *fixture {
	m, err := onnxio.Open(path, &onnxio.Options{Dims: dims})
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.Close() })
	f := &fixture{T: t, model: m, need: linear(0, 3)}
	f.split(opts)
	return f
}

func linear(fixed, factor int64) func(*task, *command) int64 {
	return func(t *task, _ *command) int64 { return fixed + factor*t.segment.MemoryBytes }
}

func hailo(t *testing.T, opts partition.Options) partition.Options {
	target, err := targets.Lookup("hailo8")
	require.NoError(t, err)
	return target.Options(opts)
}

// split starts over in a new folder.
func (f *fixture) split(opts partition.Options) {
	f.dir, f.finished, f.wasted = filepath.Join(f.TempDir(), "out"), nil, 0
	f.resplit(opts)
}

func (f *fixture) resplit(opts partition.Options) {
	plan, err := partition.Split(f.Context(), f.model, opts)
	require.NoError(f, err)
	require.NoError(f, plan.Write(f.Context(), f.dir, &partition.WriteOptions{Force: true}))
}

func (f *fixture) open() *partition.Folder {
	folder, err := partition.OpenFolder(f.dir)
	require.NoError(f, err)
	f.Cleanup(func() { _ = folder.Close() })
	return folder
}

func (f *fixture) plan() *partition.Plan {
	plan, err := partition.ReadPlan(f.dir)
	require.NoError(f, err)
	return plan
}

func (f *fixture) names() (names []string) {
	for _, s := range f.plan().Segments {
		if !s.Host {
			names = append(names, s.Name)
		}
	}
	return names
}

func (f *fixture) largest() (bytes int64) {
	for _, s := range f.plan().Segments {
		bytes = max(bytes, s.MemoryBytes)
	}
	return bytes
}

// convert stops the tool one byte over the limit, which tells as little as can be.
func (f *fixture) convert(opts Options) (*Summary, error) {
	if opts.Command == nil && f.plan().Target == "" {
		opts.Command = []string{"tool", "{file}"}
	}
	opts.Notice = func(message string) { f.notices = append(f.notices, message) }
	folder := f.open()
	defer folder.Close()
	c := newConversion(folder, &opts)
	c.measure = f.measure
	c.launch = func(_ context.Context, _ *conversion, t *task, s *command, allow func(int64) bool) (supervise.Result, error) {
		if f.before != nil {
			if err := f.before(t); err != nil { // context.DeadlineExceeded stands for a stall
				return supervise.Result{Err: err}, nil
			}
		}
		f.mutex.Lock()
		defer f.mutex.Unlock()
		need := f.need(t, s)
		if !allow(need) {
			f.wasted++
			return supervise.Result{Peak: min(need, opts.ToolMemory+1), Stopped: true, Err: errors.New("killed")}, nil
		}
		f.finished = append(f.finished, t.segment.Name)
		return supervise.Result{Peak: need}, nil
	}
	return c.run(f.Context())
}

// mustConvert also holds the folder to its plan, and the plan to its cap.
func (f *fixture) mustConvert(opts Options) *Summary {
	f.Helper()
	summary, err := f.convert(opts)
	require.NoError(f, err)
	plan := f.plan()
	files, _ := filepath.Glob(filepath.Join(f.dir, "*.onnx"))
	assert.Len(f, files, len(plan.Segments))
	for _, s := range plan.Segments {
		assert.FileExists(f, filepath.Join(f.dir, s.File))
		assert.True(f, plan.MaxMemory == 0 || s.MemoryBytes <= plan.MaxMemory)
	}
	return summary
}

func TestItEndsCloseToTheFewestSegments(t *testing.T) {
	for _, name := range []string{"vit_small", "llama_small", "unet_small"} {
		opts := partition.Options{Measure: cost.Total, Segments: 1}
		f := newFixture(t, name, opts)
		whole := f.largest()
		for _, parts := range []float64{1.3, 2.2, 3.1, 4.4, 7} {
			for _, overhead := range []float64{0, 0.5} {
				fitting := int64(float64(whole) / parts)
				best, err := partition.Split(t.Context(), f.model, partition.Options{Measure: cost.Total, MaxMemory: fitting})
				if isInfeasible(err) {
					continue
				}
				fixed := int64(overhead * 3 * float64(fitting))
				limit := fixed + 3*fitting
				f.need = linear(fixed, 3)
				f.split(partition.Options{Measure: cost.Total, MaxMemory: limit})
				f.mustConvert(Options{ToolMemory: limit})
				label := fmt.Sprintf("%s in %g parts with overhead %g", name, parts, overhead)
				assert.Equal(t, f.names(), f.finished, label)
				assert.LessOrEqual(t, len(f.names()), len(best.Segments)+1+int(math.Ceil(overhead)), label)
				assert.LessOrEqual(t, f.wasted, 4, label)
			}
		}
	}
}

func TestEveryKindOfPlanCanBeCutAgain(t *testing.T) {
	for label, c := range map[string]struct {
		model string
		opts  partition.Options
	}{
		"a count":      {"vit_small", partition.Options{Segments: 2}},
		"dimensions":   {"bert_small", partition.Options{Segments: 2}},
		"host":         {"llama_small", hailo(t, partition.Options{HostOps: []string{"Gather"}})},
		"segment caps": {"vit_small", partition.Options{SegmentCaps: slices.Repeat([]int64{cost.GiB}, 8)}},
		"tiled":        {"vjepa2_long", partition.Options{MaxMemory: 32 * cost.MiB, Tile: true}},
		"to be tiled":  {"unet_small", partition.Options{Segments: 2, Tile: true}},
	} {
		t.Run(label, func(t *testing.T) {
			f := newFixture(t, c.model, c.opts)
			before, limit := f.plan(), 2*f.largest()
			summary := f.mustConvert(Options{ToolMemory: limit})
			assert.Positive(t, summary.Recuts)
			assert.Equal(t, f.names(), f.finished, "each segment is converted once, and none for the host")
			assert.Equal(t, before.Options, f.plan().Options)
			for _, s := range summary.Segments {
				assert.LessOrEqual(t, s.Peak, limit)
			}
		})
	}
}

func TestALateOverflowLeavesFinishedSegmentsAlone(t *testing.T) {
	for _, jobs := range []int{1, 3} {
		f := newFixture(t, "vit_small", partition.Options{Segments: 3})
		first, limit := f.plan().Segments[0], 4*f.largest()
		stat, err := os.Stat(filepath.Join(f.dir, first.File))
		require.NoError(t, err)
		f.need = func(t *task, _ *command) int64 {
			if slices.Contains(t.segment.Blocks, 4) {
				return 8 * t.segment.MemoryBytes
			}
			return t.segment.MemoryBytes
		}
		f.mustConvert(Options{ToolMemory: limit, Jobs: jobs})
		assert.ElementsMatch(t, f.names(), f.finished)
		assert.Equal(t, first, f.plan().Segments[0])
		after, err := os.Stat(filepath.Join(f.dir, first.File))
		require.NoError(t, err)
		assert.True(t, os.SameFile(stat, after))
	}
}

func TestAHopelessLimitIsReportedAndARaisedOneRestoresThePlan(t *testing.T) {
	f := newFixture(t, "vit_small", partition.Options{Segments: 3})
	f.need = linear(100*cost.MiB, 1)
	_, err := f.convert(Options{ToolMemory: 50 * cost.MiB})
	limitError, ok := errors.AsType[*LimitError](err)
	require.True(t, ok, "%v", err)
	assert.Equal(t, 50*cost.MiB+1, limitError.Peak)
	assert.Contains(t, err.Error(), "no finer plan exists. Raise Options.ToolMemory")

	f.mustConvert(Options{ToolMemory: cost.GiB})
	assert.Len(t, f.finished, 3)
}

func TestItResumesAndKeepsCommandsApart(t *testing.T) {
	f := newFixture(t, "vit_small", partition.Options{Segments: 3})
	names := f.names()
	f.before = func(t *task) error {
		if t.segment.Name == names[1] {
			return errors.New("exit status 1")
		}
		return nil
	}
	_, err := f.convert(Options{})
	require.ErrorContains(t, err, "tool failed on "+names[1])
	f.before = nil
	assert.Equal(t, Earlier, f.mustConvert(Options{}).Segments[0].Status)
	assert.Equal(t, names, f.finished)

	f.mustConvert(Options{Command: []string{"other", "{file}"}})
	f.mustConvert(Options{})
	assert.Equal(t, slices.Concat(names, names), f.finished)
}

// calibrate gives each segment a set, as calib-set does.
func (f *fixture) calibrate(content string) {
	plan := f.plan()
	require.NoError(f, os.MkdirAll(filepath.Join(f.dir, "calibration"), 0o777))
	for i := range plan.Segments {
		s := &plan.Segments[i]
		s.Calibration = "calibration/" + s.Name + ".npy"
		require.NoError(f, os.WriteFile(filepath.Join(f.dir, s.Calibration), []byte(content), 0o666))
	}
	require.NoError(f, plan.Update(f.dir, nil))
}

func TestCalibrationAddsStepsAndGoesWithItsSegment(t *testing.T) {
	f := newFixture(t, "vit_small", hailo(t, partition.Options{Segments: 2}))
	var steps []string
	f.need = func(t *task, s *command) int64 {
		steps = append(steps, s.Command[1])
		return t.segment.MemoryBytes
	}
	f.mustConvert(Options{})
	f.calibrate("samples")
	f.mustConvert(Options{})
	f.calibrate("other samples")
	f.mustConvert(Options{})
	assert.Equal(t, slices.Concat([]string{"parser", "parser"}, slices.Repeat([]string{"optimize", "compiler"}, 4)), steps)

	f.calibrate("yet other samples")
	names, limit := f.names(), 2*f.largest()
	f.need = func(t *task, s *command) int64 {
		if t.segment.Name == names[1] && s.Command[1] == "compiler" {
			return 2 * limit
		}
		return 1
	}
	summary := f.mustConvert(Options{ToolMemory: limit})
	assert.Equal(t, f.names()[1:], summary.Uncalibrated)
	assert.FileExists(t, filepath.Join(f.dir, "calibration", names[0]+".npy"))
	assert.NoFileExists(t, filepath.Join(f.dir, "calibration", names[1]+".npy"))
	assert.Contains(t, fmt.Sprint(f.notices), "removed calibration/"+names[1]+".npy")
}

func TestANewSplitRemovesOnlyTheLeftoversOfChangedSegments(t *testing.T) {
	f := newFixture(t, "vit_small", partition.Options{Segments: 2})
	f.mustConvert(Options{})
	own, record := filepath.Join(f.dir, "logs", "vit_small_00.log"), filepath.Join(f.dir, stage.Record("vit_small_00"))
	require.NoError(t, os.WriteFile(own, nil, 0o666))
	f.resplit(partition.Options{Segments: 2})
	assert.FileExists(t, record)

	f.mustConvert(Options{Command: []string{"other"}, ToolMemory: 2 * f.largest()})
	require.FileExists(t, filepath.Join(f.dir, historyFile))
	f.resplit(partition.Options{Segments: 1})
	assert.NoFileExists(t, record)
	assert.NoFileExists(t, filepath.Join(f.dir, historyFile))
	assert.FileExists(t, own)
}

func TestItCutsAgainOnlyFromTheSameOriginal(t *testing.T) {
	f := newFixture(t, "vit_small", partition.Options{Segments: 2})
	before, limit, moved := f.plan(), 2*f.largest(), filepath.Join(t.TempDir(), "moved.onnx")
	retrained := onnxtest.Load(t, f.model.Path())
	require.NoError(t, f.model.Close())
	require.NoError(t, os.Rename(f.model.Path(), moved))
	_, err := f.convert(Options{ToolMemory: limit})
	require.ErrorContains(t, err, "give its path with Options.Model")

	weights := retrained.GetGraph().GetInitializer()
	weights[len(weights)-1].RawData[0]++
	onnxtest.Save(t, retrained, f.model.Path())
	_, err = f.convert(Options{ToolMemory: limit})
	require.ErrorContains(t, err, weights[len(weights)-1].GetName())
	_, err = f.convert(Options{ToolMemory: limit, Model: onnxtest.Runnable(t, "llama_small")})
	require.ErrorContains(t, err, "cut from with Options.Model")
	assert.Equal(t, before, f.plan())

	f.mustConvert(Options{ToolMemory: limit, Model: moved})
}

func TestAPlanCannotPassFlagsAsNames(t *testing.T) {
	f := newFixture(t, "vit_small", hailo(t, partition.Options{}))
	plan := f.plan()
	plan.Segments[0].EndNodes = append(plan.Segments[0].EndNodes, "-y")
	require.NoError(t, plan.Update(f.dir, nil))
	_, err := f.convert(Options{})
	require.ErrorContains(t, err, `would take the name "-y"`)
}

func TestAFolderThatIsOnlyReadIsRefused(t *testing.T) {
	f := newFixture(t, "vit_small", partition.Options{Segments: 1})
	folder, err := partition.ReadFolder(f.dir)
	require.NoError(t, err)
	_, err = Run(t.Context(), folder, &Options{Command: []string{"tool"}})
	require.ErrorContains(t, err, "OpenFolder")
}

func TestJobsThatOutgrowTheLimitTogetherRunInTurn(t *testing.T) {
	f := newFixture(t, "vit_small", partition.Options{Segments: 2})
	limit := 4 * f.largest()
	var together sync.WaitGroup
	together.Add(2)
	c := newConversion(f.open(), &Options{
		Command: []string{"tool"}, ToolMemory: limit, Jobs: 2,
		Progress: func(message string) { f.notices = append(f.notices, message) },
	})
	c.launch = func(_ context.Context, _ *conversion, t *task, _ *command, allow func(int64) bool) (supervise.Result, error) {
		need := limit * 3 / 4
		allow(need)
		if !t.alone {
			together.Done()
			together.Wait()
		}
		for !t.alone && t.segment.Name == "vit_small_00" && !exists(f.dir, stage.Record("vit_small_01")) {
			allow(need) // the older one holds on until the younger has given way
		}
		return supervise.Result{Peak: need, Stopped: !allow(need)}, nil
	}
	summary, err := c.run(t.Context())
	require.NoError(t, err)
	assert.Zero(t, summary.Recuts)
	assert.Contains(t, fmt.Sprint(f.notices), "vit_small_01: stopped to keep the jobs under")
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}
