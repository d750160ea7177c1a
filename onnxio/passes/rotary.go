package passes

import (
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/rotary"
	"github.com/onnxcut/onnxcut/onnxio"
)

// Rotary turns nodes that only permute and negate the last axis into one MatMul, so that a rotary position embedding
// is x*C + (x@P)*S in every exporter's spelling. Finite values do not change.
func Rotary() onnxio.Pass {
	found := func(c rotary.Counts) string {
		return both(count(c.Rotations, "rotary embedding"), count(c.Permutations, "last-axis permutation"))
	}
	return onnxio.Pass{
		Name:        "rotary",
		Description: "Write a rotary embedding as x*C + (x@P)*S, and any permutation of the last axis as one MatMul",
		Run: builtin(func(e *rewrite.Editor) error {
			return tidy(e, around("rewrote ", found(rotary.Run(e)), " with MatMul"))
		}),
		Preview: preview(func(e *rewrite.Editor) string { return around("rewrite ", found(rotary.Count(e)), " with MatMul") }),
	}
}
