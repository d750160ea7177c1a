package shape

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/internal/text/option"
)

// checkNames fails if the options name a dimension or a tensor that the model lacks.
func checkNames(m *ir.Model, opts Options) error {
	for _, name := range slices.Sorted(maps.Keys(opts.Shapes)) {
		if err := checkTensorName(m, name, opts.Shapes[name]); err != nil {
			return err
		}
	}
	if len(opts.Dims) == 0 {
		return nil
	}
	declared := declaredSymbols(m)
	for _, name := range slices.Sorted(maps.Keys(opts.Dims)) {
		if opts.Dims[name] < 0 {
			return text.Messagef("%s gives %s a negative size; give its real one", option.Dims, text.Quote(name))
		}
		if declared[name] {
			continue
		}
		if symbols := Symbols(m); len(symbols) > 0 {
			return fmt.Errorf("the model has no dimension %s; its inputs have %s", text.Quote(name), text.List(symbols, 50))
		}
		return text.Messagef("the model has no dimension %s, and its inputs have no named ones; leave out %s", text.Quote(name), option.Dims)
	}
	return nil
}

func declaredSymbols(m *ir.Model) map[string]bool {
	names := map[string]bool{}
	for _, g := range m.Graphs() {
		for i := range g.Values {
			for _, d := range tensorType(g.Values[i].Declared.GetType()).GetShape().GetDim() {
				names[d.GetDimParam()] = true
			}
		}
	}
	delete(names, "")
	for _, name := range slices.Collect(maps.Keys(names)) {
		for _, variable := range variables(name) {
			names[variable] = true
		}
	}
	return names
}

func checkTensorName(m *ir.Model, name string, given []int64) error {
	id, inMain := m.Graph.Lookup(name)
	if inMain && m.Graph.Values[id].Origin == ir.Weight {
		if dims := stored(m.Graph.Values[id].Dense, m.Graph.Values[id].Sparse).Dims; !slices.Equal(dims, given) {
			return errStatic(name, given, dims)
		}
	}
	if inMain || hasTensor(m.Graphs(), name) {
		return nil
	}
	names := lists.Map(m.Graph.Values, func(v ir.Value) string { return v.Name })
	if nearest := text.Nearest(name, names, 3); len(nearest) > 0 {
		return text.Messagef("%s names %s, but the model has no such tensor; the nearest names are %s",
			option.Shapes, text.Quote(name), text.List(nearest, 3))
	}
	return text.Messagef("%s names %s, but the model has no such tensor; its inputs are %s",
		option.Shapes, text.Quote(name), cmp.Or(text.List(m.Graph.Names(m.Graph.Inputs), 10), "none"))
}

func hasTensor(graphs []*ir.Graph, name string) bool {
	return slices.ContainsFunc(graphs, func(g *ir.Graph) bool {
		_, found := g.Lookup(name)
		return found
	})
}

func errNoTensor(name string) error {
	return text.Messagef("%s names %s, which is not a tensor; give the shapes of the tensors around it", option.Shapes, text.Quote(name))
}

func errStatic(name string, given, dims []int64) error {
	return text.Messagef("%s gives %s the shape %s, but it is always %s; leave that out",
		option.Shapes, text.Quote(name), words(given), words(dims))
}

// Applicable returns opts without the dimensions and tensors that m lacks, for a model that a pass has rewritten.
func Applicable(m *ir.Model, opts Options) Options {
	declared, graphs := declaredSymbols(m), m.Graphs()
	opts.Dims = maps.Clone(opts.Dims)
	maps.DeleteFunc(opts.Dims, func(name string, _ int64) bool { return !declared[name] })
	opts.Shapes = maps.Clone(opts.Shapes)
	maps.DeleteFunc(opts.Shapes, func(name string, _ []int64) bool { return !hasTensor(graphs, name) })
	return opts
}
