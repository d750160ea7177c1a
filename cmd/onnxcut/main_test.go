package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"onnxcut": main}) }

// TestScripts runs the command lines in testdata. "model NAME" and "graph NAME" fetch a stored graph with and without
// weights, and "exits CODE ARGS..." runs onnxcut and checks its exit code.
func TestScripts(t *testing.T) {
	fetch := func(from func(testing.TB, string) string) func(*testscript.TestScript, bool, []string) {
		return func(ts *testscript.TestScript, _ bool, args []string) {
			content, err := os.ReadFile(from(t, args[0]))
			ts.Check(err)
			ts.Check(os.WriteFile(ts.MkAbs(args[0]+".onnx"), content, 0o644))
		}
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"model": fetch(onnxtest.Runnable),
			"graph": fetch(onnxtest.Weightless),
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				got := 0
				if failed, ok := errors.AsType[*exec.ExitError](ts.Exec("onnxcut", args[1:]...)); ok {
					got = failed.ExitCode()
				}
				if strconv.Itoa(got) != args[0] {
					ts.Fatalf("exit code %d, want %s", got, args[0])
				}
			},
		},
	})
}
