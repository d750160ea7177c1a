package rewrite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/text"
)

// inliner is one run of InlineFunctions.
type inliner struct {
	*Editor
	sizes   map[*ir.Function]int // nodes once inlined
	calls   int
	domains map[string]bool // of the nodes that remain
}

// InlineFunctions replaces every call of a function, at any depth, by its nodes. It returns how many calls there were.
// It does nothing if an operator in a function would change its meaning under the model's opsets.
func InlineFunctions(e *Editor) (calls int, err error) {
	m := e.model
	if len(m.IR.Functions) == 0 {
		return 0, nil
	}
	if !opsetsAgree(m.IR) {
		e.Decline("an operator in a function means something else in the model's opset; export the model with one opset")
		return 0, nil
	}
	in := &inliner{Editor: e, sizes: map[*ir.Function]int{}, domains: map[string]bool{}}
	if in.inlinedSize(m.Graph) > onnxfile.MaxNodes {
		return 0, fmt.Errorf("the graph would have more than %s nodes, which is the limit; leave the functions as they are",
			text.Number(onnxfile.MaxNodes))
	}
	for id := range m.Graph.Nodes {
		n := copyNode(m.Graph.Nodes[id].Proto)
		n.Name = &m.Graph.Nodes[id].Name
		before := in.calls
		expanded := in.expand(n, true)
		if in.calls == before {
			continue
		}
		for _, node := range expanded {
			e.At(ir.NodeID(id)).Add(node)
		}
	}
	in.dropFunctions()
	return in.calls, nil
}

// opsetsAgree reports whether the operators of all functions mean the same under one version of each domain.
func opsetsAgree(m *ir.Model) bool {
	versions := map[string]int64{}
	for _, f := range m.Functions {
		for domain, version := range f.Opsets {
			versions[domain] = cmp.Or(m.Opsets[domain], versions[domain], version)
		}
	}
	for _, f := range m.Functions {
		for _, g := range ir.WithBodies(f.Graph) {
			for _, n := range g.All() {
				own, common := f.Opsets[n.Domain], versions[n.Domain]
				differs := own != common && own != 0 && m.Callee(n) == nil
				if differs && (n.Domain != "" || !isSameOperator(n.Op, own, common)) {
					return false
				}
			}
		}
	}
	return true
}

// inlinedSize stops counting just past the limit on nodes.
func (in *inliner) inlinedSize(g *ir.Graph) (size int) {
	for _, body := range ir.WithBodies(g) {
		for _, n := range body.All() {
			callee := in.model.IR.Callee(n)
			if _, counted := in.sizes[callee]; callee != nil && !counted {
				in.sizes[callee] = in.inlinedSize(callee.Graph)
			}
			size = min(size+1+in.sizes[callee], onnxfile.MaxNodes+1)
		}
	}
	return size
}

// expand returns the nodes that do the work of n without a call. It may change n.
func (in *inliner) expand(n *onnxpb.Node, inMainGraph bool) []*onnxpb.Node {
	callee := in.model.IR.Callee(&ir.Node{Op: n.GetOpType(), Domain: ir.Domain(n.GetDomain()), Proto: n})
	if callee == nil {
		in.domains[ir.Domain(n.GetDomain())] = true
		for i, a := range n.GetAttribute() {
			n.Attribute[i] = MapBodies(a, in.expandBody)
		}
		return []*onnxpb.Node{n}
	}
	in.calls++
	var expanded []*onnxpb.Node
	for _, inner := range in.instantiate(callee, n, inMainGraph) {
		expanded = append(expanded, in.expand(inner, inMainGraph)...)
	}
	return expanded
}

func (in *inliner) expandBody(body *onnxpb.Graph) *onnxpb.Graph {
	expanded, taken := onnxpb.ShallowCopy(body), newNameSet()
	expanded.Node = nil
	for _, n := range body.GetNode() {
		expanded.Node = append(expanded.Node, in.expand(copyNode(n), false)...)
	}
	for _, n := range expanded.GetNode() {
		if n.GetName() != "" {
			n.Name = new(taken.claim(n.GetName()))
		}
	}
	return expanded
}

// instantiate returns the nodes of a function with the operands, results and attributes of a call.
func (in *inliner) instantiate(f *ir.Function, call *onnxpb.Node, inMainGraph bool) (nodes []*onnxpb.Node) {
	prefix := cmp.Or(call.GetName(), call.GetOpType()) + "/"
	results := call.GetOutput()[:min(len(call.GetOutput()), len(f.Graph.Outputs))]
	names := resultNames(f.Graph, results)
	for i, v := range f.Graph.Inputs[:min(len(call.GetInput()), len(f.Graph.Inputs))] {
		names[f.Graph.Values[v].Name] = call.GetInput()[i]
	}
	fresh := func(name string) string { return in.Fresh(prefix + strings.TrimPrefix(name, "/")) }
	for v := range f.Graph.Values {
		if value := &f.Graph.Values[v]; value.Origin == ir.Computed && names[value.Name] == "" {
			names[value.Name] = fresh(value.Name)
			if inMainGraph {
				in.declare(names[value.Name], f.Graph, ir.ValueID(v))
			}
		}
	}
	rename := func(name string) string { return names[name] }
	renaming := Renaming{Read: rename, Result: rename, Inner: fresh}
	// The attributes come in afterwards: a graph among them speaks in the caller's names.
	same := func(name string) string { return name }
	passing := Renaming{Read: same, Result: same, Inner: same, Attribute: attributesOf(f, call)}
	for i := range f.Graph.Nodes {
		node := passing.Node(renaming.Node(f.Graph.Nodes[i].Proto))
		node.Name = new(prefix + strings.TrimPrefix(f.Graph.Nodes[i].Name, "/"))
		if outer := call.ProtoReflect().GetUnknown(); len(outer) > 0 { // the call knows its module, and the function does not
			node.ProtoReflect().SetUnknown(outer)
		}
		nodes = append(nodes, node)
	}
	return append(nodes, copiedResults(f.Graph, results, names)...)
}

// attributesOf resolves references to the attributes of a call, or else to the function's defaults.
func attributesOf(f *ir.Function, call *onnxpb.Node) func(*onnxpb.Attribute) *onnxpb.Attribute {
	given := map[string]*onnxpb.Attribute{}
	for _, a := range slices.Concat(f.Proto.GetAttributeProto(), call.GetAttribute()) {
		given[a.GetName()] = a
	}
	return func(a *onnxpb.Attribute) *onnxpb.Attribute {
		if a.GetRefAttrName() == "" {
			return a
		}
		if given[a.GetRefAttrName()] == nil {
			return nil
		}
		resolved := onnxpb.ShallowCopy(given[a.GetRefAttrName()])
		resolved.Name = a.Name
		return resolved
	}
}

// dropFunctions also drops the domains that only named them, and imports those that they used.
func (in *inliner) dropFunctions() {
	header, unused := in.Header(), map[string]bool{}
	header.Functions = nil
	for _, f := range in.model.IR.Functions {
		domain := ir.Domain(f.Proto.GetDomain())
		unused[domain] = domain != "" && !in.domains[domain]
		for _, imported := range f.Proto.GetOpsetImport() {
			if in.domains[ir.Domain(imported.GetDomain())] {
				in.Import(imported.GetDomain(), imported.GetVersion())
			}
		}
	}
	header.OpsetImport = slices.DeleteFunc(header.OpsetImport, func(o *onnxpb.Opset) bool { return unused[o.GetDomain()] })
}
