package cost

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/onnxio"
)

// Of measures a whole model as its file has it. A term that rests on an unknown size is Unknown;
// the model's CheckSizes says why.
func Of(m *onnxio.Model) Usage {
	core, plain := model.Of((*model.Handle)(m)), measures(m)
	usage := Usage(meter.NewDetailed(core).Part(core.Whole()))
	usage.Weights, usage.Peak, usage.Total = plain.Weights, plain.Peak, plain.Total
	if plain.Peak == Unknown {
		usage.Buffers, usage.LargestConstant = Unknown, Unknown
	}
	return usage
}

// measures fills only the terms of the three measures, which take far less work than the rest.
func measures(m *onnxio.Model) Usage {
	core, usage := model.Of((*model.Handle)(m)), Usage{Peak: Unknown}
	add := func(term *int64, bytes int64, known bool) {
		if *term += bytes; !known || *term < bytes {
			*term = Unknown
		}
	}
	for id := range core.Graph.Values {
		v, term := ir.ValueID(id), &usage.Total
		if core.IsWeight(v) {
			term = &usage.Weights
		}
		add(term, core.Info(v).Bytes, core.Info(v).Gap == nil)
	}
	for _, inner := range core.Shapes.Inner {
		add(&usage.Weights, inner.Weights, true)
		add(&usage.Total, inner.Total, inner.Gap == nil)
	}
	if live := Live(m); live != nil {
		usage.Peak = slices.Max(append(live, 0))
		if len(live) == 0 {
			usage.Peak = usage.Total
		}
	}
	return usage
}

// Live gives the activation bytes that are live at each of the model's Nodes, or nil if a size is unknown.
func Live(m *onnxio.Model) []int64 {
	core := model.Of((*model.Handle)(m))
	nodes := len(core.Graph.Nodes)
	changes := make([]int64, nodes+1)
	for id := range core.Graph.Values {
		v := ir.ValueID(id)
		if core.IsWeight(v) {
			continue
		}
		if core.Info(v).Gap != nil {
			return nil
		}
		first, last := core.Lifetime(v)
		changes[first] += core.Info(v).Bytes
		changes[last+1] -= core.Info(v).Bytes
	}
	for id, inner := range core.Shapes.Inner {
		if inner.Gap != nil {
			return nil
		}
		changes[id] += inner.Peak
		changes[id+1] -= inner.Peak
	}
	for i := 1; i < nodes; i++ {
		changes[i] += changes[i-1]
	}
	return changes[:nodes]
}
