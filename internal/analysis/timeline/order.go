package timeline

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// FileOrder lists the steps of m as the file does, except that one fed only by model inputs and constants comes just
// before its first reader. Exporters put such nodes first, which would route every KV cache through the first segment.
func FileOrder(m *model.Model) []ir.NodeID { return delaySources(m, m.Steps()) }

// BranchOrder lists the steps depth first from the outputs, so that each branch is finished before the next begins.
func BranchOrder(m *model.Model) []ir.NodeID {
	var steps, stack []ir.NodeID
	for _, v := range m.Graph.Outputs {
		if producer := m.Value(v).Producer; producer != ir.None && m.Roles[producer] == model.Step {
			stack = append(stack, producer)
		}
	}
	earliestOnTop := func(ids []ir.NodeID) {
		slices.Sort(ids)
		slices.Reverse(ids)
	}
	earliestOnTop(stack)
	entered, done := make([]bool, len(m.Roles)), make([]bool, len(m.Roles))
	for len(stack) > 0 {
		top := len(stack) - 1
		id := stack[top]
		if !entered[id] {
			entered[id] = true
			stack = AppendFeeders(stack, m, id)
			earliestOnTop(stack[top+1:])
			continue
		}
		stack = stack[:top]
		if !done[id] {
			done[id] = true
			steps = append(steps, id)
		}
	}
	return delaySources(m, steps)
}

// AppendFeeders adds the steps whose results the step id needs.
func AppendFeeders(feeders []ir.NodeID, m *model.Model, id ir.NodeID) []ir.NodeID {
	for _, v := range m.Node(id).Reads {
		if producer := m.Value(m.Carrier(v)).Producer; producer != ir.None && !m.Static[v] {
			feeders = append(feeders, producer)
		}
	}
	return feeders
}

// delaySources moves each step that needs no other step to just before its first reader.
func delaySources(m *model.Model, steps []ir.NodeID) []ir.NodeID {
	isSource, waiting := make([]bool, len(m.Roles)), make([]bool, len(m.Roles))
	var feeders []ir.NodeID
	for _, id := range steps {
		feeders = AppendFeeders(feeders[:0], m, id)
		isSource[id] = len(feeders) == 0
		for _, feeder := range feeders {
			waiting[feeder] = isSource[feeder]
		}
	}
	delayed := make([]ir.NodeID, 0, len(steps))
	for _, id := range steps {
		if waiting[id] {
			continue
		}
		feeders = AppendFeeders(feeders[:0], m, id)
		slices.Sort(feeders)
		for _, feeder := range feeders {
			if waiting[feeder] {
				waiting[feeder] = false
				delayed = append(delayed, feeder)
			}
		}
		delayed = append(delayed, id)
	}
	return delayed
}

// GatherAtEnds moves chosen steps that need only other chosen ones to the front, and those that only other chosen
// ones need to the back, so that the rest is interrupted as seldom as it can be at either end.
func GatherAtEnds(m *model.Model, steps []ir.NodeID, chosen func(ir.NodeID) bool) []ir.NodeID {
	leads, feedsRest := make([]bool, len(m.Roles)), make([]bool, len(m.Roles))
	var feeders, front, middle, back []ir.NodeID
	for _, id := range steps {
		feeders = AppendFeeders(feeders[:0], m, id)
		leads[id] = chosen(id) && !slices.ContainsFunc(feeders, func(feeder ir.NodeID) bool { return !leads[feeder] })
	}
	for _, id := range slices.Backward(steps) {
		if !chosen(id) || feedsRest[id] {
			for _, feeder := range AppendFeeders(feeders[:0], m, id) {
				feedsRest[feeder] = true
			}
		}
	}
	for _, id := range steps {
		switch {
		case leads[id]:
			front = append(front, id)
		case chosen(id) && !feedsRest[id]:
			back = append(back, id)
		default:
			middle = append(middle, id)
		}
	}
	return slices.Concat(front, middle, back)
}
