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

var errNoResult = errors.New("its result is undefined, or onnxcut cannot compute it")

// Evaluate computes the results of a standard operator's node, for the passes. Operands go by position, with nil for
// an omitted one, and are not changed; a result may share their elements. The caller bounds the sizes.
//
// Unlike inference, it also computes what runtimes round differently in the last place. A float is computed in
// float64 and rounded once to its type. The tensors of the node's attributes must hold raw bytes.
func Evaluate(node *onnxpb.Node, opset int64, operands []*Array) ([]*Array, error) {
	c, err := prepareCall(node, opset, operands)
	if err != nil {
		return nil, err
	}
	rules := catalogue()[c.node.OpName()]
	if rules.infer == nil {
		return nil, errNoResult
	}
	rules.infer(c)
	if !c.ok() {
		return nil, cmp.Or(c.err, errNoResult)
	}
	results := make([]*Array, len(c.out))
	for i, out := range c.out {
		if !out.shaped || !evaluable(out.DType) {
			return nil, errNoResult
		}
		results[i] = &Array{DType: out.DType, Dims: out.Dims}
	}
	eval := evaluatorOf(c.node.OpName(), c.typeOf(0))
	widenHalves(c)
	for i, result := range results {
		c.result = i
		if err := result.fill(c, eval); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// CanEvaluate reports whether Evaluate knows an operator whose first operand has the type t.
func CanEvaluate(name op.Name, t dtype.Type) bool { return evaluatorOf(name, t) != nil }

func evaluatorOf(name op.Name, t dtype.Type) evaluator {
	if eval := floatEvaluators[name]; eval != nil && t.IsFloat() {
		return eval
	}
	if eval := passEvaluators[name]; eval != nil {
		return eval
	}
	return catalogue()[name].eval
}

func (a *Array) fill(c *call, eval evaluator) error {
	if count(a.Dims) == 0 {
		return nil
	}
	if eval == nil {
		return errNoResult
	}
	a.Elements = eval(c)
	if int64(len(a.Elements)) != count(a.Dims) || !c.ok() {
		return errNoResult
	}
	if isHalf(a.DType) {
		*a = *FloatArray(a.DType, a.Dims, a.Floats())
	}
	return nil
}

func isHalf(t dtype.Type) bool { return t.IsFloat() && t.Bits() == 16 }

// widenHalves has 16-bit floats computed in float32, as runtimes on a CPU do.
func widenHalves(c *call) {
	for _, v := range c.in {
		if v != nil && isHalf(v.DType) {
			v.DType = dtype.Float32
		}
	}
	for i := range c.out {
		if isHalf(c.out[i].DType) {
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
		return nil, errNoResult
	}
	in := &inference{
		Options: Options{Read: func(t *onnxpb.Tensor) ([]byte, error) { return t.GetRawData(), nil }},
		model:   m, elements: math.MaxInt64, steps: math.MaxInt64,
	}
	c := new(call)
	c.start(&scope{inference: in, graph: m.Graph, opsets: m.Opsets, values: values}, &m.Graph.Nodes[0])
	return c, nil
}

// Applicable returns opts without the dimensions and tensors that m lacks, for a model that a pass has rewritten.
func Applicable(m *ir.Model, opts Options) Options {
	dims, shapes := map[string]int64{}, map[string][]int64{}
	if len(opts.Dims) > 0 {
		for name := range declaredSymbols(m) {
			if size, given := opts.Dims[name]; given {
				dims[name] = size
			}
		}
	}
	for name, given := range opts.Shapes {
		for g := range m.Graphs() {
			if _, found := g.Lookup(name); found {
				shapes[name] = given
			}
		}
	}
	opts.Dims, opts.Shapes = dims, shapes
	return opts
}
