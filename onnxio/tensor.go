package onnxio

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Tensor describes a value of the main graph.
type Tensor struct {
	Name string
	// DType is NumPy's name for the element type, or that of ml_dtypes, or "unknown".
	DType string
	// Shape is empty for a scalar. It is nil if it is unknown, and for a sequence.
	Shape []int64
	// Bytes is -1 if the size is unknown.
	Bytes int64
	// Bounded means that the size depends on data, and that Shape and Bytes follow from a bound in Options.Shapes.
	Bounded bool
}

// Inputs lists what a caller must feed. Weights that the file also lists as inputs are left out.
func (m *Model) Inputs() []Tensor { return describeTensors(m.core(), m.core().Graph.Inputs, nil) }

// Outputs lists the results of the model.
func (m *Model) Outputs() []Tensor { return describeTensors(m.core(), m.core().Graph.Outputs, nil) }

// Tensors lists the inputs, and then the results of every node in running order.
func (m *Model) Tensors() []Tensor {
	core := m.core()
	values := slices.Clone(core.Graph.Inputs)
	for id := range core.Graph.Nodes {
		values = append(values, core.Graph.Nodes[id].Results()...)
	}
	return describeTensors(core, values, nil)
}

// Tensor finds an input, a weight or a node's result by name.
func (m *Model) Tensor(name string) (Tensor, bool) {
	v, ok := m.core().Graph.Lookup(name)
	if !ok {
		return Tensor{}, false
	}
	return describeTensors(m.core(), []ir.ValueID{v}, nil)[0], true
}

func describeTensors(m *model.Model, values []ir.ValueID, tiling *model.Tiling) []Tensor {
	return lists.Map(values, func(v ir.ValueID) Tensor {
		info := m.Info(v)
		t := Tensor{Name: m.Value(v).Name, DType: info.DType.String(), Bytes: -1, Bounded: info.Bounded}
		switch {
		case info.Gap != nil:
		case info.Container:
			t.Bytes = info.Bytes
		default:
			t.Shape = m.DimsIn(v, tiling)
			t.Bytes, _ = info.DType.Bytes(t.Shape)
		}
		return t
	})
}
