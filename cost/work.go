package cost

import (
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/onnxio"
)

// MACs counts the multiply-adds of one run of a model, or returns Unknown if a product's size is not known.
//
// A convolution counts the elements of its output times those of one filter, a transposed one those of its input, and
// a matrix product those of its output times the inner length. Fused, quantised, recurrent and attention operators
// count the products that they stand for, with nothing taken off for a mask. An If counts its larger branch, and a loop
// every iteration, or one if the data decides how many. Other operators, and nodes that no output needs, count nothing.
func MACs(m *onnxio.Model) (sum int64) {
	core := model.Of(m)
	for i, role := range core.Roles {
		id := ir.NodeID(i)
		_, hasInner := core.Shapes.Inner[id]
		if role == model.Unused || role == model.Folded || !hasInner && !core.Node(id).Is(op.Multiplies) {
			continue
		}
		if core.GapAt(id) != nil {
			return Unknown
		}
		sum = op.Plus(sum, core.MACs(id, nil))
	}
	return sum
}
