package passes

import (
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

// SetInputs makes constants of inputs. A value is written as "false", "16000" or "1,2,3"; one element fills the tensor.
// These inputs are the only ones that a pass takes away.
func SetInputs(values map[string]string) onnxio.Pass {
	return onnxio.Pass{
		Name:        "set-inputs",
		Description: "Make constants of the inputs that --set-input names",
		Arguments:   maps.Clone(values),
		Run: builtin(func(e *rewrite.Editor) error {
			e.Describe("fixed %s", text.List(slices.Sorted(maps.Keys(e.Arguments())), 5))
			return rewrite.SetInputs(e, e.Arguments())
		}),
	}
}
