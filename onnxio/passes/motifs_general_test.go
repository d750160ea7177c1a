package passes_test

import (
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	shapes "github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// calls uses a function twice, which calls another and takes an attribute.
func (g *graph) calls() value {
	domain := g.fresh("local")
	g.Import(domain, 1)
	define := func(name string, build func(body *onnxtest.Builder) string) {
		body := g.Body()
		result := build(body)
		g.Model.Functions = append(g.Model.Functions, &onnxpb.Function{
			Name: &name, Domain: &domain, Input: []string{"x"}, Output: []string{result}, Attribute: []string{"slope"},
			Node: body.Graph.GetNode(), OpsetImport: g.Model.GetOpsetImport(),
		})
	}
	passOn := func(name string) *onnxpb.Attribute {
		return &onnxpb.Attribute{Name: &name, RefAttrName: new("slope"), Type: new(onnxpb.AttributeFloat)}
	}
	define("Inner", func(b *onnxtest.Builder) string { return b.Op("LeakyRelu", "x", passOn("alpha")) })
	define("Outer", func(b *onnxtest.Builder) string {
		return b.Op("Add", "x", b.Op("Inner", b.Op(choose(g, "Sin", "Neg"), "x"), onnxtest.Domain(domain), passOn("slope")))
	})
	x := g.input(2, g.between(1, 4))
	for range 2 {
		x = g.apply("Outer", x, onnxtest.Domain(domain), attr("slope", g.dice.Float64()))
	}
	return x
}

func (g *graph) branch(condition string, x value) value {
	then, otherwise := g.Body(), g.Body()
	then.Output(then.Op("Add", x.name, then.Weight(x.dims...)))
	otherwise.Output(otherwise.Op("Cos", otherwise.Op("Neg", x.name)))
	return value{g.Op("If", condition, attr("then_branch", then.Graph), attr("else_branch", otherwise.Graph)), x.dims}
}

// decidedIf branches on a shape.
func (g *graph) decidedIf() value {
	x := g.input(g.between(1, 2), 3)
	return g.branch(g.Op("Greater", g.Op("Cast", g.Op("Gather", g.Op("Shape", x.name), g.Int(0)), attr("to", dtype.Float32)), g.Float(1)), x)
}

// flagInput is fed as true.
const flagInput = "flag"

// flaggedIf branches on an input.
func (g *graph) flaggedIf() value {
	return g.branch(g.Input(flagInput, dtype.Bool), g.input(2, g.between(1, 4)))
}

// idleNodes change nothing, but for a cast that rounds.
func (g *graph) idleNodes() value {
	x := g.apply("Identity", g.apply("Tanh", g.input(2, 3)))
	for range g.between(1, 4) {
		switch g.dice.IntN(4) {
		case 0:
			x = g.apply("Identity", x)
		case 1:
			x = g.apply("Cast", x, attr("to", dtype.Float32))
		case 2:
			x = g.apply("Cast", g.apply("Cast", g.combine("Mul", x, value{name: g.Float(7)}), attr("to", dtype.Int32)), attr("to", dtype.Float32))
		default:
			x = g.apply("Sin", x)
		}
	}
	return x
}

// constants is a random subgraph on weights, whose result is added to an input.
func (g *graph) constants() value {
	c := g.weight(g.between(1, 3), g.between(2, 4), 2)
	for range g.between(1, 6) {
		switch g.dice.IntN(7) {
		case 0:
			c = g.apply(choose(g, "Sin", "Cos", "Tanh", "Sigmoid", "Neg", "Abs", "Floor", "Relu"), c)
		case 1:
			c = g.apply("Pow", g.apply("Abs", c), g.Float(choose[float32](g, 0.5, 1.5, 2)))
		case 2:
			c = g.combine(choose(g, "Add", "Sub", "Mul"), c, g.weight(g.someOnes(c.dims)...))
		case 3:
			c = g.transpose(c, g.permutation(3)...)
		case 4:
			c = g.concat(g.dice.IntN(3), c, g.weight(c.dims...))
		case 5:
			c = value{g.Op("MatMul", c.name, g.Weight(c.dims[2], 3)), shapes.With(c.dims, 2, 3)}
		default:
			c = g.apply("Div", c, g.Op("Cast", g.Op("Size", g.input(3).name), attr("to", dtype.Float32)))
		}
	}
	return g.combine("Add", g.input(c.dims...), g.apply("Sin", c))
}

// detours are chains of Reshape and Transpose, a repeated node, an unused one and an empty tensor.
func (g *graph) detours() value {
	x := g.input(g.between(1, 2), 2, 3, choose[int64](g, 1, 4, 6))
	for range g.between(2, 6) {
		switch g.dice.IntN(5) {
		case 0, 1:
			x = g.transpose(x, g.permutation(4)...)
		case 2:
			x = g.reshape(x, shapes.Permute(x.dims, g.permutation(4))...)
		case 3:
			x = g.concat(1, g.input(shapes.With(x.dims, 1, 0)...), x)
		default:
			g.apply("Exp", x)
			x = g.slice(x, 2, 0, 1, x.dims[2])
		}
	}
	return g.combine("Add", g.apply("Sin", x), g.apply("Sin", x))
}
