package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// Plan prints a plan as a table that keeps, as far as it can, to width columns. 0 means no limit.
func Plan(w io.Writer, plan *partition.Plan, width int) error {
	_, err := io.WriteString(w, planText(plan, width)+commandsText(plan, "", width))
	return err
}

// Split prints a plan that was written to dir, and what to run next.
func Split(w io.Writer, plan *partition.Plan, dir string, width int) error {
	dir = text.PathArgument(dir)
	next := NewTable("", "")
	next.Add("  onnxcut verify "+text.Safe(text.ShellWord(dir)), "# check that the segments compute the original")
	if plan.Target != "" {
		convert := []string{"sh", filepath.Join(dir, "convert.sh")}
		if text.UsersShell != text.POSIX {
			convert = []string{"onnxcut", "convert", dir}
		}
		next.Add("  "+text.Safe(text.ShellLine(convert)), "# run the commands of every segment")
	}
	_, err := fmt.Fprintf(w, "%s%s\nWrote %s and plan.json to %s. Next:\n%s",
		planText(plan, width), commandsText(plan, dir, width), text.Count(len(plan.Segments), "segment"), text.Safe(dir), next)
	return err
}

func planText(plan *partition.Plan, width int) string {
	out := prose(Title(plan)+": "+Outcome(plan)+".", width) + "\n" + segmentTables(plan, width)
	for _, paragraph := range []string{TilingNote(plan), PipelineNote(plan)} {
		if paragraph != "" {
			out += "\n" + prose(paragraph, width)
		}
	}
	if slices.ContainsFunc(plan.Segments, func(s partition.Segment) bool { return s.Unsized }) {
		out += "\n" + prose("The host's figures leave out maps and strings, whose sizes depend on data.", width)
	}
	if changes := PassNotes(plan); len(changes) > 0 {
		out += "\nRewritten first:\n  " + strings.Join(changes, "\n  ") + "\n"
	}
	return out
}

func prose(paragraph string, width int) string { return wrap(paragraph, cmp.Or(width, math.MaxInt)) }

// commandsText shows the commands of the first segment that has any. dir is empty if the plan was not written.
func commandsText(plan *partition.Plan, dir string, width int) string {
	index := slices.IndexFunc(plan.Segments, func(s partition.Segment) bool { return len(s.Commands) > 0 })
	if index < 0 {
		return ""
	}
	s := &plan.Segments[index]
	heading := fmt.Sprintf("For segment %d (plan.json and convert.sh have them all):", index)
	if dir == "" {
		heading = fmt.Sprintf("For segment %d, in the folder that split writes:", index)
	}
	out := "\n" + heading + "\n"
	for _, command := range targets.ShellCommands(s, dir) {
		out += "  " + text.Safe(command) + "\n"
	}
	if slices.Contains(slices.Concat(s.Commands...), "--start-node-names") {
		out += prose(startNamesNote(plan, s), width)
	}
	return out
}

func startNamesNote(plan *partition.Plan, s *partition.Segment) string {
	note := fmt.Sprintf("The start names for %s are its inputs.", text.Safe(s.File))
	if !NamesOriginalNodes(plan, s) {
		return note
	}
	return fmt.Sprintf("%s Those under START are for the whole of %s.", note, ModelName(plan))
}
