package cost

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/onnxio"
)

// Group is the tensors that have one type and shape.
type Group struct {
	// Tensor is the first of them.
	onnxio.Tensor
	Count int
	// Ops lists the operators that make them, without repeats. It is empty for inputs and initializers.
	Ops []string
}

// Breakdown says which tensors of the main graph take the memory. Its lists start with the largest tensor, and leave
// out those of unknown size.
type Breakdown struct {
	Activations, Weights []Group
	// PeakNode is the index, in the model's Nodes, of the first node at the peak. It is -1 if a size is unknown or
	// there are no nodes.
	PeakNode int
	// AtPeak has the activations that are live there.
	AtPeak []Group
}

// Explain breaks down the Usage of a model.
func Explain(m *onnxio.Model) Breakdown {
	core := model.Of(m)
	whole := timeline.OneSegment(core)
	values := valuesOf(core, whole)
	breakdown := Breakdown{
		Activations: groups(m, func(v ir.ValueID) bool { return values[v] && !isStored(core, v) }),
		Weights:     groups(m, func(v ir.ValueID) bool { return values[v] && isStored(core, v) }),
		PeakNode:    -1,
	}
	if len(whole.Nodes) == 0 || !areActivationsSized(core, whole) {
		return breakdown
	}
	trace := meter.TraceOf(core, whole)
	peak := slices.Index(trace.Live, slices.Max(trace.Live))
	atPeak := map[ir.ValueID]bool{}
	for _, l := range trace.Lifetimes {
		if l.First <= peak && peak <= l.Last {
			atPeak[l.Value] = true
		}
	}
	breakdown.PeakNode = int(whole.Nodes[peak])
	breakdown.AtPeak = groups(m, func(v ir.ValueID) bool { return atPeak[v] })
	return breakdown
}

func groups(m *onnxio.Model, chosen func(ir.ValueID) bool) []Group {
	type kind struct {
		description string
		bytes       int64 // tells sequences apart
	}
	core, found, index := model.Of(m), []Group(nil), map[kind]int{}
	for id := range core.Graph.Values {
		v := ir.ValueID(id)
		if core.Info(v).Gap != nil || !chosen(v) {
			continue
		}
		key := kind{core.Describe(v), core.Info(v).Bytes}
		if _, ok := index[key]; !ok {
			first, _ := m.Tensor(core.Value(v).Name)
			index[key] = len(found)
			found = append(found, Group{Tensor: first})
		}
		group := &found[index[key]]
		group.Count++
		if n := core.Graph.Producer(v); n != nil && !slices.Contains(group.Ops, n.Op) {
			group.Ops = append(group.Ops, n.Op)
		}
	}
	slices.SortStableFunc(found, func(a, b Group) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), b.Count-a.Count) })
	return found
}
