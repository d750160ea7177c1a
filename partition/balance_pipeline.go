package partition

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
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

// macsPerTOPS follows the vendors, who count a multiply-add as two operations.
const macsPerTOPS = 1e12 / 2

// chips is the hardware that a pipeline runs on.
type chips struct {
	tops      []float64 // never empty
	linkSpeed int64
	floatBits int
}

func chipsOf(opts Options) chips {
	c := chips{tops: opts.DeviceTOPS, linkSpeed: opts.LinkSpeed, floatBits: opts.DeviceBits}
	if len(c.tops) == 0 {
		c.tops = []float64{1} // any one speed gives the same cuts
	}
	return c
}

func (c chips) macsPerSecond(chip int) float64 {
	return c.tops[min(max(chip, 0), len(c.tops)-1)] * macsPerTOPS
}

func (c chips) fastest() float64 { return slices.Max(c.tops) * macsPerTOPS }

func (c chips) linkSeconds(bytes int64) float64 {
	if c.linkSpeed == 0 {
		return 0
	}
	return float64(bytes) / float64(c.linkSpeed)
}

// bytesOnLink is the size of a tensor once its floats have the device's width.
func (c chips) bytesOnLink(t dtype.Type, stored int64) int64 {
	if c.floatBits == 0 || !t.IsFloat() {
		return stored
	}
	return int64(float64(stored) * float64(c.floatBits) / float64(t.Bits()))
}

func (c chips) bytesOf(tensors []Tensor) int64 {
	var sum int64
	for _, t := range tensors {
		elementType := dtype.Parse(t.DType)
		stored, _ := elementType.Bytes(t.Shape)
		sum += c.bytesOnLink(elementType, stored)
	}
	return sum
}

// describePipeline gives the Pipeline of a plan that was balanced by compute, and warns where it could not be.
func describePipeline(plan *Plan) (*Pipeline, error) {
	if plan.Options.Balance != BalanceCompute {
		return nil, nil
	}
	if err := checkChips(plan); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(plan.Segments, func(s Segment) bool { return s.Runs > 1 }) {
		plan.Warnings = append(plan.Warnings, "the cap needs tiled segments, whose cuts are chosen by memory and not by compute; "+
			"raise the cap to have them balanced")
	}
	pipeline := pipelineOf(plan)
	if pipeline == nil {
		plan.Warnings = append(plan.Warnings, "no segment for a chip has multiply-adds, so there is no compute to balance; "+
			"leave out --balance compute")
	}
	return pipeline, nil
}

// pipelineOf is nil if no segment takes any time.
func pipelineOf(plan *Plan) *Pipeline {
	c := chipsOf(plan.Options)
	p := &Pipeline{ComputeSeconds: make([]float64, len(plan.Segments)), LinkSeconds: make([]float64, len(plan.Segments))}
	var slowest, allMACs float64
	chip := 0
	for i, s := range plan.Segments {
		if s.Host {
			continue
		}
		runs := float64(max(s.Runs, 1))
		p.ComputeSeconds[i] = runs * float64(s.MACs) / c.macsPerSecond(chip)
		p.LinkSeconds[i] = runs * c.linkSeconds(c.bytesOf(s.Inputs)+c.bytesOf(s.Outputs))
		if seconds := p.ComputeSeconds[i] + p.LinkSeconds[i]; seconds > slowest {
			slowest, p.Bottleneck = seconds, i
		}
		allMACs += runs * float64(s.MACs)
		chip++
	}
	if slowest == 0 {
		return nil
	}
	alone := allMACs/c.fastest() + c.linkSeconds(c.bytesOf(plan.Inputs)+c.bytesOf(plan.Outputs))
	if len(plan.Options.DeviceTOPS) == 0 {
		return &Pipeline{Bottleneck: p.Bottleneck, Speedup: alone / slowest}
	}
	p.Speedup, p.SamplesPerSecond = alone/slowest, 1/slowest
	return p
}
