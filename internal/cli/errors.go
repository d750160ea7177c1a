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
	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets/convert"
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

func classify(err error) (f failure, exitCode int) {
	var (
		infeasible  *partition.InfeasibleError
		noFit       *cost.NoFitError
		overLimit   *convert.LimitError
		toolFailed  *convert.ToolError
		segment     *chain.SegmentError
		unbound     *onnxio.UnboundError
		unknownSize *onnxio.UnknownSizeError
		unknownName *onnxio.NameError
		openCut     *onnxio.OpenCutError
	)
	f = failure{Kind: "failed", Message: text.InFlags(err)}
	switch {
	case errors.As(err, new(usageError)), errors.Is(err, partition.ErrOptions), errors.Is(err, convert.ErrNoCommand):
		f.Kind = "usage"
		return f, exitUsage
	case errors.As(err, &infeasible):
		f.Kind, f.Nodes, f.Tensors, f.SmallestCap = "infeasible", infeasible.Nodes, infeasible.Tensors, infeasible.SmallestCap
		if infeasible.Device {
			f.Cap = "max-device-memory"
		} else if infeasible.SmallestCap > 0 {
			f.Cap = "max-memory"
		}
		return f, exitInfeasible
	case errors.As(err, &noFit):
		f.Kind, f.SmallestCap, f.Cap = "infeasible", noFit.Bytes, "max-memory"
		return f, exitInfeasible
	case errors.As(err, &overLimit):
		f.Kind, f.Nodes, f.Segment, f.Peak, f.Cap = "infeasible", overLimit.Nodes, overLimit.Segment, overLimit.Peak, "tool-memory"
		if overLimit.Stalled {
			f.Cap = "tool-time"
		}
		return f, exitInfeasible
	case errors.As(err, &toolFailed):
		f.Nodes, f.Segment = toolFailed.Nodes, toolFailed.Segment
	case errors.As(err, &segment):
		f.Kind, f.Segment = "segment", segment.Segment
	case errors.Is(err, ort.ErrNotFound):
		f.Kind = "no_runtime"
	case errors.As(err, new(*onnxio.FormatError)):
		f.Kind = "format"
	case errors.As(err, &unbound):
		f.Kind, f.Names = "unbound", slices.Concat(unbound.Dims, unbound.Inputs)
	case errors.As(err, &unknownSize):
		f.Kind = "unknown_size"
		if unknownSize.Node != "" {
			f.Nodes = []string{unknownSize.Node}
		}
	case errors.As(err, &unknownName):
		f.Kind, f.Names = "unknown_name", unknownName.Nearest
	case errors.As(err, &openCut):
		f.Kind, f.Names = "open_cut", openCut.Missing
	case errors.Is(err, partition.ErrBusy):
		f.Kind = "busy"
	case errors.Is(err, fs.ErrNotExist):
		f.Kind = "not_found"
	case errors.Is(err, fs.ErrExist):
		f.Kind = "exists"
	case errors.Is(err, context.Canceled):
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
