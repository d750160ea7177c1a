package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
	"github.com/onnxcut/onnxcut/targets/convert"
)

func (a *app) convertCommand() *cobra.Command {
	options := convert.Options{
		Precision: map[string]string{},
		Notice:    a.notice,
		Progress:  func(message string) { _, _ = fmt.Fprintln(a.stderr, message) },
	}
	var scripts targets.ModelScripts
	cmd := &cobra.Command{
		Use:   "convert DIR [-- COMMAND ...]",
		Short: "Run the vendor's tool on each segment, within limits on memory and time",
		Long: `Run the target's commands on each segment, or your own, and keep the log, time and peak memory
of each in DIR/logs. If the tool crosses --tool-memory or --tool-time it is stopped, the unfinished
segments are cut again, and the work goes on. Finished segments are never redone.

Your own command runs in the current directory, without a shell. In it, {file} stands for the
path of the segment, {name} for its name, {calibration} for its set and {dir} for the folder.

After calib-set, --precision builds in integers for qnn-htp and rknn. With auto, each segment gets
the fewest bits with which the outputs keep --min-cosine in the vendor's emulator.`,
		Example: `  onnxcut convert out
  onnxcut convert out --tool-memory 24GiB --tool-time 10m --jobs 4
  onnxcut convert out --precision w8a8 --precision 0=float16
  onnxcut convert out --precision auto --min-cosine 0.995
  onnxcut convert out -- trtexec --onnx={file} --saveEngine={dir}/{name}.plan`,
		Args: func(cmd *cobra.Command, args []string) error {
			dash := cmd.ArgsLenAtDash()
			if dash == len(args) && dash > 0 {
				return errors.New("give a command after --, or leave it out to run the target's")
			}
			if dash >= 0 {
				args = args[:dash]
			}
			return oneArgument("the folder that split wrote, before any -- COMMAND")(cmd, args)
		},
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("min-cosine") && options.MinCosine == 0 {
				return usagef("--min-cosine must be above 0 and at most 1")
			}
			options.Command = args[1:]
			return a.convert(cmd.Context(), args[0], options, scripts)
		},
	}
	flags := cmd.Flags()
	flags.Var(parsed("SIZE", &options.ToolMemory, parseSize), "tool-memory", "limit on the tools' memory (default: the plan's cap, else what is available)")
	flags.Var(parsed("DURATION", &options.ToolTime, parseDuration), "tool-time", "limit on the time of one command on one segment, such as 90s or 10m (default: none)")
	flags.Var(parsed("N", &options.Jobs, parseCount), "jobs", "convert up to this many segments at once, while together they fit the limit")
	flags.BoolVar(&options.Bisect, "bisect", false, "if the tool fails, run it on pieces of that segment to find the nodes at fault")
	flags.StringVar(&options.Model, "model", "", "the original `MODEL`, if it has moved; it is read only to cut again")
	flags.Var(flagValue{"[SEGMENT=]NAME", func(raw string) error { return addPrecision(options.Precision, raw) }}, "precision",
		"float16, w8a16, w8a8 or auto, for all segments or for one, by name or number (repeatable)")
	flags.Float64Var(&options.MinCosine, "min-cosine", 0, "the cosine `X` that each output must keep, with --precision auto (default 0.99)")
	flags.StringVar(&options.ShareWeights, "share-weights", "", "compile together with the folder `OTHER_DIR`, so that Qualcomm's contexts hold each weight once")
	scripts = addModelScriptFlag(cmd)
	a.addJSONFlag(cmd)
	return cmd
}

func addPrecision(precisions map[string]string, raw string) error {
	at := strings.LastIndex(raw, "=")
	segment, name := raw[:max(at, 0)], raw[at+1:]
	if earlier, repeated := precisions[segment]; repeated && earlier != name {
		return errors.New("give one precision for all segments, and any other as SEGMENT=NAME, once for each")
	}
	precisions[segment] = name
	return nil
}

func (a *app) convert(ctx context.Context, dir string, options convert.Options, scripts targets.ModelScripts) error {
	namesSegment := func(word string) bool { return strings.Contains(word, "{file}") || strings.Contains(word, "{name}") }
	if len(options.Command) > 0 && !slices.ContainsFunc(options.Command, namesSegment) {
		a.warn("the command has neither {file} nor {name}, so it is the same for every segment")
	}
	options.Files = func(m *onnxio.Model, plan *partition.Plan) ([]partition.File, error) {
		if m == nil {
			return refreshPages(dir, plan)
		}
		return folderPages(m, plan, dir)
	}
	folder, err := partition.OpenFolder(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := a.applyModelScripts(folder, scripts); err != nil {
		return err
	}
	summary, err := convert.Run(ctx, folder, &options)
	if err != nil && ctx.Err() != nil {
		a.notice("the finished segments are kept; run the same command again to carry on")
		return ctx.Err()
	}
	if err != nil {
		return err
	}
	if len(summary.Uncalibrated) > 0 {
		a.warn(fmt.Sprintf("the new cut left %s without a calibration set, so the steps that need one have not run; "+
			"run calib-set, then convert again", text.List(summary.Uncalibrated, 3)))
	}
	for _, warning := range summary.Warnings {
		a.warn(warning)
	}
	if a.json {
		return a.printJSON(summary)
	}
	hint := convertedHint(folder.Plan(), dir, "Next,")
	if options.ShareWeights != "" {
		hint = "Only a chip can load contexts that share weights. Qualcomm's emulator cannot, so they were not checked.\n"
	}
	_, err = fmt.Fprint(a.stdout, conversionText(dir, summary), hint)
	return err
}

// parseDuration reads "90s", "10m", "1h30m", "10 min" or plain seconds.
func parseDuration(raw string) (time.Duration, error) {
	compact := strings.ToLower(strings.Join(strings.Fields(raw), ""))
	if _, err := strconv.ParseFloat(compact, 64); err == nil {
		compact += "s"
	}
	duration, err := time.ParseDuration(timeUnits.Replace(compact))
	if err != nil || duration <= 0 {
		return 0, errors.New("give a positive time, such as 90s, 10m or 1h30m")
	}
	return duration, nil
}

// timeUnits shortens the names of units to those that Go reads. Longer names come first.
var timeUnits = strings.NewReplacer("hours", "h", "hour", "h", "minutes", "m", "minute", "m", "mins", "m", "min", "m",
	"seconds", "s", "second", "s", "secs", "s", "sec", "s")
