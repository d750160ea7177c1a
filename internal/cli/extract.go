package cli

import (
	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/present/report"
	"github.com/onnxcut/onnxcut/onnxio"
)

func (a *app) extractCommand() *cobra.Command {
	var open onnxio.Options
	var ends onnxio.Ends
	var file string
	var force bool
	cmd := &cobra.Command{
		Use:   "extract MODEL -o FILE",
		Short: "Write one sub-model between given tensors or nodes",
		Long: `Write the part of a model between two ends, each given as tensors or as nodes. Start and
end nodes are included. An end that is left out is the model's own. Repeat a flag for each name.`,
		Example: `  onnxcut extract yolo.onnx -o backbone.onnx --outputs p3 --outputs p4 --outputs p5
  onnxcut extract vit.onnx -o block3.onnx --inputs /blocks.2/Add_1_output_0 --end-node-names /blocks.3/Add_1`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if file == "" {
				return usagef("give the file to write with -o FILE")
			}
			model, err := onnxio.Open(args[0], &open)
			if err != nil {
				return err
			}
			defer model.Close()
			a.warn(model.Warnings()...)
			part, err := model.Extract(ends)
			if err != nil {
				return err
			}
			bar := a.newByteBar("writing")
			err = part.WriteFile(cmd.Context(), file, &onnxio.WriteOptions{Force: force, Progress: bar.set})
			bar.close()
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(extracted{file, len(part.Nodes()), tensorsJSON(part.Inputs()), tensorsJSON(part.Outputs())})
			}
			return report.Extracted(a.stdout, file, part)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&file, "output", "o", "", "the `FILE` to write")
	flags.StringArrayVar(&ends.Inputs, "inputs", nil, "a `TENSOR` that the part takes (repeatable)")
	flags.StringArrayVar(&ends.Outputs, "outputs", nil, "a `TENSOR` that the part returns (repeatable)")
	flags.StringArrayVar(&ends.StartNodes, "start-node-names", nil, "a `NODE` at which the part starts (repeatable)")
	flags.StringArrayVar(&ends.EndNodes, "end-node-names", nil, "a `NODE` at which the part ends (repeatable)")
	flags.BoolVar(&force, "force", false, "replace the file if it exists")
	takeModel(cmd, &open)
	a.addJSONFlag(cmd)
	return cmd
}

type extracted struct {
	File    string       `json:"file"`
	Nodes   int          `json:"nodes"`
	Inputs  []tensorJSON `json:"inputs"`
	Outputs []tensorJSON `json:"outputs"`
}
