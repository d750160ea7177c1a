package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

const saturationWarning = "on an x86 CPU without VNNI, ONNX Runtime overflows in w8a8 layers and says nothing; " +
	"open the model with the session setting session.x64quantprecision=1"

func (a *app) joinCommand() *cobra.Command {
	var options partition.JoinOptions
	var file string
	cmd := &cobra.Command{
		Use:   "join DIR -o FILE",
		Short: "Write the segments, or what convert made of them, as one model",
		Example: `  onnxcut join out --quantized -o model_int8.onnx
  onnxcut join out --converted -o app/model.onnx`,
		Args:              oneArgument("the folder that split wrote"),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			if file == "" {
				return usagef("give the file to write with -o FILE")
			}
			folder, err := partition.ReadFolder(args[0])
			if err != nil {
				return err
			}
			bar := a.newByteBar("joining")
			options.Progress = bar.set
			joined, err := folder.Join(cmd.Context(), file, &options)
			bar.close()
			if err != nil {
				return err
			}
			if options.Quantized {
				a.warn(saturationWarning)
			}
			if a.json {
				return a.printJSON(joined)
			}
			_, err = fmt.Fprintf(a.stdout, "Wrote %s from %s.\n", text.Safe(file), text.List(joined.Sources, 4))
			for _, name := range joined.Binaries {
				_, err = fmt.Fprintf(a.stdout, "  beside it: %s\n", text.Safe(name))
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&file, "output", "o", "", "the `FILE` to write")
	cmd.Flags().BoolVar(&options.Quantized, "quantized", false, "take the QDQ graphs that convert --precision made, for any runtime")
	cmd.Flags().BoolVar(&options.Converted, "converted", false, "take Qualcomm's compiled contexts, and copy their binaries beside FILE")
	cmd.Flags().BoolVar(&options.Force, "force", false, "replace the file if it exists")
	a.addJSONFlag(cmd)
	return cmd
}
