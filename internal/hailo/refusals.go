package hailo

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/rank"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// WidestProduct is the most outputs that one MatMul may have. The model zoo ships 30,522, and Hailo divides 51,865.
const WidestProduct = 32768

// Refusals gives, by node ID, why a step of m cannot go to the chip, or "" if nothing shows that.
// Each reason is a clause, which says whether it rests on logs, reports or Hailo's own practice.
func Refusals(m *model.Model) []string {
	j := newJudge(m)
	reasons := make([]string, len(m.Graph.Nodes))
	for id, role := range m.Roles {
		if role == model.Step {
			reasons[id] = j.reason(ir.NodeID(id))
			j.followOutputs(m.Node(ir.NodeID(id)))
		}
	}
	return reasons
}

// judge goes through the steps in order.
type judge struct {
	*model.Model
	ordinaryRank []bool // by node
	inActivation []bool // by node: it is part of a spelled-out GELU or SiLU
	fromIndices  []bool // by value: it is computed from token numbers, masks or indices alone
	tooWide      []bool // by value: it is the joined result of a divided MatMul
}

func newJudge(m *model.Model) *judge {
	j := &judge{
		Model: m, ordinaryRank: rank.Ordinary(m), inActivation: make([]bool, len(m.Graph.Nodes)),
		fromIndices: make([]bool, len(m.Graph.Values)), tooWide: make([]bool, len(m.Graph.Values)),
	}
	for _, unit := range structure.Units(m) {
		for _, id := range unit.Nodes {
			j.inActivation[id] = j.inActivation[id] || unit.Kind == structure.Activation
		}
	}
	for _, v := range m.Graph.Inputs {
		j.fromIndices[v] = j.holdsIndices(v)
	}
	return j
}

func (j *judge) reason(id ir.NodeID) string {
	n := j.Node(id)
	switch {
	case j.isQuantized(n):
		return "Hailo's parser refuses quantised operators, and wants the float model, which it quantises itself"
	case n.IsOp("TopK"), n.IsOp("GatherElements"), n.IsOp("Mod") && !j.computesOnIndices(n):
		return "Hailo's parser refuses " + n.Op
	case n.IsOp("GridSample"), n.IsOp("ScatterND") && !j.computesOnIndices(n):
		return "Hailo's parser is reported to refuse " + n.Op
	case n.IsOp("Erf") && !j.inActivation[id]:
		return "Hailo's parser is reported to refuse Erf outside GELU"
	case j.isLookup(n):
		return "Hailo's own ports keep token lookups on the host"
	case j.computesOnIndices(n):
		return "Hailo's own ports keep arithmetic on masks and positions on the host"
	case j.growsTheBatch(n):
		return "Hailo's parser refuses Concat and Tile along the batch"
	case n.IsOp("ReduceMax") && !j.reducesOnlyFeatures(n):
		return "Hailo's parser refuses a ReduceMax unless it is over the features, with keepdims"
	case j.handlesTooWide(n):
		return "Hailo's own ports join the parts of a very wide MatMul on the host"
	case !j.ordinaryRank[id] && len(rank.High(j.Model, n)) > 0:
		return "Hailo's parser refuses tensors above rank 4, except in stock attention and 3-D convolutions"
	}
	return ""
}

// followOutputs passes on what is known of a step's operands to its results.
func (j *judge) followOutputs(n *ir.Node) {
	onIndices, wide := j.computesOnIndices(n), j.handlesTooWide(n)
	findsIndices := n.IsOp("TopK") || n.Is(op.SizeFromData)
	for _, v := range n.Outputs {
		if v != ir.None {
			j.fromIndices[v] = onIndices || findsIndices && j.holdsIndices(v)
			j.tooWide[v] = wide && j.width(v) > WidestProduct
		}
	}
}

// holdsIndices leaves out narrow integers, which are pixels or sound.
func (j *judge) holdsIndices(v ir.ValueID) bool {
	return slices.Contains([]dtype.Type{dtype.Int64, dtype.Int32, dtype.Bool}, j.Info(v).DType)
}

func (j *judge) activations(n *ir.Node) []ir.ValueID {
	return slices.DeleteFunc(slices.Clone(n.Reads), func(v ir.ValueID) bool { return j.Static[v] })
}

func (j *judge) dims(v ir.ValueID) []int64 {
	if v == ir.None {
		return nil
	}
	return j.Info(v).Dims
}

// width is the length of the last axis, or 0 if there is none.
func (j *judge) width(v ir.ValueID) int64 {
	if dims := j.dims(v); len(dims) > 0 {
		return dims[len(dims)-1]
	}
	return 0
}

// isQuantized also holds for the reader of a DequantizeLinear, which goes wherever its reader does.
func (j *judge) isQuantized(n *ir.Node) bool {
	return n.Is(op.Quantize|op.Dequantize|op.Quantized) || slices.ContainsFunc(n.Reads, func(v ir.ValueID) bool {
		maker := j.Graph.Producer(v)
		return maker != nil && maker.Is(op.Dequantize)
	})
}

// isLookup holds for a gather at indices that depend on the model's inputs, from anything but a mask or positions.
func (j *judge) isLookup(n *ir.Node) bool {
	table, indices := n.Input(0), n.Input(1)
	return n.Is(op.Gathers) && table != ir.None && indices != ir.None && !j.Static[indices] && !j.fromIndices[table]
}

// computesOnIndices holds for a step that prepares a mask or a table of positions. A lookup or a layer ends that,
// but not the outer product of positions and frequencies.
func (j *judge) computesOnIndices(n *ir.Node) bool {
	outerProduct := n.IsOp("MatMul") && j.width(n.Input(0)) == 1
	if j.isLookup(n) || n.Is(op.Multiplies) && !outerProduct {
		return false
	}
	operands := j.activations(n)
	return len(operands) > 0 && !slices.ContainsFunc(operands, func(v ir.ValueID) bool { return !j.fromIndices[v] })
}

func (j *judge) growsTheBatch(n *ir.Node) bool {
	in, out := j.dims(n.Input(0)), j.dims(n.Output(0))
	return (n.IsOp("Concat") || n.IsOp("Tile")) && len(in) > 1 && len(out) > 1 && in[0] != out[0]
}

func (j *judge) reducesOnlyFeatures(n *ir.Node) bool {
	in, out := j.dims(n.Input(0)), j.dims(n.Output(0))
	if len(in) != len(out) {
		return false
	}
	features := structure.AxesOf(j.Model, n.Input(0)).Channel
	if features == structure.NoAxis {
		features = defaultChannels(len(in))
	}
	for axis := range in {
		if in[axis] != out[axis] && axis != features {
			return false
		}
	}
	return true
}

// handlesTooWide holds for the Concat that joins a divided MatMul, and for what then works on its result.
func (j *judge) handlesTooWide(n *ir.Node) bool {
	if slices.ContainsFunc(n.Reads, func(v ir.ValueID) bool { return j.tooWide[v] }) {
		return !n.Is(op.Multiplies)
	}
	if !n.IsOp("Concat") || j.width(n.Output(0)) <= WidestProduct {
		return false
	}
	maker := j.Graph.Producer(n.Input(0))
	if maker != nil && maker.IsOp("Add") && len(j.activations(maker)) == 1 { // a bias
		maker = j.Graph.Producer(j.activations(maker)[0])
	}
	return maker != nil && maker.Is(op.Product)
}
