// Package rank tells the ordinary uses of tensors above rank 4 from the rest.
//
// Stock vision transformers pass through ranks 5 and 6 only to regroup tokens and heads, and a 3-D convolutional
// network stays at rank 5 throughout. A parser that knows such models takes these regions and few others.
package rank

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// highestPlain is the rank of an image, which every tool takes.
const highestPlain = 4

// High lists the activations above rank 4 that a node reads or makes.
func High(m *model.Model, n *ir.Node) []ir.ValueID {
	return slices.DeleteFunc(slices.Concat(n.Inputs, n.Outputs), func(v ir.ValueID) bool {
		return v == ir.None || m.Static[v] || len(m.Info(v).Dims) <= highestPlain
	})
}

// Ordinary reports, by node ID, which nodes lie in an ordinary region. A region is a set of steps that tensors above
// rank 4 connect. It is ordinary if it has a 3-D convolution, or if all its nodes only regroup tokens inside the
// model.
func Ordinary(m *model.Model) []bool {
	ordinary, seen := make([]bool, len(m.Graph.Nodes)), make([]bool, len(m.Graph.Nodes))
	for id := range m.Graph.Nodes {
		if seen[id] || m.Roles[id] != model.Step || len(High(m, &m.Graph.Nodes[id])) == 0 {
			continue
		}
		region := regionOf(m, ir.NodeID(id), seen)
		convolves := slices.ContainsFunc(region, func(id ir.NodeID) bool { return m.Node(id).Is(op.Convolution) })
		computes := slices.ContainsFunc(region, func(id ir.NodeID) bool { return !regroups(m, m.Node(id)) })
		for _, member := range region {
			ordinary[member] = convolves || !computes
		}
	}
	return ordinary
}

// regionOf collects the region of a step, and marks its nodes as seen.
func regionOf(m *model.Model, first ir.NodeID, seen []bool) []ir.NodeID {
	region, visited := []ir.NodeID{first}, map[ir.ValueID]bool{}
	seen[first] = true
	for next := 0; next < len(region); next++ {
		for _, v := range High(m, m.Node(region[next])) {
			if visited[v] {
				continue
			}
			visited[v] = true
			for _, id := range slices.Concat(m.Value(v).Readers, []ir.NodeID{m.Value(v).Producer}) {
				if id != ir.None && !seen[id] && m.Roles[id] == model.Step {
					seen[id] = true
					region = append(region, id)
				}
			}
		}
	}
	return region
}

// regroups holds for the nodes of a joint QKV, a window partition, a patch merging and a window's constant mask.
// None of them slices or moves the last axis, which has the features.
func regroups(m *model.Model, n *ir.Node) bool {
	activations := lists.Filter(n.Inputs, func(v ir.ValueID) bool { return v != ir.None && !m.Static[v] })
	atAnEnd := func(v ir.ValueID) bool { return m.Value(v).Origin == ir.Input || m.Value(v).IsOutput }
	if len(activations) != 1 || slices.ContainsFunc(High(m, n), atAnEnd) {
		return false
	}
	switch {
	case n.Is(op.View), n.IsOp("Add"):
		return true
	case n.IsOp("Split"), n.IsOp("Slice"), n.IsOp("Gather"):
		in, out := m.Info(n.Input(0)).Dims, m.Info(n.Output(0)).Dims
		return len(in) > 0 && len(out) > 0 && dims.Last(in) == dims.Last(out)
	case n.IsOp("Transpose"):
		perm := attr.Perm(n, len(m.Info(n.Input(0)).Dims))
		return len(perm) > 0 && dims.Last(perm) == int64(len(perm)-1)
	}
	return false
}
