package conv2d

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// conv is a Conv node with every attribute spelled out. The lists have one entry for each spatial axis.
type conv struct {
	node                       *ir.Node
	kernel, strides, dilations []int64
	padBefore, padAfter        []int64
	input, output              []int64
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
	c.kernel = m.Info(n.Input(1)).Dims[2:]
	c.strides = intsOr(n, "strides", axes, 1)
	c.dilations = intsOr(n, "dilations", axes, 1)
	c.readPads()
	if axes == 1 {
		return c, true
	}
	return c, c.takesFramesOnce() && (frames == InBatch || c.staysWithinFrames() && becomesTokens(m, n.Output(0)))
}

func intsOr(n *ir.Node, name string, count int, fallback int64) []int64 {
	if values := n.Attribute(name).GetInts(); len(values) == count {
		return slices.Clone(values)
	}
	return slices.Repeat([]int64{fallback}, count)
}

func (c *conv) readPads() {
	axes := len(c.kernel)
	pads := intsOr(c.node, "pads", 2*axes, 0)
	c.padBefore = pads[:axes]
	c.padAfter = pads[axes:]
	for i := range axes {
		needed := (c.output[2+i]-1)*c.strides[i] + (c.kernel[i]-1)*c.dilations[i] + 1
		total := max(needed-c.input[2+i], 0)
		switch string(c.node.Attribute("auto_pad").GetS()) {
		case "SAME_UPPER":
			c.padBefore[i] = total / 2
		case "SAME_LOWER":
			c.padBefore[i] = total - total/2
		case "VALID":
			c.padBefore[i] = 0
			total = 0
		default:
			continue
		}
		c.padAfter[i] = total - c.padBefore[i]
	}
}

// takesFramesOnce reports whether the filters lie end to end along the depth, on frames alone and not on padding.
func (c *conv) takesFramesOnce() bool {
	depth := c.kernel[0]
	steps := c.output[2]
	return (c.strides[0] == depth || steps == 1) && (c.dilations[0] == 1 || depth == 1) &&
		c.padBefore[0] == 0 && steps*depth <= c.input[2]
}

// staysWithinFrames reports whether no filter would lie across two frames that are stacked along the height.
func (c *conv) staysWithinFrames() bool {
	height := c.kernel[1]
	return c.strides[1] == height && c.dilations[1] == 1 && c.padBefore[1] == 0 && c.padAfter[1] == 0 && c.input[3]%height == 0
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
	var steps []*ir.Node
	for _, id := range m.Value(v).Readers {
		if m.Roles[id] == model.Step {
			steps = append(steps, m.Node(id))
		}
	}
	return steps
}

// attributes describes a 2-D Conv over the last two spatial axes. A 1-D Conv gets a height of 1.
func (c *conv) attributes() []*onnxpb.Attribute {
	lastTwo := func(values []int64, neutral int64) []int64 {
		values = slices.Concat([]int64{neutral}, values)
		return values[len(values)-2:]
	}
	return []*onnxpb.Attribute{
		rewrite.Attr("dilations", lastTwo(c.dilations, 1)),
		rewrite.Attr("group", c.node.Int("group", 1)),
		rewrite.Attr("kernel_shape", lastTwo(c.kernel, 1)),
		rewrite.Attr("pads", slices.Concat(lastTwo(c.padBefore, 0), lastTwo(c.padAfter, 0))),
		rewrite.Attr("strides", lastTwo(c.strides, 1)),
	}
}
