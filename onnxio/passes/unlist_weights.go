package passes

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/onnxio"
)

// unlistWeights takes weights out of the model's inputs, where a runtime must expect them to be fed, and so cannot
// compile them in.
var unlistWeights = onnxio.Pass{
	Name:        "unlist-weights",
	Description: "Make constants of the weights that are also listed as inputs",
	Run: builtin(func(e *rewrite.Editor) error {
		const firstUnlistedIR = int64(4)
		listed := listedWeights(e)
		for _, weight := range listed {
			e.DefineWeight(weight.Name, weight.Dense)
		}
		if len(listed) > 0 && e.Model().File.Model.GetIrVersion() < firstUnlistedIR {
			e.Header().IrVersion = new(firstUnlistedIR)
		}
		e.Describe("took %s out of the inputs", count(len(listed), "weight"))
		return nil
	}),
	Preview: preview(func(e *rewrite.Editor) string {
		return around("take ", count(len(listedWeights(e)), "weight"), " out of the inputs")
	}),
}

func listedWeights(e *rewrite.Editor) []ir.Value {
	return slices.DeleteFunc(slices.Clone(e.Model().Graph.Values), func(v ir.Value) bool { return !v.Listed || v.Dense == nil })
}
