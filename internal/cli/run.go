package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/npy"
	"github.com/onnxcut/onnxcut/internal/exec/ort"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/present/report"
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
		func(ctx context.Context, loaded *chain.Chain, inputs *chain.Inputs) error {
			return a.runChain(ctx, loaded, inputs, flags)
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
func takeChain(cmd *cobra.Command, inputUsage string, run func(context.Context, *chain.Chain, *chain.Inputs) error) {
	inputFlags := cmd.Flags().StringArray("input", nil, inputUsage)
	cmd.Args = oneArgument("the folder that split wrote")
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		plan, err := partition.ReadPlan(args[0])
		if err != nil {
			return err
		}
		loaded, err := chain.Open(args[0], plan)
		if err != nil {
			return err
		}
		inputs, err := loaded.OpenInputs(*inputFlags)
		if err != nil {
			return err
		}
		defer inputs.Close()
		return run(cmd.Context(), loaded, inputs)
	}
}

func (a *app) warnOfOtherOutputs(loaded *chain.Chain) {
	if others := chain.Others(loaded.Outputs); len(others) > 0 {
		a.warn("outputs that are not tensors of numbers are left out: " + text.List(others, 3))
	}
}

func (a *app) runChain(ctx context.Context, loaded *chain.Chain, inputs *chain.Inputs, flags runFlags) (err error) {
	last := len(loaded.Segments) - 1
	if flags.until != "" {
		if last, err = loaded.Find(flags.until); err != nil {
			return usagef("--until: %w", err)
		}
	}
	names := loaded.Results(last)
	if err := inputs.Require(func(name string) bool { return loaded.ReadAfter(name, -1) || slices.Contains(names, name) }); err != nil {
		return err
	}
	values, err := inputs.Read()
	if err != nil {
		return err
	}
	if err := checkOutputFile(flags.output, loaded, inputs); err != nil {
		return err
	}
	a.warnOfOtherOutputs(loaded)
	err = replaceFile(flags.output, func(w *bufio.Writer) error {
		runtime, err := ort.Open(ctx)
		if err != nil {
			return err
		}
		defer runtime.Close()
		progress := a.newWorkProgress("running")
		defer progress.close()
		if err := loaded.Run(ctx, runtime, values, last, chain.RunOptions{Optimize: flags.optimize, Progress: progress.set}); err != nil {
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
func checkOutputFile(path string, loaded *chain.Chain, inputs *chain.Inputs) error {
	if stat, err := os.Stat(path); err == nil && !stat.Mode().IsRegular() || os.IsPathSeparator(path[len(path)-1]) {
		return fmt.Errorf("%s is not a regular file; give -o the name of an .npz file", text.Safe(path))
	}
	if chain.IsAmong(path, inputs.Paths) || loaded.Uses(path) {
		return fmt.Errorf("%s is an input of this run, or belongs to the model; give -o another name", text.Safe(path))
	}
	return nil
}

// replaceFile puts a file in place whole. It finds out that it cannot write there before it calls write.
func replaceFile(path string, write func(*bufio.Writer) error) error {
	staged, err := stage.Begin(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer staged.Discard()
	name := filepath.Base(path)
	err = staged.Create(name, func(file *os.File) error {
		w := bufio.NewWriter(file)
		if err := write(w); err != nil {
			return err
		}
		return w.Flush()
	})
	if err != nil {
		return err
	}
	return staged.Commit([]string{name})
}

func (a *app) printSaved(file string, names []string, values chain.Values) error {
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
