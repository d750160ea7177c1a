// Package model joins a file, its graph and its shapes, and turns a set of its nodes into a model of its own.
package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxcut/onnxcut/internal/format/onnxfile"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/shape"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
)

// Model is an open file with its dimensions bound. It never changes.
type Model struct {
	File   *onnxfile.File
	IR     *ir.Model
	Graph  *ir.Graph
	Shapes *shape.Result

	Dims        map[string]int64 // as given to Bind
	GivenShapes map[string][]int64
	Symbolic    bool // the inputs may keep dimensions that are not bound

	Original *Model        // as it was opened; nil unless passes were applied
	Passes   []AppliedPass // those that led from Original to this model
	origins  [][]ir.NodeID // see Origins

	Roles  []Role // by ir.NodeID
	Static []bool // by ir.ValueID: it depends only on weights and static shapes
}

// AppliedPass records one pass.
type AppliedPass struct {
	Name      string
	Arguments map[string]string
	Changed   string // empty if it found nothing to do
	Declined  string // why it did less than it was asked to, if it says
	MaxRank   int    // the most axes that it meant to leave a tensor; 0 for any number
}

// Open reads the model at path and infers its shapes.
func Open(path string, dims map[string]int64, shapes map[string][]int64) (*Model, error) {
	unbound, err := Read(path)
	if err != nil {
		return nil, err
	}
	m, err := unbound.Bind(dims, shapes)
	if err != nil {
		_ = unbound.File.Close()
	}
	return m, err
}

// Read reads the model at path. The result has only File and IR, and is good for nothing but Bind.
func Read(path string) (*Model, error) {
	file, err := onnxfile.Open(path)
	if err != nil {
		return nil, err
	}
	built, err := ir.Build(file.Model)
	if err == nil {
		err = checkRepeats(file, built)
	}
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%s: %w", text.Safe(path), err)
	}
	return &Model{File: file, IR: built}, nil
}

// Bind returns the same model under other dimensions. The two share one open file.
func (m *Model) Bind(dims map[string]int64, shapes map[string][]int64) (*Model, error) {
	return m.BindAs(dims, shapes, false)
}

// BindAs is Bind, but if symbolic is set it lets the inputs keep dimensions that are not bound.
func (m *Model) BindAs(dims map[string]int64, shapes map[string][]int64, symbolic bool) (*Model, error) {
	bound := &Model{
		File: m.File, IR: m.IR, Graph: m.IR.Graph, Dims: maps.Clone(dims), GivenShapes: maps.Clone(shapes), Symbolic: symbolic,
	}
	for name, given := range shapes {
		bound.GivenShapes[name] = slices.Clone(given)
	}
	if err := bound.infer(bound.shapeOptions()); err != nil {
		return nil, fmt.Errorf("%s: %w", text.Safe(m.File.Path), err)
	}
	return bound, nil
}

// Rewritten returns the model in file, which is derived from that of m, under the same dimensions.
func (m *Model) Rewritten(file *onnxfile.File) (*Model, error) {
	built, err := ir.Build(file.Model)
	if err != nil {
		return nil, err
	}
	rewritten := new(*m)
	rewritten.File, rewritten.IR, rewritten.Graph = file, built, built.Graph
	rewritten.Original = cmp.Or(m.Original, m)
	if err := rewritten.infer(shape.Applicable(built, rewritten.shapeOptions())); err != nil {
		return nil, err
	}
	return rewritten, nil
}

// After returns m with one more pass on record.
func (m *Model) After(pass AppliedPass) *Model {
	recorded := new(*m)
	recorded.Original = cmp.Or(m.Original, m)
	recorded.Passes = append(slices.Clip(m.Passes), pass)
	return recorded
}

func (m *Model) shapeOptions() shape.Options {
	return shape.Options{Dims: m.Dims, Shapes: m.GivenShapes, Symbolic: m.Symbolic, Read: m.File.Read}
}

func (m *Model) infer(opts shape.Options) (err error) {
	m.Shapes, err = shape.Infer(m.IR, opts)
	if err == nil {
		m.assignRoles()
	}
	return err
}

// Node is the node with an ID.
func (m *Model) Node(id ir.NodeID) *ir.Node { return &m.Graph.Nodes[id] }

// Value is the value with an ID.
func (m *Model) Value(id ir.ValueID) *ir.Value { return &m.Graph.Values[id] }

// Info is what is known of the type and size of a value.
func (m *Model) Info(id ir.ValueID) *shape.Info { return &m.Shapes.Values[id] }

// Opset is the version of the standard domain.
func (m *Model) Opset() int64 { return m.IR.Opsets[""] }

// NodeNames gives the names of nodes. It is never nil.
func (m *Model) NodeNames(ids []ir.NodeID) []string {
	return lists.Map(ids, func(id ir.NodeID) string { return m.Node(id).Name })
}

// Describe words the type and shape of a value: "float32[1,16,8192,8192]".
func (m *Model) Describe(v ir.ValueID) string {
	info := m.Info(v)
	switch {
	case info.Container:
		return "sequence of " + info.DType.String()
	case info.Gap != nil:
		return info.DType.String() + "[?]"
	}
	return info.DType.String() + text.Shape(info.Dims)
}
