package rank4

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
	"github.com/onnxcut/onnxcut/internal/lists"
)

func lowerElementwise(c call) []emit.Tensor {
	if result, ok := c.OnSources(c.node); ok {
		return one(result)
	}
	shape := c.resultDims()
	present := shape
	operands := make([]emit.Tensor, len(c.node.Inputs)) // unset for scalars
	var shapes [][]int64
	for position, v := range slices.Backward(c.node.Inputs) {
		if v == ir.None || emit.IsScalar(c.Dims(v)) {
			continue
		}
		x := c.operand(position)
		operands[position] = x.Reshape(dims.Padded(x.Dims, len(shape))...)
		shapes = append(shapes, x.Dims)
		if dims.Count(x.Dims) == dims.Count(shape) && !x.IsWeight() {
			present = presentShape(x)
		}
	}
	g, fits := groupAxes(shape, broadcastKinds(shape, shapes...), present, emit.MaxRank)
	if !fits {
		g, _ = groupAxes(shape, broadcastKinds(shape), present, emit.MaxRank)
	}
	inputs := make([]string, len(operands))
	for position, x := range operands {
		switch {
		case x.Dims == nil:
			inputs[position] = c.NameOf(c.node.Input(position))
		case fits:
			inputs[position] = c.Name(g.reshape(x))
		default:
			inputs[position] = c.Name(g.reshape(expand(c.Writer, x, shape)))
		}
	}
	return one(emit.Named(c.Repeat(c.node, inputs), g.apply(shape)))
}

func lowerCastLike(c call) []emit.Tensor {
	x := c.operand(0)
	shape := dims.Padded(x.Dims, 1)
	g, _ := groupAxes(shape, broadcastKinds(shape), presentShape(x), emit.MaxRank)
	x = g.reshape(x.Reshape(shape...))
	to := rewrite.Attr("to", int64(c.Model.Info(c.node.Output(0)).DType))
	return one(c.Op("Cast", c.Names(x), x.Dims, append(emit.Without(c.node), to)...))
}

func hasNoBlocks(_ *rewrite.Editor, n *ir.Node) bool { return n.Int("block_size", 0) == 0 }

// alongAxis is the rule of an operator that works along the axis that an attribute names.
func alongAxis(fallback int64) func(call) []emit.Tensor {
	return func(c call) []emit.Tensor { return onAxis(c, c.operand(0), c.axis(fallback)) }
}

// onAxis repeats a node whose results have the shape of x, but for their length along the axis.
func onAxis(c call, x emit.Tensor, axis int) []emit.Tensor {
	g, group := around(x, axis, false)
	x = g.reshape(x)
	attributes := append(emit.Without(c.node, "axis", "keepdims"), rewrite.Attr("axis", group))
	names := c.Like(c.node, c.Operands(c.node, x), attributes...)
	length := dims.Count(c.resultDims()) / (dims.Count(x.Dims) / x.Dims[group])
	return lists.Map(names, func(name string) emit.Tensor { return emit.Named(name, dims.With(x.Dims, group, length)) })
}

// asRows joins an axis with all that follow it.
func asRows(x emit.Tensor, axis int) emit.Tensor {
	return x.Reshape(slices.Concat(x.Dims[:axis], []int64{dims.Count(x.Dims[axis:])})...)
}

func lowerSoftmax(c call) []emit.Tensor {
	x := c.operand(0)
	axes, _ := attr.SoftmaxAxes(c.node, c.Model.Opset(), len(x.Dims))
	if len(axes) > 1 {
		x = asRows(x, axes[0])
	}
	return onAxis(c, x, axes[0])
}

func namesOneAxis(e *rewrite.Editor, n *ir.Node) bool {
	axis, _ := e.Ints(n.Input(1))
	return len(axis) == 1 && dims.HasAxis(axis[0], len(e.Model().Info(n.Input(0)).Dims))
}

func lowerCumSum(c call) []emit.Tensor {
	x := c.operand(0)
	axis, _ := c.Editor.Ints(c.node.Input(1))
	g, group := around(x, dims.Axis(axis[0], len(x.Dims)), false)
	x = g.reshape(x)
	newAxis := c.Editor.AddWeight("axis", rewrite.IntTensor(dtype.Int64, nil, []int64{int64(group)}))
	return one(emit.Named(c.Repeat(c.node, []string{c.Name(x), newAxis}), x.Dims))
}

// scalesWholeRows accepts a scale and a bias that have one number for each element of a row.
func scalesWholeRows(e *rewrite.Editor, n *ir.Node) bool {
	m := e.Model()
	shape := m.Info(n.Input(0)).Dims
	row := shape[dims.Axis(n.Int("axis", -1), len(shape)):]
	return len(n.Outputs) == 1 && !slices.ContainsFunc(n.Inputs[1:], func(v ir.ValueID) bool {
		return v != ir.None && !slices.Equal(dims.Padded(m.Info(v).Dims, len(shape)), dims.Padded(row, len(shape)))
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
			inputs = append(inputs, c.Name(c.Tensor(v).Reshape(dims.Count(c.Dims(v)))))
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
	axes, _ := attr.ReducedAxes(attr.With(n, e.Ints), len(e.Model().Info(n.Input(0)).Dims))
	return len(axes) > 0
}

func lowerReduction(c call) []emit.Tensor {
	const kept, reduced = 0, 1
	x := c.operand(0)
	axes, _ := attr.ReducedAxes(attr.With(c.node, c.Editor.Ints), len(x.Dims))
	kinds := make([]int, len(x.Dims))
	for _, axis := range axes {
		kinds[axis] = reduced
	}
	g, fits := groupAxes(x.Dims, kinds, presentShape(x), emit.MaxRank)
	if !fits || dims.Count(x.Dims) == dims.Count(c.resultDims()) {
		// Kept and reduced axes alternate too often, or all reduced ones have length 1: put the reduced ones last.
		var perm [2][]int64
		for axis, kind := range kinds {
			perm[kind] = append(perm[kind], int64(axis))
		}
		rows := dims.Count(c.resultDims())
		x = c.Transpose(x, slices.Concat(perm[kept], perm[reduced])...).Reshape(1, rows, dims.Count(x.Dims)/rows)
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
	shape := slices.Clone(x.Dims)
	for _, axis := range axes {
		shape[axis] = 1
	}
	return emit.Named(c.Like(c.node, inputs, attributes...)[0], shape)
}
