package names

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Results lists what comes out of the thing named: the tensor itself, the outputs of one node, or what a module or
// block computes from the model's inputs for the rest of the model.
func (f *Finder) Results(named Named) []ir.ValueID {
	if named.Tensor != ir.None {
		return []ir.ValueID{named.Tensor}
	}
	m := f.model
	isReaderOutside := func(id ir.NodeID) bool { return f.runs(id) && !named.has(id) }
	var results []ir.ValueID
	for _, id := range named.Nodes {
		for _, v := range m.Node(id).Results() {
			leaves := m.Value(v).IsOutput || slices.ContainsFunc(m.Value(v).Readers, isReaderOutside)
			if len(named.Nodes) == 1 || leaves && !m.Static[v] {
				results = append(results, v)
			}
		}
	}
	return results
}

// Operands lists what goes into the thing named, other than constants. For a tensor, that is the tensor itself.
func (f *Finder) Operands(named Named) []ir.ValueID {
	if named.Tensor != ir.None {
		return []ir.ValueID{named.Tensor}
	}
	m := f.model
	var operands []ir.ValueID
	for _, id := range named.Nodes {
		if len(named.Nodes) > 1 && !f.runs(id) {
			continue
		}
		for _, v := range m.Node(id).Reads {
			if !m.Static[v] && !named.has(m.Value(v).Producer) {
				operands = append(operands, v)
			}
		}
	}
	return lists.Distinct(operands)
}

func (n Named) has(id ir.NodeID) bool {
	_, found := slices.BinarySearch(n.Nodes, id)
	return found
}

// runs reports whether a node would be in any segment.
func (f *Finder) runs(id ir.NodeID) bool {
	return f.model.Roles[id] == model.Step || f.model.Roles[id] == model.Attached
}
