package model

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Role says what becomes of a node when the model is cut.
type Role uint8

// The roles.
const (
	// Step nodes go into exactly one segment.
	Step Role = iota
	// Attached nodes are copied into every segment that needs their results. They are the static nodes, and
	// DequantizeLinear, so that a quantised model is cut on its integer tensors.
	Attached
	// Folded nodes are shape arithmetic: a segment holds their results as small constants.
	Folded
	// Unused nodes contribute to no output, once shape arithmetic is folded.
	Unused
)

// maxFoldedElements admits any shape or list of pads, and keeps tables of indices from turning into weights.
const maxFoldedElements = 2 * ir.MaxRank

// assignRoles fills Roles and Static. A caller feeds the values in fed, so these are not static, whatever makes them.
func (m *Model) assignRoles(fed ...ir.ValueID) {
	g, isFed := m.Graph, lists.Set(fed)
	m.Roles = make([]Role, len(g.Nodes))
	m.Static = make([]bool, len(g.Values))
	for v := range g.Values {
		m.Static[v] = g.Values[v].Origin == ir.Weight && !isFed[ir.ValueID(v)]
	}
	for id, n := range g.All() {
		switch {
		case m.isFoldable(n):
			m.Roles[id] = Folded
		case m.readsOnlyStatic(n.Reads) && m.IsRepeatable(n):
			m.Roles[id] = Attached
		default:
			if m.isCopyableDequantize(n) {
				m.Roles[id] = Attached
			}
			continue
		}
		for _, v := range n.Results() {
			m.Static[v] = !isFed[v]
		}
	}
	m.ensureStep()
	m.markUnused()
}

// ensureStep makes a step of the last node that matters in a model whose outputs are all constants, since a segment
// is a range of steps.
func (m *Model) ensureStep() {
	last := ir.NodeID(ir.None)
	for _, v := range m.Graph.Outputs {
		producer := m.Value(v).Producer
		if producer != ir.None && m.Roles[producer] == Step {
			return
		}
		last = max(last, producer)
	}
	if last != ir.None {
		m.Roles[last] = Step
		for _, v := range m.Node(last).Results() {
			m.Static[v] = false
		}
	}
}

// Steps lists the nodes with that role, as the graph has them.
func (m *Model) Steps() []ir.NodeID {
	return slices.DeleteFunc(m.Graph.AllNodes(), func(id ir.NodeID) bool { return m.Roles[id] != Step })
}

func (m *Model) readsOnlyStatic(reads []ir.ValueID) bool {
	return !slices.ContainsFunc(reads, func(v ir.ValueID) bool { return v != ir.None && !m.Static[v] })
}

func (m *Model) isFoldable(n *ir.Node) bool {
	return !n.IsConstant() && len(n.Outputs) > 0 && !slices.ContainsFunc(n.Outputs, func(v ir.ValueID) bool {
		if v == ir.None {
			return true
		}
		info := m.Info(v)
		if info.Gap != nil || info.Container || info.Bytes > 8*maxFoldedElements ||
			info.DType != dtype.Int64 && info.DType != dtype.Int32 && info.DType != dtype.Bool {
			return true
		}
		values, known := m.Shapes.Ints(v)
		return !known || len(values) > maxFoldedElements
	})
}

// IsRepeatable reports whether two copies of n are sure to agree. An operator that we do not know may be random.
func (m *Model) IsRepeatable(n *ir.Node) bool {
	isSure := func(n *ir.Node) bool { return m.IR.Callee(n) != nil || n.Operator.Known && !n.IsRandom() }
	if len(n.Bodies) == 0 && m.IR.Callee(n) == nil {
		return isSure(n) && (len(n.Reads) > 0 || n.IsConstant())
	}
	repeatable := true
	m.IR.Walk(n, map[*ir.Function]bool{}, func(inner *ir.Node) { repeatable = repeatable && isSure(inner) })
	return repeatable
}

func (m *Model) isCopyableDequantize(n *ir.Node) bool {
	if !n.Is(op.Dequantize) || len(n.Outputs) != 1 || n.Output(0) == ir.None || n.Input(0) == ir.None ||
		len(n.Bodies) > 0 || m.Value(n.Output(0)).IsOutput || !m.readsOnlyStatic(n.Inputs[1:]) {
		return false
	}
	producer := m.Value(n.Input(0)).Producer
	return producer == ir.None || m.Roles[producer] == Step
}

func (m *Model) markUnused() {
	_, needed := m.between(nil, m.Graph.Outputs)
	for id, n := range m.Graph.All() {
		if m.Roles[id] != Folded && !slices.ContainsFunc(n.Results(), func(v ir.ValueID) bool { return needed[v] }) {
			m.Roles[id] = Unused
		}
	}
}

// IsFolded reports whether segments hold v as a constant instead of computing it.
func (m *Model) IsFolded(v ir.ValueID) bool {
	producer := m.Value(v).Producer
	return producer != ir.None && m.Roles[producer] == Folded
}

// IsWeight reports whether the file stores v, as an initializer or in a Constant node.
func (m *Model) IsWeight(v ir.ValueID) bool {
	producer := m.Graph.Producer(v)
	return m.Value(v).Origin == ir.Weight || producer != nil && producer.IsConstant()
}

// Carrier is the value that crosses a cut on behalf of v: v itself, or the integer tensor that it is dequantised from.
func (m *Model) Carrier(v ir.ValueID) ir.ValueID {
	if producer := m.Value(v).Producer; producer != ir.None && m.Roles[producer] == Attached && !m.Static[v] {
		return m.Node(producer).Inputs[0]
	}
	return v
}
