package onnxtest

import (
	"os"
	"os/exec"
	"runtime"
	"testing"
)

// Need skips the test if err says that an outside tool is missing. Where ONNXCUT_REQUIRE_TOOLS is set, as the CI
// script sets it, the test fails instead.
func Need(t testing.TB, tool string, err error) {
	t.Helper()
	switch {
	case err == nil:
	case os.Getenv("ONNXCUT_REQUIRE_TOOLS") != "":
		t.Fatalf("%s is required: %v", tool, err)
	default:
		t.Skipf("needs %s: %v", tool, err)
	}
}

// NeedShell is Need for a POSIX shell, and so for the utilities that come with one.
func NeedShell(t testing.TB) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("needs a POSIX shell, and commands that are worded for one")
	}
	_, err := exec.LookPath("sh")
	Need(t, "a POSIX shell", err)
}
