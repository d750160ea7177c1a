package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	pt "github.com/onnxcut/onnxcut/internal/exec/chain/chaintest"
	"github.com/onnxcut/onnxcut/internal/exec/ort/orttest"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
	public "github.com/onnxcut/onnxcut/partition/chain"
	"github.com/onnxcut/onnxcut/targets"
)

// chainFolder is a folder for the commands that run segments.
type chainFolder struct {
	testing.TB
	dir string
}

func splitStored(t testing.TB, name string, flags ...string) chainFolder {
	t.Helper()
	t.Setenv("ONNXRUNTIME_LIB", orttest.Open(t).Path)
	f := chainFolder{t, filepath.Join(t.TempDir(), "out")}
	if !slices.Contains(flags, "--tile") {
		flags = append(flags, "--segments", "3")
	}
	args := append([]string{"split", onnxtest.Runnable(t, name), "-o", f.dir}, flags...)
	for dim, size := range onnxtest.TrueShapes(t, name).Dims {
		args = append(args, "--dim", fmt.Sprint(dim, "=", size))
	}
	var stderr bytes.Buffer
	require.Equal(t, exitDone, Run(t.Context(), args, io.Discard, &stderr), "%s", &stderr)
	return f
}

func (f chainFolder) expect(code int, command string, flags ...string) (stdout, stderr string) {
	f.Helper()
	var out, errs bytes.Buffer
	require.Equal(f, code, Run(f.Context(), append([]string{command, f.dir}, flags...), &out, &errs), "%s", &errs)
	return out.String(), errs.String()
}

// refreshFolder saves a plan that was read from dir, as calib-set does.
func refreshFolder(dir string, plan *partition.Plan) error {
	if target, err := targets.Lookup(plan.Target); err == nil {
		plan.Options.Target = target.Options(plan.Options).Target
	}
	return plan.Update(dir, &partition.WriteOptions{
		Files: func(final *partition.Plan) ([]partition.File, error) { return refreshPages(dir, final) },
	})
}

func (f chainFolder) plan() *partition.Plan {
	plan, err := partition.ReadPlan(f.dir)
	require.NoError(f, err)
	return plan
}

func TestVerifyPassesAndNamesTheSegmentWithAnAlteredWeight(t *testing.T) {
	for _, name := range onnxtest.Small {
		t.Run(name, func(t *testing.T) {
			f := splitStored(t, name)
			stdout, stderr := f.expect(exitDone, "verify")
			assert.Contains(t, stdout, "OK: the chain of 3 segments matches the original exactly")
			assert.Empty(t, stderr)

			middle := f.plan().Segments[1]
			pt.Edit(t, filepath.Join(f.dir, middle.File), func(g *onnxpb.Graph) {
				largest := slices.MaxFunc(g.GetInitializer(), func(a, b *onnxpb.Tensor) int { return len(a.RawData) - len(b.RawData) })
				largest.RawData[len(largest.RawData)-4] ^= 1
			})
			stdout, stderr = f.expect(exitFailed, "verify", "--json")
			assert.Contains(t, stderr, fmt.Sprintf("segment %q: it is the first that goes wrong", middle.Name))
			var printed struct{ Error failure }
			require.NoError(t, json.Unmarshal([]byte(stdout), &printed))
			assert.Equal(t, middle.Name, printed.Error.Segment)
		})
	}
}

func TestVerifyOffersTheChainAloneWhenTheOriginalDoesNotFit(t *testing.T) {
	f := splitStored(t, "vit_small")
	_, stderr := f.expect(exitFailed, "verify", "--max-memory", "100KiB")
	assert.Regexp(t, "the original does not fit.*--chain-only", stderr)
	stdout, _ := f.expect(exitDone, "verify", "--max-memory", "100KiB", "--chain-only")
	assert.Contains(t, stdout, "Its results were not compared")
}

func TestAVerdictWithAGapIsNoPlainOK(t *testing.T) {
	unsure := &public.VerifyResult{RanOriginal: true, ComparedWeights: true, Unchecked: true, Tensors: []public.VerifiedTensor{{Name: "y", Unchecked: "why"}}}
	assert.Contains(t, verdict(unsure, 2), `"y" could not be checked: why`)
	assert.NotContains(t, verdict(unsure, 2), "OK")
	assert.Contains(t, verdict(&public.VerifyResult{RanOriginal: true, OutdatedSegments: []string{"s"}}, 2), "OK by its outputs only")
}

func TestCutBitsSaysWhichCutNeedsMore(t *testing.T) {
	f := splitStored(t, "vit_small")
	samples := "input=" + pt.Npy(t, pt.Wave(2, 3, 64, 64))
	stdout, _ := f.expect(exitDone, "verify", "--cut-bits", "12", "--input", samples)
	assert.Contains(t, stdout, "12 bits serve every cut")
	stdout, _ = f.expect(exitDone, "verify", "--cut-bits", "1", "--input", samples)
	assert.Regexp(t, `The cut after vit_small_00, at "[^"]+", needs 16 bits`, stdout)

	_, stderr := f.expect(exitFailed, "verify", "--cut-bits", "8")
	assert.Regexp(t, "--cut-bits needs real samples.*add --input input=FILE.npy", stderr)
	for _, bits := range []string{"0", "-1", "33"} {
		f.expect(exitUsage, "verify", "--cut-bits", bits, "--input", samples)
	}
}

func TestWritersAreRefusedAndReadersAreNot(t *testing.T) {
	f := splitStored(t, "vit_small")
	folder, err := partition.OpenFolder(f.dir)
	require.NoError(t, err)
	defer folder.Close()
	for _, args := range [][]string{
		{"split", filepath.Join(f.dir, folder.Plan().Model), "-o", f.dir, "--segments", "2", "--force"},
		{"calib-set", f.dir, "--input", pt.Npy(t, pt.Wave(2, 3, 64, 64))},
		{"convert", f.dir, "--", "true"},
	} {
		var stderr bytes.Buffer
		assert.Equal(t, exitFailed, Run(t.Context(), args, io.Discard, &stderr))
		assert.Contains(t, stderr.String(), "is being written by")
	}
	f.expect(exitDone, "verify")
}

func TestRunWritesTheOutputsOrACut(t *testing.T) {
	f, out := splitStored(t, "vit_small"), filepath.Join(t.TempDir(), "new", "out.npz")
	image := "input=" + pt.Npy(t, pt.Wave(1, 3, 64, 64))
	f.expect(exitDone, "run", "--input", image, "-o", out)
	plain := pt.Arrays(t, out)["logits"]
	require.NotNil(t, plain)
	f.expect(exitDone, "run", "--input", image, "-o", out, "--optimize")
	assert.InDeltaSlice(t, orttest.Values(plain), orttest.Values(pt.Arrays(t, out)["logits"]), 1e-4)

	segments := f.plan().Segments
	f.expect(exitDone, "run", "--input", image, "-o", out, "--until", segments[1].Name)
	assert.Equal(t, chain.Names(segments[2].Inputs), slices.Collect(maps.Keys(pt.Arrays(t, out))))
}

func TestAFailedRunChangesNothing(t *testing.T) {
	f, image := splitStored(t, "vit_small"), pt.Npy(t, pt.Wave(1, 3, 64, 64))
	out := filepath.Join(t.TempDir(), "out.npz")
	require.NoError(t, os.WriteFile(out, []byte("earlier"), 0o644))
	f.expect(exitUsage, "run", "--input", image)
	f.expect(exitUsage, "run", "--input", image, "-o", out, "--until", "9")
	f.expect(exitFailed, "run", "-o", out)
	for _, taken := range []string{image, filepath.Join(f.dir, "plan.json"), filepath.Join(f.dir, f.plan().Model), f.dir} {
		_, stderr := f.expect(exitFailed, "run", "--input", image, "-o", taken)
		assert.Contains(t, stderr, "give --output ")
	}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	assert.Equal(t, exitFailed, Run(interrupted, []string{"run", f.dir, "--input", image, "-o", out}, io.Discard, io.Discard))
	t.Setenv("ONNXRUNTIME_LIB", image)
	_, stderr := f.expect(exitFailed, "run", "--input", image, "-o", out)
	assert.Contains(t, stderr, "ONNXRUNTIME_LIB")

	content, err := os.ReadFile(out)
	require.NoError(t, err)
	assert.Equal(t, "earlier", string(content))
	left, _ := os.ReadDir(filepath.Dir(out))
	assert.Len(t, left, 1)
}

func TestHailoSetsEqualThoseOfPython(t *testing.T) {
	f, samples := splitStored(t, "vit_small", "--target", "hailo8"), pt.Npy(t, pt.Wave(8, 3, 64, 64))
	_, stderr := f.expect(exitDone, "calib-set", "--input", "input="+samples)
	assert.Contains(t, stderr, "of disk")
	left, _ := os.ReadDir(filepath.Join(f.dir, "calibration"))
	assert.Len(t, left, 3, "no working file stays")
	orttest.Python(t, "numpy, onnxruntime", "testdata/check_sets.py", f.dir, samples)
}

func TestATiledSplitVerifiesAndGetsASampleForEachSlice(t *testing.T) {
	f := splitStored(t, "unet_small", "--tile", "--max-memory", "640KiB")
	f.expect(exitDone, "verify")
	f.expect(exitDone, "calib-set", "--input", pt.Npy(t, pt.Wave(3, 2, 3, 32, 32)))
	segments := f.plan().Segments
	tiled := slices.IndexFunc(segments, func(s partition.Segment) bool { return s.Runs > 1 })
	require.GreaterOrEqual(t, tiled, 0)
	for _, array := range pt.Arrays(t, filepath.Join(f.dir, segments[tiled].Calibration)) {
		assert.EqualValues(t, 3*segments[tiled].Runs, array.Shape[0])
	}
}

func TestProgressIsLoggedNowAndThenWithoutATerminal(t *testing.T) {
	var log strings.Builder
	progress, start := (&app{stderr: &log}).newWorkProgress("work"), time.Now()
	for second := range int64(40) {
		progress.setAt(start.Add(time.Duration(second)*time.Second), second, 60)
	}
	assert.Equal(t, "work: 25%, 45s left\nwork: 50%, 30s left\n", log.String())
}

// BenchmarkCalibSet shows that the memory taken does not follow the number of samples.
func BenchmarkCalibSet(b *testing.B) {
	for _, count := range []int64{8, 800} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			f, samples := splitStored(b, "vit_small", "--target", "hailo8"), pt.Npy(b, pt.Wave(count, 3, 64, 64))
			b.ReportAllocs()
			for b.Loop() {
				f.expect(exitDone, "calib-set", "--input", samples)
			}
		})
	}
}
