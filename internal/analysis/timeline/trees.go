package timeline

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// tree describes the nodes behind a computed constant, if the meter may take them as one: see meter.Meter.RunTree.
type tree struct {
	nodes int // 0 if they are no tree
	// lastLeak is the position of the last step that needs one of the inner results by another way, or -1.
	// A segment that starts after it sees only the root.
	lastLeak  int32
	hasShared bool
}

// smallestTree is the number of nodes from which a summary is quicker than the nodes themselves.
var smallestTree = 32

// findTrees describes the tree behind each node. A result that several nodes read belongs to the tree of the one that
// is needed longest, and leaks to the others.
func findTrees(t *Timeline) []tree {
	m := t.Model
	if len(m.Graph.Annotated) > 0 { // any tensor may then bring weights with it
		return make([]tree, len(m.Roles))
	}
	lastNeed := slices.Clone(t.Position)
	heir := slices.Repeat([]ir.NodeID{ir.None}, len(m.Roles))
	leak := slices.Repeat([]int32{-1}, len(m.Roles))
	for id, n := range slices.Backward(m.Graph.Nodes) {
		if m.Roles[id] != model.Attached {
			continue
		}
		heirNeed := int32(-1)
		for _, v := range n.Results() {
			if m.Value(v).IsOutput {
				leak[id] = int32(t.Len())
			}
			for _, reader := range m.Value(v).Readers {
				if m.Roles[reader] != model.Attached || lastNeed[reader] < heirNeed {
					leak[id] = max(leak[id], lastNeed[reader])
					continue
				}
				leak[id] = max(leak[id], heirNeed)
				heir[id] = reader
				heirNeed = lastNeed[reader]
			}
		}
		lastNeed[id] = max(leak[id], heirNeed)
	}

	trees := make([]tree, len(m.Roles))
	for id := range m.Graph.Nodes {
		if !canBeInTree(m, ir.NodeID(id)) {
			continue
		}
		grown := tree{nodes: 1, lastLeak: -1, hasShared: t.shared[id]}
		for _, branch := range meter.Branches(m, ir.NodeID(id)) {
			if trees[branch].nodes == 0 || heir[branch] != ir.NodeID(id) {
				grown = tree{}
				break
			}
			grown.nodes += trees[branch].nodes
			grown.lastLeak = max(grown.lastLeak, trees[branch].lastLeak, leak[branch])
			grown.hasShared = grown.hasShared || trees[branch].hasShared
		}
		trees[id] = grown
	}
	return trees
}

func canBeInTree(m *model.Model, id ir.NodeID) bool {
	n := m.Node(id)
	_, hasInner := m.Shapes.Inner[id]
	return m.Roles[id] == model.Attached && !hasInner && !n.IsConstant() &&
		len(n.Outputs) == 1 && n.Outputs[0] != ir.None && m.Static[n.Outputs[0]]
}
