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
