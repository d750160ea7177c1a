package model

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Part is a closed piece of a model: whatever its nodes read is an input, a weight, folded, or made by one of them.
type Part struct {
	Nodes   []ir.NodeID // in running order
	Inputs  []ir.ValueID
	Outputs []ir.ValueID
	Tiling  *Tiling // nil if the part runs once
}

// Whole is the model as one part, with its nodes as the file has them.
func (m *Model) Whole() *Part {
	return &Part{Inputs: m.Graph.Inputs, Outputs: m.Graph.Outputs, Nodes: m.Graph.AllNodes()}
}

// IsSized reports whether all that the nodes of a part read, make or hold has a known size.
func (m *Model) IsSized(p *Part) bool {
	return !slices.ContainsFunc(p.Nodes, func(id ir.NodeID) bool { return m.GapAt(id) != nil })
}

// StartNodeNames names the nodes of a part that read one of its inputs.
func (m *Model) StartNodeNames(p *Part) []string {
	isInput := lists.Set(p.Inputs)
	return m.NodeNames(lists.Filter(p.Nodes, func(id ir.NodeID) bool {
		return slices.ContainsFunc(m.Reads(id, p.Tiling), func(v ir.ValueID) bool { return isInput[v] })
	}))
}

// EndNodeNames names the nodes that make the outputs of a part, in the order of the outputs.
func (m *Model) EndNodeNames(p *Part) []string {
	made := lists.Filter(p.Outputs, func(v ir.ValueID) bool { return m.Value(v).Producer != ir.None || len(p.Nodes) == 0 })
	return lists.Distinct(lists.Map(made, m.makerName))
}
