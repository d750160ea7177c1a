package rewrite

import (
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
)

// InlineDecidedIfs replaces each If of the main graph whose condition is known by the branch that it takes, also those
// that this brings into the main graph. It returns how many.
func InlineDecidedIfs(e *Editor) (inlined int, err error) {
	for {
		before, g := inlined, e.model.Graph
		definitions := e.countInnerDefinitions()
		for id, n := range g.All() {
			if branch := e.takenBranch(n); branch != nil {
				e.inlineBranch(id, branch, definitions)
				inlined++
			}
		}
		if err := e.Commit(); err != nil || inlined == before {
			return inlined, err
		}
	}
}

// takenBranch is nil unless n is an If that is decided.
func (e *Editor) takenBranch(n *ir.Node) *ir.Body {
	if !n.IsOp("If") {
		return nil
	}
	condition, known := e.Ints(n.Input(0))
	if !known || len(condition) != 1 {
		return nil
	}
	attribute := "then_branch"
	if condition[0] == 0 {
		attribute = "else_branch"
	}
	for i, body := range n.Bodies {
		if body.Attribute == attribute && len(body.Graph.Outputs) >= len(n.Outputs) && len(body.Graph.Inputs) == 0 &&
			n.Attribute(attribute).GetG() != nil && len(n.Attribute(attribute).GetG().GetSparseInitializer()) == 0 {
			return &n.Bodies[i]
		}
	}
	return nil
}

// countInnerDefinitions counts how often each name is defined in the bodies that stay or are inlined.
func (e *Editor) countInnerDefinitions() map[string]int {
	var bodies []*ir.Graph
	for _, n := range e.model.Graph.All() {
		taken := e.takenBranch(n)
		for i := range n.Bodies {
			if taken == nil || taken == &n.Bodies[i] {
				bodies = append(bodies, n.Bodies[i].Graph)
			}
		}
	}
	counts := map[string]int{}
	for _, body := range ir.WithBodies(bodies...) {
		for v := range body.Values {
			if body.Values[v].Origin != ir.Borrowed {
				counts[body.Values[v].Name]++
			}
		}
	}
	return counts
}

func (e *Editor) inlineBranch(id ir.NodeID, branch *ir.Body, definitions map[string]int) {
	n, body := e.model.Node(id), branch.Graph
	// A tensor of the branch keeps its name unless another has it too, here or in the original.
	unique := func(name string) string {
		_, isTaken := e.model.Graph.Lookup(name)
		_, wasTaken := e.model.AsOpened().Graph.Lookup(name)
		if isTaken || wasTaken || definitions[name] != 1 {
			return e.Fresh(name)
		}
		return name
	}
	names := resultNames(body, n.Proto.GetOutput())
	for v := range body.Values {
		value := &body.Values[v]
		switch {
		case names[value.Name] != "":
		case value.Origin == ir.Borrowed:
			names[value.Name] = value.Name
		default:
			names[value.Name] = unique(value.Name)
		}
		e.declare(names[value.Name], body, ir.ValueID(v))
		if value.Dense != nil {
			e.DefineWeight(names[value.Name], value.Dense)
		}
	}
	rename := func(name string) string { return names[name] }
	renaming := Renaming{Read: rename, Result: rename, Inner: unique}
	for i := range body.Nodes {
		e.At(id).Add(renaming.Node(body.Nodes[i].Proto))
	}
	for _, copying := range copiedResults(body, n.Proto.GetOutput(), names) {
		e.At(id).Add(copying)
	}
	e.Sweep()
}

// resultNames maps the outputs of an inlined graph to the results of the node that it replaces.
func resultNames(inlined *ir.Graph, results []string) map[string]string {
	names := map[string]string{}
	for i, result := range results {
		output := &inlined.Values[inlined.Outputs[i]]
		if result != "" && output.Origin == ir.Computed && names[output.Name] == "" {
			names[output.Name] = result
		}
	}
	return names
}

// copiedResults has an Identity for each result that no node makes: an output that is repeated, or is passed through.
func copiedResults(inlined *ir.Graph, results []string, names map[string]string) (copies []*onnxpb.Node) {
	for i, result := range results {
		if source := names[inlined.Values[inlined.Outputs[i]].Name]; result != "" && source != result {
			copies = append(copies, &onnxpb.Node{OpType: new("Identity"), Input: []string{source}, Output: []string{result}})
		}
	}
	return copies
}

// CountDecidedIfs counts the Ifs that the first round of InlineDecidedIfs would inline.
func CountDecidedIfs(e *Editor) (decided int) {
	for _, n := range e.model.Graph.All() {
		if e.takenBranch(n) != nil {
			decided++
		}
	}
	return decided
}
