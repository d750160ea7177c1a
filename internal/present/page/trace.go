package page

import (
	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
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
func trace(m *model.Model, part *model.Part, first point) []point {
	memory := meter.TraceOf(m, part)
	lastStep := len(part.Nodes) - 1
	for lastStep > 0 && m.Roles[part.Nodes[lastStep]] != model.Step {
		lastStep--
	}
	var points []point
	pending := first
	for i, id := range part.Nodes {
		if pending.node == nil || memory.Live[i] >= pending.live {
			pending.node, pending.live = m.Node(id), memory.Live[i]
		}
		isStep := m.Roles[id] == model.Step
		if isStep {
			pending.step = m.Node(id).Name
		}
		// Constants that the part returns come after its last step, and share that one's point.
		if isStep && i < lastStep || i == len(part.Nodes)-1 {
			pending.made = memory.Made[i]
			points = append(points, pending)
			pending = first
		}
	}
	return points
}

// join puts the traces of segments end to end, and stretches any that would be too short to see.
func join(traces [][]point) []point {
	const visible = 25 // a stretched segment takes about one part in so many
	total := lists.Sum(traces, func(points []point) int { return len(points) })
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
