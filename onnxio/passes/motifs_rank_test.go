package passes_test

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	shapes "github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

// highRankWalk takes a tensor of rank 5 to 7 through random operators. It begins and ends at rank 1.
func (g *graph) highRankWalk() value {
	dims := make([]int64, g.between(5, 7))
	for axis := range dims {
		dims[axis] = choose[int64](g, 1, 2, 2, 3)
	}
	x := g.reshape(g.input(shapes.Count(dims)), dims...)
	visited := []value{x}
	for range g.between(2, 6) {
		if len(x.dims) < 5 {
			x = g.reshape(x, shapes.Padded(x.dims, 5)...)
		}
		if shapes.Count(x.dims) > 2000 {
			break
		}
		x = choose(g, g.highRankMove, g.highRankMove, g.highRankArithmetic, g.highRankProduct)(x)
		visited = append(visited, x)
	}
	also := choose(g, visited...)
	return g.concat(0, g.reshape(x, shapes.Count(x.dims)), g.reshape(also, shapes.Count(also.dims)))
}

func (g *graph) permutation(count int) []int64 {
	var perm []int64
	for _, axis := range g.dice.Perm(count) {
		perm = append(perm, int64(axis))
	}
	return perm
}

func (g *graph) highRankMove(x value) value {
	rank := len(x.dims)
	axis := g.dice.IntN(rank)
	length := x.dims[axis]
	switch g.dice.IntN(15) {
	case 0:
		return g.reshape(x, shapes.Permute(x.dims, g.permutation(rank))...)
	case 1:
		start := g.dice.Int64N(length)
		if g.opset >= 10 && g.coin() {
			return g.slice(x, axis, start, -1, g.between(1, start+1))
		}
		return g.slice(x, axis, start, 1, g.between(1, length-start))
	case 2:
		if length == 1 {
			return g.concat(axis, x, g.operand(x.dims...), x)
		}
		parts := g.split(x, axis, 1, length-1)
		return g.concat(axis, parts[1], g.apply("Neg", parts[0]))
	case 3:
		return g.gather(x, axis, nil, g.dice.Int64N(length))
	case 4:
		return g.gather(x, axis, []int64{2, 2}, 0, length-1, g.dice.Int64N(length), 0)
	case 5:
		x = g.unsqueeze(g.unsqueeze(g.unsqueeze(x, 4), 2), axis)
		dims := slices.Clone(x.dims)
		for axis := range dims {
			dims[axis] = max(dims[axis], g.between(1, 2))
		}
		return value{g.Op("Expand", x.name, g.Ints(dims...)), dims}
	case 6:
		return value{g.Op("Tile", x.name, g.Ints(shapes.With(shapes.Padded(nil, rank), axis, 2)...)), shapes.With(x.dims, axis, 2*length)}
	case 7:
		pads := make([]int64, 2*rank)
		pads[axis] = 1
		pads[2*rank-1] = 2
		dims := shapes.With(x.dims, axis, length+1)
		dims[rank-1] += 2
		return value{g.Op("Pad", x.name, g.list(11, "pads", pads), attr("mode", choose(g, "constant", "edge"))), dims}
	case 8:
		shuffled := g.reshape(g.concat(0, x, x, x, x), 1, x.dims[0], 2, 2, x.dims[1], shapes.Count(x.dims[2:]))
		return g.transpose(shuffled, 0, 1, 4, 2, 5, 3)
	case 10, 11:
		if g.opset >= 11 {
			return g.highRankIndexing(x)
		}
	case 9:
		if g.opset >= 14 {
			return g.apply("Trilu", x)
		}
	}
	return g.transpose(x, g.permutation(rank)...)
}

func (g *graph) highRankIndexing(x value) value {
	tuple := []int64{g.dice.Int64N(x.dims[0]), -1}
	tuples := g.Initializer(onnxtest.IntTensor([]int64{1, 1, 1, 1, 2}, tuple...))
	if g.coin() { // only the tuples and what they name have a high rank
		x = g.reshape(x, x.dims[0], x.dims[1], shapes.Count(x.dims[2:]))
	}
	named := slices.Concat([]int64{1, 1, 1, 1}, x.dims[2:])
	switch g.dice.IntN(3) {
	case 0:
		return value{g.Op("GatherND", x.name, tuples), named}
	case 1:
		return g.apply("ScatterND", x, tuples, g.operand(named...).name)
	}
	axis := g.dice.IntN(len(x.dims))
	indices := g.typedInput(dtype.Int64, shapes.With(x.dims, axis, 3)...)
	return value{g.Op("GatherElements", g.concat(axis, x, g.apply("Neg", x)).name, indices.name, attr("axis", axis)), indices.dims}
}

func (g *graph) highRankArithmetic(x value) value {
	rank := len(x.dims)
	axis := g.dice.IntN(rank)
	switch choice := g.dice.IntN(14); {
	case choice == 0:
		return g.apply(choose(g, "Softmax", "LogSoftmax"), x, attr("axis", g.axisName(x, axis)))
	case choice <= 2:
		return g.reduce(x)
	case choice == 3:
		condition := g.typedInput(dtype.Bool, g.someOnes(x.dims)...)
		return value{g.Op("Where", condition.name, x.name, g.operand(g.someOnes(x.dims)...).name), x.dims}
	case choice == 4:
		return g.combine("Mul", g.apply("Tanh", x), value{name: g.Float(2)})
	case choice == 5 && g.opset >= 11:
		return g.apply("CumSum", x, g.Int(g.axisName(x, axis)))
	case choice == 6 && g.opset >= 17 && shapes.Count(x.dims[axis:]) > 1:
		return g.apply("LayerNormalization", x, g.Weight(x.dims[axis:]...), attr("axis", g.axisName(x, axis)))
	case choice == 7:
		return g.batchNorm(x)
	case choice == 8 && rank == 5:
		return value{g.Op("GlobalAveragePool", x.name), slices.Concat(x.dims[:2], shapes.Padded(nil, rank-2))}
	case choice == 10 && rank == 5:
		pooled := g.Op(choose(g, "MaxPool", "AveragePool"), x.name, attr("kernel_shape", []int64{1, 2, 3}), attr("pads", []int64{0, 1, 1, 0, 0, 1}))
		return value{pooled, x.dims}
	case choice == 11 && rank == 5 && g.opset >= 11:
		return g.resizeFrames(x)
	case choice == 9 && g.opset >= 10:
		best := g.Op("TopK", x.name, g.Ints(1), attr("axis", axis), onnxtest.Results{g.fresh("best"), g.fresh("place")})
		return value{best, shapes.With(x.dims, axis, 1)}
	}
	return g.combine(choose(g, "Add", "Mul", "Sub"), x, g.operand(g.someOnes(x.dims)[g.dice.IntN(3):]...))
}

func (g *graph) resizeFrames(x value) value {
	dims := slices.Concat(x.dims[:3], []int64{2 * x.dims[3], 3 * x.dims[4]})
	empty := g.Initializer(onnxtest.FloatTensor([]int64{0}))
	mode := attr("mode", choose(g, "nearest", "linear"))
	if g.coin() {
		return value{g.Op("Resize", x.name, empty, empty, g.Ints(dims...), mode), dims}
	}
	return value{g.Op("Resize", x.name, empty, g.floats([]int64{5}, 1, 1, 1, 2, 3).name, mode), dims}
}

func (g *graph) batchNorm(x value) value {
	channels := x.dims[1]
	variance := g.Initializer(onnxtest.FloatTensor([]int64{channels}, slices.Repeat([]float32{0.7}, int(channels))...))
	return g.apply("BatchNormalization", x, g.Weight(channels), g.Weight(channels), g.Weight(channels), variance)
}

func (g *graph) reduce(x value) value {
	keep := g.dice.IntN(2)
	var axes, dims []int64
	for axis, length := range x.dims {
		if g.coin() && (len(axes) > 0 || axis < len(x.dims)-1) {
			dims = append(dims, length)
			continue
		}
		axes = append(axes, g.axisName(x, axis))
		dims = append(dims, shapes.Padded(nil, keep)...)
	}
	op := choose(g, "ReduceSum", "ReduceMean", "ReduceMax", "ReduceL2")
	since := int64(18)
	if op == "ReduceSum" {
		since = 13
	}
	return value{g.Op(op, x.name, g.list(since, "axes", axes), attr("keepdims", keep)), dims}
}

func (g *graph) highRankProduct(x value) value {
	rank := len(x.dims)
	inner := x.dims[rank-1]
	switch choice := g.dice.IntN(5); {
	case choice == 0:
		return value{g.Op("MatMul", x.name, g.operand(inner).name), x.dims[:rank-1]}
	case choice == 1:
		return value{g.Op("MatMul", x.name, g.operand(inner, 2).name), shapes.With(x.dims, rank-1, 2)}
	case choice == 2 && g.opset >= 12:
		other := g.operand(2, inner, x.dims[rank-3])
		dims := slices.Concat(x.dims[:rank-3], []int64{2}, x.dims[rank-3:rank-1])
		return value{g.Op("Einsum", x.name, other.name, attr("equation", "...hwc,kch->...khw")), dims}
	}
	other := g.operand(append(g.someOnes(x.dims[:rank-2]), inner, 3)...)
	return value{g.Op("MatMul", x.name, other.name), shapes.With(x.dims, rank-1, 3)}
}
