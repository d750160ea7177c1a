package shape

import (
	"errors"
	"fmt"
	"sync"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// rule describes the results of a call.
type rule func(c *call)

type operator struct {
	infer rule
	eval  evaluator // nil if the operator is never evaluated
}

// family is a table of operators. A key may hold several names, separated by spaces.
type family = map[string]operator

var catalogue = sync.OnceValue(func() op.Rules[operator] {
	operators := op.Rules[operator]{}
	operators.Add(op.Microsoft, ortOps, ortAttentionOps, ortStateOps)
	for _, domain := range op.BrevitasDomains {
		operators.Add(domain, brevitasOps)
	}
	operators.Add(op.NCHWc, nchwcOps)
	for name, rules := range operators {
		operators[name] = operator{tolerant(rules.infer), rules.eval}
	}
	operators.Add(op.Standard, elementwiseOps, rearrangingOps, indexOps, sourceOps, reductionOps, linearOps, windowOps,
		imageOps, networkOps, signalOps, sequenceOps, controlOps, quantizeOps, stateOps, ortDefaultOps)
	operators.Add(op.Preview, previewOps)
	operators.Add(op.Training, optimizerOps)
	return operators.Add(op.ML, mlOps)
})

// tolerant turns a rule's failure into a Gap. It is for operators that gain new forms without a new version.
func tolerant(shape rule) rule {
	return func(c *call) {
		shape(c)
		if c.err != nil && !errors.Is(c.err, errOverflow) {
			detail := fmt.Sprintf("the rule for %s does not fit this node: %v", c.operatorName(), c.err)
			c.err = nil
			c.lacksRule = true
			c.unknown(UnknownOperator, detail)
		}
	}
}

// since keeps a rule from a vendor's operator that took the name before the standard did.
func since(opset int64, shape rule) rule {
	return func(c *call) {
		if c.opset() < opset {
			unknownOperator(c)
		} else {
			shape(c)
		}
	}
}

// same is the rule of an operator whose result is like its first operand.
func same(c *call) { c.set(0, c.dims(0)...) }

// like is the rule of an operator whose results are like the given operands, in order.
func like(operands ...int) rule {
	return func(c *call) {
		for i, operand := range operands[:min(len(operands), len(c.out))] {
			c.setTyped(i, c.typeOf(operand), c.dims(operand)...)
		}
	}
}

// typed fixes the element type of a rule's first result.
func typed(t dtype.Type, shape rule) rule {
	return func(c *call) {
		shape(c)
		c.setType(0, t)
	}
}

// typedAs takes the element type of a rule's first result from an operand.
func typedAs(operand int, shape rule) rule {
	return func(c *call) {
		shape(c)
		c.setType(0, c.typeOf(operand))
	}
}

// random marks a rule's results as different in each run, and takes their type from the dtype attribute.
func random(shape rule) rule {
	return func(c *call) {
		shape(c)
		c.varies = true
		if c.attr("dtype") != nil {
			c.setType(0, c.attrType("dtype", dtype.Float32))
		}
	}
}

// dataDependent is the rule of an operator whose results have these types, and sizes that only a run can tell.
func dataDependent(types ...dtype.Type) rule {
	return func(c *call) {
		for i, t := range types {
			c.setType(i, t)
		}
		c.unknown(DependsOnData, "the size of what "+c.operatorName()+" returns depends on the data")
	}
}
