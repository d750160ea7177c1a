package supervise

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const holding = 48 << 20

// TestMain doubles as the programs of these tests, which have no shell to build a tree with.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "hold": // writes its ID to a file once it holds memory
		memory := bytes.Repeat([]byte{1}, holding)
		_ = os.WriteFile("holder", []byte(strconv.Itoa(os.Getpid())), 0o666)
		time.Sleep(time.Minute)
		runtime.KeepAlive(memory)
	case "abandon": // leaves a holder without a parent
		_ = self("", "hold").Start()
		for holder(".") == 0 {
			time.Sleep(pollEvery)
		}
	case "linger":
		_ = self("", "abandon").Run()
		time.Sleep(time.Minute)
	case "supervise":
		_, _ = Run(context.Background(), self("", "linger"), always)
	default:
		os.Exit(m.Run())
	}
}

func self(dir, role string) *exec.Cmd {
	path, _ := os.Executable()
	cmd := exec.Command(path, role)
	cmd.Dir = dir
	return cmd
}

func holder(dir string) int32 {
	content, _ := os.ReadFile(filepath.Join(dir, "holder"))
	pid, _ := strconv.Atoi(string(content))
	return int32(pid)
}

func holdsMemory(pid int32) bool {
	info, err := (&process.Process{Pid: pid}).MemoryInfo()
	return err == nil && info.RSS > 0
}

func always(int64) bool { return true }

func TestItCountsAndStopsAnOrphanAndNothingElse(t *testing.T) {
	dir, bystander := t.TempDir(), self(t.TempDir(), "hold")
	result, err := Run(t.Context(), self(dir, "linger"), func(bytes int64) bool {
		if bystander.Process == nil {
			require.NoError(t, bystander.Start())
			t.Cleanup(func() { _, _ = bystander.Process.Kill(), bystander.Wait() })
		}
		return bytes < holding || holder(dir) == 0
	})
	require.NoError(t, err)
	assert.True(t, result.Stopped)
	assert.GreaterOrEqual(t, result.Peak, int64(holding))
	assert.False(t, holdsMemory(holder(dir)))
	assert.True(t, holdsMemory(int32(bystander.Process.Pid)))
}

func TestNothingOutlivesAProgramThatEnds(t *testing.T) {
	dir := t.TempDir()
	result, err := Run(t.Context(), self(dir, "abandon"), always)
	require.NoError(t, err)
	require.NoError(t, result.Err)
	assert.False(t, holdsMemory(holder(dir)))
}

func TestNothingOutlivesAnInterruption(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result, err := Run(ctx, self(dir, "linger"), func(int64) bool {
		if holder(dir) != 0 {
			cancel()
		}
		return true
	})
	require.NoError(t, err)
	require.ErrorIs(t, result.Err, context.Canceled)
	assert.False(t, holdsMemory(holder(dir)))
}

func TestNothingOutlivesOurOwnKill(t *testing.T) {
	dir := t.TempDir()
	supervisor := self(dir, "supervise")
	require.NoError(t, supervisor.Start())
	require.Eventually(t, func() bool { return holder(dir) != 0 }, time.Minute, pollEvery)
	_, _ = supervisor.Process.Kill(), supervisor.Wait()
	assert.Eventually(t, func() bool { return !holdsMemory(holder(dir)) }, 30*time.Second, pollEvery)
}

func TestABatchFileGetsNoArgumentThatItWouldRun(t *testing.T) {
	tool := filepath.Join(t.TempDir(), "tool.CMD")
	require.NoError(t, os.WriteFile(tool, []byte("@exit /b 0\r\n"), 0o666))
	result, err := Run(t.Context(), exec.Command(tool, "/blocks.0/Add"), always)
	require.NoError(t, err)
	require.NoError(t, result.Err)
	_, err = Run(t.Context(), exec.Command(tool, "a&echo"), always)
	assert.ErrorContains(t, err, "batch file")
}
