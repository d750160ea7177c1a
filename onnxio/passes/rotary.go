package passes

import (
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/rotary"
	"github.com/onnxcut/onnxcut/onnxio"
)

// Rotary writes a rotary position embedding as x*C + (x@P)*S, whatever the exporter's spelling. Finite values do not
// change. It leaves other permutations, and a tensor into which the graph itself puts an infinity.
func Rotary() onnxio.Pass {
	found := func(regions int) string { return count(regions, "rotary embedding") }
	return onnxio.Pass{
		Name:        "rotary",
		Description: "Write a rotary embedding as x*C + (x@P)*S",
		Run: builtin(func(e *rewrite.Editor) error {
			return tidy(e, around("rewrote ", found(rotary.Run(e)), " with MatMul"))
		}),
		Preview: preview(func(e *rewrite.Editor) string { return around("rewrite ", found(rotary.Count(e)), " with MatMul") }),
	}
}
