package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

func (a *app) inspectCommand() *cobra.Command {
	var open onnxio.Options
	cmd := &cobra.Command{
		Use:     "inspect MODEL",
		Short:   "Show where a model's memory goes",
		Example: `  onnxcut inspect bert.onnx --dim batch=16 --dim sequence=512`,
		RunE: func(_ *cobra.Command, args []string) error {
			model, err := onnxio.Open(args[0], &open)
			if err != nil {
				return err
			}
			defer model.Close()
			a.warn(model.Warnings()...)
			usage, blocks := cost.Of(model), partition.Blocks(model)
			if !a.json {
				_, err := fmt.Fprintf(a.stdout, "weights %s, peak activations %s, all activations %s, %s\n",
					text.Bytes(usage.Weights), text.Bytes(usage.Peak), text.Bytes(usage.Total), text.Count(len(blocks), "block"))
				return err
			}
			result := inspection{usageJSON: termsOf(usage), Tensors: tensorsJSON(model.Tensors()), Blocks: []blockJSON{}}
			for _, b := range blocks {
				result.Blocks = append(result.Blocks, blockJSON{b.Label, b.FirstNode, b.LastNode, termsOf(b.Usage)})
			}
			return a.printJSON(result)
		},
	}
	takeModel(cmd, &open)
	a.addJSONFlag(cmd)
	return cmd
}

type inspection struct {
	usageJSON
	Blocks  []blockJSON  `json:"blocks"`
	Tensors []tensorJSON `json:"tensors"`
}

type usageJSON struct {
	Weights *int64 `json:"weight_bytes"`
	Peak    *int64 `json:"peak_activation_bytes"`
	Total   *int64 `json:"total_activation_bytes"`
}

func termsOf(u cost.Usage) usageJSON {
	return usageJSON{known(u.Weights), known(u.Peak), known(u.Total)}
}

type blockJSON struct {
	Label     string `json:"label"`
	FirstNode string `json:"first_node"`
	LastNode  string `json:"last_node"`
	usageJSON
}

type tensorJSON struct {
	Name    string  `json:"name"`
	DType   string  `json:"dtype"`
	Shape   []int64 `json:"shape"`
	Bytes   *int64  `json:"bytes"`
	Bounded bool    `json:"bounded,omitempty"`
}

func tensorsJSON(tensors []onnxio.Tensor) []tensorJSON {
	out := make([]tensorJSON, len(tensors))
	for i, t := range tensors {
		out[i] = tensorJSON{t.Name, t.DType, t.Shape, known(t.Bytes), t.Bounded}
	}
	return out
}

// known is nil, and so null in JSON, for an unknown size.
func known(bytes int64) *int64 {
	if bytes == cost.Unknown {
		return nil
	}
	return &bytes
}
