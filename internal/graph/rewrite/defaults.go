package rewrite

import (
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

const (
	convolutions = "Conv ConvTranspose"
	windows      = convolutions + " MaxPool AveragePool"
	reductions   = "ReduceMean ReduceSum ReduceMax ReduceMin ReduceL2 ReduceSumSquare ArgMax"
)

// defaults are those of the operators that NPUs commonly take, each with the opset from which it holds. Of two rows for
// one attribute, the newer comes first.
var defaults = []struct {
	operators string
	since     int64
	attribute *onnxpb.Attribute
}{
	{"BatchNormalization InstanceNormalization LayerNormalization", 1, Attr("epsilon", 1e-5)},
	{"BatchNormalization", 1, Attr("momentum", 0.9)},
	{convolutions, 1, Attr("group", 1)},
	{windows, 1, Attr("auto_pad", "NOTSET")},
	{"MaxPool AveragePool", 10, Attr("ceil_mode", 0)},
	{"AveragePool", 7, Attr("count_include_pad", 0)},
	{"Gemm Elu", 1, Attr("alpha", 1.0)},
	{"Gemm", 1, Attr("beta", 1.0)},
	{"Gemm", 1, Attr("transA", 0)},
	{"Gemm", 1, Attr("transB", 0)},
	{"LeakyRelu", 1, Attr("alpha", 0.01)},
	{"HardSigmoid", 1, Attr("alpha", 0.2)},
	{"HardSigmoid", 1, Attr("beta", 0.5)},
	{"Softmax LogSoftmax LayerNormalization", 13, Attr("axis", -1)},
	{"Softmax LogSoftmax Flatten", 1, Attr("axis", 1)},
	{"Gather Split ArgMax", 2, Attr("axis", 0)},
	{reductions, 1, Attr("keepdims", 1)},
	{"Pad", 1, Attr("mode", "constant")},
	{"DepthToSpace", 11, Attr("mode", "DCR")},
	{"Resize Upsample", 1, Attr("mode", "nearest")},
	{"Resize", 11, Attr("coordinate_transformation_mode", "half_pixel")},
	{"Resize", 11, Attr("nearest_mode", "round_prefer_floor")},
	{"LSTM", 1, Attr("direction", "forward")},
}

// WriteDefaults gives nodes the attributes that they leave to their defaults, and returns how many nodes it changed.
func WriteDefaults(e *Editor) (changed int) {
	for id, n := range e.model.Graph.All() {
		attributes := slices.Clone(n.Proto.GetAttribute())
		for _, a := range e.defaultsOf(n) {
			if !slices.ContainsFunc(attributes, func(given *onnxpb.Attribute) bool { return given.GetName() == a.GetName() }) {
				attributes = append(attributes, a)
			}
		}
		if len(attributes) > len(n.Proto.GetAttribute()) {
			e.Change(id).Attribute = attributes
			changed++
		}
	}
	return changed
}

func (e *Editor) defaultsOf(n *ir.Node) (attributes []*onnxpb.Attribute) {
	isOneOf := func(operators string) bool { return slices.ContainsFunc(strings.Fields(operators), n.IsOp) }
	for _, row := range defaults {
		if e.model.Opset() >= row.since && isOneOf(row.operators) {
			attributes = append(attributes, row.attribute)
		}
	}
	kernel := n.Attribute("kernel_shape").GetInts()
	if isOneOf(convolutions) && e.model.IsProved(n.Input(1)) && len(e.model.Info(n.Input(1)).Dims) > 2 {
		kernel = e.model.Info(n.Input(1)).Dims[2:]
		attributes = append(attributes, Attr("kernel_shape", kernel), Attr("dilations", dims.Repeat(1, len(kernel))))
	}
	if isOneOf(windows) && len(kernel) > 0 {
		attributes = append(attributes, Attr("strides", dims.Repeat(1, len(kernel))))
		if n.Text("auto_pad", "NOTSET") == "NOTSET" && n.Attribute("output_shape") == nil {
			attributes = append(attributes, Attr("pads", dims.Repeat(0, 2*len(kernel))))
		}
	}
	return attributes
}
