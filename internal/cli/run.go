package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/folder"
	"github.com/onnxcut/onnxcut/internal/npy"
	"github.com/onnxcut/onnxcut/internal/ort"
	"github.com/onnxcut/onnxcut/internal/pipeline"
	"github.com/onnxcut/onnxcut/internal/report"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
)

type runFlags struct {
	output, until string
	optimize      bool
}

func (a *app) runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run DIR --input NAME=FILE.npy -o OUT.npz",
		Short: "Run the segments, with one in memory at a time",
		Long: `Run the segments in order in ONNX Runtime, and save the model's outputs under their names.
One segment is in memory at a time, so a model that is larger than memory still runs.`,
		Example: `  onnxcut run out --input pixel_values=cat.npy -o logits.npz
  onnxcut run out --input inputs.npz --until vit_02 -o features.npz`,
		PreRunE: func(*cobra.Command, []string) error {
			if flags.output == "" {
				return usagef("give the file to write with -o OUT.npz")
			}
			return nil
		},
	}
	takeChain(cmd, "the data for an input, as `NAME=FILE`, in .npy or .npz (repeatable)",
		func(ctx context.Context, chain *pipeline.Chain, inputs *pipeline.Inputs) error {
			return a.runChain(ctx, chain, inputs, flags)
		})
	cmd.Flags().StringVarP(&flags.output, "output", "o", "", "the .npz `FILE` to write")
	cmd.Flags().StringVar(&flags.until, "until", "", "stop after this `SEGMENT`, a name or a number, and save what later segments need")
	addOptimizeFlag(cmd, &flags.optimize)
	a.addJSONFlag(cmd)
	return cmd
}

func addOptimizeFlag(cmd *cobra.Command, optimize *bool) {
	cmd.Flags().BoolVar(optimize, "optimize", false, "let ONNX Runtime fuse nodes, which changes the rounding and is often faster")
}

// takeChain makes a folder of segments the command's one argument, and adds --input.
func takeChain(cmd *cobra.Command, inputUsage string, run func(context.Context, *pipeline.Chain, *pipeline.Inputs) error) {
	inputFlags := cmd.Flags().StringArray("input", nil, inputUsage)
	cmd.Args = oneArgument("the folder that split wrote")
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		plan, err := partition.ReadPlan(args[0])
		if err != nil {
			return err
		}
		chain, err := pipeline.Open(args[0], plan)
		if err != nil {
			return err
		}
		inputs, err := chain.OpenInputs(*inputFlags)
		if err != nil {
			return err
		}
		defer inputs.Close()
		return run(cmd.Context(), chain, inputs)
	}
}

func (a *app) warnOfOtherOutputs(chain *pipeline.Chain) {
	if others := pipeline.Others(chain.Outputs); len(others) > 0 {
		a.warn("outputs that are not tensors of numbers are left out: " + text.List(others, 3))
	}
}

func (a *app) runChain(ctx context.Context, chain *pipeline.Chain, inputs *pipeline.Inputs, flags runFlags) (err error) {
	last := len(chain.Segments) - 1
	if flags.until != "" {
		if last, err = chain.Find(flags.until); err != nil {
			return usagef("--until: %w", err)
		}
	}
	names := chain.Results(last)
	if err := inputs.Require(func(name string) bool { return chain.ReadAfter(name, -1) || slices.Contains(names, name) }); err != nil {
		return err
	}
	values, err := inputs.Read()
	if err != nil {
		return err
	}
	if err := checkOutputFile(flags.output, chain, inputs); err != nil {
		return err
	}
	a.warnOfOtherOutputs(chain)
	err = replaceFile(flags.output, func(w *bufio.Writer) error {
		runtime, err := ort.Open(ctx)
		if err != nil {
			return err
		}
		defer runtime.Close()
		progress := a.newWorkProgress("running")
		defer progress.close()
		if err := chain.Run(ctx, runtime, values, last, pipeline.RunOptions{Optimize: flags.optimize, Progress: progress.set}); err != nil {
			return err
		}
		return values.Save(w, names)
	})
	if err != nil {
		return err
	}
	return a.printSaved(flags.output, names, values)
}

// checkOutputFile keeps the output off the files that the run depends on.
func checkOutputFile(path string, chain *pipeline.Chain, inputs *pipeline.Inputs) error {
	if stat, err := os.Stat(path); err == nil && !stat.Mode().IsRegular() || os.IsPathSeparator(path[len(path)-1]) {
		return fmt.Errorf("%s is not a regular file; give -o the name of an .npz file", text.Safe(path))
	}
	if pipeline.IsAmong(path, inputs.Paths) || chain.Uses(path) {
		return fmt.Errorf("%s is an input of this run, or belongs to the model; give -o another name", text.Safe(path))
	}
	return nil
}

// replaceFile puts a file in place whole. It finds out that it cannot write there before it calls write.
func replaceFile(path string, write func(*bufio.Writer) error) error {
	stage, err := folder.Begin(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer stage.Discard()
	name := filepath.Base(path)
	err = stage.Create(name, func(file *os.File) error {
		w := bufio.NewWriter(file)
		if err := write(w); err != nil {
			return err
		}
		return w.Flush()
	})
	if err != nil {
		return err
	}
	return stage.Commit([]string{name})
}

func (a *app) printSaved(file string, names []string, values pipeline.Values) error {
	saved, table := make([]tensorJSON, len(names)), report.NewTable("TENSOR", "TYPE", "SHAPE")
	for i, name := range names {
		t := values[name]
		stored := npy.Stored(t.Type)
		size, _ := stored.Bytes(t.Shape)
		saved[i] = tensorJSON{Name: name, DType: stored.String(), Shape: t.Shape, Bytes: &size}
		table.Add(text.Safe(name), stored.String(), text.Shape(t.Shape))
	}
	if a.json {
		return a.printJSON(map[string]any{"file": file, "tensors": saved})
	}
	_, err := fmt.Fprintf(a.stdout, "%s\nWrote %s to %s.\n", table, text.Count(len(names), "tensor"), text.Safe(file))
	return err
}
