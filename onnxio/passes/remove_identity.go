package passes

import (
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/onnxio"
)

// RemoveIdentity removes Identity, Dropout outside training, a cast to the same type, and a cast back from a wider one.
// An Identity stays where a model output would have no other node to make it.
func RemoveIdentity() onnxio.Pass {
	return onnxio.Pass{
		Name:        "remove-identity",
		Description: "Remove Identity, Dropout and casts that change nothing",
		Run: builtin(func(e *rewrite.Editor) error {
			e.Describe("removed %s that changed nothing", text.Count(rewrite.RemoveIdentities(e), "node"))
			return nil
		}),
	}
}
