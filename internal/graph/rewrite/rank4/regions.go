package rank4

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// Count is how many steps Run would rewrite. It edits nothing.
func Count(e *rewrite.Editor, keep []bool) (count int) {
	for id, chosen := range choose(e, keep) {
		if chosen && e.Model().Roles[id] == model.Step {
			count++
		}
	}
	return count
}

// highTensors lists what n reads or makes above emit.MaxRank.
func highTensors(m *model.Model, n *ir.Node) []ir.ValueID {
	isLow := func(v ir.ValueID) bool { return len(m.Info(v).Dims) <= emit.MaxRank }
	return slices.DeleteFunc(slices.Concat(n.Reads, n.Results()), isLow)
}

// choose marks the nodes to lower, by ID.
func choose(e *rewrite.Editor, keep []bool) []bool {
	m := e.Model()
	able := make([]bool, len(m.Graph.Nodes))
	for id := range able {
		n := &m.Graph.Nodes[id]
		able[id] = m.Roles[id] != model.Unused && (keep == nil || !keep[id]) && len(highTensors(m, n)) > 0 && canLower(e, n)
	}
	chosen := make([]bool, len(able))
	seen := make([]bool, len(able))
	for id := range able {
		if !able[id] || seen[id] {
			continue
		}
		region := collect(m, ir.NodeID(id), able, seen)
		if region.gains(m) {
			for _, member := range region.nodes {
				chosen[member] = true
			}
		}
	}
	return chosen
}

// region is the nodes that can be lowered and that high tensors connect.
type region struct {
	nodes   []ir.NodeID
	blocked bool // one of its high tensors is also touched by a step that stays high
}

func collect(m *model.Model, first ir.NodeID, able, seen []bool) region {
	r := region{nodes: []ir.NodeID{first}}
	seen[first] = true
	visited := map[ir.ValueID]bool{}
	for next := 0; next < len(r.nodes); next++ {
		for _, v := range highTensors(m, m.Node(r.nodes[next])) {
			if visited[v] {
				continue
			}
			visited[v] = true
			for _, id := range slices.Concat(m.Value(v).Readers, []ir.NodeID{m.Value(v).Producer}) {
				switch {
				case id == ir.None || seen[id]:
				case able[id]:
					seen[id] = true
					r.nodes = append(r.nodes, id)
				case m.Roles[id] == model.Step:
					r.blocked = true
				}
			}
		}
	}
	return r
}

// gains reports whether lowering the region helps. Light nodes beside one that stays high, such as the Relu between two
// 3-D convolutions, are better run with it than sent to the chip and back. A lone Reshape is already the least that a
// high input or output needs.
func (r region) gains(m *model.Model) bool {
	if len(r.nodes) == 1 && m.Node(r.nodes[0]).Is(op.View|op.ReadsShape) {
		return false
	}
	return !r.blocked || slices.ContainsFunc(r.nodes, func(id ir.NodeID) bool { return m.Node(id).Is(op.Multiplies) })
}
