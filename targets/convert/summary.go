package convert

import (
	"context"

	"github.com/onnxcut/onnxcut/internal/text"
)

// Summary is the state of a converted folder. As JSON it is what `onnxcut convert --json` prints.
type Summary struct {
	// ToolMemory is the limit that applied.
	ToolMemory int64     `json:"tool_memory_bytes"`
	Segments   []Segment `json:"segments"`
	// Recuts is how often this call changed the plan.
	Recuts int `json:"recuts"`
	// Uncalibrated names the segments that lack a calibration set because this call cut them anew.
	Uncalibrated []string `json:"uncalibrated,omitempty"`
	// NPUShare is the share, from 0 to 1, of the multiply-adds of all segments that the tool put on the NPU. It is nil
	// if the tool does not say, and for a model that has none.
	NPUShare *float64 `json:"npu_share,omitempty"`
	// Cosine is the least at the model's outputs, on the calibration samples, with the precisions that "auto" chose.
	Cosine *float64 `json:"cosine,omitempty"`
	// Warnings says what may keep the converted chain from running on a device.
	Warnings []string `json:"warnings,omitempty"`
}

// Segment is what a segment's commands took together.
type Segment struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Precision is the plan's. Trials has, for each precision that "auto" measured, the least cosine at the model's
	// outputs with all other segments in float.
	Precision string             `json:"precision,omitempty"`
	Trials    map[string]float64 `json:"trials,omitempty"`
	// Estimate is the segment's MemoryBytes in the plan, and Peak the most that the tool held.
	Estimate int64   `json:"memory_bytes"`
	Peak     int64   `json:"peak_bytes,omitempty"`
	Seconds  float64 `json:"seconds,omitempty"`
	// Log is the path, in the folder, of what the commands printed.
	Log string `json:"log,omitempty"`
	// LeftOnCPU counts, by operator, the nodes that the tool left to the device's CPU. It is nil if the tool does not say.
	LeftOnCPU map[string]int `json:"left_on_cpu,omitzero"`
	// ReportedDeviceBytes is the device memory that the result takes, by the tool's word. It is 0 if the tool does not say.
	ReportedDeviceBytes int64 `json:"reported_device_bytes,omitempty"`
}

// Status says who converted a segment.
type Status string

// The statuses.
const (
	// Converted means that this call finished the segment.
	Converted Status = "converted"
	// Earlier means that another call had finished it.
	Earlier Status = "earlier"
	// Host means that no tool gets it.
	Host Status = "host"
)

func (c *conversion) summary(ctx context.Context) *Summary {
	summary := &Summary{ToolMemory: c.ToolMemory, Recuts: c.recuts, NPUShare: c.npuShare(), Cosine: c.cosine}
	summary.Warnings = text.Worded(ctx, c.warnings()...)
	tasks := c.tasks
	for _, s := range c.plan.Segments {
		if s.Host {
			summary.Segments = append(summary.Segments, Segment{Name: s.Name, Status: Host, Estimate: s.MemoryBytes})
			continue
		}
		summary.Segments = append(summary.Segments, c.summaryOf(tasks[0]))
		tasks = tasks[1:]
		if c.history.WasCalibrated && c.recuts > 0 && s.Calibration == "" {
			summary.Uncalibrated = append(summary.Uncalibrated, s.Name)
		}
	}
	return summary
}

func (c *conversion) summaryOf(t *task) Segment {
	total := t.total()
	s := Segment{
		Name: t.segment.Name, Status: Earlier, Estimate: t.segment.MemoryBytes, Log: t.log(), Peak: total.Peak, Seconds: total.Seconds,
		LeftOnCPU: total.LeftOnCPU, ReportedDeviceBytes: total.Findings.ModelBytes + total.Findings.ScratchBytes,
		Precision: t.segment.Precision, Trials: map[string]float64{},
	}
	for b, trial := range c.trials {
		if b.digest == t.record.Segment {
			s.Trials[b.precision] = trial.Cosine
		}
	}
	if c.converted[s.Name] {
		s.Status = Converted
	}
	return s
}
