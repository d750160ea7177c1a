package model

import (
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// inputsOf turns start nodes into inputs.
//
// Not all that a start node reads is an input: a residual Add is listed because it reads the part's input, while its
// other operand is made inside. Usually that is plain, since the other operand follows from another start node. But a
// DequantizeLinear is copied into every segment that needs it, so what follows from one may well be made by an earlier
// segment. For such operands every choice is tried, and the one that best explains the start nodes is taken.
func (m *Model) inputsOf(ends Ends) ([]ir.ValueID, error) {
	const mostDoubtful = 8
	operands, doubtful, err := m.startOperands(ends.Starts)
	if err != nil {
		return nil, err
	}
	inputsWith := func(choice int) []ir.ValueID {
		chosen := slices.DeleteFunc(slices.Clone(operands), func(v ir.ValueID) bool {
			index := slices.Index(doubtful, v)
			return index >= 0 && choice>>index&1 == 0
		})
		return lists.Distinct(slices.Concat(ends.Inputs, chosen))
	}
	best, bestScore := inputsWith(0), -1
	if len(doubtful) == 0 || len(doubtful) > mostDoubtful {
		return best, nil
	}
	for choice := range 1 << len(doubtful) {
		inputs := inputsWith(choice)
		part, err := m.cut(inputs, ends.Outputs)
		if err != nil || len(inputs) == 0 {
			continue
		}
		if score := m.explains(part, ends.Starts); score > bestScore {
			best = inputs
			bestScore = score
		}
	}
	return best, nil
}

// startOperands lists what start nodes read that may be an input, and which of those may also be made inside the part.
func (m *Model) startOperands(starts []ir.NodeID) (operands, doubtful []ir.ValueID, err error) {
	if len(starts) == 0 {
		return nil, nil, nil
	}
	var ofSteps, ofCopies []ir.ValueID
	for _, id := range starts {
		n := m.Node(id)
		if m.readsOnlyStatic(n.Reads) {
			return nil, nil, fmt.Errorf("%s reads only constants, so a part cannot start there; give a node that reads an activation", n)
		}
		operands = append(operands, n.Reads...)
		if m.Roles[id] == Attached {
			ofCopies = append(ofCopies, n.Results()...)
		} else {
			ofSteps = append(ofSteps, n.Results()...)
		}
	}
	afterSteps, afterCopies, fromModelInputs := m.downstreamOf(ofSteps), m.downstreamOf(ofCopies), m.downstreamOf(m.Graph.Inputs)
	isCopy := lists.Set(ofCopies)
	operands = slices.DeleteFunc(lists.Distinct(operands), func(v ir.ValueID) bool { return m.Static[v] || afterSteps[v] || isCopy[v] })
	// Random numbers follow from no start node, wherever they are made.
	doubtful = lists.Filter(operands, func(v ir.ValueID) bool { return afterCopies[v] || !fromModelInputs[v] })
	return operands, doubtful, nil
}

// explains scores how well a part accounts for a list of start nodes: 1 if each reads an input, 2 if no other node
// does, and 3 if a segment would also list them in that order.
func (m *Model) explains(part *Part, starts []ir.NodeID) int {
	found := lists.Set(m.StartNodeNames(part))
	if slices.ContainsFunc(starts, func(id ir.NodeID) bool { return !found[m.Node(id).Name] }) {
		return 0
	}
	if len(found) != len(lists.Set(starts)) {
		return 1
	}
	inPart := lists.Set(part.Nodes)
	var moments []int
	for _, id := range starts {
		moment := 2 * int(id)
		if m.Roles[id] == Attached { // it runs just before its first reader
			readers := m.Value(m.Node(id).Outputs[0]).Readers
			if first := slices.IndexFunc(readers, func(reader ir.NodeID) bool { return inPart[reader] }); first >= 0 {
				moment = 2*int(readers[first]) - 1
			}
		}
		moments = append(moments, moment)
	}
	if !slices.IsSorted(moments) {
		return 2
	}
	return 3
}

// withoutIdleResults lists the outputs of a part, but for those that nothing outside needs, of a node that has others.
func (m *Model) withoutIdleResults(part *Part) []ir.ValueID {
	inPart := lists.Set(part.Nodes)
	var isNeededOutside func(v ir.ValueID) bool
	isNeededOutside = func(v ir.ValueID) bool {
		return v != ir.None && (m.Value(v).IsOutput || slices.ContainsFunc(m.Value(v).Readers, func(id ir.NodeID) bool {
			if m.Roles[id] == Attached && !m.Static[v] { // a DequantizeLinear, which a later segment may copy
				return isNeededOutside(m.Node(id).Output(0))
			}
			return m.Roles[id] == Step && !inPart[id]
		}))
	}
	return slices.DeleteFunc(slices.Clone(part.Outputs), func(v ir.ValueID) bool {
		producer := m.Graph.Producer(v)
		return producer != nil && !isNeededOutside(v) && slices.ContainsFunc(producer.Outputs, isNeededOutside)
	})
}

// ConstantOutput finds the output of the model that a segment makes with a Constant node of its own, by that node's name.
func (m *Model) ConstantOutput(nodeName string) (ir.ValueID, bool) {
	for _, v := range m.Graph.Outputs {
		if m.Static[v] && m.makerName(v) == nodeName {
			return v, true
		}
	}
	return ir.None, false
}
