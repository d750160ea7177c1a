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

var (
	padSlices       = respelling("pad-slices", "Write a Pad that mirrors or repeats the edge as Slice and Concat", "Pad", respell.PadSlices)
	outputPadding   = respelling("output-padding", "Move a ConvTranspose's output_padding into its filters", "ConvTranspose", respell.OutputPadding)
	powers          = respelling("powers", "Write a Pow other than 2 and 0.5 with Mul, Sqrt and Reciprocal", "power", respell.Powers)
	maxRelu         = respelling("max-relu", "Write the Max of two activations as a + Relu(b-a)", "Max node", respell.MaxByRelu)
	expandTile      = respelling("expand-tile", "Write the Expand of an activation as Tile", "Expand", respell.ExpandByTile)
	geluOrder       = respelling("gelu-order", "Spell a GELU as PyTorch's older exporter does", "GELU", respell.GELUOrder)
	constantIndices = respelling("constant-indices", "Write a Gather or Scatter at constant indices as Reshape, Slice and Concat",
		"constant lookup", respell.ConstantIndices)
	nanGuard   = respelling("nan-guard", "Do without the IsNaN after a Softmax", "NaN guard", respell.NaNGuard)
	idleTaps   = respelling("idle-taps", "Drop the taps of a Conv that meet only padding", "overhanging Conv", respell.IdleTaps)
	unsequence = respelling("unsequence", "Take tensors out of sequences, as of chunk and unbind", "sequence reader", respell.Sequence)
	unfuse     = respelling("unfuse", "Spell out ONNX Runtime's common fused operators", "fused operator", respell.Fused)

	cacheJoin = onnxio.Pass{
		Name:        "cache-join",
		Description: "Set apart the Concat that returns a decoder's cache, so that the host can run it",
		Run: builtin(func(e *rewrite.Editor) error {
			e.Describe("set apart the output of %s", count(respell.Run(e, respell.CacheJoin), "cache"))
			return nil
		}),
	}
)

// rmsNorm first lowers an opset in which older ONNX Runtimes lack LpNormalization, if there is a norm to rewrite.
func rmsNorm() onnxio.Pass {
	const lastLpOpset = 21
	pass := respelling("rms-norm", "Write an RMSNorm without the squares that overflow float16", "RMSNorm", respell.RMSNorm)
	run := pass.Run
	pass.Run = builtin(func(e *rewrite.Editor) error {
		if e.Model().Opset() > lastLpOpset && respell.Run(rewrite.Reader(e.Model()), respell.RMSNorm) > 0 {
			rewrite.LowerOpset(e, lastLpOpset)
		}
		if err := e.Commit(); err != nil {
			return err
		}
		return run((*onnxio.Editor)(e))
	})
	return pass
}

var writeDefaults = onnxio.Pass{
	Name:        "write-defaults",
	Description: "Write out the attributes that common operators leave to their defaults",
	Run: builtin(func(e *rewrite.Editor) error {
		e.Describe("wrote out the defaults of %s", count(rewrite.WriteDefaults(e), "node"))
		return nil
	}),
}
