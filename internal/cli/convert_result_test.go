//go:build unix

package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/targets/convert"
)

// productsWith splits a chain of equal MatMuls, each followed by one of the activations. It also returns the nodes.
func productsWith(t *testing.T, activations []string, flags ...string) (chainFolder, []onnxio.Node) {
	onnxtest.NeedShell(t)
	b := onnxtest.New(17)
	x := b.Input("x", dtype.Float32, 1, 8)
	for _, activation := range activations {
		x = b.Op(activation, b.Op("MatMul", x, b.Weight(8, 8)))
	}
	b.Output(x)
	path := b.Save(t)
	m, err := onnxio.Open(path, nil)
	require.NoError(t, err)
	defer m.Close()
	f := chainFolder{t, filepath.Join(t.TempDir(), "out")}
	var output bytes.Buffer
	require.Equal(t, exitDone, Run(t.Context(), append([]string{"split", path, "-o", f.dir}, flags...), &output, &output), "%s", &output)
	return f, m.Nodes()
}

func (f chainFolder) conversion() (summary convert.Summary) {
	stdout, _ := f.expect(exitDone, "convert", "--json")
	require.NoError(f, json.Unmarshal([]byte(stdout), &summary))
	return summary
}

func (f chainFolder) bisect(script string) failure {
	stdout, _ := f.expect(exitFailed, "convert", "--json", "--bisect", "--", "sh", "-c", script, "{file}")
	var printed map[string]failure
	require.NoError(f, json.Unmarshal([]byte(stdout), &printed))
	return printed["error"]
}

var fourActivations = []string{"Tanh", "Softplus", "Sigmoid", "Relu"}

func TestConvertGivesTheShareAndMemoryThatRKNNReports(t *testing.T) {
	f, nodes := productsWith(t, fourActivations, "--target", "rknn")
	t.Setenv("LOG", "D RKNN: [1] 3  exMatMul  FLOAT16  CPU  (1,8)  (1,8)  0/0/0  0  exMatMul:"+nodes[2].Name+"#1   \n"+
		"D RKNN: [1] 4  Transpose  FLOAT16  CPU  (1,8)  (1,8)  0/0/0  0  Transpose:"+nodes[4].Name+"_tp\n"+
		"D RKNN: [1] Total Internal Memory Size: 1.5KB\nD RKNN: [1] Total Weight Memory Size: 2e+06KB")
	putOnPath(t, "python3", `echo "$LOG"`)
	stdout, _ := f.expect(exitDone, "convert")
	assert.Contains(t, stdout, "75% of the model's multiply-adds are on the NPU.")
	summary := f.conversion()
	assert.Equal(t, new(0.75), summary.NPUShare)
	assert.EqualValues(t, 2_048_001_536, summary.Segments[0].ReportedDeviceBytes)

	path := filepath.Join(f.dir, "logs", summary.Segments[0].Name+".convert.json")
	older := bytes.ReplaceAll([]byte(f.text("logs/"+filepath.Base(path))), []byte(`"findings"`), []byte(`"absent"`))
	require.NoError(t, os.WriteFile(path, older, 0o666))
	stdout, _ = f.expect(exitDone, "convert", "--json")
	assert.NotContains(t, stdout, "npu_share", "an older record does not name the MatMul")
	assert.NotContains(t, stdout, "reported_device_bytes")
}

func TestConvertWarnsWhenSpillBuffersAddUp(t *testing.T) {
	f, _ := productsWith(t, fourActivations, "--target", "qnn-htp", "--segments", "2")
	putOnPath(t, "python3", `echo "device memory: 5 bytes of contexts, 1073741824 of spill buffer"`)
	_, stderr := f.expect(exitDone, "convert")
	assert.Contains(t, stderr, "spill buffers add up to 2 GiB")
	summary := f.conversion()
	assert.Equal(t, new(1.0), summary.NPUShare)
	assert.EqualValues(t, 1<<30+5, summary.Segments[1].ReportedDeviceBytes)
}

func TestBisectFindsTheNodesAndKeepsTheSegments(t *testing.T) {
	f, nodes := productsWith(t, fourActivations, "--segments", "1")
	file := f.plan().Segments[0].File
	before := f.text(file)
	for i := 1; i < len(nodes); i += 2 {
		found := f.bisect(`! grep -aq '".` + nodes[i].Op + `' "$0"`)
		assert.Equal(t, []string{nodes[i].Name}, found.Nodes)
		assert.Contains(t, found.Message, "--host-node '^"+regexp.QuoteMeta(nodes[i].Name)+"$'")
	}

	pair := f.bisect(`! { grep -aq '".Softplus' "$0" && grep -aq '".Sigmoid' "$0"; }`)
	assert.Equal(t, []string{nodes[3].Name, nodes[4].Name, nodes[5].Name}, pair.Nodes)
	assert.Contains(t, pair.Message, "--host-node '^"+regexp.QuoteMeta(nodes[5].Name)+"$'", "the last is enough")

	broken := f.bisect("exit 1")
	assert.Empty(t, broken.Nodes)
	assert.Contains(t, broken.Message, "check the tool and its command")
	assert.Equal(t, before, f.text(file))
}

func TestBisectBlamesNoNodeForAFailureThatDoesNotRecur(t *testing.T) {
	f, _ := productsWith(t, fourActivations, "--segments", "1")
	t.Chdir(t.TempDir())
	found := f.bisect(`! mkdir once`)
	assert.Empty(t, found.Nodes)
	assert.Contains(t, found.Message, "does not fail every time")
}

func TestBisectWritesNothingIntoTheUsersSubfolders(t *testing.T) {
	f, nodes := productsWith(t, fourActivations, "--segments", "1")
	plans := filepath.Join(f.dir, "plans")
	require.NoError(t, os.Mkdir(plans, 0o777))
	require.NoError(t, os.WriteFile(filepath.Join(plans, "tool.sh"), []byte(`! grep -aq '".Softplus' "$1" && cp "$1" "$2"`), 0o666))
	found := f.bisect(`sh '{dir}/plans/tool.sh' "$0" '{dir}/plans/{name}.plan'`)
	assert.Equal(t, []string{nodes[3].Name}, found.Nodes)
	left, err := os.ReadDir(plans)
	require.NoError(t, err)
	assert.Len(t, left, 1)
}

func TestBisectsRemedyWorksInAShellWhateverTheName(t *testing.T) {
	for _, name := range []string{"", "it's $(a) [b]|c", "line\nbreak\x1b[2J", "\u202eback"} {
		onnxtest.NeedShell(t)
		b := onnxtest.New(17)
		b.Output(b.Op("Sin", b.Op("Softplus", b.Op("Tanh", b.Input("x", dtype.Float32, 1, 8)))))
		path := b.Save(t)
		proto := onnxtest.Load(t, path)
		proto.GetGraph().GetNode()[1].Name = new(name)
		onnxtest.Save(t, proto, path)
		f := chainFolder{t, filepath.Join(t.TempDir(), "out")}
		split := func(flags ...string) {
			var output bytes.Buffer
			args := append([]string{"split", path, "-o", f.dir, "--force", "--adapt", "--target", "rknn"}, flags...)
			require.Equal(t, exitDone, Run(t.Context(), args, &output, &output), "%s", &output)
		}
		split()
		const picky = `! grep -aq '".Softplus' "$0"`
		_, stderr := f.expect(exitFailed, "convert", "--bisect", "--", "sh", "-c", picky, "{file}")
		_, remedy, _ := strings.Cut(stderr, "split again with ")
		words, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\n' `+remedy).Output()
		require.NoError(t, err)
		split(strings.Split(strings.TrimSpace(string(words)), "\n")...)
		f.expect(exitDone, "convert", "--", "sh", "-c", picky, "{file}")
	}
}

func TestTheShareCountsTheHostsWork(t *testing.T) {
	f, _ := productsWith(t, fourActivations, "--target", "qnn-htp", "--host-node", "^MatMul_8$")
	putOnPath(t, "python3", "true")
	assert.Equal(t, new(0.75), f.conversion().NPUShare)
}

func TestAResultThatWasCutShortIsMadeAgain(t *testing.T) {
	f, _ := productsWith(t, fourActivations, "--target", "rknn")
	putOnPath(t, "python3", `cp "$2" "$3"`)
	name := f.conversion().Segments[0].Name
	require.NoError(t, os.Truncate(filepath.Join(f.dir, name+".rknn"), 10))
	summary := f.conversion()
	assert.Equal(t, convert.Converted, summary.Segments[0].Status)
	assert.Empty(t, summary.Warnings)

	record := "logs/" + name + ".convert.json"
	older := strings.ReplaceAll(f.text(record), `"result_bytes"`, `"absent"`)
	require.NoError(t, os.WriteFile(filepath.Join(f.dir, record), []byte(older), 0o666))
	summary = f.conversion()
	assert.Equal(t, convert.Earlier, summary.Segments[0].Status)
	require.Len(t, summary.Warnings, 1)
	assert.Contains(t, summary.Warnings[0], "did not check that the result loads")
}
