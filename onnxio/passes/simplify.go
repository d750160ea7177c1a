package passes

import (
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

// Simplify shortens chains of Reshape and Transpose, merges repeated nodes, and drops what no output needs, nodes that
// return their operand, and the empty operands of a Concat, such as a past of length 0.
func Simplify() onnxio.Pass {
	return onnxio.Pass{
		Name:        "simplify",
		Description: "Shorten chains of Reshape and Transpose; drop unused and repeated nodes and empty tensors",
		Run: builtin(func(e *rewrite.Editor) error {
			before := len(e.Model().Graph.Nodes)
			err := rewrite.Simplify(e)
			if removed := before - len(e.Model().Graph.Nodes); removed > 0 {
				e.Describe("removed %s", text.Count(removed, "node"))
			} else {
				e.Describe("removed empty operands or unused weights")
			}
			return err
		}),
	}
}
