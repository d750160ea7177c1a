// Package eval computes the results of a node from constant operands, for the passes.
//
// Shape inference computes only what every runtime gets exactly. This package adds what they round differently in the
// last place. A float is computed in float64 and rounded once to its type. Products are wrapped in float64(), which
// keeps a compiler from fusing them with the sum that follows, since the passes must give the same bytes on every machine.
package eval

import (
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
)

// evaluator computes the elements of the first result, which is not empty. It returns nil if they are undefined.
type evaluator func(c *call) []int64

// Evaluate computes the results of a standard operator's node. Operands go by position, with nil for an omitted one,
// and are not changed; a result may share their elements. The caller bounds the sizes. The tensors of the node's
// attributes must hold raw bytes.
func Evaluate(node *onnxpb.Node, opset int64, operands []*shape.Array) ([]*shape.Array, error) {
	alone, err := shape.InferAlone(node, opset, operands)
	if err != nil {
		return nil, err
	}
	c := &call{node: alone.Node, opset: opset, operands: operands}
	evaluate := evaluatorOf(c.node.OpName(), c.typeOf(0))
	for i, result := range alone.Results {
		c.result = result
		switch {
		case dims.Count(result.Dims) == 0:
		case evaluate == nil:
			result.Elements = alone.Elements(i)
		case i == 0:
			result.Elements = evaluate(c)
		}
		if c.failed || int64(len(result.Elements)) != dims.Count(result.Dims) {
			return nil, shape.ErrNoResult
		}
		if result.DType.IsHalf() {
			*result = *shape.FloatArray(result.DType, result.Dims, result.Floats())
		}
	}
	return alone.Results, nil
}

// CanEvaluate reports whether Evaluate knows an operator whose first operand has the type t.
func CanEvaluate(name op.Name, t dtype.Type) bool {
	return evaluatorOf(name, t) != nil || shape.Evaluates(name)
}

// evaluatorOf is nil for an operator that is left to shape inference.
func evaluatorOf(name op.Name, t dtype.Type) evaluator {
	if evaluate := floatEvaluators[name]; evaluate != nil && t.IsFloat() {
		return evaluate
	}
	return anyTypeEvaluators[name]
}
