package model

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Ends name the two ends of a part, by tensors or by nodes. An end that is left empty is the model's.
type Ends struct {
	Inputs, Outputs      []string
	StartNodes, EndNodes []string
}

// OpenCutError reports tensors that cross a hand-given cut without being named in it.
type OpenCutError struct {
	Missing []string
	Message string
}

func (e *OpenCutError) Error() string { return e.Message }

// Extract finds the part between two ends.
func (m *Model) Extract(ends Ends) (*Part, error) {
	inputs, err := m.resolveEnd(ends.Inputs, ends.StartNodes, m.Graph.Inputs, m.startOf)
	if err != nil {
		return nil, err
	}
	outputs, err := m.resolveEnd(ends.Outputs, ends.EndNodes, m.Graph.Outputs, m.results)
	if err != nil {
		return nil, err
	}
	given := len(inputs) > 0
	if !given {
		inputs = m.Graph.Inputs
	}
	if len(ends.StartNodes) > 0 {
		inputs = m.withoutInner(inputs, ends)
	}
	downstream := m.downstreamOf(inputs)
	if len(outputs) == 0 {
		outputs = slices.DeleteFunc(slices.Clone(m.Graph.Outputs), func(v ir.ValueID) bool { return given && !downstream[v] })
	}
	part, needed := m.between(inputs, outputs)
	if given {
		if err := m.checkCut(part, inputs, needed, downstream); err != nil {
			return nil, err
		}
	}
	if len(part.Nodes) == 0 {
		return nil, errors.New("no node lies between the two ends; give an end that comes after the start")
	}
	for _, v := range slices.Concat(part.Inputs, part.Outputs) {
		if info := m.Info(v); info.DType == dtype.Undefined && info.Gap != nil && m.Value(v).Declared.GetType() == nil {
			return nil, fmt.Errorf("the type of %s is unknown, so a part cannot start or end there: %w",
				text.Quote(m.Value(v).Name), m.Explain(info.Gap))
		}
	}
	return part, nil
}

// resolveEnd turns names into values. As in Hailo's parser, one of the model's own ends may stand for a node.
func (m *Model) resolveEnd(tensors, nodes []string, own []ir.ValueID, valuesOf func(*ir.Node) []ir.ValueID) ([]ir.ValueID, error) {
	var values []ir.ValueID
	for _, name := range tensors {
		v, err := m.FindTensor(name)
		if err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	for _, name := range nodes {
		id, err := m.FindNode(name)
		if v, isTensor := m.Graph.Lookup(name); err != nil && isTensor && slices.Contains(own, v) {
			values = append(values, v)
			continue
		} else if err != nil {
			return nil, err
		}
		found := valuesOf(m.Node(id))
		if len(found) == 0 {
			return nil, fmt.Errorf("%s handles only constants, so a part cannot start or end there; "+
				"give a node that handles an activation", m.Node(id))
		}
		values = append(values, found...)
	}
	seen := map[ir.ValueID]bool{}
	return slices.DeleteFunc(values, func(v ir.ValueID) bool {
		repeated := seen[v]
		seen[v] = true
		return repeated
	}), nil
}

func (m *Model) startOf(n *ir.Node) []ir.ValueID {
	return slices.DeleteFunc(slices.Clone(n.Reads), func(v ir.ValueID) bool { return m.Static[v] })
}

// withoutInner drops the operands of start nodes that other start nodes lead to. A residual Add is listed because it
// reads the part's input; its other operand is made inside.
func (m *Model) withoutInner(inputs []ir.ValueID, ends Ends) []ir.ValueID {
	made := make([]bool, len(m.Graph.Values))
	for id := range m.Graph.Nodes {
		n := &m.Graph.Nodes[id]
		if slices.Contains(ends.StartNodes, n.Name) || slices.ContainsFunc(n.Reads, func(v ir.ValueID) bool { return made[v] }) {
			for _, v := range m.results(n) {
				made[v] = !m.Static[v]
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(inputs), func(v ir.ValueID) bool {
		return made[v] && !slices.Contains(ends.Inputs, m.Value(v).Name)
	})
}

func (m *Model) downstreamOf(inputs []ir.ValueID) []bool {
	downstream := make([]bool, len(m.Graph.Values))
	for _, v := range inputs {
		downstream[v] = true
	}
	for id := range m.Graph.Nodes {
		n := &m.Graph.Nodes[id]
		if m.Roles[id] != Folded && slices.ContainsFunc(n.Reads, func(v ir.ValueID) bool { return downstream[v] }) {
			for _, v := range m.results(n) {
				downstream[v] = true
			}
		}
	}
	return downstream
}

// between walks back from outputs as far as inputs, and also returns every value that it met.
func (m *Model) between(inputs, outputs []ir.ValueID) (part *Part, needed []bool) {
	isInput := setOf(inputs)
	part, needed = &Part{Outputs: outputs}, make([]bool, len(m.Graph.Values))
	for _, v := range outputs {
		needed[v] = true
	}
	for id, n := range slices.Backward(m.Graph.Nodes) {
		if m.Roles[id] != Folded &&
			slices.ContainsFunc(n.Outputs, func(v ir.ValueID) bool { return v != ir.None && needed[v] && !isInput[v] }) {
			part.Nodes = append(part.Nodes, ir.NodeID(id))
			for _, v := range n.Reads {
				needed[v] = true
			}
		}
	}
	slices.Reverse(part.Nodes)
	part.Inputs = slices.DeleteFunc(slices.Clone(inputs), func(v ir.ValueID) bool { return !needed[v] })
	return part, needed
}

// checkCut fails if the part needs a model input that was not given, or has no use for one that was.
func (m *Model) checkCut(part *Part, inputs []ir.ValueID, needed, downstream []bool) error {
	isInput := setOf(inputs)
	var loose []ir.ValueID
	for _, v := range m.Graph.Inputs {
		if needed[v] && !isInput[v] {
			loose = append(loose, v)
		}
	}
	if len(part.Inputs) == 0 || len(loose) == 0 && len(part.Inputs) < len(inputs) {
		unused := slices.DeleteFunc(slices.Clone(inputs), func(v ir.ValueID) bool { return needed[v] })
		return fmt.Errorf("the outputs do not depend on %s; leave it out, or give an end that comes after it",
			text.List(m.valueNames(unused), 5))
	}
	if len(loose) == 0 {
		return nil
	}
	// Name the tensors where they enter the part, not the model inputs far behind them.
	fromLoose := m.downstreamOf(loose)
	var missing []ir.ValueID
	note := func(v ir.ValueID) {
		if fromLoose[v] && !downstream[v] && !slices.Contains(missing, v) {
			missing = append(missing, v)
		}
	}
	for _, id := range part.Nodes {
		if n := m.Node(id); slices.ContainsFunc(n.Reads, func(v ir.ValueID) bool { return downstream[v] }) {
			for _, v := range n.Reads {
				note(v)
			}
		}
	}
	for _, v := range part.Outputs {
		note(v)
	}
	names := m.valueNames(missing)
	return &OpenCutError{names, fmt.Sprintf("the cut misses %s crossing it: %s; add each to the inputs (--inputs), "+
		"or start at a point that nothing skips", text.Count(len(names), "tensor"), text.List(names, 8))}
}
