package passes

import (
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

// InlineIf replaces an If by one of its branches where the shapes, or SetInputs, decide which.
func InlineIf() onnxio.Pass {
	return onnxio.Pass{
		Name:        "inline-if",
		Description: "Replace an If that shapes or constants decide by the branch that it takes",
		Run: builtin(func(e *rewrite.Editor) error {
			inlined, err := rewrite.InlineDecidedIfs(e)
			e.Describe("inlined %s", text.Count(inlined, "If"))
			return err
		}),
		Preview: func(m *onnxio.Model) string {
			if decided := rewrite.CountDecidedIfs(rewrite.Reader(model.Of(m))); decided > 0 {
				return "inline " + text.Count(decided, "decided If")
			}
			return ""
		},
	}
}
