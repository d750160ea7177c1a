package cli

import (
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/present/report"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/targets/convert"
)

// conversionText is what convert prints at its end.
func conversionText(dir string, summary *convert.Summary) string {
	table := report.NewTable("SEGMENT", ">ESTIMATE", ">TOOL'S PEAK", ">TIME", ">DEVICE MEMORY", "STATUS")
	counts := map[convert.Status]int{}
	for _, s := range summary.Segments {
		counts[s.Status]++
		var peak, seconds, device string
		if s.Status != convert.Host {
			peak, seconds = text.Bytes(s.Peak), text.Seconds(s.Seconds)
		}
		if s.ReportedDeviceBytes > 0 {
			device = text.Bytes(s.ReportedDeviceBytes)
		}
		status := string(s.Status)
		if s.Precision != "" {
			status += ", in " + text.Safe(s.Precision)
		}
		for _, precision := range slices.Backward(slices.Sorted(maps.Keys(s.Trials))) {
			status += fmt.Sprintf("; %s %.5f", precision, s.Trials[precision])
		}
		if len(s.LeftOnCPU) > 0 {
			status += "; on the CPU: " + operatorCounts(s.LeftOnCPU)
		}
		table.Add(s.Name, text.Bytes(s.Estimate), peak, seconds, device, status)
	}
	closing := fmt.Sprintf("Converted %s under a limit of %s.", text.Count(counts[convert.Converted], "segment"), text.Bytes(summary.ToolMemory))
	if summary.Cosine != nil {
		closing = fmt.Sprintf("Each figure is the outputs' cosine with only that segment converted. Together they keep %.5f.\n", *summary.Cosine) + closing
	}
	logs := text.Safe(filepath.Join(dir, "logs"))
	if counts[convert.Earlier] > 0 {
		closing += fmt.Sprintf(" Finished earlier: %d; to redo one, remove its .json file from %s.", counts[convert.Earlier], logs)
	} else if counts[convert.Converted] > 0 {
		closing += " The logs are in " + logs + "."
	}
	return fmt.Sprintf("%s\n%s%s%s\n", table, leftOnCPUText(summary), npuShareText(summary.NPUShare), closing)
}

// leftOnCPUText is a line on what the tool left to the device's CPU, or "" if it does not say.
func leftOnCPUText(summary *convert.Summary) string {
	total := map[string]int{}
	isComplete := true
	told := false
	for _, s := range summary.Segments {
		told = told || s.LeftOnCPU != nil
		isComplete = isComplete && (s.LeftOnCPU != nil || s.Status == convert.Host)
		for operator, count := range s.LeftOnCPU {
			total[operator] += count
		}
	}
	switch {
	case len(total) > 0:
		return "The compiler left these nodes on the CPU: " + operatorCounts(total) + ".\n"
	case told && isComplete:
		return "The compiler left no node on the CPU.\n"
	}
	return ""
}

// npuShareText is a line on how much of the work is on the NPU, or "" if that is not known.
func npuShareText(share *float64) string {
	if share == nil {
		return ""
	}
	percent := math.Floor(*share*1000) / 10 // rounded down, so that 100% means all
	return fmt.Sprintf("%g%% of the model's multiply-adds are on the NPU.\n", percent)
}

// operatorCounts words counts as "2 Gather, 1 Trilu".
func operatorCounts(counts map[string]int) string {
	counted := func(operator string) string { return fmt.Sprintf("%d %s", counts[operator], text.Safe(operator)) }
	return strings.Join(lists.Map(slices.Sorted(maps.Keys(counts)), counted), ", ")
}
