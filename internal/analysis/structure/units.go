// Package structure finds what a model is made of, from its shape alone: fused units, repeated blocks, and so the
// level of every cut.
package structure

import (
	"slices"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Kind is a kind of fused unit. It reads well after "inside".
type Kind string

// The kinds of unit.
const (
	LayerNorm        Kind = "a spelled-out LayerNorm"
	RMSNorm          Kind = "a spelled-out RMSNorm"
	Activation       Kind = "a spelled-out GELU or SiLU"
	Attention        Kind = "attention"
	Linear           Kind = "a MatMul with its bias"
	Convolution      Kind = "a Conv with its BatchNorm and activation"
	ReshapeTranspose Kind = "a Reshape with its Transpose"
	Quantized        Kind = "an operator with its QuantizeLinear"
)

// Unit is a group of nodes that vendors' parsers take as one layer. Units may overlap.
type Unit struct {
	Kind  Kind
	Nodes []ir.NodeID // ascending
}

// Units finds the fused units of m.
func Units(m *model.Model) []Unit {
	f := finder{Model: m, activationAt: map[ir.NodeID][]ir.NodeID{}}
	for id, role := range slices.Backward(m.Roles) { // backwards, so that a Conv finds its spelled-out activation
		if role == model.Step {
			f.seed(ir.NodeID(id))
		}
	}
	slices.Reverse(f.units)
	return f.units
}

type finder struct {
	*model.Model
	units        []Unit
	activationAt map[ir.NodeID][]ir.NodeID // by first node
}

func (f *finder) add(kind Kind, nodes []ir.NodeID) {
	if len(nodes) > 1 {
		slices.Sort(nodes)
		f.units = append(f.units, Unit{kind, slices.Compact(nodes)})
	}
}

// seed adds the units that grow from a node.
func (f *finder) seed(id ir.NodeID) {
	switch n := f.Node(id); {
	case n.IsOp("Sqrt") || n.IsOp("Pow"):
		f.norm(id)
	case n.IsOp("Erf") || n.Is(op.Activation):
		f.activation(id)
	case n.Is(op.Softmax):
		f.add(Attention, f.attention(id))
	case n.IsOp("MatMulInteger") || n.IsOp("ConvInteger"):
		f.add(Quantized, f.integerProduct(id))
	case n.Is(op.Product):
		f.add(Linear, f.follow([]ir.NodeID{id}, f.withConstant("Add")))
	case n.Is(op.Convolution):
		f.add(Convolution, f.convolution(id))
	case n.IsOp("Reshape"):
		f.add(ReshapeTranspose, f.follow([]ir.NodeID{id}, f.is("Transpose")))
	case n.IsOp("Transpose"):
		f.add(ReshapeTranspose, f.follow([]ir.NodeID{id}, f.is("Reshape")))
	case n.Is(op.Quantize) && len(n.Outputs) == 1:
		f.add(Quantized, f.withSource(id))
	}
}

// integerProduct is a product of integers with the nodes that quantise its operand and scale its result.
func (f *finder) integerProduct(id ir.NodeID) []ir.NodeID {
	nodes := f.follow([]ir.NodeID{id}, f.is("Cast"), f.is("Mul"), f.withConstant("Add"))
	operand := f.Node(id).Input(0)
	if source := f.Graph.Producer(operand); source != nil && source.IsOp("DynamicQuantizeLinear") {
		nodes = append(nodes, f.Value(operand).Producer)
	}
	return nodes
}

// withSource is a node and the step that makes its first operand, or nil if no step does.
func (f *finder) withSource(id ir.NodeID) []ir.NodeID {
	v := f.Node(id).Input(0)
	if v == ir.None || f.Static[v] {
		return nil
	}
	source := f.Value(f.Carrier(v)).Producer
	if source == ir.None {
		return nil
	}
	return []ir.NodeID{source, id}
}

// readers are the nodes that need the results of id when the model runs.
func (f *finder) readers(id ir.NodeID) []ir.NodeID {
	var readers []ir.NodeID
	for _, v := range f.Node(id).Results() {
		readers = f.appendReaders(readers, v)
	}
	return readers
}

func (f *finder) appendReaders(readers []ir.NodeID, v ir.ValueID) []ir.NodeID {
	for _, reader := range f.Value(v).Readers {
		if f.Roles[reader] == model.Step || f.Roles[reader] == model.Attached {
			readers = append(readers, reader)
		}
	}
	return readers
}

// activeReads are the values that id reads and that are not static.
func (f *finder) activeReads(id ir.NodeID) []ir.ValueID {
	return lists.Filter(f.Node(id).Reads, func(v ir.ValueID) bool { return !f.Static[v] })
}

type matcher func(ir.NodeID) bool

func (f *finder) is(name string) matcher {
	return func(id ir.NodeID) bool { return f.Node(id).Op == name }
}

func (f *finder) withConstant(name string) matcher {
	return func(id ir.NodeID) bool {
		return f.Node(id).Op == name && len(f.Node(id).Reads) == 2 && len(f.activeReads(id)) == 1
	}
}

// follow extends nodes along the only reader of the last one, through each of the optional links in turn.
func (f *finder) follow(nodes []ir.NodeID, links ...matcher) []ir.NodeID {
	for _, link := range links {
		if readers := f.readers(nodes[len(nodes)-1]); len(readers) == 1 && link(readers[0]) {
			nodes = append(nodes, readers[0])
		}
	}
	return nodes
}

func (f *finder) convolution(id ir.NodeID) []ir.NodeID {
	nodes := f.follow([]ir.NodeID{id}, f.withConstant("Add"), f.is("BatchNormalization"))
	// A BatchNorm may be spelled out as a scale and a shift.
	if scaled := f.follow(slices.Clip(nodes), f.withConstant("Mul"), f.withConstant("Add")); len(scaled) == len(nodes)+2 {
		nodes = scaled
	}
	for _, reader := range f.readers(nodes[len(nodes)-1]) {
		if spelledOut := f.activationAt[reader]; spelledOut != nil {
			return append(nodes, spelledOut...)
		}
	}
	return f.follow(nodes, func(id ir.NodeID) bool { return f.Node(id).Is(op.Activation) })
}
