package cli

import (
	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// takeModel makes a model file the command's one argument, and adds the flags that give it sizes.
func takeModel(cmd *cobra.Command, opts *onnxio.Options) {
	cmd.Args = oneArgument("the model's .onnx file")
	cmd.ValidArgsFunction = cobra.FixedCompletions([]string{"onnx"}, cobra.ShellCompDirectiveFilterFileExt)
	cmd.Flags().Var(named("NAME=N", &opts.Dims, parseDimension), "dim", "size of a symbolic dimension (repeatable)")
	cmd.Flags().Var(named("TENSOR=SHAPE", &opts.Shapes, parseShape), "shape",
		"shape of an input, as in 1x3x224x224, or a bound on a tensor whose size depends on data (repeatable)")
}

// planFlags are the flags that say what plan is wanted.
type planFlags struct {
	options partition.Options
	target  targets.Target
	// The paths of the files from which two of the options are read.
	cutsFrom, deviceOps string
}

func (f *planFlags) addTo(cmd *cobra.Command) {
	f.addRewriteFlags(cmd)
	f.addSizeFlags(cmd)
	f.addCutFlags(cmd)
	f.addHostFlags(cmd)
	cmd.Flags().BoolVar(&f.options.Adapt, "adapt", false, "rewrite the graph first, with the target's passes or else the general ones")
}

// addRewriteFlags adds the flags that choose passes.
func (f *planFlags) addRewriteFlags(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.options
	flags.Var(parsed("NAME", &f.target, targets.Lookup), "target", "a vendor's tool, which brings its measure, cap, passes, warnings and commands")
	flags.Var(repeated("NAME", &o.Passes, passes.Lookup), "pass", "run this pass, as listed by 'onnxcut passes' (repeatable)")
	flags.Var(named("NAME=VALUE", &o.SetInputs, parseText), "set-input", "make an input a constant (repeatable)")
	completeWith(cmd, "target", lists.Map(targets.All(), func(t targets.Target) string { return t.Name })...)
}

func (f *planFlags) addSizeFlags(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.options
	flags.Var(parsed("SIZE", &o.MaxMemory, parseSize), "max-memory", "cap on each segment, such as 16GiB or 1.5GB")
	addMeasureFlag(cmd, &o.Measure, "what the cap counts: weights, peak or total (default: the target's, else peak)")
	flags.Var(parsed("N", &o.Segments, parseCount), "segments", "exactly this many segments, as even as possible")
	flags.Var(parsed("SIZE,...", &o.SegmentCaps, parseSizes), "segment-caps", "one cap for each segment, in order, for unequal devices")
	flags.Var(parsed("SIZE", &o.MaxDeviceMemory, parseSize), "max-device-memory", "second cap, on weights and peak with floats at --device-bits")
	flags.Var(parsed("N", &o.DeviceBits, parseCount), "device-bits", "bits of a float on the device (default: the target's, else as stored)")
	flags.Var(word("NAME", &o.Balance), "balance", "what --segments evens out: memory or compute (default memory)")
	flags.Var(parsed("N,...", &o.DeviceTOPS, parseSpeeds), "device-tops", "with --balance compute, each chip's TOPS; one value serves all")
	flags.Var(parsed("SIZE", &o.LinkSpeed, parseRate), "link-speed", "with --balance compute, bytes a second to and from a chip")
	flags.BoolVar(&o.Tile, "tile", false, "if nothing else fits, allow segments that run several times on slices")
	flags.BoolVar(&o.TileGrid, "tile-grid", false, "as --tile, and also overlapping windows, several axes and lengths that do not divide")
	completeWith(cmd, "balance", "memory", "compute")
}

func (f *planFlags) addCutFlags(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.options
	flags.Var(word("LEVEL", &o.Cuts), "cuts", "where cuts may fall: auto, block, sublayer, safe or any (default auto)")
	flags.StringArrayVar(&o.CutAt, "cut-at", nil, "force a cut after this `NAME`: a tensor, node, module or block (repeatable)")
	flags.StringArrayVar(&o.CutThrough, "cut-through", nil, "one cut through every `NAME` given, after just what they need (repeatable)")
	flags.StringArrayVar(&o.EndNodes, "end-node-names", nil, "one cut after every `NODE` given, with the rest on the host (repeatable)")
	flags.StringArrayVar(&o.StartNodes, "start-node-names", nil, "one cut before every `NODE` given, with what they need on the host (repeatable)")
	flags.StringVar(&f.cutsFrom, "cuts-from", "", "take the cuts and host segments of another folder (`DIR`) or plan.json")
	flags.StringArrayVar(&o.KeepTogether, "keep-together", nil, "no cut among the nodes whose name or module path matches this `REGEXP` (repeatable)")
	completeWith(cmd, "cuts", "auto", "block", "sublayer", "safe", "any")
}

func (f *planFlags) addHostFlags(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.options
	flags.StringArrayVar(&o.HostOps, "host-op", nil, "nodes of type `OP` go to the host (repeatable)")
	flags.StringArrayVar(&o.HostNodes, "host-node", nil, "nodes whose name or module path matches this `REGEXP` go to the host (repeatable)")
	flags.BoolVar(&o.HostTail, "host-tail", false, "a detector's decoding goes to the host")
	flags.StringVar(&f.deviceOps, "device-ops", "", "a `FILE` that lists the chip's operators; the rest go to the host")
}

func (f *planFlags) resolve() (partition.Options, error) {
	options := f.options
	if err := f.readFiles(&options); err != nil {
		return options, err
	}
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
