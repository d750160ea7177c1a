package passes_test

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	shapes "github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// rotarySpellings rotate the whole last axis of x. table makes a tensor of cosines or sines with the given last axes.
var rotarySpellings = map[string]func(g *graph, x value, table func(...int64) value) value{
	"rotate half": func(g *graph, x value, table func(...int64) value) value {
		first, second := g.halves(x)
		return g.mix(x, g.concat(len(x.dims)-1, g.apply("Neg", second), first), table)
	},
	"interleaved": func(g *graph, x value, table func(...int64) value) value {
		even, odd := g.alternate(x)
		return g.mix(x, g.interleave(g.apply("Neg", odd), even), table)
	},
	"halves apart": func(g *graph, x value, table func(...int64) value) value {
		first, second := g.halves(x)
		first, second = g.turn(first, second, table)
		return g.concat(len(x.dims)-1, first, second)
	},
	"complex numbers": func(g *graph, x value, table func(...int64) value) value {
		even, odd := g.alternate(x)
		return g.interleave(g.turn(even, odd, table))
	},
	"pairs to halves": func(g *graph, x value, table func(...int64) value) value {
		even, odd := g.alternate(x)
		even, odd = g.turn(even, odd, table)
		return g.concat(len(x.dims)-1, even, odd)
	},
	"matrices": func(g *graph, x value, table func(...int64) value) value {
		last := len(x.dims) - 1
		pairs := g.reshape(x, append(slices.Clone(x.dims[:last]), x.dims[last]/2, 1, 2)...)
		first := g.combine("Mul", g.gather(pairs, last+2, nil, 0), table(x.dims[last]/2, 2))
		second := g.combine("Mul", g.gather(pairs, last+2, nil, 1), table(x.dims[last]/2, 2))
		return g.reshape(g.combine("Add", first, second), x.dims...)
	},
}

func (g *graph) halves(x value) (first, second value) {
	last := len(x.dims) - 1
	half := x.dims[last] / 2
	if g.coin() {
		return g.slice(x, last, 0, 1, half), g.slice(x, last, half, 1, half)
	}
	parts := g.split(x, last, half, half)
	return parts[0], parts[1]
}

func (g *graph) alternate(x value) (even, odd value) {
	last := len(x.dims) - 1
	half := x.dims[last] / 2
	if g.opset >= 10 && g.coin() {
		return g.slice(x, last, 0, 2, half), g.slice(x, last, 1, 2, half)
	}
	pairs := g.reshape(x, append(shapes.With(x.dims, last, half), 2)...)
	return g.gather(pairs, last+1, nil, 0), g.gather(pairs, last+1, nil, 1)
}

func (g *graph) interleave(even, odd value) value {
	rank := len(even.dims)
	return g.reshape(g.concat(rank, g.unsqueeze(even, rank), g.unsqueeze(odd, rank)), shapes.With(even.dims, rank-1, 2*even.dims[rank-1])...)
}

func (g *graph) mix(x, turned value, table func(...int64) value) value {
	width := x.dims[len(x.dims)-1]
	return g.combine("Add", g.combine("Mul", x, table(width)), g.combine("Mul", turned, table(width)))
}

func (g *graph) turn(a, b value, table func(...int64) value) (value, value) {
	cos, sin := table(a.dims[len(a.dims)-1]), table(a.dims[len(a.dims)-1])
	return g.combine("Sub", g.combine("Mul", a, cos), g.combine("Mul", b, sin)),
		g.combine("Add", g.combine("Mul", b, cos), g.combine("Mul", a, sin))
}

// rotary rotates up to three stretches of the last axis, and perhaps leaves a rest.
func (g *graph) rotary(spelling string) value {
	leading := []int64{g.between(1, 2), g.between(1, 3), g.between(1, 5)}
	width, stretches, rest := 2*g.between(2, 4), g.between(1, 3), g.between(0, 2)
	x := g.apply("Tanh", g.input(append(slices.Clone(leading), width*stretches+rest)...))
	table := func(last ...int64) value {
		return g.operand(slices.Concat(g.someOnes(leading)[g.dice.IntN(3):], last)...)
	}
	if stretches == 1 && rest == 0 {
		return rotarySpellings[spelling](g, x, table)
	}
	var parts []value
	for i := range stretches {
		parts = append(parts, rotarySpellings[spelling](g, g.slice(x, 3, i*width, 1, width), table))
	}
	if rest > 0 {
		parts = append(parts, g.slice(x, 3, stretches*width, 1, rest))
	}
	return g.concat(3, parts...)
}

func (g *graph) layerWeight(dims ...int64) value {
	if g.opset >= 10 && g.dice.IntN(3) == 0 {
		return g.quantized(dims...)
	}
	return g.weight(dims...)
}

// convolution is a Conv over one to three axes, and what often follows one. The result has the right rank, and the right
// batch and channels.
func (g *graph) convolution(axes int) value {
	groups := choose[int64](g, 1, 1, 4)
	dims := []int64{g.between(1, 2), 2 * groups}
	var kernel, strides, dilations []int64
	pads := make([]int64, 2*axes)
	for axis := range axes {
		dims = append(dims, choose[int64](g, 6, 6, 7))
		kernel = append(kernel, g.between(1, 3))
		strides = append(strides, kernel[axis])
		dilations = append(dilations, 1)
		if g.dice.IntN(3) > axes-1-axis { // the later the axis, the less like a patch embedding
			strides[axis] = g.between(1, 2)
			dilations[axis] = g.between(1, 2)
			pads[axis] = g.between(0, 1)
			pads[axes+axis] = g.between(0, 1)
		}
	}
	x := g.input(dims...)
	if axes == 3 && g.coin() {
		x = g.transpose(g.input(dims[0], dims[2], dims[1], dims[3], dims[4]), 0, 2, 1, 3, 4)
	}
	const filters = 16
	args := []any{x.name, g.layerWeight(slices.Concat([]int64{filters, 2}, kernel)...).name, attr("strides", strides), attr("group", groups)}
	if g.coin() {
		args = append(args, g.Weight(filters))
	}
	if g.dice.IntN(4) == 0 {
		args = append(args, attr("auto_pad", choose(g, "SAME_UPPER", "SAME_LOWER", "VALID")))
	} else {
		args = append(args, attr("pads", pads), attr("dilations", dilations))
	}
	y := value{g.Op("Conv", args...), shapes.With(dims, 1, filters)}
	if g.coin() {
		y = g.batchNorm(y)
	}
	if g.coin() {
		y = g.combine("Mul", y, g.apply("Sigmoid", y))
	}
	if g.coin() {
		y = g.transpose(g.reshape(y, 0, 0, -1), 0, 2, 1)
	}
	return y
}

// wideLayer is a layer with a weight of several hundred bytes.
func (g *graph) wideLayer() value {
	columns := g.between(40, 60)
	switch g.dice.IntN(6) {
	case 0:
		table := g.layerWeight(columns, 12)
		tokens := value{g.Op("Gather", table.name, g.typedInput(dtype.Int64, 1, 3).name), []int64{1, 3, 12}}
		return value{g.Op("MatMul", tokens.name, g.transpose(table, 1, 0).name), []int64{1, 3, columns}}
	case 1:
		bias := g.weight(choose(g, []int64{columns}, []int64{3, 1}, []int64{3, columns})...)
		return value{g.Op("Gemm", g.input(3, 6).name, g.layerWeight(columns, 6).name, bias.name, attr("transB", 1)), []int64{3, columns}}
	case 2:
		return value{g.Op("MatMul", g.layerWeight(columns, 6).name, g.input(2, 6, 3).name), []int64{2, columns, 3}}
	case 3:
		groups := choose[int64](g, 1, 4)
		filters := g.layerWeight(4, 20/groups, 2, 2)
		return value{g.Op("ConvTranspose", g.input(1, 4, 3, 3).name, filters.name, g.Weight(20), attr("group", groups)), []int64{1, 20, 4, 4}}
	case 4:
		return g.convolution(2)
	}
	y := value{g.Op("MatMul", g.input(2, 3, 6).name, g.layerWeight(6, columns).name), []int64{2, 3, columns}}
	return g.combine("Add", y, g.weight(columns))
}

// maskedSoftmax masks some scores of each row, and never the first.
func (g *graph) maskedSoftmax() value {
	const keys = 5
	scores := g.combine("Add", g.input(1, 2, keys, keys), value{name: g.Float(choose[float32](g, 0, -120, 120))})
	huge := value{name: g.Float(choose[float32](g, -math.MaxFloat32, -65504, -1e9))}
	open := g.concat(3, value{g.Initializer(onnxtest.IntTensor([]int64{1, 1, 1, 1}, 1)), []int64{1, 1, 1, 1}},
		g.typedInput(dtype.Int64, 1, 1, 1, keys-1))
	switch g.dice.IntN(4) {
	case 0:
		closed := g.combine("Sub", value{name: g.Float(1)}, g.apply("Cast", open, attr("to", dtype.Float32)))
		scores = g.combine("Add", scores, g.combine("Mul", closed, huge))
	case 1:
		scores = value{g.Op("Where", g.Op("Cast", open.name, attr("to", dtype.Bool)), scores.name, huge.name), scores.dims}
	case 2:
		mask := g.Op("Where", g.Op("Cast", open.name, attr("to", dtype.Bool)), g.Float(0), g.Float(float32(math.Inf(-1))))
		scores = g.combine("Add", scores, g.reshape(value{name: mask}, 1, keys))
	default:
		causal := make([]float32, keys*keys)
		for i := range causal {
			if i%keys > i/keys {
				causal[i] = -math.MaxFloat32
			}
		}
		scores = g.combine("Add", scores, value{g.Initializer(onnxtest.FloatTensor([]int64{keys, keys}, causal...)), []int64{keys, keys}})
	}
	return g.apply("Softmax", scores, attr("axis", 3))
}
