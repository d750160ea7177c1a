package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

// exitsWith runs a command line and returns what it prints, results first.
func exitsWith(t *testing.T, code int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	require.Equal(t, code, Run(t.Context(), args, &out, &errs), "%q: %s", args, &errs)
	return out.String(), errs.String()
}

func printedJSON[T any](t *testing.T, code int, args ...string) (result T) {
	t.Helper()
	stdout, _ := exitsWith(t, code, append(args, "--json")...)
	require.NoError(t, json.Unmarshal([]byte(stdout), &result))
	return result
}

func TestInspectSuggestsASplitThatWorks(t *testing.T) {
	path := onnxtest.Runnable(t, "bert_small")
	t.Chdir(filepath.Dir(path))
	require.NoError(t, os.Rename(path, "-it's mine.onnx"))
	args := []string{"inspect", "./-it's mine.onnx", "--dim", "batch=2", "--shape", "input_ids=2x24"}
	for _, flags := range [][]string{nil, {"--measure", "weights"}, {"--max-memory", "1"}, {"--max-memory", "700001"}} {
		command := printedJSON[inspection](t, exitDone, append(args, flags...)...).Split
		require.NotEmpty(t, command, flags)
		stdout, _ := exitsWith(t, exitDone, append(args, flags...)...)
		assert.True(t, strings.HasSuffix(stdout, "  "+text.ShellLine(command)+"\n"), stdout)
		exitsWith(t, exitDone, command[1:]...) // each into a folder of its own
	}
}

func TestInspectPrintsCapsThatWorkWhenTyped(t *testing.T) {
	path := onnxtest.Weightless(t, "vjepa2_small")
	stdout, _ := exitsWith(t, exitDone, "inspect", path)
	for measure, m := range printedJSON[inspection](t, exitDone, "inspect", path).Measures {
		typed := strings.ReplaceAll(text.Cap(*m.SmallestCap), " ", "")
		assert.Contains(t, stdout, typed)
		exitsWith(t, exitDone, "plan", path, "--measure", string(measure), "--max-memory", typed)
	}
}

func TestInspectFits(t *testing.T) {
	args := []string{"inspect", onnxtest.Weightless(t, "bert_base"), "--dim", "sequence=512", "--fit", "batch"}
	args = args[:len(args):len(args)]

	got := printedJSON[inspection](t, exitDone, append(args, "--max-memory", "8GiB")...)
	assert.Equal(t, []any{"batch", int64(64), "linear", int64(64)}, []any{got.Fit.Dim, *got.Fit.Value, got.Fit.Growth, got.Dims["batch"]})

	got = printedJSON[inspection](t, exitDone, append(args, "--max-memory", "16GiB", "--training", "adam", "--dim", "batch=16")...)
	assert.Equal(t, []int64{32, 16}, []int64{*got.Fit.Value, got.Dims["batch"]})
	assert.Equal(t, *got.Weights+3**got.Training.Gradients+*got.Training.Saved, *got.Training.Total)

	got = printedJSON[inspection](t, exitDone, append(args, "--max-memory", "1GiB", "--measure", "weights")...)
	assert.Nil(t, got.Fit.Value)
	assert.Equal(t, "constant", got.Fit.Growth)

	refused := printedJSON[struct{ Error failure }](t, exitInfeasible, append(args, "--max-memory", "1MiB")...).Error
	assert.Equal(t, "infeasible", refused.Kind)
	assert.Contains(t, refused.Message, "raise --max-memory to "+text.Cap(refused.SmallestCap))

	exitsWith(t, exitUsage, args...)
}

func TestInspectFitsADimensionThatCannotBeOne(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Reshape", b.Input("x", dtype.Float32, "n", "m"), b.Ints(-1, 224)))
	args := []string{"inspect", b.Save(t), "--fit", "n", "--max-memory", "4KiB"}
	assert.EqualValues(t, 448, *printedJSON[inspection](t, exitDone, append(args, "--dim", "m=1")...).Fit.Value)

	_, stderr := exitsWith(t, exitFailed, args...)
	assert.Contains(t, stderr, "--dim m=N")
	assert.NotContains(t, stderr, "--dim n=N")
	_, stderr = exitsWith(t, exitFailed, append(args, "--shape", "x=224x1")...)
	assert.Contains(t, stderr, `--shape fixes dimension "n"`)
	_, stderr = exitsWith(t, exitFailed, "inspect", onnxtest.Weightless(t, "unet_small"), "--fit", "batch", "--max-memory", "1GiB")
	assert.Contains(t, stderr, "export it again")
}

func TestInspectGivesNullForASizeThatDependsOnData(t *testing.T) {
	b := onnxtest.New(17)
	b.Output(b.Op("Unique", b.Input("x", dtype.Float32, 4)))
	html := filepath.Join(t.TempDir(), "page.html")
	got := printedJSON[inspection](t, exitDone, "inspect", b.Save(t), "--html", html)
	assert.Equal(t, usageJSON{Weights: new(int64(0))}, got.usageJSON)
	assert.Nil(t, got.Peak)
	assert.Nil(t, got.Tensors[1].Bytes)
	assert.Contains(t, got.Unknown, "Unique")
	assert.FileExists(t, html)
}

func TestHTMLNeverReplacesAModel(t *testing.T) {
	path, other := onnxtest.Weightless(t, "unet_small"), onnxtest.Weightless(t, "vit_small")
	dir := filepath.Dir(path)
	var data string
	for _, weight := range onnxtest.Load(t, path).GetGraph().GetInitializer() {
		if entries := weight.GetExternalData(); len(entries) > 0 {
			data = filepath.Join(dir, entries[0].GetValue())
		}
	}
	require.NoError(t, os.WriteFile(data, []byte("weights"), 0o644))
	alias := filepath.Join(dir, "alias.html")
	require.NoError(t, os.Link(path, alias))
	for _, html := range []string{path, data, alias, other, dir} {
		before, _ := os.ReadFile(html)
		exitsWith(t, exitFailed, "inspect", path, "--html", html)
		exitsWith(t, exitFailed, "plan", path, "--segments", "2", "--html", html)
		after, _ := os.ReadFile(html)
		assert.Equal(t, before, after, html)
	}
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 3)
}

func TestHTMLIsTheSameEveryTimeAndTheTextStillPrints(t *testing.T) {
	path, html := onnxtest.Weightless(t, "llama_small"), filepath.Join(t.TempDir(), "new", "page.html")
	for _, args := range [][]string{{"inspect", path}, {"plan", path, "--segments", "3"}} {
		plain, _ := exitsWith(t, exitDone, args...)
		var pages [2][]byte
		for i := range pages {
			stdout, _ := exitsWith(t, exitDone, append(args, "--html", html)...)
			assert.Equal(t, plain, stdout)
			pages[i], _ = os.ReadFile(html)
		}
		assert.NotEmpty(t, pages[0])
		assert.Equal(t, pages[0], pages[1])
	}
}

func TestPlanPrintsDot(t *testing.T) {
	args := []string{"plan", onnxtest.Weightless(t, "unet_small"), "--segments", "2", "--dot"}
	stdout, _ := exitsWith(t, exitDone, args...)
	assert.Contains(t, stdout, "unet_small_00 -> unet_small_01")
	exitsWith(t, exitUsage, append(args, "--json")...)
}

func TestTheFoldersPageFollowsItsPlan(t *testing.T) {
	path, dir := onnxtest.Runnable(t, "vit_small"), filepath.Join(t.TempDir(), "out")
	exitsWith(t, exitDone, "split", path, "--segments", "2", "--target", "hailo8", "-o", dir)
	refreshed := func() string {
		plan, err := partition.ReadPlan(dir)
		require.NoError(t, err)
		plan.Segments[1].Calibration = "calibration/second.npy"
		require.NoError(t, refreshFolder(dir, plan))
		content, err := os.ReadFile(filepath.Join(dir, reportFile))
		require.NoError(t, err)
		return string(content)
	}
	assert.Regexp(t, `(?s)id="plot".*>block<.*calibration/second.npy`, refreshed())
	require.NoError(t, os.Remove(path))
	assert.Contains(t, refreshed(), `id="plot"`)
}

func TestInspectSaysWhetherTheModelFits(t *testing.T) {
	path := onnxtest.Weightless(t, "vit_small")
	need := *printedJSON[inspection](t, exitDone, "inspect", path).Measures["peak"].Whole
	for limit, fits := range map[int64]bool{need: true, need - 1: false, 1: false} {
		args := []string{"inspect", path, "--max-memory", strconv.FormatInt(limit, 10)}
		assert.Equal(t, &fits, printedJSON[inspection](t, exitDone, args...).Fits)
		stdout, _ := exitsWith(t, exitDone, args...)
		assert.Contains(t, stdout, map[bool]string{true: "model fits in", false: "model does not fit in"}[fits])
	}
}

func TestInspectFitsOneDimensionAtATime(t *testing.T) {
	_, stderr := exitsWith(t, exitUsage, "inspect", onnxtest.Weightless(t, "bert_small"), "--fit", "batch", "--fit", "sequence", "--max-memory", "1GiB")
	assert.Contains(t, stderr, "only one dimension")
}

func TestInspectCountsWorkAndFindsATail(t *testing.T) {
	classifier := printedJSON[inspection](t, exitDone, "inspect", onnxtest.Weightless(t, "resnet50"), "--dim", "height=224", "--dim", "width=224")
	assert.EqualValues(t, 4_089_184_256, *classifier.MACs)
	assert.Equal(t, []string{}, classifier.TailEnds)

	detector := onnxtest.Weightless(t, "yolo_small")
	ends := printedJSON[inspection](t, exitDone, "inspect", detector).TailEnds
	require.Len(t, ends, 6)
	stdout, _ := exitsWith(t, exitDone, "inspect", detector)
	assert.Contains(t, stdout, "\n  "+strings.Join(ends, "\n  ")+"\n")
}
