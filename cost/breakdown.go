package cost

import (
	"cmp"
	"slices"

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
	core := model.Of((*model.Handle)(m))
	breakdown := Breakdown{
		Activations: groups(m, func(v ir.ValueID) bool { return !core.IsWeight(v) }),
		Weights:     groups(m, core.IsWeight),
		PeakNode:    -1,
	}
	live := Live(m)
	if len(live) == 0 {
		return breakdown
	}
	breakdown.PeakNode = slices.Index(live, slices.Max(live))
	breakdown.AtPeak = groups(m, func(v ir.ValueID) bool {
		first, last := core.Lifetime(v)
		return !core.IsWeight(v) && int(first) <= breakdown.PeakNode && breakdown.PeakNode <= int(last)
	})
	return breakdown
}

func groups(m *onnxio.Model, chosen func(ir.ValueID) bool) []Group {
	type kind struct {
		description string
		bytes       int64 // tells sequences apart
	}
	core, found, index := model.Of((*model.Handle)(m)), []Group(nil), map[kind]int{}
	for id := range core.Graph.Values {
		v := ir.ValueID(id)
		if core.Info(v).Gap != nil || !chosen(v) {
			continue
		}
		key := kind{core.Describe(v), core.Info(v).Bytes}
		if _, ok := index[key]; !ok {
			first, _ := m.Tensor(core.Value(v).Name)
			index[key], found = len(found), append(found, Group{Tensor: first})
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
