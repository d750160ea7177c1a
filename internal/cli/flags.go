package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// addModelFlags adds the flags of every command that reads a model.
func addModelFlags(cmd *cobra.Command, opts *onnxio.Options) {
	cmd.Flags().Var(named("NAME=N", &opts.Dims, parseDimension), "dim", "size of a symbolic dimension (repeatable)")
	cmd.Flags().Var(named("TENSOR=SHAPE", &opts.Shapes, parseShape), "shape",
		"shape of an input, as in 1x3x224x224, or a bound on a tensor whose size depends on data (repeatable)")
}

// takeModel makes a model file the command's one argument.
func takeModel(cmd *cobra.Command, opts *onnxio.Options) {
	cmd.Args = oneArgument("the model's .onnx file")
	cmd.ValidArgsFunction = cobra.FixedCompletions([]string{"onnx"}, cobra.ShellCompDirectiveFilterFileExt)
	addModelFlags(cmd, opts)
}

// planFlags are the flags that say what plan is wanted.
type planFlags struct {
	options partition.Options
	target  targets.Target
}

func (f *planFlags) addTo(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.options
	flags.Var(parsed("NAME", &f.target, targets.Lookup), "target", "a vendor's tool, which brings its measure, cap, warnings and commands")
	flags.Var(parsed("SIZE", &o.MaxMemory, parseSize), "max-memory", "cap on each segment, such as 16GiB or 1.5GB")
	addMeasureFlag(cmd, &o.Measure, "what the cap counts: weights, peak or total (default: the target's, else peak)")
	flags.Var(parsed("N", &o.Segments, parseCount), "segments", "exactly this many segments, as even as possible")
	flags.Var(parsed("SIZE,...", &o.SegmentCaps, parseSizes), "segment-caps", "one cap for each segment, in order, for unequal devices")
	flags.Var(parsed("SIZE", &o.MaxDeviceMemory, parseSize), "max-device-memory", "second cap, on weights and peak with floats at --device-bits")
	flags.Var(parsed("N", &o.DeviceBits, parseCount), "device-bits", "bits of a float on the device (default: the target's, else as stored)")
	flags.Var(parsed("LEVEL", &o.Cuts, func(raw string) (partition.Level, error) {
		return partition.Level(strings.ToLower(strings.TrimSpace(raw))), nil
	}), "cuts", "where cuts may fall: auto, block, sublayer, safe or any (default auto)")
	flags.StringArrayVar(&o.CutAt, "cut-at", nil, "force a cut where this `TENSOR` is made (repeatable)")
	flags.StringArrayVar(&o.KeepTogether, "keep-together", nil, "no cut among the nodes whose names match this `REGEXP` (repeatable)")
	flags.StringArrayVar(&o.HostOps, "host-op", nil, "give nodes of type `OP` segments of their own, for the host (repeatable)")
	flags.BoolVar(&o.Tile, "tile", false, "if nothing else fits, allow segments that run several times on slices")

	var names []string
	for _, target := range targets.All() {
		names = append(names, target.Name)
	}
	completeWith(cmd, "target", names...)
	completeWith(cmd, "cuts", "auto", "block", "sublayer", "safe", "any")
}

func (f *planFlags) resolve() (partition.Options, error) {
	options := f.options
	if f.target.Name != "" {
		options = f.target.Options(options)
	}
	return options, options.Check()
}

func addMeasureFlag(cmd *cobra.Command, measure *cost.Measure, usage string) {
	cmd.Flags().Var(parsed("NAME", measure, cost.ParseMeasure), "measure", usage)
	completeWith(cmd, "measure", "weights", "peak", "total")
}

func completeWith(cmd *cobra.Command, flag string, words ...string) {
	// It fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}
