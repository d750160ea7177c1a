package shape

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// scope is one pass over one graph.
type scope struct {
	*inference
	graph      *ir.Graph
	opsets     map[string]int64
	attributes map[string]*onnxpb.Attribute // of the enclosing function
	values     []Info
	inner      map[ir.NodeID]Inner
	macs       int64 // of the nodes so far; the main graph has no use for it
}

func (s *scope) isMain() bool { return s.graph == s.model.Graph }

// run describes the weights and the results of the nodes. Inputs and borrowed values must be in place.
func (s *scope) run() error {
	if err := s.describeWeights(); err != nil {
		return err
	}
	s.inner = map[ir.NodeID]Inner{}
	c := new(call)
	for id, n := range s.graph.All() {
		if s.isMain() {
			s.node = id
		}
		c.start(s, n)
		if err := s.inferNode(id, c); err != nil {
			return err
		}
	}
	return nil
}

func (s *scope) describeWeights() error {
	for id := range s.graph.Values {
		v := &s.graph.Values[id]
		if v.Origin != ir.Weight {
			continue
		}
		s.values[id] = s.shared(stored(v.Dense, v.Sparse))
		if err := s.measure(&s.values[id]); err != nil {
			return fmt.Errorf("weight %s: %w; the file is damaged, so export it again", text.Quote(v.Name), err)
		}
		s.forgetIfFed(ir.ValueID(id))
		s.locateGap(ir.ValueID(id))
	}
	return nil
}

func (s *scope) inferNode(id ir.NodeID, c *call) error {
	enclosing := s.acquired
	s.acquired = 0
	if err := s.applyRule(id, c); err != nil {
		return c.explain(err)
	}
	inherited := s.acquired | c.readBasis()
	for i, v := range c.node.Outputs {
		if v == ir.None {
			continue
		}
		s.values[v] = c.out[i]
		s.values[v].basis |= inherited
		if err := s.reconcile(c, v); err != nil {
			return err
		}
		s.forgetIfFed(v)
		s.locateGap(v)
	}
	s.acquired |= enclosing
	s.noteMissing(c)
	if !s.isMain() {
		s.macs = op.Plus(s.macs, c.multiplyAdds())
	}
	return nil
}

// applyRule describes the results of a node, as far as its operands and attributes tell.
func (s *scope) applyRule(id ir.NodeID, c *call) error {
	rules, callee := s.operators[c.node.OpName()], s.model.Callee(c.node)
	switch {
	case callee != nil:
		rules = operator{}
		callFunction(c, callee)
	case rules.infer != nil:
		rules.infer(c)
	default:
		unknownOperator(c)
	}
	if s.trial != nil {
		c.salvageTrial()
	}
	if c.err == nil {
		c.err = c.finish(rules.eval)
	}
	if c.err != nil && c.failedOnOurSizes() {
		c.err = nil
		c.unknown(DependsOnData, "its operands' sizes depend on data, and the largest that they can have do not fit it")
		c.err = c.finish(nil)
	}
	if c.err != nil && s.Symbolic && s.isMain() {
		s.failures[id] = c.explain(c.err)
		failure, _ := errors.AsType[nodeError](s.failures[id])
		c.gap = c.newGap(UnknownOperator, failure.problem)
		c.err = c.finish(nil)
	}
	if c.err != nil {
		return c.err
	}
	if callee != nil || len(c.node.Bodies) > 0 {
		s.inner[id] = c.finishInner()
	}
	c.narrowBounds(rules.infer)
	return nil
}

// failedOnOurSizes reports whether the node failed on sizes that neither the model nor the user chose.
func (c *call) failedOnOurSizes() bool {
	return c.scope.trial != nil || c.bounded && c.readBasis()&onGivenBound == 0
}

func (s *scope) isFed(v ir.ValueID) bool { return len(s.fed) > 0 && s.isMain() && s.fed[v] }

// forgetIfFed drops the elements of a value that a caller will feed. A trial keeps them, since it asks what shapes
// follow if the caller feeds what the model would.
func (s *scope) forgetIfFed(id ir.ValueID) {
	if v := &s.values[id]; s.isFed(id) && s.trial == nil && !v.Container {
		v.contents = nil
		v.basis |= onData
	}
}

// locateGap notes v as the first value of its Gap, if it is that.
func (s *scope) locateGap(v ir.ValueID) {
	if gap := s.values[v].Gap; gap != nil && gap.Value == ir.None && s.isMain() {
		gap.Value = v
	}
}

func (in *inference) newGap(cause Cause, detail string) *Gap {
	return &Gap{Cause: cause, Node: in.node, Value: ir.None, Detail: detail}
}

// measure checks the shape of a tensor and works out its size.
func (in *inference) measure(v *Info) error {
	if len(v.Dims) > ir.MaxRank {
		return fmt.Errorf("a tensor has more than %d dimensions, which is the limit", ir.MaxRank)
	}
	if slices.ContainsFunc(v.Dims, func(d int64) bool { return d < 0 }) {
		return fmt.Errorf("shape %s has a negative dimension", words(v.Dims))
	}
	v.Dims = slices.Clip(v.Dims)
	if len(v.Dims) == 0 {
		v.Dims = []int64{}
		v.Bounded = false
	}
	size, sized := v.DType.Bytes(v.Dims)
	switch {
	case sized:
		v.Bytes = size
	case v.DType.Bits() > 0:
		return fmt.Errorf("%w: %s %s is too large", errOverflow, v.DType, words(v.Dims))
	case v.DType == dtype.String:
		v.Gap = in.newGap(Unsized, "it holds strings, which have no fixed size")
	default:
		v.Gap = in.newGap(Unsized, "its element type is not known")
	}
	return nil
}

// nodeError is a contradiction at a node, complete with its remedy.
type nodeError struct {
	error
	problem string // the same without the remedy, and so without the name of any option
}

func (e nodeError) Unwrap() error { return e.error }

// explain turns the failure of a rule into a message that names the node, its operands and the remedy.
func (c *call) explain(err error) error {
	if _, complete := errors.AsType[nodeError](err); complete {
		if c.scope.isMain() {
			return fmt.Errorf("inside %s: %w", c.node, err)
		}
		return err
	}
	var operands []string
	for _, v := range c.in[:min(len(c.in), 6)] {
		if v != nil && v.shaped {
			operands = append(operands, words(v.Dims))
		}
	}
	subject := c.node.String()
	if len(operands) > 0 {
		subject += " on " + strings.Join(operands, ", ")
	}
	remedy := text.Messagef("check the model and the sizes given to %s and %s", option.Dims, option.Shapes)
	if c.bounded {
		remedy = text.Messagef("these sizes rest on the bounds given to %s, so give bounds that a real run could reach together", option.Shapes)
	}
	return nodeError{text.Messagef("%s: %w; %s", subject, err, remedy), subject + ": " + err.Error()}
}

// words is a shape or a list of integers, short enough for a message.
func words(list []int64) string {
	return text.Shorten(text.Shape(list[:min(len(list), 2*ir.MaxRank)]), 100)
}
