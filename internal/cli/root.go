// Package cli is the onnxcut command: flags in, text and exit codes out.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/text"
)

const (
	// gcPercent keeps the heap close to the size of the graph, which lives as long as the command does.
	gcPercent = 35
	// gcPercentForPasses is tighter, since a pass holds the original graph, its operand and its result at once.
	gcPercentForPasses = 25
)

// setGCPercent gives way to the user's own setting.
func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// app is one run of the command.
type app struct {
	stdout, stderr io.Writer
	json           bool
	started        bool // the command line was understood, so an error is no longer one of usage
}

// Main runs the command of this process and returns its exit code. The first interrupt stops it cleanly.
func Main() int {
	setGCPercent(gcPercent)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop)
	return Run(ctx, os.Args[1:], os.Stdout, os.Stderr)
}

// Run runs one command line and returns its exit code.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...))
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteContextC(text.ForShell(ctx))
	if err == nil {
		return exitDone
	}
	if !a.started {
		err, a.json = usageError{err}, asksForJSON(args)
	}
	return a.fail(command, err)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "onnxcut",
		Short: "Cut an ONNX model into segments that each fit a memory cap",
		Long: `onnxcut shows where a model's memory goes, picks the best cuts, writes valid sub-models
without loading the weights, and hands them to a vendor's tools.

Exit codes: 0 done; 1 bad input or a failed write, check or conversion; 2 wrong usage;
3 no plan meets the request.`,
		Example: `  onnxcut inspect model.onnx
  onnxcut split model.onnx --target hailo8 -o out
  onnxcut verify out`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	cobra.EnableCommandSorting = false
	for _, command := range []*cobra.Command{
		a.inspectCommand(),
		a.planCommand(),
		a.splitCommand(),
		a.extractCommand(),
		a.adaptCommand(),
		a.verifyCommand(),
		a.runCommand(),
		a.calibSetCommand(),
		a.convertCommand(),
		a.joinCommand(),
		a.targetsCommand(),
		a.passesCommand(),
	} {
		run := command.RunE
		command.RunE = func(cmd *cobra.Command, args []string) error {
			a.started = true
			return run(cmd, args)
		}
		command.Flags().SortFlags = false
		root.AddCommand(command)
	}
	return root
}

// stampedVersion is set by the linker in a released binary.
var stampedVersion string

func version() string {
	if stampedVersion != "" {
		return stampedVersion
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "0.1.0-dev"
}

// oneArgument accepts exactly one argument, which is described as what.
func oneArgument(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return fmt.Errorf("give %s", what)
		case len(args) > 1:
			return fmt.Errorf("unexpected argument %s: give only %s, quote a value that has spaces, and repeat a flag for each name",
				text.Quote(args[1]), what)
		}
		return nil
	}
}

func (a *app) addJSONFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print the result, or the error, as JSON")
}

func (a *app) printJSON(v any) error {
	encoded, err := text.JSON(v)
	if err == nil {
		_, err = a.stdout.Write(encoded)
	}
	return err
}

func (a *app) warn(warnings ...string) {
	for _, warning := range warnings {
		_, _ = fmt.Fprintln(a.stderr, "warning:", warning)
	}
}

func (a *app) notice(message string) { _, _ = fmt.Fprintln(a.stderr, "note:", message) }
