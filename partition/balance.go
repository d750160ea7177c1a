package partition

import (
	"iter"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/search"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// balancer moves the cuts of a plan so that its slowest segment is as quick as it can be.
type balancer struct {
	steps  *timeline.Timeline
	cuts   []int // the positions that the search may choose from, with the start and the end
	chips  chips
	isHost func(ir.NodeID) bool
}

// balanceCompute returns the solution for BalanceCompute with one segment for each cap on memory, or nil.
// Its Largest is the time of the slowest segment. problem describes the memory of the segments between cuts.
func balanceCompute(steps *timeline.Timeline, opts Options, isHost func(ir.NodeID) bool, cuts []int, problem *search.Problem, caps []int64) *search.Solution {
	b := balancer{steps: steps, cuts: cuts, chips: chipsOf(opts), isHost: isHost}
	hostSegments := b.hostSegmentsBefore()
	return problem.Quickest(caps, search.Timing{
		Work:    b.workBefore(),
		Traffic: b.traffic,
		Slowness: func(segment, from int) float64 {
			return b.chips.fastest() / b.chips.macsPerSecond(segment-hostSegments[from])
		},
	})
}

// workBefore sums the multiply-adds on chips before each cut. How long the host takes is not known.
func (b balancer) workBefore() []int64 {
	work := make([]int64, len(b.cuts))
	for i := 1; i < len(b.cuts); i++ {
		work[i] = work[i-1]
		for _, id := range b.steps.Steps[b.cuts[i-1]:b.cuts[i]] {
			if !b.isHost(id) {
				work[i] = op.Plus(work[i], b.steps.Model.MACs(id, nil))
			}
		}
	}
	return work
}

// hostSegmentsBefore counts the runs of host steps before each cut, which take no place among the chips.
func (b balancer) hostSegmentsBefore() []int {
	counts := make([]int, len(b.cuts))
	for i := 1; i < len(b.cuts); i++ {
		counts[i] = counts[i-1]
		if b.startsOnHost(i-1) && (i == 1 || !b.startsOnHost(i-2)) {
			counts[i]++
		}
	}
	return counts
}

func (b balancer) startsOnHost(cut int) bool { return b.isHost(b.steps.Steps[b.cuts[cut]]) }

// traffic yields the time that the link takes for the segment from one cut to each later one, in the multiply-adds
// that the fastest chip could do meanwhile.
func (b balancer) traffic(from int) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		counts := b.chips.linkSpeed > 0 && !b.startsOnHost(from)
		ends := segmentEnds{balancer: b, from: b.cuts[from], inputs: map[ir.ValueID]bool{}, outputs: map[ir.ValueID]bool{}}
		for to := from + 1; to < len(b.cuts); to++ {
			for position := b.cuts[to-1]; counts && position < b.cuts[to]; position++ {
				ends.add(position)
			}
			if !yield(search.Rounded(b.chips.linkSeconds(ends.bytes) * b.chips.fastest())) {
				return
			}
		}
	}
}

// segmentEnds follows the inputs and outputs of a segment as it grows.
type segmentEnds struct {
	balancer
	from            int
	inputs, outputs map[ir.ValueID]bool
	bytes           int64 // of both
}

func (e *segmentEnds) add(position int) {
	m, step := e.steps.Model, e.steps.Step(position)
	for _, read := range step.Reads {
		v := m.Carrier(read)
		producer := m.Value(v).Producer
		isInput := producer == ir.None || int(e.steps.Position[producer]) < e.from
		if isInput && !m.Static[v] && !e.inputs[v] {
			e.inputs[v] = true
			e.bytes += e.size(v)
		}
		if e.outputs[v] && !e.steps.Leaves(v, position+1) {
			delete(e.outputs, v)
			e.bytes -= e.size(v)
		}
	}
	for _, v := range step.Outputs {
		if v != ir.None && e.steps.Leaves(v, position+1) {
			e.outputs[v] = true
			e.bytes += e.size(v)
		}
	}
}

func (e *segmentEnds) size(v ir.ValueID) int64 {
	info := e.steps.Model.Info(v)
	return e.chips.bytesOnLink(info.DType, info.Bytes)
}

// checkChips fails if the speeds that are given do not match the chips of a plan.
func checkChips(plan *Plan) error {
	count := len(slices.DeleteFunc(slices.Clone(plan.Segments), func(s Segment) bool { return s.Host }))
	given := len(plan.Options.DeviceTOPS)
	// With SegmentCaps, trailing chips may go unused.
	if given <= 1 || given == count || given > count && given == len(plan.Options.SegmentCaps) {
		return nil
	}
	return invalid("Options.DeviceTOPS has %d speeds, but the plan has %d segments for chips; give one speed for all, or one for each",
		given, count)
}
