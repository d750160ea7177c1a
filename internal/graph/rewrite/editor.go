// Package rewrite edits a copy of a model. It is what passes are written with.
//
// An Editor collects edits, which name tensors. Commit applies them to a copy of the messages, drops what no output
// needs any more, builds the graph again and infers its shapes again. The model that was edited never changes.
//
// Every pass keeps one promise: a tensor that keeps its name keeps its shape and, up to rounding, its value.
package rewrite

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/graph/op"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Editor is one run of a pass.
type Editor struct {
	model     *model.Model
	file      *onnxfile.File // that of the next model, with the storage of the tensors made so far
	arguments map[string]string
	summary   string
	declined  string
	maxRank   int
	err       error        // the first edit that made no sense
	first     *model.Model // the model that the pass began with
	names     nameSet      // of tensors; nil until one is asked for
	edits
}

// edits are those since the last Commit.
type edits struct {
	edited   bool
	header   *onnxpb.Model                // nil while the versions stay
	added    map[ir.NodeID][]*onnxpb.Node // before each node
	changed  map[ir.NodeID]*onnxpb.Node
	weights  []*onnxpb.Tensor
	declared []*onnxpb.ValueInfo

	makers    map[string]*onnxpb.Node // the added node that makes a tensor
	replaced  map[string]bool         // tensors that their old maker gives up
	aliases   map[string]string       // what to read in place of a tensor
	renamed   map[string]string       // results that take over the name of a model output
	standIns  map[string]string       // names for tensors as they were before they were rewired
	constants map[constantKey]string  // the added weights that are in memory
	places    map[string]placed       // the nodes of the next graph, by name; set by assemble
}

// Apply runs a pass on m, and returns the result with the pass on record.
func Apply(m *model.Model, name string, arguments map[string]string, run func(*Editor) error) (*model.Model, error) {
	e := Reader(m)
	e.arguments = arguments
	err := run(e)
	if err == nil {
		err = e.Commit()
	}
	if err != nil {
		return nil, fmt.Errorf("pass %s: %w", text.Safe(name), err)
	}
	record := model.AppliedPass{Name: name, Declined: e.declined, MaxRank: e.maxRank}
	if len(arguments) > 0 {
		record.Arguments = maps.Clone(arguments)
	}
	if e.model != m {
		record.Changed = cmp.Or(e.summary, fmt.Sprintf("rewrote %s as %s",
			text.Count(len(m.Graph.Nodes), "node"), text.Number(len(e.model.Graph.Nodes))))
	}
	return e.model.After(record), nil
}

// Reader returns an Editor that is never committed, for a look at the constants of m.
func Reader(m *model.Model) *Editor {
	e := &Editor{first: m}
	e.begin(m)
	return e
}

func (e *Editor) begin(m *model.Model) {
	e.model, e.file = m, m.File.Derive()
	e.edits = edits{
		added: map[ir.NodeID][]*onnxpb.Node{}, changed: map[ir.NodeID]*onnxpb.Node{},
		makers: map[string]*onnxpb.Node{}, replaced: map[string]bool{},
		aliases: map[string]string{}, renamed: map[string]string{}, standIns: map[string]string{},
		constants: map[constantKey]string{},
	}
}

// Model is the model as of the last Commit. Edits do not show in it.
func (e *Editor) Model() *model.Model { return e.model }

// Commit makes a new model of the edits so far, if there are any, and goes on with that.
func (e *Editor) Commit() error {
	if e.err != nil || !e.edited {
		return e.err
	}
	e.file.Model = e.assemble()
	before, file := e.model, e.file
	after, err := before.Rewritten(file)
	if err == nil {
		after.SetOrigins(e.origins(after))
		err = Check(before, after)
	}
	if err != nil {
		e.Fail(fmt.Errorf("it leaves a broken model, so leave the pass out or mend it: %w", err))
		after = before
	}
	e.begin(after)
	return e.err
}

// Fail has the next Commit fail. Only the first error counts.
func (e *Editor) Fail(err error) { e.err = cmp.Or(e.err, err) }

// Argument is one of the pass's recorded arguments, or "".
func (e *Editor) Argument(name string) string { return e.arguments[name] }

// Arguments are all of them. The caller must not change them.
func (e *Editor) Arguments() map[string]string { return e.arguments }

// IntArgument is an argument that must be a whole number.
func (e *Editor) IntArgument(name string) (int64, error) {
	value, err := strconv.ParseInt(e.arguments[name], 10, 64)
	if err != nil {
		return 0, fmt.Errorf("its %s is %s; give a whole number", name, text.Quote(e.arguments[name]))
	}
	return value, nil
}

// Describe says what the pass changed. It counts only if something did change.
func (e *Editor) Describe(format string, args ...any) { e.summary = fmt.Sprintf(format, args...) }

// Decline says why the pass did less than it was asked to.
func (e *Editor) Decline(format string, args ...any) { e.declined = fmt.Sprintf(format, args...) }

// LimitRank records the most axes that the pass means to leave a tensor. Adapting sends what keeps more to the host.
func (e *Editor) LimitRank(axes int) { e.maxRank = axes }

// Name is the name of a value, and "" for ir.None.
func (e *Editor) Name(v ir.ValueID) string {
	if v == ir.None {
		return ""
	}
	return e.model.Value(v).Name
}

// Change returns a copy of a node, which takes its place. Assign to its fields, and to the elements of its inputs,
// outputs and attributes; never change an attribute in place.
func (e *Editor) Change(id ir.NodeID) *onnxpb.Node {
	e.edited = true
	if e.changed[id] == nil {
		e.changed[id] = copyNode(e.model.Node(id).Proto)
	}
	return e.changed[id]
}

func copyNode(n *onnxpb.Node) *onnxpb.Node {
	copied := &onnxpb.Node{
		Name: n.Name, OpType: n.OpType, Domain: n.Domain, Overload: n.Overload,
		Input: slices.Clone(n.GetInput()), Output: slices.Clone(n.GetOutput()), Attribute: slices.Clone(n.GetAttribute()),
	}
	copied.ProtoReflect().SetUnknown(n.ProtoReflect().GetUnknown())
	return copied
}

// Header returns a copy of the model's own fields, which takes their place. Assign to its versions and functions.
func (e *Editor) Header() *onnxpb.Model {
	e.edited = true
	if e.header == nil {
		e.header = onnxpb.ShallowCopy(e.model.File.Model)
		e.header.OpsetImport = slices.Clone(e.header.GetOpsetImport())
	}
	return e.header
}

// Import adds an operator domain, unless the model has it.
func (e *Editor) Import(domain string, version int64) {
	imported := cmp.Or(e.header, e.model.File.Model).GetOpsetImport()
	if !slices.ContainsFunc(imported, func(o *onnxpb.Opset) bool { return ir.Domain(o.GetDomain()) == ir.Domain(domain) }) {
		e.Header().OpsetImport = append(e.Header().OpsetImport, &onnxpb.Opset{Domain: &domain, Version: &version})
	}
}

// Sweep has Commit drop the nodes and weights that no output needs, even if nothing else was edited.
func (e *Editor) Sweep() { e.edited = true }

// declare copies the value_info of an inlined result, if inference cannot work out its shape. Other value_info is
// dropped, since a function has one for all its calls, whose shapes may differ.
func (e *Editor) declare(name string, from *ir.Graph, v ir.ValueID) {
	maker, declared := from.Producer(v), from.Values[v].Declared.GetType()
	if maker != nil && declared != nil && (!maker.Operator.Known || maker.Domain != op.Standard || maker.Is(op.SizeFromData)) {
		e.declared = append(e.declared, &onnxpb.ValueInfo{Name: &name, Type: declared})
	}
}
