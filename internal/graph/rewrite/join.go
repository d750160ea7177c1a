package rewrite

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/onnxcut/onnxcut/internal/format/dtype"
	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/text"
)

// joiner is one run of Join.
type joiner struct {
	file    *onnxfile.File
	graph   *onnxpb.Graph
	taken   nameSet
	names   map[string]string           // in the joined model, of the tensors of the part at hand
	weights map[string][]*onnxpb.Tensor // by the name that they came with
	results map[string][]string         // of each node, by its encoding

	makers   map[string]string // the operator that makes each tensor
	bound    []*onnxpb.Node    // the contexts that know a tensor by another name
	bindings []byte            // theirs, together
}

// bindingsAttribute has "NAME=NAME IN THE BINARY;" for the tensors of a compiled context that have two names.
const bindingsAttribute = "io_name_overrides"

// Join uses up parts, as model.Read returns them, to make one model with the given inputs and outputs. They are wired by
// the names of their own inputs and outputs. What they repeat is kept once, and any other name that clashes changes.
func Join(ctx context.Context, parts []*model.Model, inputs []*onnxpb.ValueInfo, outputs []string) (*model.Model, error) {
	header := onnxpb.ShallowCopy(parts[0].File.Model)
	header.Graph = &onnxpb.Graph{Name: header.Graph.Name, DocString: header.Graph.DocString, MetadataProps: header.Graph.MetadataProps}
	j := &joiner{
		file: &onnxfile.File{Path: parts[0].File.Path, Model: header}, graph: header.Graph,
		taken: newNameSet(), weights: map[string][]*onnxpb.Tensor{}, results: map[string][]string{}, makers: map[string]string{},
	}
	for _, input := range inputs {
		j.taken.reserve(input.GetName())
		j.graph.Input = append(j.graph.Input, &onnxpb.ValueInfo{Name: input.Name})
	}
	for _, part := range parts {
		if part.Opset() != parts[0].Opset() {
			return nil, fmt.Errorf("%s has opset %d, but %s has %d; give them the same, with the pass lower-opset",
				text.Safe(part.File.Path), part.Opset(), text.Safe(parts[0].File.Path), parts[0].Opset())
		}
		for _, output := range part.File.Model.GetGraph().GetOutput() {
			j.taken.reserve(output.GetName())
		}
	}
	for _, part := range parts {
		if err := j.add(ctx, part); err != nil {
			return nil, err
		}
	}
	// ONNX Runtime merges equal nodes, and drops a DequantizeLinear and a QuantizeLinear that undo each other.
	// A context then reads another's tensor, and aborts unless it knows that name too.
	for _, node := range j.bound {
		setAttribute(node, &onnxpb.Attribute{Name: new(bindingsAttribute), Type: new(onnxpb.AttributeString), S: j.bindings})
	}
	for _, name := range outputs {
		j.graph.Output = append(j.graph.Output, &onnxpb.ValueInfo{Name: &name})
	}
	j.graph.ValueInfo = append(j.graph.ValueInfo, inputs...) // for those that no part declares
	built, err := ir.Build(header)
	if err != nil {
		return nil, fmt.Errorf("the files do not fit together; split or convert again: %w", err)
	}
	return (&model.Model{File: j.file, IR: built}).BindAs(nil, nil, true)
}

func (j *joiner) add(ctx context.Context, part *model.Model) error {
	j.file.Adopt(part.File)
	g, from := part.IR.Graph, part.File.Model
	j.names = map[string]string{}
	for _, v := range slices.Concat(g.Inputs, g.Outputs) {
		j.names[g.Values[v].Name] = g.Values[v].Name
	}
	if slices.ContainsFunc(g.Nodes, func(n ir.Node) bool { return n.Op == "EPContext" }) {
		j.shieldInputs(g)
	}
	for v := range g.Values {
		if err := j.addWeight(ctx, g, ir.ValueID(v)); err != nil {
			return err
		}
	}
	for id := range g.Nodes {
		if g.Stored(g.Nodes[id].Output(0)) == nil {
			j.addNode(&g.Nodes[id])
		}
	}
	for _, value := range g.Values {
		if value.Declared != nil {
			value.Declared.Name = new(j.rename(value.Name))
			j.graph.ValueInfo = append(j.graph.ValueInfo, value.Declared)
		}
	}
	header := j.file.Model
	header.IrVersion = new(max(header.GetIrVersion(), from.GetIrVersion()))
	addMissing(&header.OpsetImport, from.GetOpsetImport(), func(o *onnxpb.Opset) string { return ir.Domain(o.GetDomain()) })
	addMissing(&header.MetadataProps, from.GetMetadataProps(), (*onnxpb.Entry).GetKey)
	addMissing(&header.Functions, from.GetFunctions(), func(f *onnxpb.Function) string {
		return f.GetDomain() + ":" + f.GetName() + ":" + f.GetOverload()
	})
	addMissing(&j.graph.QuantizationAnnotation, from.GetGraph().GetQuantizationAnnotation(), (*onnxpb.Annotation).GetTensorName)
	return nil
}

func addMissing[T any](list *[]T, more []T, key func(T) string) {
	for _, item := range more {
		if !slices.ContainsFunc(*list, func(has T) bool { return key(has) == key(item) }) {
			*list = append(*list, item)
		}
	}
}

func (j *joiner) rename(name string) string {
	if j.names[name] == "" {
		j.names[name] = j.taken.claim(name)
	}
	return j.names[name]
}

// addWeight adds v if it is an initializer or the tensor of a Constant node, unless an earlier part had the same.
func (j *joiner) addWeight(ctx context.Context, g *ir.Graph, v ir.ValueID) error {
	value, stored := &g.Values[v], g.Stored(v)
	if value.Sparse != nil {
		value.Sparse.Values.Name = new(j.rename(value.Name))
		j.graph.SparseInitializer = append(j.graph.SparseInitializer, value.Sparse)
	}
	if stored == nil {
		return nil
	}
	for _, earlier := range j.weights[value.Name] {
		same, err := onnxfile.SameTensor(ctx, j.file, earlier, j.file, stored)
		if err != nil || same && !value.IsOutput {
			j.names[value.Name] = earlier.GetName()
			return err
		}
	}
	stored.Name = new(j.rename(value.Name))
	j.weights[value.Name] = append(j.weights[value.Name], stored)
	if maker := g.Producer(v); maker != nil {
		j.graph.Node = append(j.graph.Node, Renaming{Result: j.rename}.Node(maker.Proto))
		return nil
	}
	j.graph.Initializer = append(j.graph.Initializer, stored)
	if value.Listed {
		j.graph.Input = append(j.graph.Input, &onnxpb.ValueInfo{Name: stored.Name})
	}
	return nil
}

// addNode adds n, unless an earlier part had the same node on the same operands.
func (j *joiner) addNode(n *ir.Node) {
	node := Renaming{Read: j.rename, Result: func(name string) string { return name }, Inner: j.taken.claim}.Node(n.Proto)
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(node) // our schema has no field that could be invalid
	isEnd := func(name string) bool { return j.names[name] != "" }
	if earlier := j.results[string(encoded)]; earlier != nil && !slices.ContainsFunc(node.Output, isEnd) {
		for i, name := range node.Output {
			j.names[name] = earlier[i]
		}
		return
	}
	renameAll(node.Output, j.rename)
	j.results[string(encoded)] = node.Output
	j.graph.Node = append(j.graph.Node, node)
	for _, name := range node.GetOutput() {
		j.makers[name] = n.Op
	}
	if n.Op == "EPContext" {
		j.noteBindings(n, node)
	}
}

// shieldInputs gives a compiled part a copy of each float that the CPU makes for it, by a Sum of one operand. ONNX Runtime
// would otherwise rewrite the nodes on both sides together, and give the contexts' tensors names that they do not know.
func (j *joiner) shieldInputs(g *ir.Graph) {
	for _, v := range g.Inputs {
		value := &g.Values[v]
		maker := j.makers[value.Name]
		isFloat := dtype.Type(value.Declared.GetType().GetTensorType().GetElemType()).IsFloat()
		readsFloats := slices.ContainsFunc(value.Readers, func(id ir.NodeID) bool { return !g.Nodes[id].IsOp("QuantizeLinear") })
		mayCancel := maker == "DequantizeLinear" && !readsFloats // which saves time, and leaves only known names
		if maker != "" && maker != "EPContext" && isFloat && !mayCancel {
			j.names[value.Name] = j.taken.claim(value.Name)
			j.graph.Node = append(j.graph.Node, &onnxpb.Node{OpType: new("Sum"), Input: []string{value.Name}, Output: []string{j.names[value.Name]}})
		}
	}
}

// noteBindings notes the new names of the tensors of a compiled context, which finds them by name.
func (j *joiner) noteBindings(old *ir.Node, node *onnxpb.Node) {
	inBinary := map[string]string{}
	for pair := range strings.SplitSeq(old.Text(bindingsAttribute, ""), ";") {
		name, compiled, _ := strings.Cut(pair, "=")
		inBinary[name] = compiled
	}
	for _, name := range slices.Concat(old.Proto.GetInput(), old.Proto.GetOutput()) {
		if compiled := cmp.Or(inBinary[name], name); compiled != j.names[name] {
			j.bindings = fmt.Appendf(j.bindings, "%s=%s;", j.names[name], compiled)
			j.bound = append(j.bound, node)
		}
	}
}
