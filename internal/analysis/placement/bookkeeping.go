package placement

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Bookkeeping marks, by node, the integer, bool and mask arithmetic on the model's inputs. No learned layer comes before
// such a step, and it works on indices or truth values, or leads to a step that does, or leads to attention's scores.
func Bookkeeping(m *model.Model, units []structure.Unit) []bool {
	steps := timeline.FileOrder(m)
	unlearned := make([]bool, len(m.Graph.Nodes))
	marked := make([]bool, len(m.Graph.Nodes))
	for _, id := range steps {
		feeders := timeline.AppendFeeders(nil, m, id)
		unlearned[id] = !isLayer(m, id) && !slices.ContainsFunc(feeders, func(feeder ir.NodeID) bool { return !unlearned[feeder] })
		isOtherData := func(v ir.ValueID) bool {
			producer := m.Value(v).Producer
			return !m.Static[v] && !isIndex(m, v) && (producer == ir.None || !marked[producer])
		}
		makesIndices := slices.ContainsFunc(m.Node(id).Outputs, func(v ir.ValueID) bool { return isIndex(m, v) })
		marked[id] = unlearned[id] && (makesIndices || !slices.ContainsFunc(m.Node(id).Reads, isOtherData))
	}
	for _, id := range addedToScores(m, units) {
		marked[id] = marked[id] || unlearned[id]
	}
	for _, id := range slices.Backward(steps) {
		if marked[id] {
			for _, feeder := range timeline.AppendFeeders(nil, m, id) {
				marked[feeder] = true
			}
		}
	}
	unmarkCopies(m, steps, marked)
	return marked
}

// isIndex reports whether v holds indices or truth values. Narrower integers are pixels, sound or quantised floats.
func isIndex(m *model.Model, v ir.ValueID) bool {
	return v != ir.None && slices.Contains([]dtype.Type{dtype.Int64, dtype.Int32, dtype.Uint64, dtype.Uint32, dtype.Bool}, m.Info(v).DType)
}

func readsOnlyIndices(m *model.Model, id ir.NodeID) bool {
	return !slices.ContainsFunc(m.Node(id).Reads, func(v ir.ValueID) bool { return !m.Static[v] && !isIndex(m, v) })
}

func onlyComputeIndices(m *model.Model, steps []ir.NodeID) bool {
	return !slices.ContainsFunc(steps, func(id ir.NodeID) bool {
		return isLayer(m, id) || !readsOnlyIndices(m, id) || !isIndex(m, m.Node(id).Output(0))
	})
}

// isLayer reports whether a step does the model's real work, as a product or an embedding does. The outer product of
// positions and frequencies does not.
func isLayer(m *model.Model, id ir.NodeID) bool {
	n := m.Node(id)
	isTable := func(v ir.ValueID) bool {
		longAxes := lists.Filter(m.Info(v).Dims, func(length int64) bool { return length != 1 })
		return len(longAxes) >= 2
	}
	switch {
	case n.Is(op.Product):
		return slices.ContainsFunc(n.Reads, isTable)
	case n.Is(op.Gathers):
		table := n.Input(0)
		return table != ir.None && m.Static[table] && !isIndex(m, table) && isTable(table)
	}
	return n.Is(op.Multiplies|op.ControlFlow) || !n.Operator.Known
}

// addedToScores lists the steps that feed attention between its two products, as a mask of floats does.
func addedToScores(m *model.Model, units []structure.Unit) []ir.NodeID {
	var feeders []ir.NodeID
	for _, unit := range units {
		for _, id := range unit.Nodes {
			if unit.Kind == structure.Attention && m.Node(id).Is(op.Elementwise) {
				feeders = timeline.AppendFeeders(feeders, m, id)
			}
		}
	}
	return feeders
}

// unmarkCopies leaves out the steps with which each layer slices or reshapes a shared mask for itself. The chip then
// gets one mask, and not one for each layer.
func unmarkCopies(m *model.Model, steps []ir.NodeID, marked []bool) {
	isCopy := make([]bool, len(m.Graph.Nodes))
	for _, id := range steps {
		n := m.Node(id)
		operand := n.Input(0)
		if !marked[id] || !n.Is(op.Rearranges) || operand == ir.None || m.Static[operand] || isIndex(m, operand) {
			continue
		}
		alike := 0
		for _, reader := range m.Value(operand).Readers {
			if m.Roles[reader] == model.Step && m.Node(reader).Op == n.Op {
				alike++
			}
			if alike > 1 {
				break
			}
		}
		producer := m.Value(operand).Producer
		isCopy[id] = alike > 1 || producer != ir.None && isCopy[producer]
	}
	for _, id := range slices.Backward(steps) {
		if !isCopy[id] {
			continue
		}
		marked[id] = slices.ContainsFunc(m.Node(id).Outputs, func(v ir.ValueID) bool {
			return v != ir.None && slices.ContainsFunc(m.Value(v).Readers, func(reader ir.NodeID) bool { return marked[reader] })
		})
	}
}
