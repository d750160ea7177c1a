package shape

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/text"
)

// reconcile holds a result against what the file declares and the user gives, and fills a Gap from them if it may.
func (s *scope) reconcile(c *call, id ir.ValueID) error {
	v, name, declared := &s.values[id], s.graph.Values[id].Name, s.graph.Values[id].Declared.GetType()
	given, isGiven := s.Shapes[name]
	if isGiven && !s.isMain() {
		_, shadows := s.model.Graph.Lookup(name)
		isGiven = !shadows && v.Gap != nil
	}
	if v.shaped {
		s.compare(name, declared.GetTensorType(), v)
		if isGiven && !v.Bounded && !slices.Equal(given, v.Dims) {
			return errStatic(name, given, v.Dims)
		}
		if isGiven && v.Bounded {
			return s.fill(c, id, given, true)
		}
		return nil
	}
	v.DType = cmp.Or(v.DType, elementType(declared))
	v.Container = v.Container || declared.GetSequenceType() != nil || declared.GetOptionalType() != nil
	switch {
	case isGiven && v.Container:
		return errNoTensor(name)
	case v.Gap == nil || v.Container:
		return nil
	case isGiven && id == c.node.Output(0) && c.pattern != nil && !slices.EqualFunc(c.pattern, given, matches):
		return fmt.Errorf("--shape gives %s the shape %s, but %s makes it %s; only an N can change",
			text.Quote(name), words(given), c.node, pattern(c.pattern))
	case isGiven:
		return s.fill(c, id, given, v.Gap.Cause == DependsOnData || c.bounded)
	}
	dims, ok := s.symbols.shape(declared.GetTensorType().GetShape())
	switch {
	case !ok || v.DType == dtype.Undefined:
	case v.Gap.Cause != DependsOnData:
		return s.fill(c, id, dims, c.bounded)
	case slices.ContainsFunc(declared.GetTensorType().GetShape().GetDim(), s.isBound):
		return s.fill(c, id, dims, true)
	}
	return nil
}

func matches(pattern, size int64) bool { return pattern == open || pattern == size }

// isBound reports whether the user gave a size to a dimension that no input has, which can only be meant as a bound.
func (s *scope) isBound(d *onnxpb.Dimension) bool {
	_, given := s.Dims[d.GetDimParam()]
	return given && !s.inputSymbols[d.GetDimParam()]
}

// fill gives a result a shape that was not inferred.
func (s *scope) fill(c *call, id ir.ValueID, dims []int64, bounded bool) error {
	v, name := &s.values[id], s.graph.Values[id].Name
	if v.DType == dtype.Undefined && c.typeOf(0) != dtype.Undefined {
		v.DType, s.assumed = c.typeOf(0), append(s.assumed, name)
	}
	*v = Info{DType: v.DType, Dims: slices.Clone(dims), Bounded: bounded, shaped: true}
	if id == c.node.Output(0) {
		v.exact = equalAxes(c.pattern, dims)
	}
	if err := s.measure(v); err != nil {
		return c.explain(fmt.Errorf("result %s: %w", text.Quote(name), err))
	}
	return nil
}

// compare notes whether a declaration is stale, and otherwise the sizes that its symbols turn out to have.
func (s *scope) compare(name string, declared *onnxpb.TensorType, v *Info) {
	if declared == nil || v.Bounded || !s.isMain() {
		return
	}
	t := dtype.Type(declared.GetElemType())
	if t != dtype.Undefined && t != v.DType || declared.Shape != nil && !fits(declared.Shape, v.Dims) {
		s.stale = append(s.stale, name)
		return
	}
	for i, d := range declared.GetShape().GetDim() {
		if !isFixed(d) {
			s.symbols.note(d.GetDimParam(), v.Dims[i])
		}
	}
}
