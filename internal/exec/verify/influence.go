package verify

import (
	"math"
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// influence is what, on the way to a tensor, can make it differ from the original's although nothing is wrong.
type influence struct {
	varies bool       // it depends on the model's inputs
	random bool       // random numbers go into it
	float  dtype.Type // the narrowest float of its segment
	// jumps is the most operators on one path to it whose result jumps, such as a quantiser's. The least change in the
	// operand can tip one over.
	jumps int
	// jump is the size of one jump in the tensor's own units, or 0 if arithmetic has come after it.
	jump float64
}

// floatsByPrecision leaves out the types under 16 bits: a cast to one of those counts as a jump.
var floatsByPrecision = []dtype.Type{dtype.BFloat16, dtype.Float16, dtype.Float32, dtype.Float64}

// traceInfluences finds the influence on each output of a segment. carried has that on some of its inputs.
func traceInfluences(m *chain.Model, carried map[string]influence) map[string]influence {
	g := m.Graph
	floats := floatsIn(m)
	byValue := make([]influence, len(g.Values))
	for _, v := range g.Inputs {
		byValue[v] = carried[g.Values[v].Name]
		byValue[v].varies = true
		floats[byValue[v].float] = true
	}
	for i := range g.Nodes {
		n := &g.Nodes[i]
		made := influenceOn(m, n, byValue)
		for _, v := range n.Outputs {
			if v != ir.None {
				byValue[v] = made
			}
		}
	}
	floats[dtype.Float64] = true
	narrowest := floatsByPrecision[slices.IndexFunc(floatsByPrecision, func(t dtype.Type) bool { return floats[t] })]
	outputs := map[string]influence{}
	for _, v := range g.Outputs {
		byValue[v].float = narrowest
		outputs[g.Values[v].Name] = byValue[v]
	}
	return outputs
}

// floatsIn marks every element type that a segment declares, stores or converts to, also in bodies and functions.
func floatsIn(m *chain.Model) map[dtype.Type]bool {
	used := map[dtype.Type]bool{}
	addValues := func(g *ir.Graph) {
		for _, v := range g.Values {
			declared, _ := chain.Declared(v.Declared)
			used[declared] = true
			used[dtype.Type(v.Dense.GetDataType())] = true
		}
	}
	addValues(m.Graph)
	entered := map[*ir.Function]bool{}
	for i := range m.Graph.Nodes {
		m.IR.Walk(&m.Graph.Nodes[i], entered, func(n *ir.Node) {
			for _, body := range n.Bodies {
				addValues(body.Graph)
			}
			for _, a := range n.Proto.GetAttribute() {
				used[dtype.Type(a.GetT().GetDataType())] = true
				if slices.Contains([]string{"to", "dtype", "output_dtype", "softmax_precision", "stash_type"}, a.GetName()) {
					used[dtype.Type(a.GetI())] = true
				}
			}
			if n.Domain == "ai.onnx.ml" {
				used[dtype.Float32] = true // these compute in it, whatever they take and return
			}
		})
	}
	return used
}

// wholeJumps are the operators, besides casts and quantisers, whose result jumps; true if it does so by 1.
var wholeJumps = op.Rules[bool]{}.Add(op.Standard, map[string]bool{
	"Round Floor Ceil": true, "Sign ArgMax ArgMin TopK Hardmax Mod ThresholdedRelu NonMaxSuppression": false,
})

func influenceOn(m *chain.Model, n *ir.Node, byValue []influence) influence {
	var made influence
	if n.Is(op.ReadsShape) && !n.IsRandom() {
		return made
	}
	knowsJump := true
	for _, v := range n.Reads {
		read := byValue[v]
		made.varies = made.varies || read.varies
		made.random = made.random || read.random
		made.jumps = max(made.jumps, read.jumps)
		made.jump = max(made.jump, read.jump)
		knowsJump = knowsJump && (read.jumps == 0 || read.jump > 0)
	}
	jumpsInside := false
	m.IR.Walk(n, map[*ir.Function]bool{}, func(inner *ir.Node) {
		made.random = made.random || inner.IsRandom()
		jumpsInside = jumpsInside || inner != n && inner.Is(op.Quantize|op.Quantized)
	})
	switch {
	case !made.varies:
	case jumpsInside || jumps(m.Graph, n):
		made.jumps++
		made.jump = 0
		if wholeJumps[n.OpName()] || n.Is(op.Quantize|op.Quantized|op.Cast) && declaredType(m.Graph, n.Output(0)).IsInteger() {
			made.jump = 1
		}
	case n.Is(op.Dequantize):
		made.jump *= largestElement(m, m.Graph.Stored(n.Input(1)))
	case !knowsJump || !n.Is(op.MovesData|op.Cast):
		made.jump = 0
	}
	return made
}

func jumps(g *ir.Graph, n *ir.Node) bool {
	if n.Is(op.Dequantize) {
		return false
	}
	if n.Is(op.Quantize | op.Quantized) {
		return true
	}
	if !declaredType(g, n.Input(0)).IsFloat() {
		return false
	}
	if n.Is(op.Cast) {
		return !slices.Contains(floatsByPrecision, declaredType(g, n.Output(0)))
	}
	_, listed := wholeJumps[n.OpName()]
	return listed || n.Is(op.Logical) && !n.IsOp("IsNaN") && !n.IsOp("IsInf")
}

func declaredType(g *ir.Graph, v ir.ValueID) dtype.Type {
	if v == ir.None {
		return dtype.Undefined
	}
	declared, _ := chain.Declared(g.Values[v].Declared)
	return declared
}

// largestElement is the largest magnitude in a stored tensor of scales, or 0 if that cannot be read.
func largestElement(m *chain.Model, stored *onnxpb.Tensor) float64 {
	t := &tensor.Tensor{Type: dtype.Type(stored.GetDataType()), Shape: stored.GetDims()}
	if !tensor.Holds(t.Type) {
		return 0
	}
	var err error
	t.Data, err = m.Read(stored)
	if err != nil {
		return 0
	}
	largest := 0.0
	for i := range t.Len() {
		largest = max(largest, math.Abs(t.At(i)))
	}
	if tensor.NonFinite(largest) {
		return 0
	}
	return largest
}

// judge holds got against want, with the tolerance that an influence calls for. few means that the tensor passed only
// because so few of its elements are beyond that.
func (in influence) judge(got, want *tensor.Tensor, reordered bool) (c Comparison, few bool) {
	c = compare(got, want, tolerance(in.float, reordered))
	if c.fault == "" || !c.measured || !reordered || in.jumps == 0 {
		return c, false
	}
	isAmount := in.jump > 0 || want.Type.IsFloat() // as against an index or a truth value
	// Where the size of a jump is lost, it is taken for that of 8 bits across the tensor's range.
	const eightBitJump = 1.0 / 128
	switch {
	case in.jump > 0:
		c.Tolerance += float64(in.jumps) * in.jump / c.magnitude * (1 + 0x1p-10)
	case isAmount:
		c.Tolerance += float64(in.jumps) * eightBitJump
	}
	switch {
	case isAmount && c.RelativeError <= c.Tolerance:
	case in.jump > 0 && in.jumps == 1:
		return c, false
	case isAmount && c.rootMeanSquare <= eightBitJump/2, !isAmount && c.changed <= max(want.Len()/1000, min(want.Len()/100, 1)):
		few = true
	default:
		return c, false
	}
	c.fault = ""
	return c, few
}
