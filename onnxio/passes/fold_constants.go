package passes

import (
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

// FoldConstants makes initializers of the results of nodes that read only constants and static shapes, and merges equal
// ones. It leaves DequantizeLinear, and arithmetic on a tensor of more than 16 MiB. A weight of any size can be
// reshaped, transposed or sliced.
//
// What depends on learned weights is computed when it is written, so the pass needs no data file.
func FoldConstants() onnxio.Pass {
	return onnxio.Pass{
		Name:        "fold-constants",
		Description: "Compute what depends only on constants and shapes, up to " + text.Bytes(rewrite.MaxConstant) + " a tensor",
		Run: builtin(func(e *rewrite.Editor) error {
			folded, err := rewrite.CountingFold(e)
			e.Describe("folded %s", text.Count(folded, "node"))
			return err
		}),
	}
}
