package rank4

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

func lowerElementwise(c call) []emit.Tensor {
	if result, ok := c.OnSources(c.node); ok {
		return one(result)
	}
	dims := c.resultDims()
	present := dims
	operands := make([]emit.Tensor, len(c.node.Inputs)) // unset for scalars
	var shapes [][]int64
	for position, v := range slices.Backward(c.node.Inputs) {
		if v == ir.None || emit.IsScalar(c.Dims(v)) {
			continue
		}
		x := c.operand(position)
		operands[position] = x.Reshape(emit.Padded(x.Dims, len(dims))...)
		shapes = append(shapes, x.Dims)
		if emit.Count(x.Dims) == emit.Count(dims) && !x.IsWeight() {
			present = presentShape(x)
		}
	}
	g, fits := groupAxes(dims, broadcastKinds(dims, shapes...), present, emit.MaxRank)
	if !fits {
		g, _ = groupAxes(dims, broadcastKinds(dims), present, emit.MaxRank)
	}
	inputs := make([]string, len(operands))
	for position, x := range operands {
		switch {
		case x.Dims == nil:
			inputs[position] = c.NameOf(c.node.Input(position))
		case fits:
			inputs[position] = c.Name(g.reshape(x))
		default:
			inputs[position] = c.Name(g.reshape(expand(c.Writer, x, dims)))
		}
	}
	return one(emit.Named(c.Repeat(c.node, inputs), g.apply(dims)))
}

func lowerCastLike(c call) []emit.Tensor {
	x := c.operand(0)
	dims := emit.Padded(x.Dims, 1)
	g, _ := groupAxes(dims, broadcastKinds(dims), presentShape(x), emit.MaxRank)
	x = g.reshape(x.Reshape(dims...))
	to := rewrite.Attr("to", int64(c.Model.Info(c.node.Output(0)).DType))
	return one(c.Op("Cast", c.Names(x), x.Dims, append(emit.Without(c.node), to)...))
}

func hasNoBlocks(_ *rewrite.Editor, n *ir.Node) bool { return n.Int("block_size", 0) == 0 }

func lowerPerAxis(c call) []emit.Tensor { return onAxis(c, c.operand(0), c.axis(1)) }

// alongAxis is the rule of an operator that works along the axis that an attribute names.
func alongAxis(fallback int64) func(call) []emit.Tensor {
	return func(c call) []emit.Tensor { return onAxis(c, c.operand(0), c.axis(fallback)) }
}

// onAxis repeats a node whose results have the shape of x, but for their length along the axis.
func onAxis(c call, x emit.Tensor, axis int) []emit.Tensor {
	g, group := around(x, axis, false)
	x = g.reshape(x)
	attributes := append(emit.Without(c.node, "axis", "keepdims"), rewrite.Attr("axis", group))
	var results []emit.Tensor
	for _, name := range c.Like(c.node, c.Operands(c.node, x), attributes...) {
		length := emit.Count(c.resultDims()) / (emit.Count(x.Dims) / x.Dims[group])
		results = append(results, emit.Named(name, emit.With(x.Dims, group, length)))
	}
	return results
}

// asRows joins an axis with all that follow it.
func asRows(x emit.Tensor, axis int) emit.Tensor {
	return x.Reshape(slices.Concat(x.Dims[:axis], []int64{emit.Count(x.Dims[axis:])})...)
}

func lowerSoftmax(c call) []emit.Tensor {
	if c.Model.Opset() < 13 { // until then it took in all later axes too
		axis := c.axis(1)
		return onAxis(c, asRows(c.operand(0), axis), axis)
	}
	return onAxis(c, c.operand(0), c.axis(-1))
}

func namesOneAxis(e *rewrite.Editor, n *ir.Node) bool {
	axis, _ := e.Ints(n.Input(1))
	return len(axis) == 1 && emit.HasAxis(axis[0], len(e.Model().Info(n.Input(0)).Dims))
}

func lowerCumSum(c call) []emit.Tensor {
	x := c.operand(0)
	axis, _ := c.Editor.Ints(c.node.Input(1))
	g, group := around(x, emit.Axis(axis[0], len(x.Dims)), false)
	x = g.reshape(x)
	newAxis := c.Editor.AddWeight("axis", rewrite.IntTensor(dtype.Int64, nil, []int64{int64(group)}))
	return one(emit.Named(c.Repeat(c.node, []string{c.Name(x), newAxis}), x.Dims))
}

// scalesWholeRows accepts a scale and a bias that have one number for each element of a row.
func scalesWholeRows(e *rewrite.Editor, n *ir.Node) bool {
	m := e.Model()
	dims := m.Info(n.Input(0)).Dims
	row := dims[emit.Axis(n.Int("axis", -1), len(dims)):]
	return len(n.Outputs) == 1 && !slices.ContainsFunc(n.Inputs[1:], func(v ir.ValueID) bool {
		return v != ir.None && !slices.Equal(emit.Padded(m.Info(v).Dims, len(dims)), emit.Padded(row, len(dims)))
	})
}

func lowerLayerNorm(c call) []emit.Tensor {
	axis := c.axis(-1)
	x := asRows(c.operand(0), axis)
	g, _ := around(x, axis, false)
	x = g.reshape(x)
	inputs := c.Names(x)
	for _, v := range c.node.Inputs[1:] {
		if v != ir.None {
			inputs = append(inputs, c.Name(c.Tensor(v).Reshape(emit.Count(c.Dims(v)))))
		}
	}
	attributes := append(emit.Without(c.node, "axis"), rewrite.Attr("axis", -1))
	return one(emit.Named(c.Like(c.node, inputs, attributes...)[0], x.Dims))
}

func treatsPixelsAlike(_ *rewrite.Editor, n *ir.Node) bool {
	return len(n.Outputs) == 1 && n.Int("spatial", 1) == 1
}

// lowerPerChannel joins all axes after the channels but the last.
func lowerPerChannel(c call) []emit.Tensor {
	g := grouping{0, 1, 2, len(c.resultDims()) - 1}
	return one(emit.Named(c.Repeat(c.node, c.Operands(c.node, g.reshape(c.operand(0)))), g.apply(c.resultDims())))
}

func reducesSomething(e *rewrite.Editor, n *ir.Node) bool {
	return n.Int("noop_with_empty_axes", 0) == 0 || emit.HasElements(e.Model(), n.Input(1))
}

func lowerReduction(c call) []emit.Tensor {
	const kept, reduced = 0, 1
	x := c.operand(0)
	axes, _ := emit.Ints(c.Editor, c.node, 1, "axes")
	kinds := make([]int, len(x.Dims))
	if len(axes) == 0 {
		kinds = slices.Repeat([]int{reduced}, len(x.Dims))
	}
	for _, axis := range axes {
		kinds[emit.Axis(axis, len(x.Dims))] = reduced
	}
	g, fits := groupAxes(x.Dims, kinds, presentShape(x), emit.MaxRank)
	if !fits || emit.Count(x.Dims) == emit.Count(c.resultDims()) {
		// Kept and reduced axes alternate too often, or all reduced ones have length 1: put the reduced ones last.
		var perm [2][]int64
		for axis, kind := range kinds {
			perm[kind] = append(perm[kind], int64(axis))
		}
		rows := emit.Count(c.resultDims())
		x = c.Transpose(x, slices.Concat(perm[kept], perm[reduced])...).Reshape(1, rows, emit.Count(x.Dims)/rows)
		return one(reduce(c, x, []int64{2}))
	}
	var groups []int64
	for group, length := range g.apply(x.Dims) {
		if length > 1 && kinds[g[group]] == reduced {
			groups = append(groups, int64(group))
		}
	}
	return one(reduce(c, g.reshape(x), groups))
}

func reduce(c call, x emit.Tensor, axes []int64) emit.Tensor {
	inputs := c.Names(x)
	attributes := emit.Without(c.node, "axes", "keepdims")
	if opset := c.Model.Opset(); opset >= 18 || opset >= 13 && c.node.IsOp("ReduceSum") {
		inputs = append(inputs, c.Editor.AddInts(axes...))
	} else {
		attributes = append(attributes, rewrite.Attr("axes", axes))
	}
	dims := slices.Clone(x.Dims)
	for _, axis := range axes {
		dims[axis] = 1
	}
	return emit.Named(c.Like(c.node, inputs, attributes...)[0], dims)
}
