package hailo

import (
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/respell"
)

// Outcome is what Hailo's tools do with a form, and how well that is known.
type Outcome struct {
	Grade string // as in package targets
	Claim string // a form's name completes it
}

var (
	leftToHost  = Outcome{"source", "Hailo's own ports leave to the host"}
	refused     = Outcome{"log", "Hailo's parser refuses"}
	reported    = Outcome{"report", "Hailo's parser is reported to refuse"}
	miscomputed = Outcome{"report", "Hailo's compiler is reported to give no error and a wrong result for"}
)

// Form is a kind of node that must not reach Hailo's tools.
type Form struct {
	Outcome
	Name string
	// Pass rewrites the form, if there is an equal one that works. What is left after it goes to the host.
	Pass string
	// applies is nil if Name is a list of operators.
	applies func(*judge, *ir.Node) bool
}

// Forms leaves out what Hailo's model zoo ships, whatever users report. The first row that applies to a node counts.
var Forms = []Form{
	{refused, "quantised operators (it wants the float model, which it quantises itself)", "", (*judge).isQuantized},
	{refused, "TopK, GatherElements", "", nil},
	{leftToHost, "token lookups", "", (*judge).isLookup},
	{leftToHost, "arithmetic on masks and positions", "", (*judge).computesOnIndices},
	{leftToHost, "the joining of a very wide MatMul's parts", "", (*judge).handlesTooWide},
	{refused, "Mod", "", nil},
	{refused, "Concat and Tile along the batch", "", (*judge).growsTheBatch},
	{refused, "a ReduceMax unless it is over the features, with keepdims", "", (*judge).isOddReduceMax},
	{refused, "tensors above rank 4, except in stock attention and 3-D convolutions", "", (*judge).hasOddRank},

	{miscomputed, "mirrored and edge padding", "pad-slices", func(_ *judge, n *ir.Node) bool {
		return n.IsOp("Pad") && n.Text("mode", "constant") != "constant"
	}},
	{miscomputed, "a ConvTranspose with output_padding", "output-padding", func(_ *judge, n *ir.Node) bool {
		return respell.HasOutputPadding(n)
	}},
	{miscomputed, "Pow other than 2 and 0.5, where that parses at all", "powers", (*judge).isOddPower},
	{miscomputed, "Max of two tensors", "max-relu", func(j *judge, n *ir.Node) bool {
		return n.IsOp("Max") && len(activations(j.Model, n)) > 1
	}},
	{miscomputed, "Floor", "", nil},

	{reported, "Expand", "expand-tile", nil},
	{reported, "Erf and Gelu, except in a GELU in PyTorch's order of nodes", "gelu-order", (*judge).isOddGELU},
	{reported, "a BatchNormalization that leaves its epsilon to the default", "write-defaults", func(_ *judge, n *ir.Node) bool {
		return n.IsOp("BatchNormalization") && n.Attribute("epsilon") == nil
	}},
	{reported, "Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Asinh, Acosh, Atanh, Round, Ceil, Sign", "", nil},
	{reported, "Where, Equal, CumSum, LRN, Einsum, SpaceToDepth, GridSample, ScatterND, GRU, RNN", "", nil},
	{reported, "the comparison before a Where", "", (*judge).choosesForWhere},
	{reported, "a flip", "", (*judge).isFlip},
	{reported, "a bicubic Resize", "", func(_ *judge, n *ir.Node) bool { return n.IsOp("Resize") && n.Text("mode", "") == "cubic" }},
	{reported, "a MatMul with a constant over an image's width", "", (*judge).multipliesWidth},
	{reported, "an LSTM of over 16 steps, or 8 both ways", "", (*judge).isLongLSTM},

	{Outcome{"source", "Hailo's runtime lays out an output by the layer that makes it, and so would scramble"},
		"a flatten at the model's end", "", (*judge).endsInFlatten},
}

// reason is a clause that says why n cannot go to the chip, or "" if it is not of this form.
func (f Form) reason(j *judge, n *ir.Node) string {
	switch {
	case f.applies != nil && f.applies(j, n):
		return f.Claim + " " + f.Name
	case f.applies == nil && strings.Contains(f.Name, n.Op) && slices.ContainsFunc(strings.Split(f.Name, ", "), n.IsOp):
		return f.Claim + " " + n.Op
	}
	return ""
}
