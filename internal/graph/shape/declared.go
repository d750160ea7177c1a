package shape

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// reconcile holds a result against what the file declares and the user gives, and fills a Gap from them if it may.
func (s *scope) reconcile(c *call, id ir.ValueID) error {
	v, name, declared := &s.values[id], s.graph.Values[id].Name, s.graph.Values[id].Declared.GetType()
	given, isGiven := s.given(id)
	if c.yieldsToDeclarations() {
		s.preferDeclared(c, v, declared.GetTensorType())
	}
	if v.shaped {
		s.compare(id, declared.GetTensorType())
	} else {
		v.DType = cmp.Or(v.DType, ElementType(declared))
		v.Container = v.Container || declared.GetSequenceType() != nil || declared.GetOptionalType() != nil
	}
	isSettled := v.shaped && !v.Bounded
	switch {
	case !isGiven:
		return s.fillFromDeclaration(c, id, declared.GetTensorType().GetShape())
	case v.Container:
		return errNoTensor(name)
	case s.isFed(id):
		return s.fill(c, id, given, fromCaller)
	case isSettled && (slices.Equal(given, v.Dims) || s.trial != nil):
		return nil
	case isSettled && c.yieldsToDeclarations():
		return s.fill(c, id, given, fromClaim)
	case isSettled:
		return errStatic(name, given, v.Dims)
	case id == c.node.Output(0) && c.pattern != nil && !slices.EqualFunc(c.pattern, given, matches):
		return text.Messagef("%s gives %s the shape %s, but %s makes it %s; only an N can change",
			option.Shapes, text.Quote(name), words(given), c.node, pattern(c.pattern))
	case v.Bounded || c.bounded || v.Gap != nil && v.Gap.Cause == DependsOnData:
		return s.fill(c, id, given, fromBound)
	}
	return s.fill(c, id, given, fromClaim)
}

// given is the shape that the options give a result. In a body it only serves where inference finds no fixed size.
func (s *scope) given(id ir.ValueID) ([]int64, bool) {
	name := s.graph.Values[id].Name
	dims, isGiven := s.Shapes[name]
	if !isGiven || s.isMain() {
		return dims, isGiven
	}
	_, shadows := s.model.Graph.Lookup(name)
	return dims, !shadows && (s.values[id].Gap != nil || s.values[id].Bounded)
}

func (s *scope) fillFromDeclaration(c *call, id ir.ValueID, declared *onnxpb.Shape) error {
	v := &s.values[id]
	if v.Container || v.shaped && !c.boundsItself || !v.shaped && v.Gap == nil {
		return nil
	}
	dims, ok := s.symbols.shape(declared)
	switch {
	case v.DType == dtype.Undefined:
	case s.trial != nil && declared != nil && !v.shaped:
		if v.Gap.Cause == DependsOnData { // the file's sizes are those of one run
			s.rest(v, onFailedTrial)
		}
		return s.fill(c, id, s.completed(s.symbols.partly(declared)), fromClaim)
	case !ok:
	case c.boundsItself || v.Gap.Cause == DependsOnData:
		if slices.ContainsFunc(declared.GetDim(), s.isBound) {
			return s.fill(c, id, dims, fromBound)
		}
	case v.Gap.Cause == Unbound:
	case c.bounded:
		s.rest(v, onAssumption)
		return s.fill(c, id, dims, fromBound)
	default:
		return s.fill(c, id, dims, fromClaim)
	}
	return nil
}

func matches(pattern, size int64) bool { return pattern == Open || pattern == size }

// isBound reports whether the user gave a size to a dimension that no input has, which can only be meant as a bound.
func (s *scope) isBound(d *onnxpb.Dimension) bool {
	_, given := s.Dims[d.GetDimParam()]
	return given && !s.inputSymbols[d.GetDimParam()]
}

// origin says what a shape that was not inferred stands for.
type origin uint8

const (
	fromClaim  origin = iota // the file or the user says that this is the shape
	fromBound                // the largest shape that the user expects
	fromCaller               // the shape that a part's input is declared with, and so has
)

// fill gives a result a shape that was not inferred.
func (s *scope) fill(c *call, id ir.ValueID, dims []int64, from origin) error {
	v, name := &s.values[id], s.graph.Values[id].Name
	if v.DType == dtype.Undefined && c.typeOf(0) != dtype.Undefined {
		v.DType = c.typeOf(0)
		s.untyped = append(s.untyped, name)
	}
	var known []int64 // what the rule could tell of the shape
	if id == c.node.Output(0) {
		known = c.pattern
	}
	rankIsKnown := known != nil && len(known) == len(dims) || v.shaped && len(v.Dims) == len(dims)
	*v = Info{DType: v.DType, Dims: slices.Clone(dims), shaped: true, basis: v.basis | onData}
	switch from {
	case fromClaim:
		s.rest(v, onAssumption)
	case fromBound:
		v.Bounded = true
		v.exact = equalAxes(known, dims)
		s.rest(v, onGivenBound)
		if !rankIsKnown {
			s.rest(v, onAssumption)
		}
	case fromCaller:
		v.basis = onData
	}
	if err := s.measure(v); err != nil {
		return c.explain(fmt.Errorf("result %s: %w", text.Quote(name), err))
	}
	return nil
}

// contradicts reports whether a declaration has another type, rank or fixed dimension than was inferred.
func contradicts(declared *onnxpb.TensorType, v *Info) bool {
	t := dtype.Type(declared.GetElemType())
	return t != dtype.Undefined && t != v.DType || declared.GetShape() != nil && !fits(declared.GetShape(), v.Dims)
}

// yieldsToDeclarations reports whether the node's operator is outside the standard. Such operators gain new forms
// without a new version, so whoever wrote the file may know better than our rule, unless the file is already known to
// be stale about the operands.
func (c *call) yieldsToDeclarations() bool {
	if c.node.Domain == op.Standard || c.node.Domain == op.ML || c.scope.model.Callee(c.node) != nil {
		return false
	}
	return !c.scope.isMain() || !slices.ContainsFunc(c.node.Reads, func(v ir.ValueID) bool { return c.scope.isStale[v] })
}

// preferDeclared replaces what a rule gave with what the file declares, where the two contradict each other.
func (s *scope) preferDeclared(c *call, v *Info, declared *onnxpb.TensorType) {
	if v.Container || v.Bounded || s.trial != nil && v.basis&onFailedTrial != 0 || !contradicts(declared, v) {
		return
	}
	t := cmp.Or(dtype.Type(declared.GetElemType()), v.DType)
	if !v.shaped {
		v.DType = t
		return
	}
	dims, ok := v.Dims, true
	switch shape := declared.GetShape(); {
	case shape == nil:
	case len(shape.GetDim()) == len(dims):
		dims = slices.Clone(dims)
		for axis, d := range shape.GetDim() {
			if isFixed(d) {
				dims[axis] = d.GetDimValue()
			}
		}
	default:
		dims, ok = s.symbols.shape(shape)
	}
	*v = Info{DType: t, Dims: dims, shaped: true, basis: v.basis}
	s.rest(v, onAssumption)
	if !ok || s.measure(v) != nil {
		gap := c.newGap(UnknownOperator, "the file declares another shape for it than the rule for "+c.operatorName()+" gives")
		*v = Info{DType: t, Gap: gap, basis: v.basis}
	}
}

// compare notes whether a declaration is stale, and otherwise the sizes that its symbols turn out to have.
func (s *scope) compare(id ir.ValueID, declared *onnxpb.TensorType) {
	v := &s.values[id]
	if declared == nil || v.Bounded || !s.isMain() {
		return
	}
	if contradicts(declared, v) {
		s.isStale[id] = true
		s.stale = append(s.stale, s.graph.Values[id].Name)
		return
	}
	for i, d := range declared.GetShape().GetDim() {
		if !isFixed(d) {
			s.symbols.note(d.GetDimParam(), v.Dims[i])
		}
	}
}
