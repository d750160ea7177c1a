//go:build unix

package supervise

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

const holding = 48 << 20

// TestMain doubles as a program that holds memory for a minute. It writes its ID to a file once it does.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "hold" {
		os.Exit(m.Run())
	}
	if os.Getenv("OWN_SESSION") != "" {
		_, _ = syscall.Setsid()
	}
	memory, _ := syscall.Mmap(-1, 0, holding, syscall.PROT_WRITE|syscall.PROT_READ, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	for i := 0; i < len(memory); i += 4096 {
		memory[i] = 1
	}
	_ = os.WriteFile(os.Args[2], []byte(strconv.Itoa(os.Getpid())), 0o666)
	time.Sleep(time.Minute)
}

// shell runs a script in a new folder, with the holding program as $0.
func shell(t *testing.T, script string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	onnxtest.NeedShell(t)
	cmd := exec.Command("sh", "-c", script, self)
	cmd.Dir = t.TempDir()
	return cmd
}

func pidIn(dir, name string) int32 {
	content, _ := os.ReadFile(filepath.Join(dir, name))
	pid, _ := strconv.Atoi(strings.TrimSpace(string(content)))
	return int32(pid)
}

func holdsMemory(pid int32) bool {
	info, err := (&process.Process{Pid: pid}).MemoryInfo()
	return err == nil && info.RSS > 0
}

func always(int64) bool { return true }

func TestItCountsAndStopsTheWholeTreeAndNothingElse(t *testing.T) {
	cmd := shell(t, `"$0" hold child & ("$0" hold orphan &); OWN_SESSION=1 "$0" hold detached & wait`)
	bystander, names := shell(t, `exec "$0" hold bystander`), []string{"child", "orphan", "detached"}
	result, err := Run(t.Context(), cmd, func(bytes int64) bool {
		if bystander.Process == nil {
			require.NoError(t, bystander.Start())
			t.Cleanup(func() { _, _ = bystander.Process.Kill(), bystander.Wait() })
		}
		return bytes < 3*holding || pidIn(cmd.Dir, names[0]) == 0 || pidIn(cmd.Dir, names[1]) == 0 || pidIn(cmd.Dir, names[2]) == 0
	})
	require.NoError(t, err)
	assert.True(t, result.Stopped)
	assert.False(t, result.Killed)
	assert.GreaterOrEqual(t, result.Peak, int64(3*holding))
	for _, name := range names {
		assert.False(t, holdsMemory(pidIn(cmd.Dir, name)), name)
	}
	assert.True(t, holdsMemory(int32(bystander.Process.Pid)))
}

func TestNothingOutlivesAProgramThatEnds(t *testing.T) {
	cmd := shell(t, `"$0" hold left & until [ -s left ]; do sleep 0.01; done`)
	result, err := Run(t.Context(), cmd, always)
	require.NoError(t, err)
	require.NoError(t, result.Err)
	assert.False(t, holdsMemory(pidIn(cmd.Dir, "left")))
}

func TestAnInterruptedProgramMayCleanUpButHasNotSucceeded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := shell(t, `trap 'echo 1 >cleaned; exit 0' TERM; "$0" hold child & while :; do sleep 0.01; done`)
	result, err := Run(ctx, cmd, func(int64) bool {
		if pidIn(cmd.Dir, "child") != 0 {
			cancel()
		}
		return true
	})
	require.NoError(t, err)
	require.ErrorIs(t, result.Err, context.Canceled)
	assert.FileExists(t, filepath.Join(cmd.Dir, "cleaned"))
	assert.False(t, holdsMemory(pidIn(cmd.Dir, "child")))
}

func TestAKillIsToldFromAFailure(t *testing.T) {
	for script, killed := range map[string]bool{`kill -9 $$`: true, `sh -c 'kill -9 $$'; exit $?`: true, `exit 1`: false, `kill $$`: false} {
		result, err := Run(t.Context(), shell(t, script), always)
		require.NoError(t, err)
		require.Error(t, result.Err)
		assert.Equal(t, killed, result.Killed, script)
	}
}

func TestOurOwnMemoryIsNotTheProgramsPeak(t *testing.T) {
	ballast := []byte(strings.Repeat("x", holding))
	result, err := Run(t.Context(), shell(t, "true"), always)
	require.NoError(t, err)
	assert.Less(t, result.Peak, int64(len(ballast)))
}
