package onnxtest

import (
	"math/rand/v2"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
)

// Random builds a runnable graph of matrices with about so many steps. It has what makes cutting hard: skips, several
// inputs and outputs, tied weights, constant subgraphs that several nodes share, shape arithmetic, nodes with two
// results, branches that borrow tensors, and dead nodes.
func Random(seed uint64, steps int) *Builder {
	g := &randomGraph{Builder: New(17), dice: rand.New(rand.NewPCG(seed, 7)), width: map[string]int64{}, reused: map[[2]int64]string{}}
	g.keep(g.Input("x", dtype.Float32, randomRows, 4), 4)
	for len(g.values) <= steps {
		g.grow()
	}
	g.Output(g.values[len(g.values)-1])
	for _, v := range g.values[1 : len(g.values)-1] {
		if !slices.Contains(g.read, v) && g.dice.IntN(4) > 0 || g.dice.IntN(12) == 0 {
			g.Output(v)
		}
	}
	return g.Builder
}

const randomRows = 6

type randomGraph struct {
	*Builder
	dice         *rand.Rand
	values, read []string
	width        map[string]int64
	reused       map[[2]int64]string // weights by shape, and constant subgraphs by {0, width}
}

func (g *randomGraph) keep(name string, width int64) {
	g.values, g.width[name] = append(g.values, name), width
}

// pick favours recent values, so that graphs are deep.
func (g *randomGraph) pick() string {
	v := g.values[len(g.values)-1-g.dice.IntN(1+g.dice.IntN(len(g.values)))]
	g.read = append(g.read, v)
	return v
}

func (g *randomGraph) reuse(key [2]int64, build func() string) string {
	if g.reused[key] == "" || g.dice.IntN(3) == 0 {
		g.reused[key] = build()
	}
	return g.reused[key]
}

func (g *randomGraph) grow() {
	x := g.pick()
	width := g.width[x]
	switch g.dice.IntN(12) {
	case 0, 1, 2:
		to := 2 * (1 + g.dice.Int64N(8))
		g.keep(g.Op("MatMul", x, g.reuse([2]int64{width, to}, func() string { return g.Weight(width, to) })), to)
	case 3, 4:
		other := g.pick()
		g.keep(g.Op("Concat", x, other, Attr("axis", 1)), width+g.width[other])
	case 5, 6: // a constant whose making takes more room than its result
		g.keep(g.Op("Mul", x, g.reuse([2]int64{0, width}, func() string {
			wide := g.Op("Expand", g.Weight(1, width), g.Ints(10+g.dice.Int64N(40), width))
			return g.Op("ReduceMax", wide, Attr("axes", []int64{0}))
		})), width)
	case 7:
		g.keep(g.Op("Reshape", g.Op("Sin", x), g.Op("Shape", x)), width)
	case 8:
		if width%2 == 0 {
			halves := Results{g.fresh("left"), g.fresh("right")}
			g.Op("Split", x, Attr("axis", 1), halves)
			g.keep(halves[0], width/2)
			g.keep(halves[1], width/2)
		}
	case 9:
		g.keep(g.Op("Add", x, g.Op("Cos", g.Input(g.fresh("x"), dtype.Float32, randomRows, width))), width)
	case 10:
		then, otherwise := g.Body(), g.Body()
		then.Output(then.Op("Add", x, g.Weight(width)))
		otherwise.Output(otherwise.Op("Neg", x))
		condition := g.Input(g.fresh("flag"), dtype.Bool)
		g.keep(g.Op("If", condition, Attr("then_branch", then.Graph), Attr("else_branch", otherwise.Graph)), width)
	default:
		g.keep(g.Op("Tanh", x), width)
	}
}
