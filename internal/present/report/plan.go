package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxcut/onnxcut/cost"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// Plan prints a plan as a table that keeps, as far as it can, to width columns. 0 means no limit.
func Plan(w io.Writer, plan *partition.Plan, width int) error {
	_, err := io.WriteString(w, planText(plan, width)+commandsText(plan))
	return err
}

// Split prints a plan that was written to dir, and what to run next.
func Split(w io.Writer, plan *partition.Plan, dir string, width int) error {
	next := NewTable("", "")
	next.Add("  onnxcut verify "+text.Safe(text.ShellWord(dir)), "check that the segments compute the original")
	if plan.Target != "" {
		next.Add("  sh "+text.Safe(text.ShellWord(filepath.Join(dir, "convert.sh"))), "run the commands of every segment")
	}
	_, err := fmt.Fprintf(w, "%s%s\nWrote %s and plan.json to %s. Next:\n%s",
		planText(plan, width), commandsText(plan), text.Count(len(plan.Segments), "segment"), text.Safe(dir), next)
	return err
}

// Outcome words what a plan achieves: "the largest needs 10.9 GiB by the total measure, under a cap of 12 GiB".
func Outcome(plan *partition.Plan) string {
	var largest int64
	for _, s := range plan.Segments {
		largest = max(largest, s.MemoryBytes)
	}
	outcome := fmt.Sprintf("the largest needs %s by the %s measure", text.Bytes(largest), text.Safe(string(plan.Measure)))
	if plan.MaxMemory > 0 {
		outcome += ", under a cap of " + text.Bytes(plan.MaxMemory)
	}
	return outcome
}

// Title words the model and the number of its segments: "vit.onnx in 12 segments for hailo8".
func Title(plan *partition.Plan) string {
	title := fmt.Sprintf("%s in %s", text.Safe(filepath.Base(plan.Model)), text.Count(len(plan.Segments), "segment"))
	if plan.Target != "" {
		title += " for " + text.Safe(plan.Target)
	}
	return title
}

// Traits words what a segment holds and how it runs: "blocks 4-7", "block 3, 32 runs", "host". It may be empty.
func Traits(s *partition.Segment) string {
	var traits []string
	switch blocks := blockRange(s); {
	case s.Host:
		traits = append(traits, blocks)
	case len(s.Blocks) == 1:
		traits = append(traits, "block "+blocks)
	case len(s.Blocks) > 1:
		traits = append(traits, "blocks "+blocks)
	}
	if s.Runs > 1 {
		traits = append(traits, text.Count(s.Runs, "run"))
	}
	return strings.Join(traits, ", ")
}

func planText(plan *partition.Plan, width int) string {
	prose := func(s string) string { return wrap(s, cmp.Or(width, math.MaxInt)) }
	out := prose(Title(plan)+": "+Outcome(plan)+".") + "\n" + segmentTable(plan, width)
	if slices.ContainsFunc(plan.Segments, func(s partition.Segment) bool { return s.Runs > 1 }) {
		out += "\n" + prose("A segment with RUNS runs that many times, on slices of its inputs along AXIS.\nIts figures are those of one run.")
	}
	return out
}

// segmentTable puts the start and end names in the row if they fit, and else in a table of their own.
func segmentTable(plan *partition.Plan, width int) string {
	activations := ">PEAK ACT."
	if plan.Measure == cost.Total {
		activations = ">ALL ACT."
	}
	headings := []string{">#", "BLOCKS", ">RUNS", ">AXIS", ">WEIGHTS", activations, ">MEMORY", ">OF CAP", ">DEVICE", "CUT", ">CROSSING"}
	figures, whole, names := NewTable(headings...), NewTable(append(headings, "START", "END")...), NewTable(">#", "START", "END")
	nameWidth := 120
	if width > 0 {
		nameWidth = max((width-8)/2, 20)
	}
	for i := range plan.Segments {
		s := &plan.Segments[i]
		row := segmentRow(plan, i)
		start, end := nodeList(s.StartNodes, nameWidth), nodeList(s.EndNodes, nameWidth)
		figures.Add(row...)
		whole.Add(append(row, start, end)...)
		names.Add(row[0], start, end)
	}
	if width == 0 || whole.width() <= width {
		return whole.String()
	}
	return figures.String() + "\n" + names.String()
}

func segmentRow(plan *partition.Plan, index int) []string {
	s := &plan.Segments[index]
	var runs, share, device, level, crossing string
	if s.Runs > 1 {
		runs = strconv.Itoa(s.Runs)
	}
	if limit := cmp.Or(s.MaxMemory, plan.MaxMemory); limit > 0 {
		share = fmt.Sprintf("%.0f%%", 100*float64(s.MemoryBytes)/float64(limit))
	}
	if s.DeviceBytes > 0 {
		device = text.Bytes(s.DeviceBytes)
	}
	if s.Cut != nil {
		level, crossing = string(s.Cut.Level), text.Bytes(s.Cut.Bytes)
	}
	activations := s.PeakActivationBytes
	if plan.Measure == cost.Total {
		activations = s.TotalActivationBytes
	}
	return []string{
		strconv.Itoa(index), blockRange(s), runs, slicedAxes(s), text.Bytes(s.WeightBytes), text.Bytes(activations),
		text.Bytes(s.MemoryBytes), share, device, level, crossing,
	}
}

// slicedAxes lists the axes along which the inputs of a tiled segment are divided.
func slicedAxes(s *partition.Segment) string {
	var axes []string
	for _, t := range s.Inputs {
		if t.Axis != nil && !slices.Contains(axes, strconv.Itoa(*t.Axis)) {
			axes = append(axes, strconv.Itoa(*t.Axis))
		}
	}
	return strings.Join(axes, ",")
}

// blockRange words what a segment holds: "3", "4-7", "host".
func blockRange(s *partition.Segment) string {
	switch {
	case s.Host:
		return "host"
	case len(s.Blocks) == 0:
		return ""
	case len(s.Blocks) == 1:
		return strconv.Itoa(s.Blocks[0])
	}
	return fmt.Sprintf("%d-%d", s.Blocks[0], s.Blocks[len(s.Blocks)-1])
}

func nodeList(names []string, width int) string {
	if len(names) == 0 {
		return "-"
	}
	more := ""
	if len(names) > 1 {
		more = fmt.Sprintf(" +%d", len(names)-1)
	}
	return text.Shorten(names[0], width-len(more)) + more
}

// commandsText shows the commands of the first segment that has any.
func commandsText(plan *partition.Plan) string {
	for i, s := range plan.Segments {
		if len(s.Commands) == 0 {
			continue
		}
		var out strings.Builder
		fmt.Fprintf(&out, "\nFor segment %d, from the folder (plan.json and convert.sh have them all):\n", i)
		for _, command := range s.Commands {
			fmt.Fprintf(&out, "  %s\n", text.Safe(text.ShellLine(command)))
		}
		return out.String()
	}
	return ""
}

// Extracted describes a part that was written to file.
func Extracted(w io.Writer, file string, part *onnxio.Part) error {
	table := NewTable("", "", "")
	add := func(side string, tensors []onnxio.Tensor) {
		for _, t := range tensors {
			shape := "[?]"
			if t.Shape != nil {
				shape = text.Shape(t.Shape)
			}
			table.Add(side, t.DType+shape, text.Safe(t.Name))
		}
	}
	add("  input", part.Inputs())
	add("  output", part.Outputs())
	_, err := fmt.Fprintf(w, "Wrote %s with %s.\n%s", text.Safe(file), text.Count(len(part.Nodes()), "node"), table)
	return err
}
