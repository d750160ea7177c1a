package verify

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// influence is what, on the way to a tensor, can make it differ from the original's although nothing is wrong.
// It is read from the original, so that no segment has a say in its own tolerance.
type influence struct {
	varies    bool    // it depends on the model's inputs
	random    bool    // random numbers go into it
	precision float64 // that of the narrowest float on the way to it
	// jumps is the most operators on one path to it whose result jumps, such as a quantiser's. The least change in the
	// operand can tip one over.
	jumps int
	// jump is the size of one jump in the tensor's own units, or 0 if arithmetic has come after it.
	jump float64
}

// precisions has the spacing of each type's numbers above 1. A cast to a type under 16 bits counts as a jump instead.
var precisions = map[dtype.Type]float64{dtype.BFloat16: 0x1p-7, dtype.Float16: 0x1p-10, dtype.Float32: 0x1p-23, dtype.Float64: 0x1p-52}

// traceInfluences finds the influence on each tensor that a chain shares with the original, since the last cut.
func traceInfluences(r *reference, c *chain.Chain) map[string]influence {
	byValue := make([]influence, len(r.Graph.Values))
	for _, v := range r.Graph.Inputs {
		byValue[v].varies = true
	}
	shared := map[string]influence{}
	for i, goals := range r.goals {
		for _, p := range r.pieces[i] {
			for _, id := range p.Nodes {
				made := influenceOn(r.Model, r.Node(id), byValue)
				for _, v := range results(r.Node(id)) {
					byValue[v] = made
				}
			}
		}
		for _, v := range goals {
			shared[r.Value(v).Name] = byValue[v]
			// Later segments get the original's own values, but for tensors that a pass has made.
			if len(goals) == len(c.Segments[i].Outputs) {
				byValue[v] = influence{varies: byValue[v].varies}
			}
		}
	}
	return shared
}

// precisionIn goes by the types that a node reads, makes, stores or converts to, also in its bodies or its function.
func precisionIn(m *model.Model, n *ir.Node) (coarsest float64) {
	use := func(t dtype.Type) { coarsest = max(coarsest, precisions[t]) }
	for _, v := range slices.Concat(n.Reads, n.Outputs) {
		use(typeOf(m, v))
	}
	m.IR.Walk(n, map[*ir.Function]bool{}, func(inner *ir.Node) {
		for _, body := range inner.Bodies {
			for _, v := range body.Graph.Values {
				use(dtype.Type(v.Dense.GetDataType()))
			}
		}
		for _, a := range inner.Proto.GetAttribute() {
			use(dtype.Type(a.GetT().GetDataType()))
			if slices.Contains([]string{"to", "dtype", "output_dtype", "softmax_precision", "stash_type"}, a.GetName()) {
				use(dtype.Type(a.GetI()))
			}
		}
		if inner.Domain == "ai.onnx.ml" {
			use(dtype.Float32) // these compute in it, whatever they take and return
		}
	})
	return coarsest
}

// wholeJumps are the operators, besides casts and quantisers, whose result jumps; true if it does so by 1.
var wholeJumps = op.Rules[bool]{}.Add(op.Standard, map[string]bool{
	"Round Floor Ceil": true, "Sign ArgMax ArgMin TopK Hardmax Mod ThresholdedRelu NonMaxSuppression": false,
})

func influenceOn(m *model.Model, n *ir.Node, byValue []influence) influence {
	var made influence
	if n.Is(op.ReadsShape) && !n.IsRandom() {
		return made
	}
	made.precision = precisionIn(m, n)
	knowsJump := true
	for _, v := range n.Reads {
		read := byValue[v]
		made.varies = made.varies || read.varies
		made.random = made.random || read.random
		made.precision = max(made.precision, read.precision)
		made.jumps = max(made.jumps, read.jumps)
		made.jump = max(made.jump, read.jump)
		knowsJump = knowsJump && (read.jumps == 0 || read.jump > 0)
	}
	jumpsInside := false
	m.IR.Walk(n, map[*ir.Function]bool{}, func(inner *ir.Node) {
		made.random = made.random || inner.IsRandom()
		jumpsInside = jumpsInside || inner != n && (inner.Is(op.Quantize|op.Quantized) || wholeJumps[inner.OpName()])
	})
	switch {
	case !made.varies:
	case jumpsInside || jumps(m, n):
		made.jumps++
		made.jump = 0
		if wholeJumps[n.OpName()] || n.Is(op.Quantize|op.Quantized|op.Cast) && typeOf(m, n.Output(0)).IsInteger() {
			made.jump = 1
		}
	case n.Is(op.Dequantize):
		scales, err := tensor.Stored(m.File, m.Graph.Stored(n.Input(1)))
		if err != nil { // they are computed
			made.jump = 0
			break
		}
		made.jump *= scales.Largest()
	case !knowsJump || !n.Is(op.MovesData|op.Cast):
		made.jump = 0
	}
	return made
}

func jumps(m *model.Model, n *ir.Node) bool {
	if n.Is(op.Dequantize) {
		return false
	}
	if n.Is(op.Quantize | op.Quantized) {
		return true
	}
	if !typeOf(m, n.Input(0)).IsFloat() {
		return false
	}
	if n.Is(op.Cast) {
		return precisions[typeOf(m, n.Output(0))] == 0
	}
	_, listed := wholeJumps[n.OpName()]
	return listed || n.Is(op.Logical) && !n.IsOp("IsNaN") && !n.IsOp("IsInf")
}

func typeOf(m *model.Model, v ir.ValueID) dtype.Type {
	if v == ir.None {
		return dtype.Undefined
	}
	return m.Info(v).DType
}
