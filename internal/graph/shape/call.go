package shape

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/text"
)

// call is what a rule sees of a node.
//
// The first failure or Gap sticks, and from then on the accessors return harmless stand-ins. So a rule runs straight
// through, sets its element types even when it cannot tell a shape, and needs only the operands that it asks for.
type call struct {
	scope *scope
	node  *ir.Node
	in    []*Info // nil where omitted
	out   []Info  // each starts with the element type of the first operand

	err          error
	gap          *Gap
	bounded      bool    // the rule used something that rests on a bound
	varies       bool    // the results may differ between runs even if the operands are constant
	forwarded    bool    // the rule gave complete results
	inner        *Inner  // set by a rule that entered a body
	retained     bool    // a pending evaluation holds in and out, so the next node cannot reuse them
	pattern      []int64 // the shape of the first result if it depends on data, with Open for what does
	boundsItself bool    // the first result depends on data, but cannot outgrow the operands
	ownsGap      bool    // the node would have a Gap even if its operands had none
	lacksRule    bool    // only a declaration can describe the results
	usedStandIns bool    // in a trial
	result       int     // which result an evaluator is to compute
}

func (c *call) start(s *scope, n *ir.Node) {
	if c.retained {
		c.in = make([]*Info, 0, len(n.Inputs))
		c.out = make([]Info, 0, len(n.Outputs))
	}
	*c = call{scope: s, node: n, in: c.in[:0], out: c.out[:0]}
	for _, v := range n.Inputs {
		if v == ir.None || s.values[v].omitted() {
			c.in = append(c.in, nil)
		} else {
			c.in = append(c.in, &s.values[v])
		}
	}
	for range n.Outputs {
		c.out = append(c.out, Info{DType: c.typeOf(0)})
	}
}

// finish completes the results that the rule described.
func (c *call) finish(eval evaluator) error {
	for i := range c.out {
		switch v := &c.out[i]; {
		case c.node.Outputs[i] == ir.None:
		case c.gap != nil:
			if i == 0 && c.scope.isMain() && c.gap.Value == ir.None {
				c.gap.Pattern = pattern(c.pattern)
			}
			*v = Info{DType: v.DType, Container: v.Container, optional: v.optional, Gap: c.gap}
		case v.Container || v.Gap != nil:
		case !v.shaped:
			v.Gap = c.newGap(UnknownOperator, fmt.Sprintf("there is no shape rule for result %d of %s", i, c.operatorName()))
		default:
			if c.bounded && !c.boundsItself {
				v.Bounded = true
				v.exact = 0
			}
			if err := c.scope.measure(v); err != nil {
				return err
			}
		}
	}
	if c.gap == nil && !c.forwarded && !c.varies {
		c.fold(eval)
	}
	return nil
}

func (c *call) opset() int64 { return c.scope.opsets[c.node.Domain] }

func (c *call) operatorName() string {
	if c.node.Domain == "" {
		return text.Shorten(c.node.Op, 64)
	}
	return text.Shorten(c.node.Domain+"."+c.node.Op, 96)
}

// ok reports whether everything that the rule has asked for so far was known and valid.
func (c *call) ok() bool { return c.err == nil && c.gap == nil }

func (c *call) fail(format string, args ...any) {
	if c.ok() {
		c.err = fmt.Errorf(format, args...)
	}
}

// require fails unless the condition holds, and reports whether the rule may go on.
func (c *call) require(condition bool, problem string) bool {
	if !condition {
		c.fail("%s", problem)
	}
	return c.ok()
}

// accept fails if there is an error, and reports whether the rule may go on.
func (c *call) accept(err error) bool {
	if c.ok() {
		c.err = err
	}
	return c.ok()
}

func (c *call) newGap(cause Cause, detail string) *Gap {
	if !c.scope.isMain() && len(c.node.Outputs) > 0 {
		detail += fmt.Sprintf(" (at the inner tensor %s)", text.Quote(c.node.Proto.GetOutput()[0]))
	}
	gap := c.scope.newGap(cause, detail)
	gap.at = c.node
	return gap
}

// unknown gives up on the sizes of all results.
func (c *call) unknown(cause Cause, detail string) {
	c.ownsGap = true
	if c.ok() {
		c.gap = c.newGap(cause, detail)
	}
}

// inherit gives up for an operand's reason. Dependence on data outranks the other causes, as no declaration mends it.
func (c *call) inherit(gap *Gap) {
	if c.ok() || c.gap != nil && gap != nil && gap.Cause == DependsOnData && c.gap.Cause != DependsOnData {
		c.gap = gap
	}
}

// spend charges for work that grows with something other than the node itself.
func (c *call) spend(steps int64) bool {
	if steps > tinyElements {
		c.scope.steps -= min(steps, c.scope.steps)
		if c.scope.steps == 0 {
			c.unknown(UnreadableValue, tooMuchWork)
		}
	}
	return c.ok()
}

const tooMuchWork = "working it out would take too long"

func (c *call) has(i int) bool { return i < len(c.in) && c.in[i] != nil }

func (c *call) operand(i int) *Info {
	if !c.has(i) {
		c.fail("operand %d is missing", i)
		return &Info{shaped: true}
	}
	return c.in[i]
}

func (c *call) typeOf(i int) dtype.Type {
	if !c.has(i) {
		return dtype.Undefined
	}
	return c.in[i].DType
}

// tensor is an operand of known shape.
func (c *call) tensor(i int) *Info {
	v := c.operand(i)
	switch {
	case v.shaped:
	case v.Gap != nil:
		c.inherit(v.Gap)
	default:
		c.fail("operand %d is not a tensor", i)
	}
	return v
}

// rank does not make the results Bounded, as dims does.
func (c *call) rank(i int) int { return len(c.tensor(i).Dims) }

// dims is the shape of an operand. It is shared: clone it before changing it.
func (c *call) dims(i int) []int64 {
	v := c.tensor(i)
	c.bounded = c.bounded || v.Bounded
	return v.Dims
}

// ranked is the shape of an operand that must have the given rank.
func (c *call) ranked(i, rank int) []int64 {
	lengths := c.dims(i)
	if len(lengths) != rank {
		c.fail("operand %d must have %s", i, text.Count(rank, "dimension"))
		return dims.Repeat(1, rank)
	}
	return lengths
}

// atLeast is the shape of an operand that must have the given rank or a higher one.
func (c *call) atLeast(i, rank int) []int64 {
	lengths := c.dims(i)
	if len(lengths) < rank {
		c.fail("operand %d must have at least %s", i, text.Count(rank, "dimension"))
		return dims.Repeat(1, rank)
	}
	return lengths
}

// set gives a result its shape. Results that the node does not have are ignored.
func (c *call) set(i int, dims ...int64) {
	if i < len(c.out) {
		c.out[i].Dims = dims
		c.out[i].shaped = true
	}
}

// sketch notes the shape of the first result for the case that the data decides it. It must precede the cause of that.
func (c *call) sketch(dims ...int64) {
	if c.ok() && !c.bounded {
		c.pattern = slices.Clone(dims)
	}
}

func (c *call) setType(i int, t dtype.Type) {
	if i < len(c.out) {
		c.out[i].DType = t
	}
}

func (c *call) setTyped(i int, t dtype.Type, dims ...int64) {
	c.setType(i, t)
	c.set(i, dims...)
}

// forward makes a result of a value that is already complete, contents and all.
func (c *call) forward(i int, v Info) {
	c.forwarded = true
	if i < len(c.out) {
		c.out[i] = v
	}
}

// forgetTypes is for operators whose results need not have the element type of the first operand.
func (c *call) forgetTypes() {
	for i := range c.out {
		c.setType(i, dtype.Undefined)
	}
}

// unknownOperator leaves the results to the file's declarations.
func unknownOperator(c *call) {
	c.forgetTypes()
	c.lacksRule = true
	c.unknown(UnknownOperator, "there is no shape rule for "+c.operatorName()+", and the file does not declare the shape")
	for _, v := range c.in {
		if v != nil {
			c.inherit(cmp.Or(v.Gap, c.gap))
			c.bounded = c.bounded || v.Bounded
		}
	}
}
