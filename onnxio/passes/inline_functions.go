package passes

import (
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

// InlineFunctions replaces every call of a function by the function's nodes, so that a cut can fall among them.
func InlineFunctions() onnxio.Pass {
	return onnxio.Pass{
		Name:        "inline-functions",
		Description: "Replace each call of a function by its nodes",
		Run: builtin(func(e *rewrite.Editor) error {
			functions := len(e.Model().IR.Functions)
			calls, err := rewrite.InlineFunctions(e)
			e.Describe("inlined %s of %s", text.Count(calls, "call"), text.Count(functions, "function"))
			return err
		}),
		Preview: func(m *onnxio.Model) string {
			if functions := len(model.Of(m).IR.Functions); functions > 0 {
				return "inline " + text.Count(functions, "function")
			}
			return ""
		},
	}
}
