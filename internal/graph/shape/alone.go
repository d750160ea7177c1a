package shape

import (
	"cmp"
	"errors"
	"math"
	"strconv"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
)

// ErrNoResult says that a node's results cannot be computed.
var ErrNoResult = errors.New("its result is undefined, or onnxcut cannot compute it")

// Alone is one node outside any model, with all its operands at hand.
type Alone struct {
	Node    *ir.Node
	Results []*Array // without their elements

	call *call
}

// InferAlone gives the results of a standard operator's node their types and shapes. Operands go by position, with nil
// for an omitted one. The tensors of the node's attributes must hold raw bytes.
func InferAlone(node *onnxpb.Node, opset int64, operands []*Array) (*Alone, error) {
	c, err := prepareCall(node, opset, operands)
	if err != nil {
		return nil, err
	}
	infer := catalogue()[c.node.OpName()].infer
	if infer == nil {
		return nil, ErrNoResult
	}
	infer(c)
	if !c.ok() {
		return nil, cmp.Or(c.err, ErrNoResult)
	}
	alone := &Alone{Node: c.node, call: c}
	for _, out := range c.out {
		if !out.shaped || !IsEvaluable(out.DType) {
			return nil, ErrNoResult
		}
		alone.Results = append(alone.Results, &Array{DType: out.DType, Dims: out.Dims})
	}
	widenHalves(c)
	return alone, nil
}

// Evaluates reports whether inference computes the elements of an operator's results.
func Evaluates(name op.Name) bool { return catalogue()[name].eval != nil }

// Elements computes a result that is not empty, as inference does, but with 16-bit floats in float32. It is nil if the
// result is undefined or could differ between runtimes.
func (a *Alone) Elements(result int) []int64 {
	if !Evaluates(a.Node.OpName()) {
		return nil
	}
	a.call.result = result
	elements := catalogue()[a.Node.OpName()].eval(a.call)
	if !a.call.ok() {
		return nil
	}
	return elements
}

func widenHalves(c *call) {
	for _, v := range c.in {
		if v != nil && v.DType.IsHalf() {
			v.DType = dtype.Float32
		}
	}
	for i := range c.out {
		if c.out[i].DType.IsHalf() {
			c.out[i].DType = dtype.Float32
		}
	}
}

// prepareCall makes a graph of the one node, whose inputs are known, and an inference without limits.
func prepareCall(node *onnxpb.Node, opset int64, operands []*Array) (*call, error) {
	alone := &onnxpb.Node{Name: node.Name, OpType: node.OpType, Domain: node.Domain, Attribute: node.GetAttribute()}
	graph := &onnxpb.Graph{Node: []*onnxpb.Node{alone}}
	var values []Info
	for i, operand := range operands {
		name := ""
		if operand != nil {
			name = "operand " + strconv.Itoa(i)
			graph.Input = append(graph.Input, &onnxpb.ValueInfo{Name: &name})
			values = append(values, known(operand.DType, operand.Dims, operand.Elements...))
		}
		alone.Input = append(alone.Input, name)
	}
	for i := range max(len(node.GetOutput()), 1) {
		alone.Output = append(alone.Output, "result "+strconv.Itoa(i))
	}
	m, err := ir.Build(&onnxpb.Model{Graph: graph, OpsetImport: []*onnxpb.Opset{{Version: &opset}}})
	if err != nil {
		return nil, err
	}
	if len(m.Graph.Nodes[0].Bodies) > 0 {
		return nil, ErrNoResult
	}
	in := &inference{
		Options: Options{Read: func(t *onnxpb.Tensor) ([]byte, error) { return t.GetRawData(), nil }},
		model:   m, elements: math.MaxInt64, steps: math.MaxInt64, dilatedPools: map[string]bool{},
	}
	c := new(call)
	c.start(&scope{inference: in, graph: m.Graph, opsets: m.Opsets, values: values}, &m.Graph.Nodes[0])
	return c, nil
}
