package ir

import (
	"errors"
	"fmt"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Limits, set well above what real models need.
const (
	MaxNesting = 64 // bodies within bodies, and calls within calls
	MaxRank    = 64
)

// Model is a main graph with its functions.
type Model struct {
	Graph     *Graph
	Opsets    map[string]int64 // by domain; "" is the standard one
	Functions []*Function      // in the file's order

	functions map[functionKey]*Function
}

// Function is a model-local function.
type Function struct {
	Graph  *Graph
	Opsets map[string]int64
	Proto  *onnxpb.Function
}

type functionKey struct{ domain, name, overload string }

// Build checks the structure of a model and returns its graph.
func Build(file *onnxpb.Model) (*Model, error) {
	graph, err := buildGraph(file.GetGraph(), 0)
	if err != nil {
		return nil, err
	}
	if err := graph.checkClosed(); err != nil {
		return nil, err
	}
	m := &Model{Graph: graph, Opsets: opsets(file.GetOpsetImport()), functions: map[functionKey]*Function{}}
	if len(m.Opsets) == 0 && file.GetIrVersion() < 3 {
		m.Opsets[""] = 1 // IR 3 introduced the list
	}
	for _, declared := range file.GetFunctions() {
		function, err := buildFunction(declared)
		if err != nil {
			return nil, fmt.Errorf("in function %s: %w", text.Quote(declared.GetName()), err)
		}
		m.Functions = append(m.Functions, function)
		m.functions[functionKey{Domain(declared.GetDomain()), declared.GetName(), declared.GetOverload()}] = function
	}
	heights := map[*Function]int{}
	for _, function := range m.Functions {
		if _, err := m.callHeight(function, heights, 1); err != nil {
			return nil, fmt.Errorf("function %s %w", text.Quote(function.Proto.GetName()), err)
		}
	}
	return m, nil
}

// Callee is the function that n calls, or nil if n is an operator.
func (m *Model) Callee(n *Node) *Function {
	if len(m.functions) == 0 {
		return nil
	}
	return m.functions[functionKey{n.Domain, n.Op, n.Proto.GetOverload()}]
}

// Graphs lists the main graph, the functions and all their bodies.
func (m *Model) Graphs() []*Graph {
	graphs := []*Graph{m.Graph}
	for _, f := range m.Functions {
		graphs = append(graphs, f.Graph)
	}
	return WithBodies(graphs...)
}

// WithBodies adds to some graphs the bodies of their nodes, at any depth.
func WithBodies(graphs ...*Graph) []*Graph {
	for next := 0; next < len(graphs); next++ {
		for i := range graphs[next].Nodes {
			for _, body := range graphs[next].Nodes[i].Bodies {
				graphs = append(graphs, body.Graph)
			}
		}
	}
	return graphs
}

// Walk visits n and every node in its bodies and in the functions that they call, at any depth.
// It skips the functions in entered, and adds to it those that it enters.
func (m *Model) Walk(n *Node, entered map[*Function]bool, visit func(*Node)) {
	visit(n)
	walkGraph := func(g *Graph) {
		for i := range g.Nodes {
			m.Walk(&g.Nodes[i], entered, visit)
		}
	}
	for _, body := range n.Bodies {
		walkGraph(body.Graph)
	}
	if callee := m.Callee(n); callee != nil && !entered[callee] {
		entered[callee] = true
		walkGraph(callee.Graph)
	}
}

var errCallsTooDeep = fmt.Errorf(
	"calls itself, or nests calls more than %d deep; inline the functions when exporting", MaxNesting)

// callHeight is the length of the longest chain of calls that starts at f.
func (m *Model) callHeight(f *Function, heights map[*Function]int, depth int) (int, error) {
	if height, known := heights[f]; known {
		return height, nil
	}
	if depth > MaxNesting {
		return 0, errCallsTooDeep
	}
	height := 1
	for _, g := range WithBodies(f.Graph) {
		for i := range g.Nodes {
			if callee := m.Callee(&g.Nodes[i]); callee != nil {
				below, err := m.callHeight(callee, heights, depth+1)
				if err != nil || below >= MaxNesting {
					return 0, errCallsTooDeep
				}
				height = max(height, below+1)
			}
		}
	}
	heights[f] = height
	return height, nil
}

func buildFunction(declared *onnxpb.Function) (*Function, error) {
	named := func(name string) *onnxpb.ValueInfo { return &onnxpb.ValueInfo{Name: &name} }
	if declared.GetName() == "" {
		return nil, errors.New("it has no name; export the model again")
	}
	graph, err := buildGraph(&onnxpb.Graph{
		Node: declared.GetNode(), ValueInfo: declared.GetValueInfo(),
		Input: lists.Map(declared.GetInput(), named), Output: lists.Map(declared.GetOutput(), named),
	}, 1)
	if err != nil {
		return nil, err
	}
	return &Function{Graph: graph, Opsets: opsets(declared.GetOpsetImport()), Proto: declared}, graph.checkClosed()
}

func opsets(imports []*onnxpb.Opset) map[string]int64 {
	versions := make(map[string]int64, len(imports))
	for _, opset := range imports {
		versions[Domain(opset.GetDomain())] = opset.GetVersion()
	}
	return versions
}

// Domain is name, or "" for either spelling of the standard domain.
func Domain(name string) string {
	if name == "ai.onnx" {
		return ""
	}
	return name
}
