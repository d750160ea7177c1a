package rank4

import (
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// A pool or a Resize that works on each frame of [N,C,D,H,W] alone does the same to [N,C*D,H,W].
var framesAsChannels = grouping{0, 1, 3, 4}

// neutralWindow has the attributes of a pool that list the spatial axes, and the value that leaves an axis alone.
var neutralWindow = map[string]int64{"kernel_shape": 1, "strides": 1, "dilations": 1, "pads": 0}

func poolsEachFrame(e *rewrite.Editor, n *ir.Node) bool {
	if n.IsOp("AveragePool") && e.Model().Opset() >= 19 && !rewrite.IsAveragedAlike(n) {
		return false
	}
	for name, neutral := range neutralWindow {
		values := n.Attribute(name).GetInts()
		if len(values)%3 != 0 {
			return false
		}
		for spatial := range slices.Chunk(values, 3) { // pads has the starts, then the ends
			if spatial[0] != neutral {
				return false
			}
		}
	}
	return len(n.Outputs) == 1 && len(e.Model().Info(n.Input(0)).Dims) == 5
}

func lowerPool(c call) []emit.Tensor {
	var attributes []*onnxpb.Attribute
	for _, a := range c.node.Proto.GetAttribute() {
		if _, listsAxes := neutralWindow[a.GetName()]; listsAxes {
			var inFrame []int64
			for spatial := range slices.Chunk(a.GetInts(), 3) {
				inFrame = append(inFrame, spatial[1:]...)
			}
			a = rewrite.Attr(a.GetName(), inFrame)
		}
		attributes = append(attributes, a)
	}
	x := framesAsChannels.reshape(c.operand(0))
	return one(emit.Named(c.Like(c.node, c.Names(x), attributes...)[0], framesAsChannels.apply(c.resultDims())))
}

// The operands of a Resize from opset 11 on.
const (
	resizeScales = 2
	resizeSizes  = 3
)

func resizesEachFrame(e *rewrite.Editor, n *ir.Node) bool {
	before, after := e.Model().Info(n.Input(0)).Dims, e.Model().Info(n.Output(0)).Dims
	if len(before) != 5 || !slices.Equal(before[:3], after[:3]) || n.Attribute("axes") != nil {
		return false
	}
	transformation := n.Text("coordinate_transformation_mode", "")
	policy := n.Text("keep_aspect_ratio_policy", "")
	if strings.HasPrefix(transformation, "tf_") || policy != "" && policy != "stretch" { // these shift even an axis that keeps its length
		return false
	}
	scales, known := e.Floats(n.Input(resizeScales))
	return emit.HasElements(e.Model(), n.Input(resizeSizes)) || known && len(scales) == 5 && slices.Equal(scales[:3], []float64{1, 1, 1})
}

func lowerResize(c call) []emit.Tensor {
	shape := framesAsChannels.apply(c.resultDims())
	inputs := []string{c.Name(framesAsChannels.reshape(c.operand(0))), c.NameOf(c.node.Input(1))}
	if emit.HasElements(c.Model, c.node.Input(resizeSizes)) {
		inputs = append(inputs, c.NameOf(c.node.Input(resizeScales)), c.Editor.AddInts(shape...))
	} else {
		scales, _ := c.Editor.Floats(c.node.Input(resizeScales))
		inputs = append(inputs, c.Editor.AddWeight("scales", rewrite.FloatTensor(dtype.Float32, []int64{4}, scales[1:])))
	}
	return one(emit.Named(c.Repeat(c.node, inputs), shape))
}
