package model

import (
	"cmp"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// AsOpened is the model of the user's own file: Original, or m if no pass was applied.
func (m *Model) AsOpened() *Model { return cmp.Or(m.Original, m) }

// Origins lists the nodes of AsOpened whose work a node does, in ascending order. The caller must not change the list.
//
// A node that was spelled out or divided is an origin of each of its parts, and a node that replaces several has them
// all. A node whose work is gone, such as an Identity or a folded one, is the origin of none.
func (m *Model) Origins(id ir.NodeID) []ir.NodeID {
	if m.origins == nil {
		return []ir.NodeID{id}
	}
	return m.origins[id]
}

// SetOrigins completes a model from Rewritten. The lists are by ir.NodeID.
func (m *Model) SetOrigins(origins [][]ir.NodeID) { m.origins = origins }
