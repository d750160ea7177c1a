package cli

import (
	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/report"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/targets"
)

type targetJSON struct {
	Name        string       `json:"name"`
	Description string       `json:"description"`
	Measure     cost.Measure `json:"measure"`
	MaxMemory   int64        `json:"max_memory_bytes,omitempty"`
	DeviceBits  int          `json:"device_bits,omitempty"`
}

func (a *app) targetsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "targets",
		Short:   "List the vendor tools that --target knows",
		Example: "  onnxcut targets --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			var list []targetJSON
			table := report.NewTable("TARGET", "MEASURE", ">CAP", "TOOL")
			for _, t := range targets.All() {
				list = append(list, targetJSON{t.Name, t.Description, t.Measure, t.MaxMemory, t.DeviceBits})
				table.Add(t.Name, string(t.Measure), text.Bytes(t.MaxMemory), t.Description)
			}
			if a.json {
				return a.printJSON(list)
			}
			_, err := a.stdout.Write([]byte(table.String()))
			return err
		},
	}
	a.addJSONFlag(cmd)
	return cmd
}
