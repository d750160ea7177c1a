package ir

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/text"
)

const exportAgain = "the file is damaged or was edited wrongly, so export it again"

// buildGraph takes every name that the graph does not define for a borrowed one.
func buildGraph(file *onnxpb.Graph, depth int) (*Graph, error) {
	if depth > MaxNesting {
		return nil, fmt.Errorf("graphs are nested more than %d deep, which is the limit; flatten the control flow", MaxNesting)
	}
	nodes := withoutRedefinedConstants(file.GetNode())
	expected := len(nodes) + len(file.GetInitializer()) + len(file.GetInput())
	g := &Graph{
		Nodes:  make([]Node, len(nodes)),
		Values: make([]Value, 0, expected+expected/16),
		byName: make(map[string]ValueID, expected),
	}
	if err := g.defineSources(file, depth > 0); err != nil {
		return nil, err
	}
	for i, node := range nodes {
		n := &g.Nodes[i]
		*n = Node{Op: node.GetOpType(), Domain: Domain(node.GetDomain()), Proto: node}
		n.Operator = op.Lookup(n.OpName())
	}
	g.nameNodes()
	for i := range g.Nodes {
		if err := g.defineResults(NodeID(i)); err != nil {
			return nil, err
		}
	}
	for i := range g.Nodes {
		if err := g.linkReads(NodeID(i), depth); err != nil {
			return nil, err
		}
	}
	for _, output := range file.GetOutput() {
		id := g.resolve(output.GetName())
		if depth > 0 || !g.Values[id].IsOutput { // a body's outputs go by position, so repeats matter there
			g.Outputs = append(g.Outputs, id)
		}
		g.Values[id].IsOutput = true
	}
	for _, infos := range [][]*onnxpb.ValueInfo{file.GetInput(), file.GetOutput(), file.GetValueInfo()} {
		for _, info := range infos {
			if id, ok := g.byName[info.GetName()]; ok && g.Values[id].Declared.GetType() == nil {
				g.Values[id].Declared = info
			}
		}
	}
	g.linkAnnotations(file.GetQuantizationAnnotation())
	return g, g.sortNodes()
}

// withoutRedefinedConstants leaves out each Constant whose tensor a later Constant defines again. Graph editors write
// such files, and ONNX Runtime takes the last definition.
func withoutRedefinedConstants(nodes []*onnxpb.Node) []*onnxpb.Node {
	isConstant := func(n *onnxpb.Node) bool {
		return n.GetOpType() == "Constant" && Domain(n.GetDomain()) == "" && len(n.GetOutput()) == 1
	}
	latest := map[string]*onnxpb.Node{}
	for _, n := range nodes {
		if isConstant(n) {
			latest[n.GetOutput()[0]] = n
		}
	}
	return slices.DeleteFunc(slices.Clone(nodes), func(n *onnxpb.Node) bool {
		return isConstant(n) && latest[n.GetOutput()[0]] != n
	})
}

func (g *Graph) define(v Value) (ValueID, error) {
	if _, taken := g.byName[v.Name]; taken {
		return None, fmt.Errorf("tensor %s is defined twice; %s", text.Quote(v.Name), exportAgain)
	}
	return g.add(v), nil
}

func (g *Graph) add(v Value) ValueID {
	id := ValueID(len(g.Values))
	g.byName[v.Name] = id
	g.Values = append(g.Values, v)
	return id
}

func (g *Graph) resolve(name string) ValueID {
	if id, ok := g.byName[name]; ok {
		return id
	}
	return g.add(Value{Name: name, Origin: Borrowed, Producer: None})
}

// isRepeat reports whether an initializer may be a copy of an earlier one. Strings are compared here, since they are
// in the message.
func (g *Graph) isRepeat(t *onnxpb.Tensor) bool {
	id, taken := g.byName[t.GetName()]
	if !taken {
		return false
	}
	first := g.Values[id].Dense
	if dtype.Type(t.GetDataType()).Bits() == 0 {
		return proto.Equal(first, t)
	}
	return first.GetDataType() == t.GetDataType() && slices.Equal(first.GetDims(), t.GetDims())
}

func (g *Graph) defineSources(file *onnxpb.Graph, nested bool) error {
	for _, dense := range file.GetInitializer() {
		if g.isRepeat(dense) {
			g.Repeats = append(g.Repeats, dense)
			continue
		}
		if _, err := g.define(Value{Name: dense.GetName(), Origin: Weight, Producer: None, Dense: dense}); err != nil {
			return err
		}
	}
	for _, sparse := range file.GetSparseInitializer() {
		weight := Value{Name: sparse.GetValues().GetName(), Origin: Weight, Producer: None, Sparse: sparse}
		if _, err := g.define(weight); err != nil {
			return err
		}
	}
	for _, input := range file.GetInput() {
		if id, ok := g.byName[input.GetName()]; ok && g.Values[id].Origin == Weight {
			g.Values[id].Listed = true
			continue
		}
		if input.GetName() == "" && !nested {
			return fmt.Errorf("a model input has no name; %s", exportAgain)
		}
		id, err := g.define(Value{Name: input.GetName(), Origin: Input, Producer: None})
		if err != nil {
			return err
		}
		g.Inputs = append(g.Inputs, id)
	}
	return nil
}

func (g *Graph) defineResults(id NodeID) (err error) {
	n := &g.Nodes[id]
	if n.Op == "" {
		return fmt.Errorf("node %s has no operator; %s", text.Quote(n.Name), exportAgain)
	}
	n.Outputs = make([]ValueID, len(n.Proto.GetOutput()))
	for i, name := range n.Proto.GetOutput() {
		n.Outputs[i] = None
		if name == "" {
			continue
		}
		n.Outputs[i], err = g.define(Value{Name: name, Producer: id})
		if err != nil {
			return fmt.Errorf("at %s: %w", n, err)
		}
	}
	return nil
}

func (g *Graph) linkReads(id NodeID, depth int) error {
	n := &g.Nodes[id]
	read := func(name string) ValueID {
		v := g.resolve(name)
		if readers := g.Values[v].Readers; len(readers) == 0 || readers[len(readers)-1] != id {
			g.Values[v].Readers = append(g.Values[v].Readers, id)
			n.Reads = append(n.Reads, v)
		}
		return v
	}
	n.Inputs = make([]ValueID, len(n.Proto.GetInput()))
	n.Reads = make([]ValueID, 0, len(n.Inputs))
	for i, name := range n.Proto.GetInput() {
		n.Inputs[i] = None
		if name != "" {
			n.Inputs[i] = read(name)
		}
	}
	for _, attribute := range n.Proto.GetAttribute() {
		files := attribute.GetGraphs()
		if attribute.G != nil {
			files = slices.Concat([]*onnxpb.Graph{attribute.G}, files)
		}
		for _, file := range files {
			body, err := buildGraph(file, depth+1)
			if err != nil && depth == 0 {
				return fmt.Errorf("inside %s: %w", n, err)
			} else if err != nil {
				return err
			}
			n.Bodies = append(n.Bodies, Body{attribute.GetName(), body})
			for i := range body.Values {
				if body.Values[i].Origin == Borrowed {
					read(body.Values[i].Name)
				}
			}
		}
	}
	return nil
}

// checkClosed fails if a graph that nothing encloses borrows a value.
func (g *Graph) checkClosed() error {
	for i := range g.Values {
		v := &g.Values[i]
		if v.Origin != Borrowed {
			continue
		}
		if len(v.Readers) == 0 {
			return fmt.Errorf("output %s is undefined: nothing makes it; %s", text.Quote(v.Name), exportAgain)
		}
		return fmt.Errorf("tensor %s is undefined: %s reads it, but nothing makes it; %s",
			text.Quote(v.Name), &g.Nodes[v.Readers[0]], exportAgain)
	}
	return nil
}

// linkAnnotations finds the weights that quantisation annotations give as the scale or zero point of a value.
func (g *Graph) linkAnnotations(annotations []*onnxpb.Annotation) {
	for _, annotation := range annotations {
		v, found := g.byName[annotation.GetTensorName()]
		if !found {
			continue
		}
		for _, entry := range annotation.GetQuantParameterTensorNames() {
			parameter, found := g.byName[entry.GetValue()]
			if !found || g.Values[parameter].Origin != Weight {
				continue
			}
			if g.Annotated == nil {
				g.Annotated = map[ValueID][]ValueID{}
			}
			g.Annotated[v] = append(g.Annotated[v], parameter)
		}
	}
}
