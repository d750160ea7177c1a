package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxcut/onnxcut/internal/present/report"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets/convert"
)

func (a *app) convertCommand() *cobra.Command {
	options := convert.Options{
		Notice:   a.notice,
		Progress: func(message string) { _, _ = fmt.Fprintln(a.stderr, message) },
	}
	cmd := &cobra.Command{
		Use:   "convert DIR [-- COMMAND ...]",
		Short: "Run the vendor's tool on each segment, within a memory limit",
		Long: `Run the target's commands on each segment, or your own, and keep the log, time and peak memory
of each in DIR/logs. If the tool crosses --tool-memory it is stopped, the unfinished segments
are cut again, and the work goes on. Finished segments are never redone.

Your own command runs in the current directory, without a shell. In it, {file} stands for the
path of the segment, {name} for its name and {dir} for the folder.`,
		Example: `  onnxcut convert out
  onnxcut convert out --tool-memory 24GiB --jobs 4
  onnxcut convert out -- trtexec --onnx={file} --saveEngine={dir}/{name}.plan`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash == len(args) && dash > 0 {
				return errors.New("give a command after --, or leave it out to run the target's")
			} else if dash >= 0 {
				args = args[:dash]
			}
			return oneArgument("the folder that split wrote, before any -- COMMAND")(cmd, args)
		},
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Command = args[1:]
			return a.convert(cmd.Context(), args[0], options)
		},
	}
	flags := cmd.Flags()
	flags.Var(parsed("SIZE", &options.Limit, parseSize), "tool-memory", "limit on the tools' memory (default: the plan's cap, else what is available)")
	flags.Var(parsed("N", &options.Jobs, parseCount), "jobs", "convert up to this many segments at once, while together they fit the limit")
	flags.StringVar(&options.Model, "model", "", "the original `MODEL`, if it has moved; it is read only to cut again")
	a.addJSONFlag(cmd)
	return cmd
}

func (a *app) convert(ctx context.Context, dir string, options convert.Options) error {
	namesSegment := func(word string) bool { return strings.Contains(word, "{file}") || strings.Contains(word, "{name}") }
	if len(options.Command) > 0 && !slices.ContainsFunc(options.Command, namesSegment) {
		a.warn("the command has neither {file} nor {name}, so it is the same for every segment")
	}
	options.Pages = func(m *onnxio.Model, plan *partition.Plan) ([]partition.File, error) {
		return folderPages(m, plan, dir)
	}
	summary, err := convert.Run(ctx, dir, options)
	switch {
	case errors.Is(err, convert.ErrNoCommand):
		return usageError{err}
	case err != nil && ctx.Err() != nil:
		a.notice("the finished segments are kept; run the same command again to carry on")
		return ctx.Err()
	case err != nil:
		return err
	}
	if len(summary.Uncalibrated) > 0 {
		a.warn(fmt.Sprintf("the new cut left %s without a calibration set, so the steps that need one have not run; "+
			"run calib-set, then convert again", text.List(summary.Uncalibrated, 3)))
	}
	if a.json {
		return a.printJSON(summary)
	}
	return a.printConversion(dir, summary)
}

func (a *app) printConversion(dir string, summary *convert.Summary) error {
	table, counts := report.NewTable("SEGMENT", ">ESTIMATE", ">TOOL'S PEAK", ">TIME", "STATUS"), map[string]int{}
	for _, s := range summary.Segments {
		counts[s.Status]++
		if s.Log == "" {
			table.Add(s.Name, text.Bytes(s.Estimate), "", "", s.Status)
		} else {
			table.Add(s.Name, text.Bytes(s.Estimate), text.Bytes(s.Peak), convert.Duration(s.Seconds), s.Status)
		}
	}
	closing := fmt.Sprintf("Converted %s under a limit of %s.", text.Count(counts["converted"], "segment"), text.Bytes(summary.Limit))
	logs := text.Safe(filepath.Join(dir, "logs"))
	if counts["earlier"] > 0 {
		closing += fmt.Sprintf(" Finished earlier: %d; to redo one, remove its .json file from %s.", counts["earlier"], logs)
	} else if counts["converted"] > 0 {
		closing += " The logs are in " + logs + "."
	}
	_, err := fmt.Fprintf(a.stdout, "%s\n%s\n", table, closing)
	return err
}
