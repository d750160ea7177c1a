package targets

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// partsForTool yields the chip's segments, but for those that were kept from an earlier plan.
func partsForTool(plan *partition.Plan) iter.Seq2[partition.Segment, *model.Part] {
	return func(yield func(partition.Segment, *model.Part) bool) {
		for i, segment := range plan.Segments {
			if plan.Part(i) == nil || segment.Host {
				continue
			}
			if _, part := model.PartOf(plan.Part(i)); !yield(segment, part) {
				return
			}
		}
	}
}

// stepsForTool names the nodes of those segments that work on the model's inputs.
func stepsForTool(m *model.Model, plan *partition.Plan) map[string]bool {
	names := map[string]bool{}
	for _, part := range partsForTool(plan) {
		for _, id := range part.Nodes {
			names[m.Node(id).Name] = m.Roles[id] == model.Step
		}
	}
	return names
}

// tailWarnings points to --host-tail if a detector's decoding is on the chip, and the user has named no ends.
func tailWarnings(m *onnxio.Model, plan *partition.Plan) []string {
	if plan.Options.HostTail || len(plan.Options.EndNodes) > 0 {
		return nil
	}
	ends := partition.TailEndNodes(m)
	isCutAt := func(node string) bool {
		return slices.ContainsFunc(plan.Segments, func(s partition.Segment) bool { return slices.Contains(s.EndNodes, node) })
	}
	isOnHost := plan.Segments[len(plan.Segments)-1].Host && !slices.ContainsFunc(ends, func(node string) bool { return !isCutAt(node) })
	if len(ends) == 0 || isOnHost {
		return nil
	}
	return []string{warningf(plan, "the model ends in a detector's decoding, whose boxes and scores differ too much in range to "+
		"share a chip's number scale; %s ends the chip's part at %s", option.HostTail, text.List(ends, 2))}
}

// nameWarnings are about the model's names that a command holds as arguments, and that cannot arrive as such.
func nameWarnings(plan *partition.Plan) []string {
	var flags, broken []string
	for _, s := range plan.Segments {
		names := slices.Concat(s.StartNodes, s.EndNodes)
		for _, t := range slices.Concat(s.Inputs, s.Outputs) {
			names = append(names, t.Name)
		}
		for _, word := range slices.Concat(s.Commands...) {
			switch {
			case strings.HasPrefix(word, "-") && slices.Contains(names, word) && !slices.Contains(flags, word):
				flags = append(flags, word)
			case strings.Contains(word, "\x00") && !slices.Contains(broken, word):
				broken = append(broken, word)
			}
		}
	}
	var warnings []string
	if len(flags) > 0 {
		warnings = append(warnings, fmt.Sprintf("the tool's option parser would take %s for a flag, not a name; "+
			"rename it in the model, or cut elsewhere", text.List(flags, 3)))
	}
	if len(broken) > 0 {
		warnings = append(warnings, fmt.Sprintf("no command line can hold the NUL byte in %s; "+
			"rename it in the model, or cut elsewhere", text.List(broken, 3)))
	}
	return warnings
}
