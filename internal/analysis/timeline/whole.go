package timeline

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/meter"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// OneSegment is the whole model as a plan of one segment writes it: without unused and folded nodes, with constants
// made just before their first use, and in whichever order of its steps has the lower peak.
func OneSegment(m *model.Model) *model.Part {
	inFileOrder := FileOrder(m)
	if len(inFileOrder) == 0 {
		return m.Whole()
	}
	all := Span{From: 0, To: len(inFileOrder)}
	part := New(m, inFileOrder).Part(all)
	byBranches := BranchOrder(m)
	if slices.Equal(inFileOrder, byBranches) || !m.IsSized(part) {
		return part
	}
	other, measure := New(m, byBranches).Part(all), meter.New(m, 0)
	if measure.Part(other).Peak < measure.Part(part).Peak {
		return other
	}
	return part
}
