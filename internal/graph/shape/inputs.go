package shape

import (
	"cmp"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// UnboundError lists what must be bound before the inputs have a size.
type UnboundError struct {
	Dims   []string // symbolic names, in order of appearance
	Inputs []string // inputs with a dimension that has no name, or with no shape at all

	patterns map[string]string // by input: its shape as far as it is known, such as "Nx3x224x224"
}

func (e *UnboundError) Error() string { return e.Unwrap().Error() }

// Unwrap leads to the message, which holds the options that it names.
func (e *UnboundError) Unwrap() error {
	var settings []*text.Message
	for _, name := range e.Dims {
		settings = append(settings, assignment(option.Dims, name, "N"))
	}
	for _, name := range e.Inputs {
		settings = append(settings, assignment(option.Shapes, name, cmp.Or(e.patterns[name], "NxNx...")))
	}
	return text.Messagef("the model's inputs have unbound dimensions; set them, with a number for each N: %s", text.JoinMessages(settings, " "))
}

func assignment(setting option.Option, name, value string) *text.Message {
	return text.Messagef("%s %s", setting, text.ShellWord(text.Shorten(name, 200)+"="+value))
}

// Symbols lists the symbolic dimensions of the inputs of m, in order of appearance.
// An expression of the others, such as "past + 1", follows from them and is left out.
func Symbols(m *ir.Model) []string {
	var names []string
	for _, id := range m.Graph.Inputs {
		for _, d := range tensorType(m.Graph.Values[id].Declared.GetType()).GetShape().GetDim() {
			if name := d.GetDimParam(); !isFixed(d) && !isPlaceholder(name) {
				names = append(names, name)
			}
		}
	}
	trial := newSymbols(nil)
	for _, name := range names {
		trial.bound[name] = 1 << 20 // any size will do that makes no divisor zero
	}
	return slices.DeleteFunc(lists.Distinct(names), func(name string) bool {
		return !token.IsIdentifier(name) && trial.evaluate(parseExpression(name)) != nil
	})
}

// tensorType is the declared type of a tensor, or of the tensor in an optional.
func tensorType(t *onnxpb.Type) *onnxpb.TensorType {
	return cmp.Or(t.GetTensorType(), t.GetOptionalType().GetElemType().GetTensorType())
}

// ElementType is the declared type of the elements, at any depth of containers.
func ElementType(t *onnxpb.Type) dtype.Type {
	for t != nil && t.TensorType == nil {
		t = cmp.Or(t.SequenceType, t.OptionalType).GetElemType()
	}
	return dtype.Type(t.GetTensorType().GetElemType())
}

// bindInputs describes the inputs of the main graph.
func (s *scope) bindInputs() error {
	s.inputSymbols = map[string]bool{}
	for _, id := range s.graph.Inputs {
		for _, d := range tensorType(s.graph.Values[id].Declared.GetType()).GetShape().GetDim() {
			s.inputSymbols[d.GetDimParam()] = true
		}
		if err := s.bindSymbols(&s.graph.Values[id]); err != nil {
			return err
		}
	}
	if s.trial != nil {
		s.bindTrial()
	}
	unbound := &UnboundError{patterns: map[string]string{}}
	for _, id := range s.graph.Inputs {
		input := &s.graph.Values[id]
		v, err := s.describeInput(input, unbound)
		if err != nil {
			return text.Messagef("input %s: %w; check the sizes given to %s and %s", text.Quote(input.Name), err, option.Dims, option.Shapes)
		}
		v.basis = onData
		s.values[id] = v
		s.locateGap(id)
	}
	if len(unbound.Dims)+len(unbound.Inputs) == 0 {
		return nil
	}
	unbound.Dims = s.worthAsking(unbound.Dims)
	if s.Symbolic {
		s.unbound = unbound
		return nil
	}
	return unbound
}

// worthAsking drops repeats, and expressions whose symbols are asked for anyway.
func (s *scope) worthAsking(missing []string) []string {
	isMissing := lists.Set(missing)
	return slices.DeleteFunc(lists.Distinct(missing), func(name string) bool {
		unbound := slices.DeleteFunc(variables(name), func(v string) bool { _, ok := s.symbols.bound[v]; return ok })
		return len(unbound) > 0 && !slices.ContainsFunc(unbound, func(v string) bool { return !isMissing[v] || v == name })
	})
}

// bindSymbols holds the shape given for an input against its declaration, and binds the symbols that it covers.
func (s *scope) bindSymbols(input *ir.Value) error {
	given, isGiven := s.Shapes[input.Name]
	declared := tensorType(input.Declared.GetType()).GetShape()
	if isGiven && tensorType(input.Declared.GetType()) == nil {
		return errNoTensor(input.Name)
	}
	if !isGiven || declared == nil {
		return nil
	}
	if !fits(declared, given) {
		return text.Messagef("%s gives input %s the shape %s, but the model fixes it as %s; only an N can change",
			option.Shapes, text.Quote(input.Name), words(given), newSymbols(nil).pattern(declared))
	}
	for i, d := range declared.GetDim() {
		name := d.GetDimParam()
		if isFixed(d) || isPlaceholder(name) {
			continue
		}
		if size, bound := s.symbols.bound[name]; bound && size != given[i] {
			return text.Messagef("%s gives dimension %s of input %s the size %d, but it is %d elsewhere; make them agree",
				option.Shapes, text.Quote(name), text.Quote(input.Name), given[i], size)
		}
		s.symbols.bound[name] = given[i]
	}
	return nil
}

// fits reports whether dims has the rank and the fixed dimensions of a declared shape.
func fits(declared *onnxpb.Shape, dims []int64) bool {
	return slices.EqualFunc(declared.GetDim(), dims, func(d *onnxpb.Dimension, size int64) bool {
		return !isFixed(d) || d.GetDimValue() == size
	})
}

// pattern words a declared shape as the command takes it, with N for what is open.
func (s *symbols) pattern(declared *onnxpb.Shape) string {
	dims := s.partly(declared)
	if declared != nil && len(dims) == 0 {
		return "[]"
	}
	return pattern(dims)
}

// partly is a declared shape, with Open for the dimensions that have no size.
func (s *symbols) partly(declared *onnxpb.Shape) []int64 {
	lengths := dims.Repeat(Open, len(declared.GetDim()))
	for i, d := range declared.GetDim() {
		if size, ok := s.size(d); ok {
			lengths[i] = size
		}
	}
	return lengths
}

// Open stands for a dimension of unknown size in a pattern.
const Open = -1

func pattern(dims []int64) string {
	sizes := make([]string, len(dims))
	for i, d := range dims {
		sizes[i] = "N"
		if d != Open {
			sizes[i] = strconv.FormatInt(d, 10)
		}
	}
	return text.Shorten(strings.Join(sizes, "x"), 200)
}

func (s *scope) describeInput(input *ir.Value, unbound *UnboundError) (Info, error) {
	declared := input.Declared.GetType()
	v, tensor := Info{DType: ElementType(declared)}, tensorType(declared)
	v.optional = declared.GetOptionalType() != nil
	v.Container = v.optional || declared.GetSequenceType() != nil
	switch {
	case tensor == nil && v.Container:
		v.Gap = s.newGap(DependsOnData, "it is a sequence, whose length is up to the caller")
		return v, nil
	case tensor == nil:
		v.Gap = s.newGap(Unsized, "it is not declared as a tensor")
		return v, nil
	}
	dims, ok := s.Shapes[input.Name]
	if !ok {
		dims, ok = s.symbols.shape(tensor.GetShape())
	}
	if !ok && s.trial != nil && tensor.GetShape() != nil {
		dims = s.completed(s.symbols.partly(tensor.GetShape()))
		ok = true
	}
	if !ok {
		unbound.add(input.Name, tensor.GetShape(), s.symbols)
		v.Gap = s.newGap(Unbound, "it has dimensions that are not bound")
		return v, nil
	}
	item := Info{DType: v.DType, Dims: slices.Clone(dims), shaped: true}
	err := s.measure(&item)
	if !v.optional {
		return item, err
	}
	v.Bytes = item.Bytes
	v.Gap = item.Gap
	v.contents = &contents{items: []Info{item}, err: errMayBeEmpty}
	return v, err
}

func (e *UnboundError) add(input string, declared *onnxpb.Shape, symbols *symbols) {
	anonymous := declared == nil
	for _, d := range declared.GetDim() {
		switch _, ok := symbols.size(d); {
		case ok:
		case isPlaceholder(d.GetDimParam()):
			anonymous = true
		default:
			e.Dims = append(e.Dims, d.GetDimParam())
		}
	}
	if anonymous {
		e.Inputs = append(e.Inputs, input)
		e.patterns[input] = symbols.pattern(declared)
	}
}
