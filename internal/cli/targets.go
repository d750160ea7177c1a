package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/present/report"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/targets"
)

type targetJSON struct {
	Name        string             `json:"name"`
	Description string             `json:"description"`
	Measure     cost.Measure       `json:"measure"`
	Estimated   bool               `json:"estimated"`
	MaxMemory   int64              `json:"max_memory_bytes,omitempty"`
	DeviceBits  int                `json:"device_bits,omitempty"`
	Passes      []string           `json:"passes"`
	Run         bool               `json:"run_against_real_tool"`
	Evidence    []targets.Evidence `json:"evidence"`
}

const gradesKey = `run       the real tool was run on segments, with these commands
source    the vendor's code or documents
log       published output of the real tool
report    one or two users say so
inferred  reasoning alone
`

func (a *app) targetsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "targets",
		Short:   "List the vendor tools that --target knows, and what is known of each",
		Long:    "List the vendor tools that --target knows. Each claim about a tool has a grade:\n\n" + gradesKey,
		Example: "  onnxcut targets --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			list := lists.Map(targets.All(), describeTarget)
			if a.json {
				return a.printJSON(list)
			}
			_, err := fmt.Fprintf(a.stdout, "%s%s\nThe grades:\n%s", targetTable(list), evidenceText(list), gradesKey)
			return err
		},
	}
	a.addJSONFlag(cmd)
	return cmd
}

func describeTarget(t targets.Target) targetJSON {
	return targetJSON{
		Name: t.Name, Description: t.Description, Measure: t.Measure, Estimated: t.Estimate != nil,
		MaxMemory: t.MaxMemory, DeviceBits: t.DeviceBits, Evidence: t.Evidence,
		Run:    slices.ContainsFunc(t.Evidence, func(e targets.Evidence) bool { return e.Grade == targets.Run }),
		Passes: lists.Map(t.Passes, func(pass onnxio.Pass) string { return pass.Name }),
	}
}

func targetTable(list []targetJSON) *report.Table {
	table := report.NewTable("TARGET", "MEASURE", ">CAP", "REAL TOOL", "TOOL")
	for _, t := range list {
		measure := string(t.Measure)
		limit := "none"
		run := "not run"
		if t.Estimated {
			measure = "estimate"
		}
		if t.MaxMemory > 0 {
			limit = text.Bytes(t.MaxMemory)
		}
		if t.Run {
			run = "run"
		}
		table.Add(t.Name, measure, limit, run, t.Description)
	}
	return table
}

// evidenceText gives the claims once for neighbours that share them.
func evidenceText(list []targetJSON) string {
	var out strings.Builder
	var names []string
	for i, t := range list {
		names = append(names, t.Name)
		if i+1 < len(list) && slices.Equal(t.Evidence, list[i+1].Evidence) && slices.Equal(t.Passes, list[i+1].Passes) {
			continue
		}
		fmt.Fprintf(&out, "\n%s\n", strings.Join(names, ", "))
		for _, e := range t.Evidence {
			fmt.Fprintf(&out, "  %-8s  %s\n", e.Grade, e.Claim)
		}
		fmt.Fprintf(&out, "  --adapt   %s\n", strings.Join(t.Passes, ", "))
		names = nil
	}
	return out.String()
}
