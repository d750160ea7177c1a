package rewrite

import (
	"cmp"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// upToDate returns a node of the main graph, or a copy if the edits change a name in it. Targets has the tensors that
// are now read in place of others.
func (e *Editor) upToDate(n *onnxpb.Node, isNew bool, targets map[string]bool) *onnxpb.Node {
	result := func(name string) string {
		if e.replaced[name] && !isNew {
			return e.Fresh(name + "_unused")
		}
		return cmp.Or(e.renamed[name], name)
	}
	stale := slices.ContainsFunc(n.GetOutput(), func(name string) bool { return e.renamed[name] != "" || e.replaced[name] })
	eachRead(n, func(name string) { stale = stale || e.aliases[name] != "" || e.standIns[name] != "" })
	if !stale {
		return n
	}
	// A body's own tensor must not hide one that the body now borrows.
	inner := func(name string) string {
		if targets[name] {
			return e.Fresh(name)
		}
		return name
	}
	read := func(name string) string { return cmp.Or(e.standIns[name], e.Resolve(name)) }
	return Renaming{Read: read, Result: result, Inner: inner}.Node(n)
}

// Renaming copies nodes under other names. None of its functions sees the empty name.
type Renaming struct {
	Read   func(string) string // for what a node reads, also from within its bodies
	Result func(string) string
	Inner  func(string) string // for what its bodies define; called once for each such tensor
	// Attribute, if set, replaces each attribute at any depth. Returning nil drops it.
	Attribute func(*onnxpb.Attribute) *onnxpb.Attribute
}

// Node returns a renamed copy of n.
func (r Renaming) Node(n *onnxpb.Node) *onnxpb.Node {
	n = copyNode(n)
	renameAll(n.Input, r.Read)
	renameAll(n.Output, r.Result)
	for i, a := range n.Attribute {
		if r.Attribute != nil {
			a = r.Attribute(a)
		}
		n.Attribute[i] = MapBodies(a, r.body)
	}
	n.Attribute = slices.DeleteFunc(n.Attribute, func(a *onnxpb.Attribute) bool { return a == nil })
	return n
}

func renameAll(names []string, rename func(string) string) {
	for i, name := range names {
		if name != "" {
			names[i] = rename(name)
		}
	}
}

func (r Renaming) body(g *onnxpb.Graph) *onnxpb.Graph {
	own := map[string]string{}
	defined := definedIn(g)
	rename := func(name string) string {
		switch {
		case name == "":
		case !defined[name]:
			return r.Read(name)
		case own[name] == "":
			own[name] = r.Inner(name)
		}
		return own[name]
	}
	inside := r
	inside.Read, inside.Result = rename, rename

	g = onnxpb.ShallowCopy(g)
	g.Node = lists.Map(g.GetNode(), inside.Node)
	g.Initializer = lists.Map(g.GetInitializer(), func(t *onnxpb.Tensor) *onnxpb.Tensor { return renamedTensor(t, rename) })
	g.SparseInitializer = lists.Map(g.GetSparseInitializer(), func(s *onnxpb.SparseTensor) *onnxpb.SparseTensor {
		return &onnxpb.SparseTensor{Values: renamedTensor(s.GetValues(), rename), Indices: s.GetIndices(), Dims: s.GetDims()}
	})
	declaration := func(info *onnxpb.ValueInfo) *onnxpb.ValueInfo {
		return &onnxpb.ValueInfo{Name: new(rename(info.GetName())), Type: info.GetType()}
	}
	g.Input = lists.Map(g.GetInput(), declaration)
	g.Output = lists.Map(g.GetOutput(), declaration)
	g.ValueInfo = lists.Map(g.GetValueInfo(), declaration)
	return g
}

func renamedTensor(t *onnxpb.Tensor, rename func(string) string) *onnxpb.Tensor {
	t = onnxpb.ShallowCopy(t)
	t.Name = new(rename(t.GetName()))
	return t
}

// MapBodies returns a, or if it holds graphs a copy in which f has replaced them.
func MapBodies(a *onnxpb.Attribute, f func(*onnxpb.Graph) *onnxpb.Graph) *onnxpb.Attribute {
	if a.GetG() == nil && len(a.GetGraphs()) == 0 {
		return a
	}
	a = onnxpb.ShallowCopy(a)
	if a.G != nil {
		a.G = f(a.G)
	}
	a.Graphs = lists.Map(a.Graphs, f)
	return a
}

// Bodies lists the graphs that the attributes of n hold.
func Bodies(n *onnxpb.Node) (bodies []*onnxpb.Graph) {
	for _, a := range n.GetAttribute() {
		if a.G != nil {
			bodies = append(bodies, a.G)
		}
		bodies = append(bodies, a.Graphs...)
	}
	return bodies
}

// definedIn has the names of a body's own tensors.
func definedIn(g *onnxpb.Graph) map[string]bool {
	names := map[string]bool{}
	for _, input := range g.GetInput() {
		names[input.GetName()] = true
	}
	for _, t := range g.GetInitializer() {
		names[t.GetName()] = true
	}
	for _, s := range g.GetSparseInitializer() {
		names[s.GetValues().GetName()] = true
	}
	for _, n := range g.GetNode() {
		for _, name := range n.GetOutput() {
			names[name] = true
		}
	}
	return names
}

// eachRead visits the inputs of n, and what its bodies borrow.
func eachRead(n *onnxpb.Node, visit func(name string)) {
	for _, name := range n.GetInput() {
		visit(name)
	}
	for _, body := range Bodies(n) {
		own := definedIn(body)
		borrowed := func(name string) {
			if !own[name] {
				visit(name)
			}
		}
		for _, inner := range body.GetNode() {
			eachRead(inner, borrowed)
		}
		for _, output := range body.GetOutput() {
			borrowed(output.GetName())
		}
	}
}
