package hailo

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/analysis/rank"
	"github.com/onnxcut/onnxcut/internal/analysis/structure"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/dims"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite"
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/emit"
)

// WidestProduct is the most outputs that one MatMul may have. The model zoo ships 30,522, and Hailo divides 51,865.
const WidestProduct = 32768

// Refusals gives, by node ID, why a step of m cannot go to the chip, or "" if nothing shows that.
// Each reason is a clause, which says whether it rests on logs, reports or Hailo's own practice.
func Refusals(m *model.Model) []string {
	j := newJudge(m)
	reasons := make([]string, len(m.Graph.Nodes))
	for _, id := range m.Steps() {
		j.at = id
		for _, form := range Forms {
			reasons[id] = cmp.Or(reasons[id], form.reason(j, m.Node(id)))
		}
		j.followOutputs(m.Node(id))
	}
	return reasons
}

// judge goes through the steps in order.
type judge struct {
	*model.Model
	constants    *rewrite.Editor
	at           ir.NodeID // the step in question
	ordinaryRank []bool    // by node
	fromIndices  []bool    // by value: it is computed from token numbers, masks or indices alone
	tooWide      []bool    // by value: it is the joined result of a divided MatMul
}

func newJudge(m *model.Model) *judge {
	j := &judge{
		Model: m, ordinaryRank: rank.Ordinary(m), constants: rewrite.Reader(m),
		fromIndices: make([]bool, len(m.Graph.Values)), tooWide: make([]bool, len(m.Graph.Values)),
	}
	for _, v := range m.Graph.Inputs {
		j.fromIndices[v] = j.holdsIndices(v)
	}
	return j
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

func (j *judge) dims(v ir.ValueID) []int64 {
	if v == ir.None {
		return nil
	}
	return j.Info(v).Dims
}

// width is the length of the last axis, or 0 if there is none.
func (j *judge) width(v ir.ValueID) int64 {
	if shape := j.dims(v); len(shape) > 0 {
		return dims.Last(shape)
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
	operands := activations(j.Model, n)
	return len(operands) > 0 && !slices.ContainsFunc(operands, func(v ir.ValueID) bool { return !j.fromIndices[v] })
}

func (j *judge) growsTheBatch(n *ir.Node) bool {
	in, out := j.dims(n.Input(0)), j.dims(n.Output(0))
	return (n.IsOp("Concat") || n.IsOp("Tile")) && len(in) > 1 && len(out) > 1 && in[0] != out[0]
}

func (j *judge) isOddReduceMax(n *ir.Node) bool {
	in, out := j.dims(n.Input(0)), j.dims(n.Output(0))
	if !n.IsOp("ReduceMax") || slices.Equal(in, out) {
		return false
	}
	features := structure.AxesOf(j.Model, n.Input(0)).Channel
	if features == structure.NoAxis {
		features = defaultChannels(len(in))
	}
	return len(in) == 0 || !slices.Equal(dims.With(in, features, 1), out)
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
	if maker != nil && maker.IsOp("Add") && len(activations(j.Model, maker)) == 1 { // a bias
		maker = j.Graph.Producer(activations(j.Model, maker)[0])
	}
	return maker != nil && maker.Is(op.Product)
}

func (j *judge) hasOddRank(n *ir.Node) bool {
	return !j.ordinaryRank[j.at] && len(rank.High(j.Model, n)) > 0
}

func (j *judge) isOddPower(n *ir.Node) bool {
	if !n.IsOp("Pow") {
		return false
	}
	exponent, _ := j.constants.Floats(n.Input(1))
	return len(exponent) != 1 || exponent[0] != 2 && exponent[0] != 0.5
}

// reader is the only node that reads the result of n, if that has the given operator, and else nil. n may be nil.
func (j *judge) reader(n *ir.Node, operator string) *ir.Node {
	if n == nil || n.Output(0) == ir.None {
		return nil
	}
	readers := j.Value(n.Output(0)).Readers
	if len(readers) != 1 || !j.Node(readers[0]).IsOp(operator) {
		return nil
	}
	return j.Node(readers[0])
}

// isOddGELU holds unless an Erf stands in Div, Erf, Add, a Mul by the operand, and a Mul by a constant.
func (j *judge) isOddGELU(n *ir.Node) bool {
	if !n.IsOp("Erf") {
		return n.IsOp("Gelu")
	}
	scale, product := j.Graph.Producer(n.Input(0)), j.reader(j.reader(n, "Add"), "Mul")
	return scale == nil || !scale.IsOp("Div") || j.reader(product, "Mul") == nil || !slices.Contains(product.Inputs, scale.Input(0))
}

// choosesForWhere keeps truth values from crossing a cut, since a chip's streams hold only numbers.
func (j *judge) choosesForWhere(n *ir.Node) bool {
	return j.reader(n, "Where") != nil && j.Info(n.Output(0)).DType == dtype.Bool
}

func (j *judge) isFlip(n *ir.Node) bool {
	if !n.IsOp("Slice") || !emit.IsPlain(j.Model, n) {
		return false
	}
	ranges, _ := emit.Ranges(j.constants, n)
	return slices.ContainsFunc(ranges, func(r emit.Range) bool { return r.Step < 0 })
}

func (j *judge) multipliesWidth(n *ir.Node) bool {
	return n.IsOp("MatMul") && len(j.dims(n.Input(0))) == 4 && n.Input(1) != ir.None && j.Static[n.Input(1)] &&
		structure.AxesAsMade(j.Model, n.Input(0)).Channel == 1
}

func (j *judge) isLongLSTM(n *ir.Node) bool {
	const mostSteps = 16 // in both directions together
	if !n.IsOp("LSTM") || len(j.dims(n.Input(0))) != 3 || len(j.dims(n.Input(1))) != 3 {
		return false
	}
	steps, directions := j.dims(n.Input(0))[0], j.dims(n.Input(1))[0]
	if n.Int("layout", 0) == 1 {
		steps = j.dims(n.Input(0))[1]
	}
	return steps*directions > mostSteps
}

func (j *judge) endsInFlatten(n *ir.Node) bool {
	return slices.ContainsFunc(FlatResults(j.Model, n), func(v ir.ValueID) bool { return j.Value(v).IsOutput })
}
