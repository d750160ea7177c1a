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

func lowerView(c call) []emit.Tensor { return one(c.operand(0)) }

// pixelShuffle takes [N,C,r,r,H,W] to [N,C,H,r,W,r].
var pixelShuffle = []int64{0, 1, 4, 2, 5, 3}

func lowerTranspose(c call) []emit.Tensor {
	x := c.operand(0)
	d := x.Dims
	perm := attr.Perm(c.node, len(d))
	elementType := c.Model.Info(c.node.Input(0)).DType
	if slices.Equal(perm, pixelShuffle) && d[2] == d[3] && d[2] > 1 && !x.IsWeight() && c.Model.Opset() >= 11 &&
		(elementType == dtype.Float32 || elementType == dtype.Float16) {
		image := x.Reshape(d[0], d[1]*d[2]*d[3], d[4], d[5])
		return one(c.Op("DepthToSpace", c.Names(image), []int64{d[0], d[1], d[4] * d[2], d[5] * d[3]},
			rewrite.Attr("blocksize", d[2]), rewrite.Attr("mode", "CRD")))
	}
	return one(c.Transpose(x, perm...))
}

// takeParts runs take, which returns parts of a tensor along one axis, on x with its axes grouped. One position along
// the axis has then become a block of elements. The parts are taken before any Transpose that x has put off: so a joint
// QKV projection is split first, as three separate ones would be. Parts of the last axis are the exception, since they are
// mostly joined again.
func takeParts(x emit.Tensor, axis int, blocks bool, take func(x emit.Tensor, axis int, block int64) []emit.Tensor) []emit.Tensor {
	reorder := func(part emit.Tensor) emit.Tensor { return part }
	if plain, plainAxis, redo, ok := x.BeforeTranspose(axis); ok && !x.InOrder() && axis < len(x.Dims)-1 {
		x = plain
		axis = plainAxis
		reorder = redo
	}
	g, group := around(x, axis, blocks)
	grouped := g.reshape(x)
	block := grouped.Dims[group] / x.Dims[axis]
	parts := take(grouped, group, block)
	for i, part := range parts {
		parts[i] = reorder(part.Reshape(dims.With(x.Dims, axis, part.Dims[group]/block)...))
	}
	return parts
}

func slice(w *emit.Writer, x emit.Tensor, r emit.Range) emit.Tensor {
	return takeParts(x, r.Axis, r.Step == 1, func(x emit.Tensor, axis int, block int64) []emit.Tensor {
		return one(w.Slice(x, emit.Range{Axis: axis, Start: r.Start * block, Step: r.Step, Count: r.Count * block}))
	})[0]
}

func lowerSlice(c call) []emit.Tensor {
	x := c.operand(0)
	ranges, _ := emit.Ranges(c.Editor, c.node)
	for _, r := range ranges {
		x = slice(c.Writer, x, r)
	}
	return one(x)
}

func lowerSplit(c call) []emit.Tensor {
	oldAxis := c.axis(0)
	return takeParts(c.operand(0), oldAxis, true, func(x emit.Tensor, axis int, block int64) []emit.Tensor {
		lengths := lists.Map(c.node.Outputs, func(v ir.ValueID) int64 { return c.Dims(v)[oldAxis] * block })
		return c.Split(x, axis, lengths)
	})
}

func namesEveryResult(_ *rewrite.Editor, n *ir.Node) bool {
	return !slices.Contains(n.Outputs, ir.None)
}

func lowerGather(c call) []emit.Tensor {
	x := c.operand(0)
	oldAxis := c.axis(0)
	indices := c.operand(1)
	count := dims.Count(indices.Dims)
	if values, known := c.Model.Shapes.Ints(c.node.Input(1)); known && count == 1 {
		if start := int64(dims.Axis(values[0], int(x.Dims[oldAxis]))); start >= 0 && start < x.Dims[oldAxis] {
			return one(slice(c.Writer, x, emit.Range{Axis: oldAxis, Start: start, Step: 1, Count: 1}))
		}
	}
	return takeParts(x, oldAxis, false, func(x emit.Tensor, axis int, _ int64) []emit.Tensor {
		return one(c.Op("Gather", c.Names(x, indices.Reshape(count)), dims.With(x.Dims, axis, count), rewrite.Attr("axis", axis)))
	})
}

func lowerConcat(c call) []emit.Tensor {
	g, group := around(c.operand(0), c.axis(0), true)
	return one(c.Concat(group, lists.Map(c.operands(), g.reshape)...))
}

func lowerExpand(c call) []emit.Tensor { return one(expand(c.Writer, c.operand(0), c.resultDims())) }

// expand broadcasts x in one node if it can, and else axis by axis.
func expand(w *emit.Writer, x emit.Tensor, shape []int64) emit.Tensor {
	x = x.Reshape(dims.Padded(x.Dims, len(shape))...)
	for axis := 0; !slices.Equal(x.Dims, shape); axis++ {
		step := shape
		g, fits := groupAxes(step, broadcastKinds(step, x.Dims), step, emit.MaxRank)
		if !fits {
			step = dims.With(x.Dims, axis, shape[axis])
			g, _ = groupAxes(step, broadcastKinds(step, x.Dims), step, emit.MaxRank)
		}
		x = w.Expand(g.reshape(x), g.apply(step)).Reshape(step...)
	}
	return x
}

// lowerTile broadcasts along a new axis in front of each of the old ones.
func lowerTile(c call) []emit.Tensor {
	x := c.operand(0)
	var from, to []int64
	for axis, length := range x.Dims {
		from = append(from, 1, length)
		to = append(to, c.resultDims()[axis]/length, length)
	}
	return one(expand(c.Writer, x.Reshape(from...), to))
}

// lowerPad pads one axis at a time.
func lowerPad(c call) []emit.Tensor {
	x := c.operand(0)
	starts, ends, _ := attr.Pads(attr.With(c.node, c.Editor.Ints), len(x.Dims))
	for axis, before := range starts {
		after := ends[axis]
		if before == 0 && after == 0 {
			continue
		}
		g, group := around(x, axis, false)
		groupPads := make([]int64, 2*len(g))
		groupPads[group] = before
		groupPads[len(g)+group] = after

		inputs := c.Names(g.reshape(x))
		attributes := emit.Without(c.node, "pads")
		if c.node.Input(1) == ir.None {
			attributes = append(attributes, rewrite.Attr("pads", groupPads))
		} else {
			inputs = append(inputs, c.Editor.AddInts(groupPads...))
		}
		if fill := c.node.Input(2); fill != ir.None {
			inputs = append(inputs, c.NameOf(fill))
		}
		shape := dims.With(x.Dims, axis, x.Dims[axis]+before+after)
		x = c.Op("Pad", inputs, g.apply(shape), attributes...).Reshape(shape...)
	}
	return one(x)
}

func lowerTrilu(c call) []emit.Tensor {
	x := c.operand(0)
	rank := len(x.Dims)
	x = x.Reshape(x.Dims[0], dims.Count(x.Dims[1:rank-2]), x.Dims[rank-2], x.Dims[rank-1])
	return one(emit.Named(c.Repeat(c.node, c.Operands(c.node, x)), x.Dims))
}
