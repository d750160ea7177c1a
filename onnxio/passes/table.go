package passes

import "github.com/onnxcut/onnxcut/onnxio"

// All lists the built-in passes, with their default arguments, in the order in which they run best.
func All() []onnxio.Pass {
	return []onnxio.Pass{
		SetInputs(nil),
		InlineFunctions(),
		InlineIf(),
		RemoveIdentity(),
		FoldConstants(),
		Simplify(),
		unlistWeights,
		unsequence,
		unfuse,
		rmsNorm(),
		Rotary(),
		constantIndices,
		idleTaps,
		Conv2D(),
		Rank4(),
		Rank4Unusual(),
		ConstantLast(),
		MaskFloor(-100),
		nanGuard,
		DivideColumns(16384),
		DivideWeights(64 << 20),
		cacheJoin,
		LowerOpset(17),
		LowerIR(8),
		padSlices,
		outputPadding,
		powers,
		maxRelu,
		expandTile,
		geluOrder,
		writeDefaults,
	}
}

// Cleanup lists the passes that only take away. The other passes expect to run after them.
func Cleanup() []onnxio.Pass {
	return []onnxio.Pass{InlineFunctions(), InlineIf(), RemoveIdentity(), FoldConstants(), Simplify()}
}

// General lists the passes that adapt a model to no vendor in particular.
func General() []onnxio.Pass {
	return append(Cleanup(), Rotary(), Conv2D(), Rank4())
}
