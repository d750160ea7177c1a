package rewrite

import (
	"cmp"
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// firstUnlistedIR is the IR version from which an initializer need not be listed as an input too.
const firstUnlistedIR = 4

// placed is a node of the next graph.
type placed struct {
	*onnxpb.Node
	anchor *ir.Node  // the old node that it is, or that it stands before
	id     ir.NodeID // of the anchor
	isNew  bool
}

// assemble returns the messages of the edited model. They share all that did not change with the old ones.
func (e *Editor) assemble() *onnxpb.Model {
	assembled := onnxpb.ShallowCopy(cmp.Or(e.header, e.model.File.Model))
	old := e.model.File.Model.GetGraph()
	nodes, needed := neededNodes(e.placeNodes(), old.GetOutput())

	graph := onnxpb.ShallowCopy(old)
	graph.Node = e.nameNodes(nodes)
	graph.QuantizationAnnotation = e.keepAnnotations(needed)
	graph.Initializer, graph.SparseInitializer = e.keepWeights(needed)
	graph.Input = e.keepInputs(graph, needed, assembled.GetIrVersion())
	graph.ValueInfo = e.keepDeclarations(needed)
	assembled.Graph = graph
	return assembled
}

// placeNodes lists the old and the added nodes, with the names of their tensors brought up to date.
func (e *Editor) placeNodes() []placed {
	var nodes []placed
	targets := lists.Set(slices.Collect(maps.Values(e.aliases)))
	for i := range max(len(e.model.Graph.Nodes), 1) {
		id := ir.NodeID(i)
		anchor := e.At(id).anchor()
		for _, added := range e.added[id] {
			nodes = append(nodes, placed{e.upToDate(added, true, targets), anchor, id, true})
		}
		if old := cmp.Or(e.changed[id], anchor.Proto); slices.ContainsFunc(old.GetOutput(), e.keepsMaker) {
			nodes = append(nodes, placed{e.upToDate(old, false, targets), anchor, id, false})
		}
	}
	return nodes
}

func (e *Editor) keepsMaker(name string) bool { return name != "" && !e.replaced[name] }

// neededNodes keeps the nodes that the outputs need, and returns the names of all that those read and make.
func neededNodes(nodes []placed, outputs []*onnxpb.ValueInfo) ([]placed, map[string]bool) {
	makers := make(map[string]int, len(nodes))
	for i, n := range nodes {
		for _, name := range n.GetOutput() {
			makers[name] = i
		}
	}
	needed, kept := map[string]bool{"": true}, make([]bool, len(nodes))
	var waiting []int
	need := func(name string) {
		if i, made := makers[name]; made && name != "" && !kept[i] {
			kept[i] = true
			waiting = append(waiting, i)
		}
		needed[name] = true
	}
	for _, output := range outputs {
		need(output.GetName())
	}
	for len(waiting) > 0 {
		n := nodes[waiting[len(waiting)-1]]
		waiting = waiting[:len(waiting)-1]
		eachRead(n.Node, need)
		for _, name := range n.GetOutput() {
			needed[name] = true
		}
	}
	remaining := nodes[:0]
	for i, n := range nodes {
		if kept[i] {
			remaining = append(remaining, n)
		}
	}
	return remaining, needed
}

// nameNodes keeps the names of old nodes. A new node that makes an old tensor inherits its old maker's name, if free.
func (e *Editor) nameNodes(nodes []placed) []*onnxpb.Node {
	taken, named := newNameSet(), make([]*onnxpb.Node, len(nodes))
	e.places = make(map[string]placed, len(nodes))
	name := func(i int, name string) {
		e.places[name] = nodes[i]
		named[i] = nodes[i].Node
		if named[i].GetName() != name {
			named[i] = copyNode(named[i])
			named[i].Name = &name
		}
	}
	for i, n := range nodes {
		if !n.isNew {
			taken.reserve(n.anchor.Name)
			name(i, n.anchor.Name)
		}
	}
	for i, n := range nodes {
		if inherited := e.oldMakerName(n); n.isNew && n.GetName() == "" && taken.reserve(inherited) {
			name(i, inherited)
		}
	}
	for i, n := range nodes {
		if named[i] == nil {
			name(i, taken.claim(cmp.Or(n.GetName(), n.anchor.Name+"_"+n.GetOpType())))
		}
	}
	return named
}

func (e *Editor) oldMakerName(n placed) string {
	for _, output := range n.GetOutput() {
		if v, found := e.model.Graph.Lookup(output); found && e.model.Graph.Producer(v) != nil {
			return e.model.Graph.Producer(v).Name
		}
	}
	return ""
}

// keepAnnotations keeps the quantisation notes of the tensors that remain, and marks what they name as needed.
func (e *Editor) keepAnnotations(needed map[string]bool) (kept []*onnxpb.Annotation) {
	for _, note := range e.model.File.Model.GetGraph().GetQuantizationAnnotation() {
		if !needed[note.GetTensorName()] {
			continue
		}
		kept = append(kept, note)
		for _, parameter := range note.GetQuantParameterTensorNames() {
			needed[parameter.GetValue()] = true
		}
	}
	return kept
}

func (e *Editor) keepWeights(needed map[string]bool) (dense []*onnxpb.Tensor, sparse []*onnxpb.SparseTensor) {
	for i := range e.model.Graph.Values {
		switch v := &e.model.Graph.Values[i]; {
		case v.Origin != ir.Weight || !needed[v.Name] || e.replaced[v.Name]:
		case v.Sparse != nil:
			sparse = append(sparse, v.Sparse)
		default:
			dense = append(dense, v.Dense)
		}
	}
	added := lists.Filter(e.weights, func(t *onnxpb.Tensor) bool { return needed[t.GetName()] })
	return append(dense, added...), sparse
}

// keepInputs keeps every input that a caller feeds, read or not, and lists the weights that were listed or must be.
func (e *Editor) keepInputs(graph *onnxpb.Graph, needed map[string]bool, irVersion int64) (inputs []*onnxpb.ValueInfo) {
	listed := map[string]bool{}
	for _, input := range graph.GetInput() {
		name := input.GetName()
		v, _ := e.model.Graph.Lookup(name)
		keepsListing := needed[name] && (irVersion < firstUnlistedIR || e.followsInput(v))
		if !e.replaced[name] && (keepsListing || e.model.Value(v).Origin == ir.Input) {
			inputs = append(inputs, input)
			listed[name] = true
		}
	}
	for _, t := range graph.GetInitializer() {
		if irVersion < firstUnlistedIR && !listed[t.GetName()] {
			inputs = append(inputs, &onnxpb.ValueInfo{Name: t.Name, Type: onnxpb.StaticType(t.GetDataType(), t.GetDims())})
		}
	}
	return inputs
}

// followsInput reports whether the edited model would follow another value for an input that has a default. Passes and
// inference take the default for a constant, so it stays an input only if all its readers still compute with it.
func (e *Editor) followsInput(v ir.ValueID) bool {
	for _, id := range e.model.Value(v).Readers {
		n := e.model.Node(id)
		now, kept := e.places[n.Name]
		computes := n.Is(op.Elementwise|op.Multiplies|op.Norm) && n.Output(0) != ir.None && !e.model.Static[n.Output(0)]
		if !computes || !kept || now.isNew || !slices.Contains(now.GetInput(), e.Name(v)) {
			return false
		}
	}
	return true
}

func (e *Editor) keepDeclarations(needed map[string]bool) (kept []*onnxpb.ValueInfo) {
	for _, info := range slices.Concat(e.model.File.Model.GetGraph().GetValueInfo(), e.declared) {
		if name, renamed := e.renamed[info.GetName()]; renamed {
			info = &onnxpb.ValueInfo{Name: &name, Type: info.GetType()}
		}
		if needed[info.GetName()] {
			kept = append(kept, info)
		}
	}
	return kept
}
