// Package structure finds what a model is made of, from its shape alone: fused units, repeated blocks, and so the
// level of every cut.
package structure

import (
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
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

type opSet map[string]bool

func ops(names string) opSet {
	set := opSet{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}

var (
	activations = ops("Relu LeakyRelu PRelu Clip Sigmoid HardSigmoid HardSwish Tanh Elu Selu Celu Gelu Mish Swish Softplus")
	products    = ops("MatMul FusedMatMul Gemm Einsum QLinearMatMul")
	// scoreOps may stand between the two products of attention.
	scoreOps = ops(`Add Sub Mul Div Where Cast CastLike Reshape Transpose Tanh Max Min Clip ReduceMax Slice Concat
		Squeeze Unsqueeze Flatten Dropout Identity IsNaN QuantizeLinear DequantizeLinear QLinearAdd QLinearMul`)
)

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

func (f *finder) seed(id ir.NodeID) {
	switch op := f.Node(id).Op; op {
	case "Sqrt", "Pow":
		f.norm(id)
	case "Erf", "Tanh", "Sigmoid", "HardSigmoid", "Clip":
		f.activation(id)
	case "Softmax", "QLinearSoftmax":
		f.add(Attention, f.attention(id))
	case "MatMul", "FusedMatMul", "MatMulNBits", "Gemm":
		f.add(Linear, f.follow([]ir.NodeID{id}, f.withConstant("Add")))
	case "MatMulInteger", "ConvInteger":
		nodes := f.follow([]ir.NodeID{id}, f.is("Cast"), f.is("Mul"), f.withConstant("Add"))
		if source := f.Graph.Producer(f.Node(id).Input(0)); source != nil && source.Op == "DynamicQuantizeLinear" {
			nodes = append(nodes, f.Value(f.Node(id).Input(0)).Producer)
		}
		f.add(Quantized, nodes)
	case "Conv", "ConvTranspose":
		f.add(Convolution, f.convolution(id))
	case "Reshape":
		f.add(ReshapeTranspose, f.follow([]ir.NodeID{id}, f.is("Transpose")))
	case "Transpose":
		f.add(ReshapeTranspose, f.follow([]ir.NodeID{id}, f.is("Reshape")))
	case "QuantizeLinear":
		if v := f.Node(id).Input(0); v != ir.None && !f.Static[v] && f.Value(f.Carrier(v)).Producer != ir.None {
			f.add(Quantized, []ir.NodeID{f.Value(f.Carrier(v)).Producer, id})
		}
	}
}

// readers are the nodes that need the results of id when the model runs.
func (f *finder) readers(id ir.NodeID) []ir.NodeID {
	var readers []ir.NodeID
	for _, v := range f.Node(id).Outputs {
		if v != ir.None {
			readers = f.appendReaders(readers, v)
		}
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
	return slices.DeleteFunc(slices.Clone(f.Node(id).Reads), func(v ir.ValueID) bool { return f.Static[v] })
}

type matcher func(ir.NodeID) bool

func (f *finder) is(op string) matcher {
	return func(id ir.NodeID) bool { return f.Node(id).Op == op }
}

func (f *finder) withConstant(op string) matcher {
	return func(id ir.NodeID) bool {
		return f.Node(id).Op == op && len(f.Node(id).Reads) == 2 && len(f.activeReads(id)) == 1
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
	return f.follow(nodes, func(id ir.NodeID) bool { return activations[f.Node(id).Op] })
}

func (f *finder) attention(softmax ir.NodeID) []ir.NodeID {
	scores := f.pathToProduct(softmax, func(id ir.NodeID) (producers []ir.NodeID) {
		for _, v := range f.activeReads(id) {
			if producer := f.Value(v).Producer; producer != ir.None {
				producers = append(producers, producer)
			}
		}
		return producers
	})
	mixing := f.pathToProduct(softmax, f.readers)
	if scores == nil || mixing == nil || len(f.activeReads(scores[0]))+len(f.activeReads(mixing[0])) < 3 {
		return nil
	}
	return append(scores, mixing...)
}

// pathToProduct searches breadth first, through scoreOps, and returns the nodes from the nearest product back to start.
func (f *finder) pathToProduct(start ir.NodeID, neighbours func(ir.NodeID) []ir.NodeID) []ir.NodeID {
	const mostVisited = 64
	cameFrom := map[ir.NodeID]ir.NodeID{start: ir.None}
	for queue := []ir.NodeID{start}; len(queue) > 0 && len(cameFrom) < mostVisited; queue = queue[1:] {
		for _, next := range neighbours(queue[0]) {
			if _, seen := cameFrom[next]; seen {
				continue
			}
			cameFrom[next] = queue[0]
			if products[f.Node(next).Op] {
				var path []ir.NodeID
				for ; next != ir.None; next = cameFrom[next] {
					path = append(path, next)
				}
				return path
			}
			if scoreOps[f.Node(next).Op] {
				queue = append(queue, next)
			}
		}
	}
	return nil
}
