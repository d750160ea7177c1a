package names

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// This file carries what a name means in the user's own file over to the rewritten model.

// pick chooses nodes in the user's own file and returns their heirs or, if it finds none there, chooses in the model.
func (f *Finder) pick(choose func(*Finder) []ir.NodeID) (nodes []ir.NodeID, found bool) {
	if f.original != nil {
		if nodes := choose(f.original); len(nodes) > 0 {
			return f.heirs(nodes), true
		}
	}
	nodes = choose(f)
	return nodes, len(nodes) > 0
}

// heirs lists the nodes that do the work of some of the original's. Both lists are ascending.
func (f *Finder) heirs(original []ir.NodeID) []ir.NodeID {
	isOriginal := Named{Nodes: original}.has
	return lists.Filter(f.model.Graph.AllNodes(), func(id ir.NodeID) bool { return slices.ContainsFunc(f.model.Origins(id), isOriginal) })
}

// now is what stands for something of the original. Nodes whose work is gone stand for the tensor that they passed on.
func (f *Finder) now(named Named) Named {
	if named.Tensor != ir.None {
		return f.tensorNow(named.Tensor)
	}
	heirs := f.heirs(named.Nodes)
	if results := f.original.Results(named); len(heirs) == 0 && len(results) > 0 {
		return f.tensorNow(results[0])
	}
	return Named{Tensor: ir.None, Nodes: heirs}
}

// tensorNow is a tensor of the original if it is still there, or else the heirs of its maker. If that was removed, as
// an Identity is, its operand takes its place.
func (f *Finder) tensorNow(v ir.ValueID) Named {
	original := f.original.model
	for v != ir.None {
		value := original.Value(v)
		if now, kept := f.model.Graph.Lookup(value.Name); kept {
			return Named{Tensor: now}
		}
		if value.Producer == ir.None || original.Static[v] || !f.original.runs(value.Producer) {
			break
		}
		if heirs := f.heirs([]ir.NodeID{value.Producer}); len(heirs) > 0 {
			return Named{Tensor: ir.None, Nodes: heirs}
		}
		v = original.Node(value.Producer).Input(0)
	}
	return Named{Tensor: ir.None}
}
