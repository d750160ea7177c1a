//go:build unix

package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/targets/convert"
)

func folderToConvert(t *testing.T, flags ...string) chainFolder {
	t.Helper()
	onnxtest.NeedShell(t)
	f := chainFolder{t, filepath.Join(t.TempDir(), "it's $out")}
	var output bytes.Buffer
	args := append([]string{"split", onnxtest.Runnable(t, "vit_small"), "-o", f.dir, "--segments", "3"}, flags...)
	require.Equal(t, exitDone, Run(t.Context(), args, &output, &output), "%s", &output)
	return f
}

func putOnPath(t *testing.T, name, script string) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o777))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func (f chainFolder) text(name string) string {
	content, err := os.ReadFile(filepath.Join(f.dir, name))
	require.NoError(f, err)
	return string(content)
}

func TestConvertFillsInTheUsersCommandWithoutAShell(t *testing.T) {
	f := folderToConvert(t)
	t.Chdir(filepath.Dir(f.dir))
	putOnPath(t, "tool", `test -f "$1" && test -d "it's \$out" && printf '%s|' "$2" "$3"`)
	stdout, _ := f.expect(exitDone, "convert", "--", "tool", "{file}", "{name}.out", "$HOME; *")
	assert.Contains(t, stdout, "Converted 3 segments")
	assert.True(t, strings.HasSuffix(f.text("logs/vit_small_02.convert.log"), "\nvit_small_02.out|$HOME; *|"))
}

func TestConvertRunsNothingThatTheFolderHolds(t *testing.T) {
	f := folderToConvert(t, "--target", "rknn")
	plan := f.plan()
	plan.Segments[0].Commands = [][]string{{"touch", "planted"}}
	require.NoError(t, plan.Update(f.dir, nil))
	require.NoError(t, os.WriteFile(filepath.Join(f.dir, "convert_rknn.py"), []byte("planted"), 0o666))
	putOnPath(t, "python3", `! grep planted "$1" && ! test -e "$(dirname "$1")/plan.json" && cp "$2" "$3"`)
	f.expect(exitDone, "convert")
	assert.NoFileExists(t, filepath.Join(f.dir, "planted"))

	require.NoError(t, os.Remove(filepath.Join(f.dir, "vit_small_01.rknn")))
	stdout, _ := f.expect(exitDone, "convert")
	assert.Contains(t, stdout, "Converted 1 segment ", "a result that has gone is made again")
}

func TestConvertSaysWhatIsWrong(t *testing.T) {
	f := folderToConvert(t)
	for _, c := range []struct {
		code    int
		message string
		flags   []string
	}{
		{exitUsage, "split without a target; give the command after --", nil},
		{exitUsage, "give a command after --", []string{"--"}},
		{exitUsage, "before any -- COMMAND", []string{"tool"}},
		{exitFailed, `cannot find the program "no-such-tool"`, []string{"--", "no-such-tool", "{file}"}},
		{exitFailed, "\n  99\n  100\n  \\x1b[2Jboom\n", []string{"--", "sh", "-c", `seq 100; printf '\033[2Jboom' >&2; exit 7`}},
	} {
		_, stderr := f.expect(c.code, "convert", c.flags...)
		assert.Contains(t, stderr, c.message)
	}
}

func TestConvertExitsWithTheFigureWhenNoPlanFits(t *testing.T) {
	f := folderToConvert(t)
	stdout, _ := f.expect(exitInfeasible, "convert", "--json", "--tool-memory", "1KiB", "--", "sleep", "60")
	var printed map[string]failure
	require.NoError(t, json.Unmarshal([]byte(stdout), &printed))
	assert.Equal(t, "infeasible", printed["error"].Kind)
	assert.Greater(t, printed["error"].Peak, int64(1024))
}

func TestConvertCutsAgainWhenTheToolIsKilled(t *testing.T) {
	f := folderToConvert(t)
	f.expect(exitDone, "convert", "--", "sh", "-c", `[ "$(wc -c <"$0")" -lt 200000 ] || kill -9 $$`, "{file}")
	for _, s := range f.plan().Segments {
		assert.Less(t, len(f.text(s.File)), 200000)
	}
}

func TestConvertCarriesOnAfterAnInterruption(t *testing.T) {
	f := folderToConvert(t, "--target", "qnn")
	putOnPath(t, "qairt-converter", `echo "$2" >>runs; if [ "$2" = vit_small_01.onnx ] && mkdir waiting; then sleep 60; fi`)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for ctx.Err() == nil {
			time.Sleep(time.Millisecond)
			if _, err := os.Stat(filepath.Join(f.dir, "waiting")); err == nil {
				return
			}
		}
	}()
	var output bytes.Buffer
	require.Equal(t, exitFailed, Run(ctx, []string{"convert", f.dir}, &output, &output))
	assert.Contains(t, output.String(), "run the same command again")
	f.expect(exitDone, "convert")
	assert.Equal(t, []string{"vit_small_00.onnx", "vit_small_01.onnx", "vit_small_01.onnx", "vit_small_02.onnx"}, strings.Fields(f.text("runs")))
}

func TestConvertNamesASegmentThatStalls(t *testing.T) {
	f := folderToConvert(t, "--cuts", "block")
	stdout, stderr := f.expect(exitInfeasible, "convert", "--json", "--tool-time", "50ms", "--", "sleep", "60")
	var printed map[string]failure
	require.NoError(t, json.Unmarshal([]byte(stdout), &printed))
	assert.Contains(t, stderr, "did not finish "+printed["error"].Segment+" within 50ms")
	assert.Contains(t, stderr, "raise --tool-time, or split again with --cuts auto")
}

func TestDurations(t *testing.T) {
	for raw, want := range map[string]time.Duration{
		"90": 90 * time.Second, "1.5m": 90 * time.Second, " 10 Min": 10 * time.Minute, "1 hour 30 minutes": 90 * time.Minute,
		"250ms": 250 * time.Millisecond, "0": 0, "-1s": 0, "1,5m": 0, "1:30": 0, "": 0, "inf": 0,
	} {
		got, err := parseDuration(raw)
		assert.Equal(t, want, got, raw)
		assert.Equal(t, want == 0, err != nil, raw)
	}
}

func TestConvertReportsWhatWasLeftOnTheCPU(t *testing.T) {
	f := folderToConvert(t, "--target", "qnn-htp")
	putOnPath(t, "python3", `test "$ORT_DISABLE_TELEMETRY$OPENVINO_TELEMETRY_OPTOUT" = 11 || exit
		if [ "$2" = vit_small_01.onnx ]; then printf 'left on the CPU: %s\n' Trilu Erf Trilu; fi`)
	for _, name := range []string{"ORT_DISABLE_TELEMETRY", "OPENVINO_TELEMETRY_OPTOUT"} {
		t.Setenv(name, "")
		require.NoError(t, os.Unsetenv(name))
	}
	stdout, _ := f.expect(exitDone, "convert")
	assert.Contains(t, stdout, "left these nodes on the CPU: 1 Erf, 2 Trilu.")

	stdout, _ = f.expect(exitDone, "convert", "--json")
	var summary convert.Summary
	require.NoError(t, json.Unmarshal([]byte(stdout), &summary))
	assert.Equal(t, map[string]int{}, summary.Segments[0].LeftOnCPU)
	assert.Equal(t, map[string]int{"Erf": 1, "Trilu": 2}, summary.Segments[1].LeftOnCPU)

	t.Setenv("ORT_DISABLE_TELEMETRY", "0")
	f.expect(exitDone, "convert", "--", "sh", "-c", `test "$ORT_DISABLE_TELEMETRY" = 0`, "{file}")
}
