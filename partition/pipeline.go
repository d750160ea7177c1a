package partition

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/plan/solve"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// Pipeline bounds what a plan achieves when each segment has a chip of its own, and all work on different samples at
// once. It is a bound because no chip keeps its multipliers busy, and because the host's segments are not counted.
type Pipeline struct {
	// Bottleneck is the index of the slowest segment.
	Bottleneck int `json:"bottleneck"`
	// Speedup is the throughput over that of the whole model on the fastest chip alone.
	Speedup float64 `json:"speedup"`
	// ComputeSeconds and LinkSeconds give each segment's time for one sample, and SamplesPerSecond the throughput.
	// They are set if Options.DeviceTOPS is.
	ComputeSeconds   []float64 `json:"compute_seconds,omitempty"`
	LinkSeconds      []float64 `json:"link_seconds,omitempty"`
	SamplesPerSecond float64   `json:"samples_per_second,omitempty"`
}

// addPipeline sets the Pipeline of a plan that was balanced by compute. It fails if the speeds do not match the chips.
func (p *Plan) addPipeline() error {
	opts := p.Options
	if opts.Balance != BalanceCompute {
		return nil
	}
	count := len(lists.Filter(p.Segments, func(s Segment) bool { return !s.Host }))
	given := len(opts.DeviceTOPS)
	// With SegmentCaps, trailing chips may go unused.
	if given <= 1 || given == count || given > count && given == len(opts.SegmentCaps) {
		p.Pipeline = pipelineOf(p)
	} else if !opts.isRevision() { // which may have more segments than there are chips
		return invalid("%s has %d speeds, but the plan has %d segments for chips; give one speed for all, or one for each",
			option.DeviceTOPS, given, count)
	}
	return nil
}

// linkSeconds is the time that a segment's inputs and outputs take in one run.
func linkSeconds(c *solve.Chips, inputs, outputs []Tensor) float64 {
	var sum int64
	for _, t := range slices.Concat(inputs, outputs) {
		elementType := dtype.Parse(t.DType)
		stored, _ := elementType.Bytes(t.Shape)
		sum += c.BytesOnLink(elementType, stored)
	}
	return c.LinkSeconds(sum)
}

// pipelineOf is nil if no segment takes any time.
func pipelineOf(plan *Plan) *Pipeline {
	c := plan.Options.chips()
	p := &Pipeline{ComputeSeconds: make([]float64, len(plan.Segments)), LinkSeconds: make([]float64, len(plan.Segments))}
	var slowest, allMACs float64
	chip := 0
	for i, s := range plan.Segments {
		if s.Host {
			continue
		}
		p.ComputeSeconds[i] = s.work() / c.Speed(chip)
		p.LinkSeconds[i] = float64(max(s.Runs, 1)) * linkSeconds(c, s.Inputs, s.Outputs)
		if seconds := p.ComputeSeconds[i] + p.LinkSeconds[i]; seconds > slowest {
			slowest, p.Bottleneck = seconds, i
		}
		allMACs += s.work()
		chip++
	}
	if slowest == 0 {
		return nil
	}
	alone := allMACs/c.Fastest() + linkSeconds(c, plan.Inputs, plan.Outputs)
	if len(plan.Options.DeviceTOPS) == 0 {
		return &Pipeline{Bottleneck: p.Bottleneck, Speedup: alone / slowest}
	}
	p.Speedup, p.SamplesPerSecond = alone/slowest, 1/slowest
	return p
}
