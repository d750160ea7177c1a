package meter

import (
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// Every segment that needs a computed constant holds a copy of all the nodes behind it. Where these form a tree whose
// inner results the segment has no other use for, they act on the meter like one node, and are measured only once.

// summary is what a tree of nodes adds to a measurement, apart from the result of its root.
type summary struct {
	usage  Usage           // without the shared weights; Peak includes the root's result
	shared []ir.ValueID    // weights that other nodes read too, and so may be counted already
	pools  map[int64]int64 // for a detailed meter: by size, the most buffers that are live at once
}

// mostListed bounds the shared weights and the pools of a summary, so that summaries take constant room and time.
const mostListed = 16

// Branches lists the nodes that compute the operands of a node whose operands are all constants.
func Branches(m *model.Model, id ir.NodeID) (branches []ir.NodeID) {
	for _, v := range m.Node(id).Reads {
		if !m.IsWeight(v) && !m.IsFolded(v) {
			branches = append(branches, m.Value(v).Producer)
		}
	}
	return branches
}

// Summarizes reports whether RunTree and AssumeTree can take root. The nodes behind root must form a tree: each has
// one result and no bodies, and is the branch of only one other among them.
func (m *Meter) Summarizes(root ir.NodeID) bool {
	if m.summaries == nil {
		m.summaries = map[ir.NodeID]*summary{}
	}
	isDone := func(id ir.NodeID) bool {
		_, done := m.summaries[id]
		return done
	}
	for stack := []ir.NodeID{root}; !isDone(root); {
		top := stack[len(stack)-1]
		if waiting := slices.DeleteFunc(Branches(m.model, top), isDone); len(waiting) > 0 {
			stack = append(stack, waiting...)
			continue
		}
		m.summaries[top] = m.summarize(top)
		stack = stack[:len(stack)-1]
	}
	return m.summaries[root] != nil
}

// summarize measures a node after the summaries of its branches. It returns nil if the result would be too long.
func (m *Meter) summarize(id ir.NodeID) *summary {
	branches, s := Branches(m.model, id), &summary{}
	for _, branch := range branches {
		if m.summaries[branch] == nil {
			return nil
		}
		s.shared = append(s.shared, m.summaries[branch].shared...)
	}
	for _, v := range m.model.Node(id).Reads {
		if value := m.model.Value(v); m.values[v].stored && (len(value.Readers) > 1 || value.IsOutput) {
			s.shared = append(s.shared, v)
		}
	}
	slices.Sort(s.shared)
	s.shared = slices.Compact(s.shared)

	scratch := m.scratchMeter()
	scratch.Reset(nil)
	for _, v := range s.shared {
		scratch.meet(v, true)
	}
	scratch.usage = Usage{}
	for _, branch := range branches {
		scratch.RunTree(branch)
	}
	scratch.Run(id)
	s.usage = scratch.Usage()
	s.usage.Total -= m.values[m.model.Node(id).Outputs[0]].bytes
	if m.detail != nil {
		s.pools = scratch.peaksOfPools(id, branches)
	}
	if len(s.shared) > mostListed || len(s.pools) > mostListed {
		return nil
	}
	return s
}

// scratchMeter is a meter like m that shares its summaries, so that making one does not disturb a measurement.
func (m *Meter) scratchMeter() *Meter {
	if m.scratch != nil {
		return m.scratch
	}
	if m.detail != nil {
		m.scratch = NewDetailed(m.model)
	} else {
		m.scratch = New(m.model, m.floatBits)
	}
	m.scratch.summaries = m.summaries
	return m.scratch
}

// peaksOfPools reads off the pools that a node and its branches have used.
func (m *Meter) peaksOfPools(id ir.NodeID, branches []ir.NodeID) map[int64]int64 {
	peaks := map[int64]int64{m.detail.poolOf[m.model.Node(id).Outputs[0]].size: 0}
	for _, branch := range branches {
		maps.Copy(peaks, m.summaries[branch].pools)
	}
	for size := range peaks {
		peaks[size] = m.detail.pool(size, m.epoch).live.peak()
	}
	return peaks
}

// RunTree is like Run for root and all the nodes behind it. The measurement must be of whole tensors, and must not
// meet any of the tree's results but that of root. Summarizes(root) must hold.
func (m *Meter) RunTree(root ir.NodeID) {
	m.now++
	m.AssumeTree(root)
	s := m.summaries[root]
	m.live.add(m.now, m.pinned+s.usage.Peak)
	for size, buffers := range s.pools {
		m.detail.occupy(m.detail.pool(size, m.epoch), m.now-1, m.now, buffers)
	}
}

// AssumeTree is to Assume what RunTree is to Run.
func (m *Meter) AssumeTree(root ir.NodeID) {
	s := m.summaries[root]
	for _, v := range s.shared {
		m.meet(v, true)
	}
	m.meet(m.model.Node(root).Outputs[0], false).last = m.now
	m.usage.Weights += s.usage.Weights
	m.usage.Total += s.usage.Total
	m.usage.LargestWeight = max(m.usage.LargestWeight, s.usage.LargestWeight)
	m.usage.LargestConstant = max(m.usage.LargestConstant, s.usage.LargestConstant)
	m.usage.ConvWeights += s.usage.ConvWeights
	m.usage.DepthwiseWeights += s.usage.DepthwiseWeights
	m.usage.RecurrentWeights += s.usage.RecurrentWeights
	m.usage.HalfWeights += s.usage.HalfWeights
}
