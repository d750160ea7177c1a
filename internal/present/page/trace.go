package page

import (
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// point is the memory at one step. The nodes that only prepare constants for it share its point, with the largest
// of their figures, so that they do not crowd out the work.
type point struct {
	step    string   // the name of the step
	node    *ir.Node // where live is reached
	segment int
	weights int64
	live    int64
	made    int64 // all activations so far
	need    int64 // what the cap counts of the whole segment
	limit   int64 // the segment's cap, or 0
}

// trace follows one run of a part, whose sizes must be known. Its points start as copies of first.
func trace(m *model.Model, part *model.Part, first point) (points []point) {
	size := func(v ir.ValueID) int64 {
		if _, sliced := part.Tiling.SlicedAlong(v); sliced {
			bytes, _ := m.Info(v).DType.Bytes(m.DimsIn(v, part.Tiling))
			return bytes
		}
		return m.Info(v).Bytes
	}
	freed := make([]int64, len(part.Nodes)+1)
	for v, last := range lastUses(m, part) {
		freed[last] += size(v)
	}
	var live int64
	for _, v := range part.Inputs {
		live += size(v)
	}
	made, pending := live, first
	for i, id := range part.Nodes {
		n, inner := m.Node(id), m.Shapes.Inner[id]
		for _, v := range n.Outputs {
			if v != ir.None && !n.IsConstant() {
				live, made = live+size(v), made+size(v)
			}
		}
		if made += inner.Total; pending.node == nil || live+inner.Peak >= pending.live {
			pending.node, pending.live = n, live+inner.Peak
		}
		live -= freed[i]
		if pending.step, pending.made = n.Name, made; m.Roles[id] == model.Step {
			points, pending = append(points, pending), first
		}
	}
	if last := len(points) - 1; pending.node != nil && last >= 0 {
		if points[last].made = made; pending.live > points[last].live {
			points[last].node, points[last].live = pending.node, pending.live
		}
	} else if pending.node != nil {
		points = append(points, pending)
	}
	return points
}

// join puts the traces of segments end to end, and stretches any that would be too short to see.
func join(traces [][]point) []point {
	const visible = 25 // a stretched segment takes about one part in so many
	total := 0
	for _, points := range traces {
		total += len(points)
	}
	least, joined := total/max(visible, 3*len(traces)/2), make([]point, 0, total)
	for _, points := range traces {
		for _, p := range points {
			for range max(1, least/len(points)) {
				joined = append(joined, p)
			}
		}
	}
	return joined
}

// lastUses gives, for each activation of a part, the position of the last node that needs it.
func lastUses(m *model.Model, part *model.Part) map[ir.ValueID]int {
	end := len(part.Nodes)
	last := make(map[ir.ValueID]int, end)
	for _, v := range part.Inputs {
		last[v] = end
	}
	extend := func(values []ir.ValueID, position int) {
		for _, v := range values {
			if _, isActivation := last[v]; isActivation {
				last[v] = position
			}
		}
	}
	for i, id := range part.Nodes {
		extend(m.Reads(id, part.Tiling), i)
		for _, v := range m.Node(id).Outputs {
			if v != ir.None && !m.Node(id).IsConstant() {
				last[v] = i
			}
		}
	}
	extend(part.Outputs, end)
	return last
}
