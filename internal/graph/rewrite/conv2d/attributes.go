package conv2d

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/attr"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// conv is a Conv node whose padding is spelled out.
type conv struct {
	attr.Kernel
	node          *ir.Node
	input, output []int64
}

// read accepts the convolutions that can become 2-D.
func read(m *model.Model, id ir.NodeID, frames Frames) (conv, bool) {
	n := m.Node(id)
	if !n.IsOp("Conv") || m.Roles[id] != model.Step || m.Opset() < 7 || !emit.IsPlain(m, n) {
		return conv{}, false
	}
	c := conv{node: n, input: m.Info(n.Input(0)).Dims, output: m.Info(n.Output(0)).Dims}
	axes := len(c.input) - 2
	if axes != 1 && axes != 3 {
		return conv{}, false
	}
	kernel, err := attr.ReadKernel(n, m.Info(n.Input(1)).Dims[2:])
	if err != nil {
		return conv{}, false
	}
	c.Kernel = kernel
	c.Before = make([]int64, axes)
	c.After = make([]int64, axes)
	for axis, length := range c.input[2:] {
		if kernel.Same && kernel.Overhang(axis, length) < -1 { // ONNX Runtime then crops, and other runtimes do not
			return conv{}, false
		}
		c.Before[axis], c.After[axis] = kernel.Padding(axis, length)
	}
	if axes == 1 {
		return c, true
	}
	return c, c.takesFramesOnce() && (frames == InBatch || c.staysWithinFrames() && becomesTokens(m, n.Output(0)))
}

// takesFramesOnce reports whether the filters lie end to end along the depth, on frames alone and not on padding.
func (c *conv) takesFramesOnce() bool {
	depth := c.Sizes[0]
	steps := c.output[2]
	return (c.Strides[0] == depth || steps == 1) && (c.Dilations[0] == 1 || depth == 1) &&
		c.Before[0] == 0 && steps*depth <= c.input[2]
}

// staysWithinFrames reports whether no filter would lie across two frames that are stacked along the height.
func (c *conv) staysWithinFrames() bool {
	height := c.Sizes[1]
	return c.Strides[1] == height && c.Dilations[1] == 1 && c.Before[1] == 0 && c.After[1] == 0 && c.input[3]%height == 0
}

// becomesTokens reports whether v is only reshaped to a low rank, perhaps after one Transpose.
func becomesTokens(m *model.Model, v ir.ValueID) bool {
	if readers := stepsReading(m, v); len(readers) == 1 && readers[0].IsOp("Transpose") && !m.Value(v).IsOutput {
		v = readers[0].Output(0)
	}
	return v != ir.None && !m.Value(v).IsOutput && !slices.ContainsFunc(stepsReading(m, v), func(n *ir.Node) bool {
		return !n.Is(op.View) || n.Output(0) == ir.None || len(m.Info(n.Output(0)).Dims) > emit.MaxRank
	})
}

func stepsReading(m *model.Model, v ir.ValueID) []*ir.Node {
	steps := lists.Filter(m.Value(v).Readers, func(id ir.NodeID) bool { return m.Roles[id] == model.Step })
	return lists.Map(steps, m.Node)
}

// attributes describes a 2-D Conv over the last two spatial axes. A 1-D Conv gets a height of 1.
func (c *conv) attributes() []*onnxpb.Attribute {
	lastTwo := func(values []int64, neutral int64) []int64 {
		values = slices.Concat([]int64{neutral}, values)
		return values[len(values)-2:]
	}
	return []*onnxpb.Attribute{
		rewrite.Attr("dilations", lastTwo(c.Dilations, 1)),
		rewrite.Attr("group", c.node.Int("group", 1)),
		rewrite.Attr("kernel_shape", lastTwo(c.Sizes, 1)),
		rewrite.Attr("pads", slices.Concat(lastTwo(c.Before, 0), lastTwo(c.After, 0))),
		rewrite.Attr("strides", lastTwo(c.Strides, 1)),
	}
}
