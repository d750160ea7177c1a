package meter

import (
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
)

// Trace is the activation memory at each node of one run of a part, with what the node's bodies or function hold.
type Trace struct {
	Live      []int64 // by position in the part's Nodes; the largest is the part's Peak
	Made      []int64 // all activations up to and including those of the node; the last is the part's Total
	Lifetimes []ir.Lifetime
}

// TraceOf follows one run of a part, whose sizes must be known.
func TraceOf(m *model.Model, p *model.Part) Trace {
	size := func(v ir.ValueID) int64 {
		if count, sliced := m.ElementsIn(v, p.Tiling); sliced {
			return packedBytes(count, m.Info(v).DType.Bits())
		}
		return m.Info(v).Bytes
	}
	lifetimes := m.Graph.Lifetimes(ir.Program{
		Nodes: p.Nodes, Inputs: p.Inputs, Outputs: p.Outputs,
		Reads: func(id ir.NodeID) []ir.ValueID { return m.Reads(id, p.Tiling) },
	})
	trace := Trace{Live: ir.LiveBytes(lifetimes, len(p.Nodes), size), Made: make([]int64, len(p.Nodes)), Lifetimes: lifetimes}
	var made int64
	for position, id := range p.Nodes {
		for len(lifetimes) > 0 && lifetimes[0].First == position {
			made += size(lifetimes[0].Value)
			lifetimes = lifetimes[1:]
		}
		inner := m.Shapes.Inner[id]
		made += inner.Total
		trace.Live[position] += inner.Peak
		trace.Made[position] = made
	}
	return trace
}

func packedBytes(count int64, bits int) int64 {
	return count/8*int64(bits) + (count%8*int64(bits)+7)/8
}
