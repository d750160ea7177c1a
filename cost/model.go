package cost

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/onnxio"
)

// Of measures a whole model as a plan of one segment would: nodes that no output needs are left out, shape arithmetic is
// folded, and a constant is computed just before its first use. A term that rests on an unknown size is Unknown;
// the model's CheckSizes says why.
func Of(m *onnxio.Model) Usage {
	core := model.Of(m)
	return measure(core, meter.NewDetailed(core))
}

// measures fills only the terms of the three measures, which take far less work than the rest.
func measures(m *onnxio.Model) Usage {
	core := model.Of(m)
	return measure(core, meter.New(core, 0))
}

func measure(core *model.Model, with *meter.Meter) Usage {
	whole := timeline.OneSegment(core)
	usage := Usage(with.Part(whole))
	for id, isHeld := range valuesOf(core, whole) {
		if v := ir.ValueID(id); isHeld && core.Info(v).Gap != nil && isStored(core, v) {
			usage.Weights = Unknown
		}
	}
	if !areActivationsSized(core, whole) {
		usage.Peak = Unknown
		usage.Total = Unknown
		usage.Buffers = Unknown
		usage.LargestConstant = Unknown
		usage.BatchEntries = Unknown
	}
	return usage
}

// Live gives the activation bytes that are live at each of the model's Nodes, or nil if a size is unknown.
// The nodes run as for Of, which need not be in the order of Nodes. One that does not run has 0.
func Live(m *onnxio.Model) []int64 {
	core := model.Of(m)
	whole := timeline.OneSegment(core)
	if !areActivationsSized(core, whole) {
		return nil
	}
	live := make([]int64, len(core.Graph.Nodes))
	for position, bytes := range meter.TraceOf(core, whole).Live {
		live[whole.Nodes[position]] = bytes
	}
	return live
}

// valuesOf marks, by ID, the values that a part takes, reads, makes or returns.
func valuesOf(core *model.Model, part *model.Part) []bool {
	values := make([]bool, len(core.Graph.Values))
	add := func(list []ir.ValueID) {
		for _, v := range list {
			if v != ir.None {
				values[v] = true
			}
			for _, parameter := range core.Graph.Annotated[v] {
				values[parameter] = true
			}
		}
	}
	add(part.Inputs)
	add(part.Outputs)
	for _, id := range part.Nodes {
		add(core.Node(id).Reads)
		add(core.Node(id).Outputs)
	}
	return values
}

func isStored(core *model.Model, v ir.ValueID) bool { return core.IsWeight(v) || core.IsFolded(v) }

func areActivationsSized(core *model.Model, part *model.Part) bool {
	isUnsized := func(v ir.ValueID) bool { return v != ir.None && core.Info(v).Gap != nil && !isStored(core, v) }
	return !slices.ContainsFunc(part.Inputs, isUnsized) && !slices.ContainsFunc(part.Nodes, func(id ir.NodeID) bool {
		return slices.ContainsFunc(core.Node(id).Outputs, isUnsized) || core.Shapes.Inner[id].Gap != nil
	})
}
