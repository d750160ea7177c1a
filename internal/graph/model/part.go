package model

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// Part is a closed piece of a model: whatever its nodes read is an input, a weight, folded, or made by one of them.
type Part struct {
	Nodes   []ir.NodeID // in running order
	Inputs  []ir.ValueID
	Outputs []ir.ValueID
	Tiling  *Tiling // nil if the part runs once
}

// Tiling says how a part runs on slices.
type Tiling struct {
	Runs int64
	// Axis gives the axis along which a value is sliced.
	Axis func(ir.ValueID) (axis int, sliced bool)
	// Rewrite gives the operand of a node that spells out the length of the sliced axis.
	Rewrite func(ir.NodeID) (Rewrite, bool)
}

// Rewrite is an int64 operand whose element at Index is divided by the number of runs.
type Rewrite struct {
	Operand int
	Values  []int64
	Index   int
}

// SlicedAlong is Axis, for a Tiling that may be nil.
func (t *Tiling) SlicedAlong(v ir.ValueID) (axis int, sliced bool) {
	if t == nil {
		return 0, false
	}
	return t.Axis(v)
}

// Rewritten is Rewrite, for a Tiling that may be nil.
func (t *Tiling) Rewritten(id ir.NodeID) (Rewrite, bool) {
	if t == nil {
		return Rewrite{}, false
	}
	return t.Rewrite(id)
}

// Reads is what a node reads once its operand, if any, is rewritten.
func (m *Model) Reads(id ir.NodeID, tiling *Tiling) []ir.ValueID {
	n := m.Node(id)
	rewrite, ok := tiling.Rewritten(id)
	if !ok {
		return n.Reads
	}
	var reads []ir.ValueID
	for operand, v := range n.Inputs {
		if operand != rewrite.Operand && v != ir.None && !slices.Contains(reads, v) {
			reads = append(reads, v)
		}
	}
	return reads
}

// Whole is the model as one part, with its nodes as the file has them.
func (m *Model) Whole() *Part {
	part := &Part{Inputs: m.Graph.Inputs, Outputs: m.Graph.Outputs, Nodes: make([]ir.NodeID, len(m.Graph.Nodes))}
	for id := range part.Nodes {
		part.Nodes[id] = ir.NodeID(id)
	}
	return part
}

// IsSized reports whether all that the nodes of a part read, make or hold has a known size.
func (m *Model) IsSized(p *Part) bool {
	return !slices.ContainsFunc(p.Nodes, func(id ir.NodeID) bool { return m.GapAt(id) != nil })
}

// DimsIn is the shape of v in one run of a part.
func (m *Model) DimsIn(v ir.ValueID, tiling *Tiling) []int64 {
	dims := append([]int64{}, m.Info(v).Dims...)
	if axis, sliced := tiling.SlicedAlong(v); sliced {
		dims[axis] /= tiling.Runs
	}
	return dims
}

// StartNodeNames names the nodes of a part that read one of its inputs.
func (m *Model) StartNodeNames(p *Part) []string {
	isInput, names := setOf(p.Inputs), []string{}
	for _, id := range p.Nodes {
		if slices.ContainsFunc(m.Reads(id, p.Tiling), func(v ir.ValueID) bool { return isInput[v] }) {
			names = append(names, m.Node(id).Name)
		}
	}
	return names
}

// EndNodeNames names the nodes that make the outputs of a part, in the order of the outputs.
func (m *Model) EndNodeNames(p *Part) []string {
	listed, names := map[string]bool{}, []string{}
	for _, v := range p.Outputs {
		if m.Value(v).Producer == ir.None && len(p.Nodes) > 0 {
			continue
		}
		if name := m.makerName(v); !listed[name] {
			listed[name], names = true, append(names, name)
		}
	}
	return names
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
