package onnxtest

import (
	"os"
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
