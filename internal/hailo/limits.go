package hailo

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// Limits that one user has reported for Hailo-8.
const (
	MostTokens = 1600 // in attention
	// FewTokens is the length from which attention fails if no layer stands between it and an input.
	FewTokens = 784
	// WidestRow is an image's width times its channels. It holds for Convs: the model zoo has longer rows of tokens.
	WidestRow = 128 << 10
)

// Attention is one of a model's attentions.
type Attention struct {
	Scores ir.NodeID // the product of queries and keys
	Tokens int64     // the number of keys
	// Layers make its queries, keys and values. None stands for an input of the model.
	Layers []ir.NodeID
}

// LongAttentions finds those of FewTokens or more.
func LongAttentions(m *model.Model) (found []Attention) {
	for _, unit := range structure.Units(m) {
		scores, mixing := m.Node(unit.Nodes[0]), m.Node(unit.Nodes[len(unit.Nodes)-1])
		if unit.Kind != structure.Attention || !m.IsProved(scores.Output(0)) {
			continue
		}
		a := Attention{Scores: unit.Nodes[0], Tokens: dims.Last(dims.Padded(m.Info(scores.Output(0)).Dims, 1))}
		if a.Tokens < FewTokens {
			continue
		}
		for _, v := range slices.Concat(activations(m, scores), activations(m, mixing)) {
			a.Layers = append(a.Layers, layerBefore(m, v))
		}
		found = append(found, a)
	}
	return found
}

// layerBefore goes back along the largest activations, as far as a step that multiplies.
func layerBefore(m *model.Model, v ir.ValueID) ir.NodeID {
	for {
		n := m.Graph.Producer(v)
		if n == nil || n.Is(op.Multiplies) {
			return m.Value(v).Producer
		}
		operands := activations(m, n)
		if len(operands) == 0 { // it draws random numbers
			return ir.None
		}
		v = slices.MaxFunc(operands, func(a, b ir.ValueID) int { return cmp.Compare(m.Info(a).Bytes, m.Info(b).Bytes) })
	}
}

// Units are the steps that are best left in one segment: a long attention with its layers, and a flatten with its readers.
func Units(m *model.Model) (units []structure.Unit) {
	for _, a := range LongAttentions(m) {
		layers := slices.DeleteFunc(a.Layers, func(id ir.NodeID) bool { return id == ir.None })
		units = append(units, structure.Unit{Nodes: append(layers, a.Scores)})
	}
	for _, id := range m.Steps() {
		for _, v := range FlatResults(m, m.Node(id)) {
			units = append(units, structure.Unit{Nodes: append([]ir.NodeID{id}, m.Value(v).Readers...)})
		}
	}
	return units
}

// FlatResults are the result of n, if it is a flatten, and those of the light steps after it. A chip still lays them out
// as the layer before the flatten makes them.
func FlatResults(m *model.Model, n *ir.Node) []ir.ValueID {
	if !structure.Flattens(m, n) {
		return nil
	}
	flat := []ir.ValueID{n.Output(0)}
	for i := 0; i < len(flat); i++ {
		for _, id := range m.Value(flat[i]).Readers {
			if reader := m.Node(id); reader.Is(op.Elementwise|op.Softmax|op.Norm) && len(activations(m, reader)) == 1 {
				flat = append(flat, reader.Results()...)
			}
		}
	}
	return flat
}

func activations(m *model.Model, n *ir.Node) []ir.ValueID {
	return slices.DeleteFunc(slices.Clone(n.Reads), func(v ir.ValueID) bool { return m.Static[v] })
}
