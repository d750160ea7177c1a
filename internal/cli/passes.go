package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
	"github.com/onnxcut/onnxcut/targets"
)

// passJSON is one entry of what `passes` prints.
type passJSON struct {
	Name        string            `json:"name"`
	Description string            `json:"description"`
	Arguments   map[string]string `json:"arguments,omitempty"` // the defaults
	General     bool              `json:"general"`             // --adapt runs it without a target
	Targets     []string          `json:"targets"`             // those for which --adapt runs it
}

func (a *app) passesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "passes",
		Short: "List the rewrites that --adapt and --pass can run",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			described := lists.Map(passes.All(), describePass)
			if a.json {
				return a.printJSON(described)
			}
			var listing strings.Builder
			for _, pass := range described {
				fmt.Fprintf(&listing, "%s\n    %s.\n%s", pass.usage(), pass.Description, pass.whoRuns())
			}
			listing.WriteString("\nRun one with --pass NAME, or NAME=VALUE where a default is shown.\n")
			_, err := fmt.Fprint(a.stdout, listing.String())
			return err
		},
	}
	a.addJSONFlag(cmd)
	return cmd
}

func describePass(pass onnxio.Pass) passJSON {
	isThis := func(other onnxio.Pass) bool { return other.Name == pass.Name }
	entry := passJSON{pass.Name, pass.Description, pass.Arguments, slices.ContainsFunc(passes.General(), isThis), []string{}}
	for _, target := range targets.All() {
		if slices.ContainsFunc(target.Passes, isThis) || target.Passes == nil && entry.General {
			entry.Targets = append(entry.Targets, target.Name)
		}
	}
	return entry
}

// usage is the pass as --pass takes it.
func (p passJSON) usage() string {
	for _, value := range p.Arguments {
		if len(p.Arguments) == 1 {
			return p.Name + "=" + value
		}
	}
	return p.Name
}

// whoRuns is a line on when --adapt runs the pass, or nothing if it never does by default.
func (p passJSON) whoRuns() string {
	var cases []string
	if p.General {
		cases = append(cases, "without a target")
	}
	if len(p.Targets) == len(targets.All()) {
		cases = append(cases, "for every target")
	} else if len(p.Targets) > 0 {
		cases = append(cases, "for "+strings.Join(p.Targets, ", "))
	}
	if len(cases) == 0 {
		return ""
	}
	return "    --adapt runs it " + strings.Join(cases, ", and ") + ".\n"
}
