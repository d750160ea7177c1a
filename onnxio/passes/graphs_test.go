package passes_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	shapes "github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
)

var attr = onnxtest.Attr

// graph builds seeded random models out of motifs, each of which gives some pass work to do.
type graph struct {
	*onnxtest.Builder
	dice  *rand.Rand
	opset int64
	names int
}

// value is a tensor and its shape.
type value struct {
	name string
	dims []int64
}

func newGraph(seed uint64, opset int64) *graph {
	return &graph{Builder: onnxtest.New(opset), dice: rand.New(rand.NewPCG(seed, 11)), opset: opset}
}

func choose[T any](g *graph, items ...T) T { return items[g.dice.IntN(len(items))] }

func (g *graph) coin() bool { return g.dice.IntN(2) == 0 }

// between is a number from low to high, both included.
func (g *graph) between(low, high int64) int64 { return low + g.dice.Int64N(high-low+1) }

func (g *graph) fresh(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, "_", g.names)
}

func (g *graph) typedInput(t dtype.Type, dims ...int64) value {
	name := g.fresh("input")
	g.Graph.Input = append(g.Graph.Input, &onnxpb.ValueInfo{Name: &name, Type: onnxpb.StaticType(int32(t), dims)})
	return value{name, dims}
}

func (g *graph) input(dims ...int64) value { return g.typedInput(dtype.Float32, dims...) }

// weight is stored as an initializer or in a Constant node.
func (g *graph) weight(dims ...int64) value {
	values := make([]float32, shapes.Count(dims))
	for i := range values {
		values[i] = g.dice.Float32() - 0.5
	}
	if g.dice.IntN(4) == 0 {
		return value{g.Op("Constant", attr("value", onnxtest.FloatTensor(dims, values...))), dims}
	}
	return value{g.Initializer(onnxtest.FloatTensor(dims, values...)), dims}
}

// operand is a weight or an activation.
func (g *graph) operand(dims ...int64) value {
	if g.coin() {
		return g.weight(dims...)
	}
	return g.input(dims...)
}

// apply adds a node whose result has the shape of x.
func (g *graph) apply(op string, x value, args ...any) value {
	return value{g.Op(op, append([]any{x.name}, args...)...), x.dims}
}

// combine adds a node that broadcasts two operands.
func (g *graph) combine(op string, a, b value) value {
	rank := max(len(a.dims), len(b.dims))
	dims := shapes.Padded(a.dims, rank)
	for axis, length := range shapes.Padded(b.dims, rank) {
		dims[axis] = max(dims[axis], length)
	}
	if op != "Sub" && g.coin() {
		a, b = b, a
	}
	return value{g.Op(op, a.name, b.name), dims}
}

func (g *graph) reshape(x value, dims ...int64) value {
	return value{g.Op("Reshape", x.name, g.Ints(dims...)), dims}
}

func (g *graph) transpose(x value, perm ...int64) value {
	return value{g.Op("Transpose", x.name, attr("perm", perm)), shapes.Permute(x.dims, perm)}
}

// axisName counts an axis from either end.
func (g *graph) axisName(x value, axis int) int64 {
	if g.opset >= 11 && g.coin() {
		return int64(axis - len(x.dims))
	}
	return int64(axis)
}

func (g *graph) slice(x value, axis int, start, step, count int64) value {
	end := start + step*count
	if end < 0 {
		end = math.MinInt64
	}
	dims := shapes.With(x.dims, axis, count)
	axes := []int64{g.axisName(x, axis)}
	if g.opset < 10 {
		return value{g.Op("Slice", x.name, attr("starts", []int64{start}), attr("ends", []int64{end}), attr("axes", axes)), dims}
	}
	return value{g.Op("Slice", x.name, g.Ints(start), g.Ints(end), g.Ints(axes...), g.Ints(step)), dims}
}

func (g *graph) split(x value, axis int, lengths ...int64) []value {
	var names onnxtest.Results
	var parts []value
	for _, length := range lengths {
		names = append(names, g.fresh("part"))
		parts = append(parts, value{names[len(names)-1], shapes.With(x.dims, axis, length)})
	}
	g.Op("Split", x.name, g.list(13, "split", lengths), attr("axis", g.axisName(x, axis)), names)
	return parts
}

// list spells a list as an operand from an opset on, and as an attribute before it.
func (g *graph) list(since int64, name string, values []int64) any {
	if g.opset >= since {
		return g.Ints(values...)
	}
	return attr(name, values)
}

func (g *graph) concat(axis int, parts ...value) value {
	args := []any{attr("axis", g.axisName(parts[0], axis))}
	var length int64
	for _, part := range parts {
		args = append(args, part.name)
		length += part.dims[axis]
	}
	return value{g.Op("Concat", args...), shapes.With(parts[0].dims, axis, length)}
}

func (g *graph) unsqueeze(x value, axis int) value {
	return value{g.Op("Unsqueeze", x.name, g.list(13, "axes", []int64{int64(axis)})), slices.Insert(slices.Clone(x.dims), axis, 1)}
}

// gather takes indices of the given shape along an axis.
func (g *graph) gather(x value, axis int, shape []int64, indices ...int64) value {
	name := g.Op("Gather", x.name, g.Initializer(onnxtest.IntTensor(shape, indices...)), attr("axis", g.axisName(x, axis)))
	return value{name, slices.Concat(x.dims[:axis], shape, x.dims[axis+1:])}
}

// someOnes is dims with a random choice of its axes made 1.
func (g *graph) someOnes(dims []int64) []int64 {
	dims = slices.Clone(dims)
	for axis := range dims {
		if g.coin() {
			dims[axis] = 1
		}
	}
	return dims
}

// quantized is a weight of 8 bits behind a DequantizeLinear, with one scale or with one for each position on an axis.
func (g *graph) quantized(dims ...int64) value {
	raw := make([]byte, shapes.Count(dims))
	for i := range raw {
		raw[i] = byte(g.dice.IntN(16) - 8)
	}
	integers := g.Initializer(&onnxpb.Tensor{DataType: new(int32(dtype.Int8)), Dims: dims, RawData: raw})
	if g.opset < 13 || g.coin() {
		return value{g.Op("DequantizeLinear", integers, g.Float(0.05)), dims}
	}
	axis := g.dice.IntN(len(dims))
	return value{g.Op("DequantizeLinear", integers, g.Weight(dims[axis]), attr("axis", g.axisName(value{dims: dims}, axis))), dims}
}
