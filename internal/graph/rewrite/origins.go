package rewrite

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// origins works out model.Origins for the edited model, from where the edits put the nodes. No pass has to help.
func (e *Editor) origins(after *model.Model) [][]ir.NodeID {
	heirs := make([][]ir.NodeID, len(e.model.Graph.Nodes)) // for each old node, the nodes of after that do its work
	for id := range after.Graph.Nodes {
		if at := e.places[after.Graph.Nodes[id].Name]; len(heirs) > 0 {
			heirs[at.id] = append(heirs[at.id], ir.NodeID(id))
		}
	}
	origins := make([][]ir.NodeID, len(after.Graph.Nodes))
	for id := range slices.Backward(heirs) {
		n := e.model.Node(ir.NodeID(id))
		own := heirs[id]
		if len(own) == 0 {
			heirs[id] = e.takersOver(n, after, heirs)
			own = narrowed(n, heirs[id], after)
		}
		for _, heir := range own {
			origins[heir] = append(origins[heir], e.model.Origins(ir.NodeID(id))...)
		}
	}
	for id := range origins {
		slices.Sort(origins[id])
		origins[id] = slices.Compact(origins[id])
	}
	return origins
}

// takersOver finds the nodes that took over from one that left none in its own place: an equal one that it was merged
// with, or the new nodes that replace it together with its reader.
func (e *Editor) takersOver(n *ir.Node, after *model.Model, heirs [][]ir.NodeID) []ir.NodeID {
	for _, v := range n.Results() {
		if now, kept := after.Graph.Lookup(e.Resolve(e.Name(v))); kept {
			maker := after.Graph.Producer(now)
			if maker == nil || maker.Op != n.Op && !e.places[maker.Name].isNew {
				return nil
			}
			return []ir.NodeID{after.Value(now).Producer}
		}
		for _, reader := range e.model.Value(v).Readers {
			if len(heirs[reader]) > 0 && e.places[after.Node(heirs[reader][0]).Name].isNew && !e.model.Static[v] {
				return heirs[reader]
			}
		}
	}
	return nil
}

// narrowed keeps the heirs that have the operator of n, if there are any. If there are none and n only reshaped or
// transposed, its work is gone.
func narrowed(n *ir.Node, heirs []ir.NodeID, after *model.Model) []ir.NodeID {
	alike := slices.DeleteFunc(slices.Clone(heirs), func(id ir.NodeID) bool { return after.Node(id).Op != n.Op })
	if len(alike) > 0 || n.Is(op.View) || n.IsOp("Transpose") {
		return alike
	}
	return heirs
}
