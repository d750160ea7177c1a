package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/convert"
	"github.com/onnxcut/onnxcut/internal/ort"
	"github.com/onnxcut/onnxcut/internal/pipeline"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

const (
	exitDone       = 0
	exitFailed     = 1
	exitUsage      = 2
	exitInfeasible = 3
)

// usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// failure is an error as --json prints it.
type failure struct {
	Kind        string             `json:"kind"`
	Message     string             `json:"message"`
	Nodes       []string           `json:"nodes,omitempty"`
	Tensors     []partition.Tensor `json:"tensors,omitempty"`
	SmallestCap int64              `json:"smallest_cap_bytes,omitempty"`
	Cap         string             `json:"cap,omitempty"`
	Names       []string           `json:"names,omitempty"`
	Segment     string             `json:"segment,omitempty"`
	Peak        int64              `json:"peak_bytes,omitempty"`
}

func classify(err error) (failure, int) {
	f := failure{Kind: "failed", Message: err.Error()}
	if _, ok := errors.AsType[usageError](err); ok || errors.Is(err, partition.ErrOptions) {
		f.Kind = "usage"
		return f, exitUsage
	}
	if e, ok := errors.AsType[*partition.InfeasibleError](err); ok {
		f.Kind, f.Nodes, f.Tensors, f.SmallestCap = "infeasible", e.Nodes, e.Tensors, e.SmallestCap
		if e.Device {
			f.Cap = "max-device-memory"
		} else if e.SmallestCap > 0 {
			f.Cap = "max-memory"
		}
		return f, exitInfeasible
	}
	if e, ok := errors.AsType[*cost.NoFitError](err); ok {
		f.Kind, f.SmallestCap, f.Cap = "infeasible", e.Bytes, "max-memory"
		return f, exitInfeasible
	}
	if e, ok := errors.AsType[*convert.LimitError](err); ok {
		f.Kind, f.Nodes, f.Segment, f.Peak, f.Cap = "infeasible", e.Nodes, e.Segment, e.Peak, "tool-memory"
		return f, exitInfeasible
	}
	if e, ok := errors.AsType[*pipeline.SegmentError](err); ok {
		f.Kind, f.Segment = "segment", e.Segment
	} else if errors.Is(err, ort.ErrNotFound) {
		f.Kind = "no_runtime"
	} else if _, ok := errors.AsType[*onnxio.FormatError](err); ok {
		f.Kind = "format"
	} else if e, ok := errors.AsType[*onnxio.UnboundError](err); ok {
		f.Kind, f.Names = "unbound", slices.Concat(e.Dims, e.Inputs)
	} else if e, ok := errors.AsType[*onnxio.UnknownSizeError](err); ok {
		if f.Kind = "unknown_size"; e.Node != "" {
			f.Nodes = []string{e.Node}
		}
	} else if e, ok := errors.AsType[*onnxio.NameError](err); ok {
		f.Kind, f.Names = "unknown_name", e.Nearest
	} else if e, ok := errors.AsType[*onnxio.OpenCutError](err); ok {
		f.Kind, f.Names = "open_cut", e.Missing
	} else if errors.Is(err, fs.ErrNotExist) {
		f.Kind = "not_found"
	} else if errors.Is(err, fs.ErrExist) {
		f.Kind = "exists"
	} else if errors.Is(err, context.Canceled) {
		f.Kind = "interrupted"
		if f.Message == context.Canceled.Error() {
			f.Message = "interrupted; nothing was left half-written"
		}
	}
	return f, exitFailed
}

// fail reports err and returns the exit code.
func (a *app) fail(command *cobra.Command, err error) int {
	f, code := classify(err)
	if a.json {
		_ = a.printJSON(map[string]failure{"error": f})
	}
	lines := strings.Split(strings.TrimRight(f.Message, "\n"), "\n")
	for i, line := range lines {
		lines[i] = text.Safe(strings.ReplaceAll(line, "\t", "  "))
	}
	if code == exitUsage {
		lines = append(lines, fmt.Sprintf("See `%s --help`.", command.CommandPath()))
	}
	_, _ = fmt.Fprintln(a.stderr, "onnxcut:", strings.Join(lines, "\n"))
	return code
}

// asksForJSON looks for --json on a command line that could not be parsed.
func asksForJSON(args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.Contains(args, "--json") || slices.Contains(args, "--json=true")
}
