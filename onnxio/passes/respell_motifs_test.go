package passes_test

import (
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

func byName(name string) onnxio.Pass {
	pass, err := passes.Lookup(name)
	if err != nil {
		panic(err)
	}
	return pass
}

// respellings are the trials of the passes that rewrite whatever their motif makes.
var respellings = []trial{
	{byName("unlist-weights"), (*graph).listedWeight, 6},
	{byName("rms-norm"), (*graph).rmsNorm, 60},
}

func init() { trials = append(trials, respellings...) }

func (g *graph) number(x float32) value { return value{name: g.Float(x)} }

func (g *graph) listedWeight() value {
	weight := g.Initializer(onnxtest.FloatTensor([]int64{2}, 3, 5))
	g.Graph.Input = append(g.Graph.Input, &onnxpb.ValueInfo{Name: &weight, Type: onnxpb.StaticType(int32(dtype.Float32), []int64{2})})
	return g.apply("Mul", g.input(3, 2), weight)
}

// collapse keeps the reduced axes.
func (g *graph) collapse(op string, x value, axes ...int64) value {
	since, shape := int64(18), x.dims
	if op == "ReduceSum" {
		since = 13
	}
	for _, axis := range axes {
		shape = dims.With(shape, int(axis), 1)
	}
	return value{g.Op(op, x.name, g.list(since, "axes", axes)), shape}
}

// rmsNorm has an epsilon that is large enough to show in the result.
func (g *graph) rmsNorm() value {
	x := g.combine("Mul", g.input(2, 3, 4), g.number(0.5))
	axes := choose(g, []int64{2}, []int64{2}, []int64{1}, []int64{2, 1})
	square := choose(g, g.apply("Pow", x, g.Float(2)), g.apply("Mul", x, x.name))
	mean := choose(g,
		g.collapse("ReduceMean", square, axes...),
		g.apply("Div", g.collapse("ReduceSum", square, axes...), g.Float(4)),
		g.combine("Mul", g.collapse("ReduceSumSquare", x, axes...), g.number(0.25)))
	mean = g.combine("Add", mean, g.number(0.1))
	root := choose(g, g.apply("Sqrt", mean), g.apply("Pow", mean, g.Float(0.5)), g.collapse("ReduceL2", x, axes...))
	factor := choose(g, g.apply("Reciprocal", root), value{g.Op("Div", g.Float(1), root.name), root.dims}, g.apply("Pow", mean, g.Float(-0.5)))
	gain := g.combine("Add", g.weight(4), g.number(1))
	switch g.dice.IntN(5) {
	case 0:
		return g.apply("Div", x, root.name)
	case 1:
		return g.apply("Div", g.combine("Mul", x, gain), root.name)
	case 2:
		return g.combine("Mul", x, g.combine("Mul", factor, gain))
	}
	return g.combine("Mul", g.combine("Mul", x, factor), gain)
}
