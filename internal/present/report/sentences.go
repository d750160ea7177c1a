package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/partition"
)

// These word a plan for the terminal and the page alike. All that they return is safe to print.

// ModelName is the name of the original's file.
func ModelName(plan *partition.Plan) string { return text.Safe(filepath.Base(plan.Model)) }

// Title words the model and the number of its segments: "vit.onnx in 12 segments for hailo8".
func Title(plan *partition.Plan) string {
	title := fmt.Sprintf("%s in %s", ModelName(plan), text.Count(len(plan.Segments), "segment"))
	if plan.Target != "" {
		title += " for " + text.Safe(plan.Target)
	}
	return title
}

// CapOf is the cap on a segment, or 0. A vendor's cap spares the host.
func CapOf(plan *partition.Plan, s *partition.Segment) int64 {
	if isSpared(plan, s) {
		return 0
	}
	return cmp.Or(s.MaxMemory, plan.MaxMemory)
}

func isSpared(plan *partition.Plan, s *partition.Segment) bool { return s.Host && plan.Target != "" }

// Largest is the memory of the largest segment that is not spared.
func Largest(plan *partition.Plan) int64 {
	var largest int64
	for i := range plan.Segments {
		if s := &plan.Segments[i]; !isSpared(plan, s) {
			largest = max(largest, s.MemoryBytes)
		}
	}
	return largest
}

// Yardstick words what the cap counts: "the total measure", "the estimate for openvino".
func Yardstick(plan *partition.Plan) string {
	switch {
	case !plan.Estimated:
		return "the " + text.Safe(string(plan.Measure)) + " measure"
	case plan.Target == "":
		return "the estimate"
	}
	return "the estimate for " + text.Safe(plan.Target)
}

// Outcome words what a plan achieves: "the largest needs 10.9 GiB by the total measure, under a cap of 12 GiB".
func Outcome(plan *partition.Plan) string {
	subject := "the largest"
	if slices.ContainsFunc(plan.Segments, func(s partition.Segment) bool { return isSpared(plan, &s) }) {
		subject = "the largest for the chip"
	}
	outcome := fmt.Sprintf("%s needs %s by %s", subject, text.Bytes(Largest(plan)), Yardstick(plan))
	if plan.MaxMemory > 0 {
		outcome += ", under a cap of " + text.Bytes(plan.MaxMemory)
	}
	const mostCaps = 8
	capped := lists.Filter(plan.Segments, func(s partition.Segment) bool { return s.MaxMemory > 0 && !isSpared(plan, &s) })
	caps := lists.Map(capped, func(s partition.Segment) string { return text.Bytes(s.MaxMemory) })
	if len(caps) > mostCaps {
		caps = append(caps[:mostCaps], fmt.Sprintf("and %d more", len(caps)-mostCaps))
	}
	if len(caps) > 0 {
		outcome += ", and each stays under its own cap: " + strings.Join(caps, ", ")
	}
	return outcome
}

// Traits words what a segment holds and how it runs: "blocks 4-7", "block 3, 4x8 runs", "host". It may be empty.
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
		traits = append(traits, runs(s)+" runs")
	}
	if s.Unsized {
		traits = append(traits, "maps or strings not counted")
	}
	return strings.Join(traits, ", ")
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

// runs words how often a tiled segment runs: "32", or for a grid "4x8". It is empty for any other.
func runs(s *partition.Segment) string {
	if s.Runs <= 1 {
		return ""
	}
	if len(s.Grid) == 0 {
		return strconv.Itoa(s.Runs)
	}
	return joinNumbers(s.Grid, "x")
}

func joinNumbers(numbers []int, separator string) string {
	return strings.Join(lists.Map(numbers, strconv.Itoa), separator)
}

// NamesOriginalNodes reports whether the start and end nodes of a segment also mark it out in the original's file.
func NamesOriginalNodes(plan *partition.Plan, s *partition.Segment) bool {
	return len(PassNotes(plan)) == 0 && s.Runs <= 1
}

// TilingNote explains the tiled segments, and what they compute twice. It is empty if there are none.
func TilingNote(plan *partition.Plan) string {
	tiled, pieces := 0, "slices"
	var work float64
	for _, s := range plan.Segments {
		if s.Runs > 1 {
			tiled++
		}
		if len(s.Grid) > 0 {
			pieces = "windows"
		}
		work += float64(s.MACs) * float64(max(s.Runs, 1))
	}
	if tiled == 0 {
		return ""
	}
	note := fmt.Sprintf("A segment with runs is run that many times, on %s of its inputs. Its shapes and figures are those of one run.", pieces)
	if plan.MACs > 0 {
		note += fmt.Sprintf(" With all that is repeated, the plan takes %.2f times the model's multiply-adds.", work/float64(plan.MACs))
	}
	return note
}

// PipelineNote words the bottleneck of a plan that was balanced by compute. It is empty for any other.
func PipelineNote(plan *partition.Plan) string {
	p := plan.Pipeline
	if p == nil {
		return ""
	}
	note := fmt.Sprintf("Segment %d is the bottleneck", p.Bottleneck)
	throughput := fmt.Sprintf("%.2f times that of one chip", p.Speedup)
	if p.Bottleneck < len(p.ComputeSeconds) && p.Bottleneck < len(p.LinkSeconds) {
		note += ", with " + duration(p.ComputeSeconds[p.Bottleneck]) + " of compute"
		if link := p.LinkSeconds[p.Bottleneck]; link > 0 {
			note += " and " + duration(link) + " on the link"
		}
		throughput = fmt.Sprintf("%s samples a second, %s", perSecond(p.SamplesPerSecond), throughput)
	}
	return fmt.Sprintf("%s. With a chip for each segment, the throughput is at most %s. That is a bound: "+
		"it takes every multiplier to be busy, and leaves out the host.", note, throughput)
}

func perSecond(rate float64) string {
	if rate < 1000 || rate > 1e15 {
		return strconv.FormatFloat(rate, 'g', 3, 64)
	}
	return text.Number(int64(rate))
}

// duration words a time to three digits.
func duration(seconds float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(seconds, 'g', 3, 64), 64)
	return time.Duration(rounded*float64(time.Second) + 0.5).String()
}

// PassNotes has a line for each pass that changed the model.
func PassNotes(plan *partition.Plan) []string {
	changing := lists.Filter(plan.Passes, func(pass onnxio.AppliedPass) bool { return pass.Changed != "" })
	return lists.Map(changing, func(pass onnxio.AppliedPass) string { return text.Safe(pass.Name + ": " + pass.Changed) })
}
