package passes

import (
	"maps"
	"slices"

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
			return around("inline ", count(len(model.Of(m).IR.Functions), "function"), "")
		},
	}
}

// InlineIf replaces an If by one of its branches where the shapes, or SetInputs, decide which.
func InlineIf() onnxio.Pass {
	return onnxio.Pass{
		Name:        "inline-if",
		Description: "Replace an If that shapes or constants decide by the branch that it takes",
		Run: builtin(func(e *rewrite.Editor) error {
			inlined, err := rewrite.InlineDecidedIfs(e)
			e.Describe("inlined %s", text.Count(inlined, "If"))
			return err
		}),
		Preview: preview(func(e *rewrite.Editor) string {
			return around("inline ", count(rewrite.CountDecidedIfs(e), "decided If"), "")
		}),
	}
}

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

// FoldConstants makes initializers of the results of nodes that read only constants and static shapes, and merges equal
// ones. It leaves DequantizeLinear, and arithmetic on a tensor of more than 16 MiB. A weight of any size can be
// reshaped, transposed or sliced.
//
// What depends on learned weights is computed when it is written, so the pass needs no data file.
func FoldConstants() onnxio.Pass {
	return onnxio.Pass{
		Name:        "fold-constants",
		Description: "Compute what depends only on constants and shapes, up to " + text.Bytes(rewrite.MaxConstant) + " a tensor",
		Run: builtin(func(e *rewrite.Editor) error {
			folded, err := rewrite.FoldConstants(e)
			e.Describe("folded %s", text.Count(folded, "node"))
			return err
		}),
	}
}

// Simplify shortens chains of Reshape and Transpose, merges repeated nodes, and drops what no output needs, nodes that
// return their operand, and the empty operands of a Concat, such as a past of length 0.
func Simplify() onnxio.Pass {
	return onnxio.Pass{
		Name:        "simplify",
		Description: "Shorten chains of Reshape and Transpose; drop unused and repeated nodes and empty tensors",
		Run: builtin(func(e *rewrite.Editor) error {
			before := len(e.Model().Graph.Nodes)
			err := rewrite.Simplify(e)
			if removed := before - len(e.Model().Graph.Nodes); removed > 0 {
				e.Describe("removed %s", text.Count(removed, "node"))
			} else {
				e.Describe("removed empty operands or unused weights")
			}
			return err
		}),
	}
}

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
