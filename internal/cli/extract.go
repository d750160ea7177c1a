package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/present/report"
	"github.com/onnxcut/onnxcut/internal/text"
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
		Long: `Write the part of a model between two ends. Each name may be a tensor, a node, a module's path
or a block's label; nodes, modules and blocks are included in the part. An end that is left out is
the model's own. Repeat a flag for each name. Dimensions that you do not bind stay symbolic.`,
		Example: `  onnxcut extract yolo.onnx -o backbone.onnx --outputs p3 --outputs p4 --outputs p5
  onnxcut extract vit.onnx -o block3.onnx --inputs /blocks.2/Add_1_output_0 --end-node-names /blocks.3/Add_1
  onnxcut extract resnet50.onnx -o layer2.onnx --start-node-names layer2 --end-node-names layer2`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if file == "" {
				return usagef("give the file to write with -o FILE")
			}
			open.Symbolic = true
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
			a.warn(part.Warnings()...)
			bar := a.newByteBar("writing")
			err = part.WriteFile(cmd.Context(), file, &onnxio.WriteOptions{Force: force, Progress: bar.set})
			bar.close()
			if err != nil {
				return err
			}
			written := extracted{file, len(part.Nodes()), partEnds(part, part.Inputs()), partEnds(part, part.Outputs())}
			if a.json {
				return a.printJSON(written)
			}
			return written.print(a.stdout)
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
	File    string    `json:"file"`
	Nodes   int       `json:"nodes"`
	Inputs  []partEnd `json:"inputs"`
	Outputs []partEnd `json:"outputs"`
}

// partEnd is an input or output as the written file declares it. Its shape is null unless every dimension is a number.
type partEnd struct {
	tensorJSON
	Dims []string `json:"dims"`
}

func partEnds(part *onnxio.Part, tensors []onnxio.Tensor) []partEnd {
	ends := make([]partEnd, len(tensors))
	for i, t := range tensorsJSON(tensors) {
		ends[i] = partEnd{t, part.Dims(t.Name)}
		ends[i].Shape = numbers(ends[i].Dims)
	}
	return ends
}

// numbers is nil unless dims are known, and all are sizes.
func numbers(dims []string) []int64 {
	if dims == nil {
		return nil
	}
	sizes := make([]int64, len(dims))
	for axis, dim := range dims {
		size, err := strconv.ParseInt(dim, 10, 64)
		if err != nil || size < 0 {
			return nil
		}
		sizes[axis] = size
	}
	return sizes
}

func (e extracted) print(w io.Writer) error {
	table := report.NewTable("", "", "")
	add := func(side string, ends []partEnd) {
		for _, end := range ends {
			shape := ""
			if end.Dims != nil {
				shape = "[" + text.Safe(strings.Join(end.Dims, ",")) + "]"
			}
			table.Add(side, end.DType+shape, text.Safe(end.Name))
		}
	}
	add("  input", e.Inputs)
	add("  output", e.Outputs)
	_, err := fmt.Fprintf(w, "Wrote %s with %s.\n%s", text.Safe(e.File), text.Count(e.Nodes, "node"), table)
	return err
}
