package passes

import (
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/respell"
	"github.com/onnxcut/onnxcut/onnxio"
)

// respelling is a pass of one rule. Its summary says "rewrote 3 " and then the noun, in the plural.
func respelling(name, description, noun string, rule respell.Rule) onnxio.Pass {
	return onnxio.Pass{
		Name:        name,
		Description: description,
		Run: builtin(func(e *rewrite.Editor) error {
			return tidy(e, around("rewrote ", count(respell.Run(e, rule), noun), ""))
		}),
		Preview: preview(func(e *rewrite.Editor) string {
			return around("rewrite ", count(respell.Run(e, rule), noun), "")
		}),
	}
}

func rmsNorm() onnxio.Pass {
	return respelling("rms-norm", "Write an RMSNorm without the squares that overflow float16", "RMSNorm", respell.RMSNorm)
}

func constantIndices() onnxio.Pass {
	return respelling("constant-indices", "Write a Gather or Scatter at constant indices as Reshape, Slice and Concat",
		"constant lookup", respell.ConstantIndices)
}

func nanGuard() onnxio.Pass {
	return respelling("nan-guard", "Do without the IsNaN after a Softmax", "NaN guard", respell.NaNGuard)
}

func idleTaps() onnxio.Pass {
	return respelling("idle-taps", "Drop the taps of a Conv that meet only padding", "overhanging Conv", respell.IdleTaps)
}

func unsequence() onnxio.Pass {
	return respelling("unsequence", "Take tensors out of sequences, as of chunk and unbind", "sequence reader", respell.Sequence)
}

func unfuse() onnxio.Pass {
	return respelling("unfuse", "Spell out ONNX Runtime's common fused operators", "fused operator", respell.Fused)
}

// cacheJoin does not end by simplifying, which would undo it.
func cacheJoin() onnxio.Pass {
	return onnxio.Pass{
		Name:        "cache-join",
		Description: "Set apart the Concat that returns a decoder's cache, so that the host can run it",
		Run: builtin(func(e *rewrite.Editor) error {
			e.Describe("set apart the output of %s", count(respell.Run(e, respell.CacheJoin), "cache"))
			return nil
		}),
	}
}
