//go:build unix

package targets_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// recordHailo puts a stand-in on PATH. The result gives the working directory and the arguments of each call so far.
func recordHailo(t *testing.T) func() [][]string {
	bin := t.TempDir()
	script := "#!/bin/sh\nprintf '%s\\0' \"$(pwd -P)\" hailo \"$@\" END >>\"$CALLS\"\n[ \"$1\" != \"${FAIL-}\" ]\n"
	require.NoError(t, os.WriteFile(filepath.Join(bin, "hailo"), []byte(script), 0o777))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("CALLS", filepath.Join(bin, "calls"))
	return func() (calls [][]string) {
		content, _ := os.ReadFile(os.Getenv("CALLS"))
		_ = os.Remove(os.Getenv("CALLS"))
		for call := range strings.SplitSeq(string(content), "\x00END\x00") {
			calls = append(calls, strings.Split(call, "\x00"))
		}
		return calls[:len(calls)-1]
	}
}

func TestTheScriptPassesNamesByteForByte(t *testing.T) {
	onnxtest.NeedShell(t)
	calls := recordHailo(t)
	names := []string{"it's $HOME; a b", `"q" ` + "`id` $(id) \\", "two\nlines\t*", "é ~ #{a,b}!"}
	plan := split(t, chain(17, names...).Save(t), "hailo8", partition.Options{Segments: 3})
	plan.Segments[1].Calibration = "calibration/set.npy"
	dir, err := filepath.EvalSymlinks(write(t, plan))
	require.NoError(t, err)
	plan, err = partition.ReadPlan(dir)
	require.NoError(t, err)
	var want [][]string
	for _, s := range plan.Segments {
		for _, command := range s.Commands {
			want = append(want, append([]string{dir}, command...))
		}
	}
	want[3][0] = filepath.Join(dir, "work", plan.Segments[1].Name)
	assert.Equal(t, []string{".", ".", "work/" + plan.Segments[1].Name}, plan.Segments[1].CommandDirs)
	assert.Subset(t, slices.Concat(want...), names)

	run := func(args ...string) int {
		cmd := exec.Command("sh", append([]string{filepath.Join(filepath.Base(dir), "convert.sh")}, args...)...)
		cmd.Dir = filepath.Dir(dir)
		_ = cmd.Run()
		return cmd.ProcessState.ExitCode()
	}
	assert.Zero(t, run())
	assert.Equal(t, want, calls())
	assert.Zero(t, run("1"))
	assert.Equal(t, want[1:4], calls())
	assert.Equal(t, 2, run("3"))
	t.Setenv("FAIL", "compiler")
	assert.Equal(t, 1, run())
	assert.Equal(t, want[:4], calls())
}

func needPython(t *testing.T, module string) {
	t.Setenv("OPENVINO_TELEMETRY_OPTOUT", "1")
	onnxtest.Need(t, "Python's "+module, exec.Command("python3", "-c", "import numpy, "+module).Run())
}

func output(t *testing.T, command ...string) string {
	t.Helper()
	cmd, stderr := exec.Command(command[0], command[1:]...), new(strings.Builder)
	cmd.Stderr = stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s%s", out, stderr)
	return strings.TrimSpace(string(out))
}

func TestTheChainInOpenVINOMatchesTheOriginal(t *testing.T) {
	needPython(t, "openvino, onnxruntime")
	for _, name := range []string{"vit_small", "llama_small"} {
		dir := write(t, split(t, onnxtest.Runnable(t, name), "openvino", partition.Options{Segments: 3}))
		output(t, filepath.Join(dir, "convert.sh"))
		relativeError, err := strconv.ParseFloat(output(t, "python3", "testdata/openvino_chain.py", dir), 64)
		require.NoError(t, err)
		t.Logf("%s: %.1e of the range", name, relativeError)
		assert.Less(t, relativeError, 1e-4, name)
	}
}

func TestONNXRuntimeRunsEachSegment(t *testing.T) {
	needPython(t, "onnxruntime")
	dir := write(t, split(t, onnxtest.Runnable(t, "llama_small"), "onnxruntime", partition.Options{Segments: 2}))
	assert.Equal(t, 2, strings.Count(output(t, filepath.Join(dir, "convert.sh")), "ran llama_small_"))
}

func TestShellCommandsRunAsShown(t *testing.T) {
	onnxtest.NeedShell(t)
	calls := recordHailo(t)
	parent, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	const folder = "-it's $out"
	dir := filepath.Join(parent, folder)
	require.NoError(t, os.Mkdir(dir, 0o777))
	segment := &partition.Segment{Commands: [][]string{{"hailo", "a b"}, {"hailo", "*"}}, CommandDirs: []string{".", "work/n"}}
	for given, standing := range map[string]string{folder: parent, "": dir} {
		t.Chdir(standing)
		lines := targets.ShellCommands(segment, given)
		output(t, "sh", "-c", strings.Join(slices.Concat(lines, lines), "\n"))
		once := [][]string{{dir, "hailo", "a b"}, {filepath.Join(dir, "work", "n"), "hailo", "*"}}
		assert.Equal(t, slices.Concat(once, once), calls())
	}
	assert.Equal(t, "hailo 'a b'", targets.ShellCommands(segment, "")[0])
}
