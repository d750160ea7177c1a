package model

import (
	"fmt"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// Assemble returns the messages of a part. They share nodes and tensors with the original, whose File can write them.
func (m *Model) Assemble(p *Part) *onnxpb.Model {
	original := m.File.Model
	a := assembler{
		Model: m, part: p, held: map[ir.ValueID]bool{}, isOutput: lists.Set(p.Outputs), measuresAssumed: m.measuresAssumed(p),
		graph: &onnxpb.Graph{
			Name:      original.GetGraph().Name,
			DocString: original.GetGraph().DocString, MetadataProps: original.GetGraph().GetMetadataProps(),
		},
	}
	if a.graph.GetName() == "" {
		a.graph.Name = new("main") // the checker wants one
	}
	for _, v := range p.Inputs {
		a.held[v] = true
		a.graph.Input = append(a.graph.Input, a.declare(v))
	}
	for _, id := range p.Nodes {
		a.addNode(id)
	}
	for _, v := range p.Outputs {
		a.hold(v)
		a.graph.Output = append(a.graph.Output, a.declare(v))
	}
	a.addAnnotations(original.GetGraph().GetQuantizationAnnotation())

	assembled := onnxpb.ShallowCopy(original)
	assembled.Graph = a.graph
	assembled.Functions = m.functionsOf(p)
	assembled.OpsetImport = opsetsFor(original.GetOpsetImport(), assembled.GetFunctions())
	return assembled
}

type assembler struct {
	*Model
	part     *Part
	graph    *onnxpb.Graph
	held     map[ir.ValueID]bool // defined in graph so far
	isOutput map[ir.ValueID]bool

	measuresAssumed bool
}

func (a *assembler) addNode(id ir.NodeID) {
	n := a.Node(id)
	for _, v := range a.Reads(id, a.part.Tiling) {
		a.hold(v)
	}
	node := a.tiledNode(id, n.Proto)
	if node.GetName() != n.Name {
		node = onnxpb.ShallowCopy(node)
		node.Name = &n.Name
	}
	for i, v := range n.Outputs {
		switch {
		case v == ir.None:
		case a.held[v]: // an input of the part that this node makes along with a result that is needed
			node = onnxpb.ShallowCopy(node)
			node.Output = slices.Clone(node.GetOutput())
			node.Output[i] = a.FreshName(a.Value(v).Name + "_unused")
		default:
			a.held[v] = true
			if !a.isOutput[v] {
				a.declareInner(n, v)
			}
		}
	}
	a.graph.Node = append(a.graph.Node, node)
}

// hold stores v in the part, unless it is there already.
func (a *assembler) hold(v ir.ValueID) {
	if a.held[v] {
		return
	}
	a.held[v] = true
	value, info := a.Value(v), a.Info(v)
	switch {
	case value.Sparse != nil:
		a.graph.SparseInitializer = append(a.graph.SparseInitializer, value.Sparse)
	case value.Dense != nil && len(a.part.Nodes) == 0:
		a.addConstantNode(v, value.Dense)
		return
	case value.Dense != nil:
		a.graph.Initializer = append(a.graph.Initializer, value.Dense)
	default:
		values, _ := a.Shapes.Ints(v)
		folded := integerTensor(value.Name, info.DType, info.Dims, values)
		if a.isOutput[v] {
			a.addConstantNode(v, folded)
		} else {
			a.addInitializer(folded)
		}
	}
	if a.staysListed(v) {
		a.graph.Input = append(a.graph.Input, a.declare(v))
	}
}

// addConstantNode makes an output that is folded, since a parser finds an output by its node, or that is a weight in a
// part with no other node.
func (a *assembler) addConstantNode(v ir.ValueID, t *onnxpb.Tensor) {
	a.graph.Node = append(a.graph.Node, &onnxpb.Node{
		Name: new(a.makerName(v)), OpType: new("Constant"), Output: []string{t.GetName()},
		Attribute: []*onnxpb.Attribute{{Name: new("value"), Type: new(onnxpb.AttributeTensor), T: t}},
	})
}

// makerName is the name of the node that makes v in a part that returns it.
func (m *Model) makerName(v ir.ValueID) string {
	producer := m.Graph.Producer(v)
	if producer == nil {
		return m.Value(v).Name + ":constant"
	}
	if m.IsFolded(v) && len(producer.Outputs) > 1 {
		return fmt.Sprintf("%s:%d", producer.Name, slices.Index(producer.Outputs, v))
	}
	return producer.Name
}

func (a *assembler) addInitializer(t *onnxpb.Tensor) {
	a.graph.Initializer = append(a.graph.Initializer, t)
	if a.File.Model.GetIrVersion() < 4 { // before IR 4 every initializer is also an input
		listed := &onnxpb.ValueInfo{Name: t.Name, Type: onnxpb.StaticType(t.GetDataType(), t.GetDims())}
		a.graph.Input = append(a.graph.Input, listed)
	}
}

// FreshName extends name until no tensor of the model has it.
func (m *Model) FreshName(name string) string {
	for {
		if _, taken := m.Graph.Lookup(name); !taken {
			return name
		}
		name += "_"
	}
}

func integerTensor(name string, t dtype.Type, dims, values []int64) *onnxpb.Tensor {
	tensor := (&shape.Array{DType: t, Dims: dims, Elements: values}).Tensor()
	tensor.Name = &name
	return tensor
}

func (a *assembler) declare(v ir.ValueID) *onnxpb.ValueInfo { return a.Declare(v, a.part.Tiling) }

// declareInner describes a result that the part does not return, if there is something sure to say of it.
func (a *assembler) declareInner(n *ir.Node, v ir.ValueID) {
	// A runtime would fold a Shape node by our declaration, as we declined to.
	wouldMislead := a.measuresAssumed && a.Info(v).Assumed()
	switch inFile := a.Value(v).Declared; {
	case n.IsConstant():
	case a.IsFixed(v) && !wouldMislead:
		a.graph.ValueInfo = append(a.graph.ValueInfo, a.declare(v))
	case inFile != nil && !n.Operator.Known && a.IR.Callee(n) == nil: // nothing else tells what the operator returns
		a.graph.ValueInfo = append(a.graph.ValueInfo, inFile)
	}
}

// measuresAssumed reports whether a part takes the shape of a tensor whose shape is only assumed.
func (m *Model) measuresAssumed(p *Part) bool {
	return slices.ContainsFunc(p.Nodes, func(id ir.NodeID) bool {
		n := m.Node(id)
		return (n.IsOp("Shape") || n.IsOp("Size")) && n.Input(0) != ir.None && m.Info(n.Input(0)).Assumed()
	})
}

// staysListed reports whether a part lists a weight among its inputs, as the model does. From IR 4 on that lets a caller
// replace it. Where its value went into a folded constant the part could not honour that, so it makes runtimes refuse.
func (m *Model) staysListed(v ir.ValueID) bool {
	isFoldedIn := func(id ir.NodeID) bool { return m.Roles[id] == Folded && !m.Node(id).Is(op.ReadsShape) }
	value := m.Value(v)
	return value.Listed && (m.File.Model.GetIrVersion() < 4 || !slices.ContainsFunc(value.Readers, isFoldedIn))
}

// addAnnotations keeps the quantisation annotations of the part's tensors, with the weights that they name.
func (a *assembler) addAnnotations(annotations []*onnxpb.Annotation) {
	isHeld := func(name string) bool {
		v, ok := a.Graph.Lookup(name)
		return ok && a.held[v]
	}
	for _, annotation := range annotations {
		if !isHeld(annotation.GetTensorName()) {
			continue
		}
		v, _ := a.Graph.Lookup(annotation.GetTensorName())
		for _, parameter := range a.Graph.Annotated[v] {
			a.hold(parameter)
		}
		isLost := func(parameter *onnxpb.Entry) bool { return !isHeld(parameter.GetValue()) }
		if !slices.ContainsFunc(annotation.GetQuantParameterTensorNames(), isLost) {
			a.graph.QuantizationAnnotation = append(a.graph.QuantizationAnnotation, annotation)
		}
	}
}

func (m *Model) functionsOf(p *Part) []*onnxpb.Function {
	if len(m.IR.Functions) == 0 {
		return nil
	}
	reached := map[*ir.Function]bool{}
	for _, id := range p.Nodes {
		m.IR.Walk(m.Node(id), reached, func(*ir.Node) {})
	}
	called := lists.Filter(m.IR.Functions, func(f *ir.Function) bool { return reached[f] })
	return lists.Map(called, func(f *ir.Function) *onnxpb.Function { return f.Proto })
}

// opsetsFor adds the domains that only functions import, which a runtime needs once it inlines them.
func opsetsFor(opsets []*onnxpb.Opset, functions []*onnxpb.Function) []*onnxpb.Opset {
	opsets = slices.Clip(opsets)
	for _, function := range functions {
		for _, needed := range function.GetOpsetImport() {
			if !slices.ContainsFunc(opsets, func(o *onnxpb.Opset) bool {
				return ir.Domain(o.GetDomain()) == ir.Domain(needed.GetDomain())
			}) {
				opsets = append(opsets, needed)
			}
		}
	}
	return opsets
}
