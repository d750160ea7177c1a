package ort

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACrashIsDescribedFromWhatTheWorkerLeft(t *testing.T) {
	const trace = "\nPC=0x7f0 m=0 sigcode=1\n\ngoroutine 1 gp=0xc0 [syscall]:\nruntime.cgocall(0x1)\n"
	for _, c := range []struct{ status, printed, want string }{
		{"exit status 2", "SIGFPE: floating-point exception" + trace, "it crashed (SIGFPE, as from an integer division by zero)"},
		{"signal: floating point exception", "", "it crashed (SIGFPE, as from an integer division by zero)"},
		{"exit status 0xc0000094", "", "it crashed (SIGFPE, as from an integer division by zero)"},
		{"exit status 2", "SIGSEGV: segmentation violation" + trace, "it crashed (SIGSEGV: segmentation violation)"},
		{"exit status 2", "terminate called\n  what():  bad\x1b\nSIGABRT: abort" + trace, `it crashed (SIGABRT: abort, what():  bad\x1b)`},
		{"signal: killed", "", "it was killed, presumably for lack of memory"},
	} {
		assert.EqualError(t, describeCrash(c.status, c.printed), c.want)
	}
}

func TestAWorkerThatIsKilledGivesAnError(t *testing.T) {
	w, err := startProcess()
	require.NoError(t, err)
	_, err = w.ask(t.Context(), request{Kind: openEngine, Path: "absent"}, nil, nil)
	require.Error(t, err)
	require.False(t, w.ended, "it answered")
	w.interrupt()
	_, err = w.ask(t.Context(), request{Kind: openEngine}, nil, nil)
	require.ErrorAs(t, err, new(*CrashError))
}

func TestTelemetryIsOffUnlessTheUserSaysOtherwise(t *testing.T) {
	environment := func() []string {
		command := &exec.Cmd{Path: "absent"}
		require.Error(t, launch(command, os.Stdin, os.Stdout))
		return command.Environ()
	}
	t.Setenv(telemetryVariable, "0")
	assert.Contains(t, environment(), "ORT_DISABLE_TELEMETRY=0")
	require.NoError(t, os.Unsetenv(telemetryVariable))
	assert.Contains(t, environment(), "ORT_DISABLE_TELEMETRY=1")
}
